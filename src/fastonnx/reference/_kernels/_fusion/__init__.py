"""Runs a formula of float32 arrays in one pass over memory.

A kernel is called with `Traced` stand-ins, which note what numpy is asked to do with them. So an operator is written
once, and whatever a stand-in cannot do is left to numpy.
"""

from fastonnx.reference._kernels._fusion.programs import Program, fused, is_worth_fusing, partitioned
from fastonnx.reference._kernels._fusion.tracing import Traced, traced_input

__all__ = ["Program", "Traced", "fused", "is_worth_fusing", "partitioned", "traced_input"]
