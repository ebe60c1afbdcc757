"""Building graphs by calling operators: `y = g.Relu(g.MatMul(x, weights))`."""

from fastonnx.builder._builder import Domain, GraphBuilder
from fastonnx.builder._operands import Operand, Value

__all__ = ["Domain", "GraphBuilder", "Operand", "Value"]
