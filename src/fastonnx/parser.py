"""Parse ONNX's text syntax. docs/text.md gives the grammar."""

from fastonnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto
from fastonnx._text import ParseError, read_syntax, utf8

__all__ = ["ParseError", "parse_function", "parse_graph", "parse_model", "parse_node"]


def parse_model(model_text: str) -> ModelProto:
    """Parse a model: an optional `<...>` header, a graph, and any number of functions.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return read_syntax(utf8(model_text), ModelProto)


def parse_graph(graph_text: str) -> GraphProto:
    """Parse a graph, such as `square (float[N] x) => (float[N] y) { y = Mul(x, x) }`.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return read_syntax(utf8(graph_text), GraphProto)


def parse_function(function_text: str) -> FunctionProto:
    """Parse a function, such as `<domain: "local", opset_import: ["" : 21]> Square (x) => (y) { y = Mul(x, x) }`.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return read_syntax(utf8(function_text), FunctionProto)


def parse_node(node_text: str) -> NodeProto:
    """Parse a node, such as `y = Softmax <axis = 1> (x)`.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return read_syntax(utf8(node_text), NodeProto)
