"""Making a model smaller within an error budget. The module is callable: `fastonnx.compress(source, target)`."""

from fastonnx._callable_module import make_callable
from fastonnx.compress._api import compress
from fastonnx.compress._report import BudgetError, CompressError, ConvertedTensor, KeptNodes, RaisedTensor, Report

__all__ = ["BudgetError", "CompressError", "ConvertedTensor", "KeptNodes", "RaisedTensor", "Report", "compress"]

make_callable(__name__, compress)
