"""Building graphs by calling operators: `y = g.Relu(g.MatMul(x, weights))`."""

from fastonnx.builder._builder import Domain, GraphBuilder, Operand
from fastonnx.graph import Value

__all__ = ["Domain", "GraphBuilder", "Operand", "Value"]
