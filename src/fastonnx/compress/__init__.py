"""Making a model smaller in constant memory. The module is callable: `fastonnx.compress(source, target, to="int8")`."""

from fastonnx._callable_module import make_callable
from fastonnx.compress._api import compress
from fastonnx.compress._report import CompressError, ConvertedTensor, KeptNodes, Report

__all__ = ["CompressError", "ConvertedTensor", "KeptNodes", "Report", "compress"]

make_callable(__name__, compress)
