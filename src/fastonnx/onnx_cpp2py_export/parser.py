"""`parser`, with each result as (whether it parsed, the error message, the serialised message)."""

from collections.abc import Callable

from fastonnx import parser
from fastonnx._proto import Message

__all__ = ["parse_function", "parse_graph", "parse_model", "parse_node"]


def _with_status(parse: Callable[[str], Message]) -> Callable[[str], tuple[bool, bytes, bytes]]:
    def parse_with_status(text: str, /) -> tuple[bool, bytes, bytes]:
        try:
            return True, b"", parse(text).SerializeToString()
        except parser.ParseError as error:
            return False, str(error).encode(), b""

    return parse_with_status


parse_function = _with_status(parser.parse_function)
parse_graph = _with_status(parser.parse_graph)
parse_model = _with_status(parser.parse_model)
parse_node = _with_status(parser.parse_node)
