"""ONNX Runtime's operators, as its optimiser and quantisers write them.

They have no schemas here, and gain inputs from release to release: a rule takes those it does not read as `*rest`.
"""

from fastonnx.shape_inference._rules.microsoft import attention, blocked, fused, generation, older, quantized, states

__all__ = ["attention", "blocked", "fused", "generation", "older", "quantized", "states"]
