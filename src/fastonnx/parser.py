"""Parse ONNX's text syntax. docs/text-forms.md gives the grammar."""

from collections.abc import Callable
from typing import TypeVar

from fastonnx._proto import FunctionProto, GraphProto, Message, ModelProto, NodeProto
from fastonnx._text.errors import ParseError
from fastonnx._text.scanner import END
from fastonnx._text.source import refusing_deep_nesting, utf8
from fastonnx._text.syntax_reader import SyntaxReader

__all__ = ["ParseError", "parse_function", "parse_graph", "parse_model", "parse_node"]

_M = TypeVar("_M", bound=Message)


def parse_model(model_text: str) -> ModelProto:
    """Parse a model: an optional `<...>` header, a graph, and any number of functions.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return _parse(model_text, ModelProto, SyntaxReader.model)


def parse_graph(graph_text: str) -> GraphProto:
    """Parse a graph, such as `square (float[N] x) => (float[N] y) { y = Mul(x, x) }`.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return _parse(graph_text, GraphProto, SyntaxReader.graph)


def parse_function(function_text: str) -> FunctionProto:
    """Parse a function, such as `<domain: "local", opset_import: ["" : 21]> Square (x) => (y) { y = Mul(x, x) }`.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return _parse(function_text, FunctionProto, SyntaxReader.function)


def parse_node(node_text: str) -> NodeProto:
    """Parse a node, such as `y = Softmax <axis = 1> (x)`.

    Raises `ParseError` with the line, the column and what was expected there.
    """
    return _parse(node_text, NodeProto, SyntaxReader.node)


def _parse(text: str, cls: type[_M], read: Callable[[SyntaxReader], bytes]) -> _M:
    reader = SyntaxReader(utf8(text))
    with refusing_deep_nesting():
        encoded = read(reader)
        if reader.text.peek() != END:
            raise reader.text.unexpected("the end of the text")
        return cls.FromString(encoded)
