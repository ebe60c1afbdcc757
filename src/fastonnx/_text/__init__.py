"""Readers and writers of the text forms: ONNX's text syntax, textproto and JSON.

A reader turns text straight into the binary encoding. No message is built until the caller reads a field.
"""

from typing import TYPE_CHECKING

from fastonnx._lazy import lazy_exports

if TYPE_CHECKING:
    from fastonnx._text.errors import ParseError
    from fastonnx._text.json_reader import read_json
    from fastonnx._text.json_writer import write_json
    from fastonnx._text.outline_writer import OutlineWriter
    from fastonnx._text.source import merge_into, utf8
    from fastonnx._text.syntax_reader import read_syntax
    from fastonnx._text.syntax_writer import SyntaxWriter
    from fastonnx._text.textproto_reader import read_textproto
    from fastonnx._text.textproto_writer import write_textproto
    from fastonnx._text.value_writer import ValueWriter
else:
    __getattr__ = lazy_exports(
        __name__,
        errors="ParseError",
        json_reader="read_json",
        json_writer="write_json",
        outline_writer="OutlineWriter",
        source="merge_into utf8",
        syntax_reader="read_syntax",
        syntax_writer="SyntaxWriter",
        textproto_reader="read_textproto",
        textproto_writer="write_textproto",
        value_writer="ValueWriter",
    )

__all__ = [
    "OutlineWriter",
    "ParseError",
    "SyntaxWriter",
    "ValueWriter",
    "merge_into",
    "read_json",
    "read_syntax",
    "read_textproto",
    "utf8",
    "write_json",
    "write_textproto",
]
