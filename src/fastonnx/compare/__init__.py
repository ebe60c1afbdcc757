"""Run two models in ONNX Runtime on the same inputs, and measure how far apart they are.

`fastonnx.compare(first, second)` calls this package's `compare`.
"""

from fastonnx._callable_module import make_callable
from fastonnx.compare._comparing import compare
from fastonnx.compare._results import CompareError, Comparison, Difference, Drift, DriftSearch
from fastonnx.compare._runtime import require_runtime

__all__ = ["CompareError", "Comparison", "Difference", "Drift", "DriftSearch", "compare", "require_runtime"]

make_callable(__name__, compare)
