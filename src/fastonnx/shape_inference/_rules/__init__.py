"""The built-in rules, one module for each family of operators. The registry imports other domains' on demand."""

from fastonnx.shape_inference._rules import reshaping

__all__ = ["reshaping"]
