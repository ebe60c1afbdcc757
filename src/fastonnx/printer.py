"""Print models in ONNX's text syntax. docs/text.md says what the text holds."""

from fastonnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto
from fastonnx._text import OutlineWriter, SyntaxWriter

__all__ = ["outline", "to_text"]


def to_text(proto: ModelProto | FunctionProto | GraphProto | NodeProto) -> str:
    """The text that `fastonnx.parser` reads back, with every weight in it.

    As in onnx, doc strings and metadata are left out except in the header; saving as `onnxtxt` keeps them.
    Raises `TypeError` for any other message, and `EncodeError` if subgraphs or types are nested too deeply.
    """
    return SyntaxWriter(documentation=False).write(proto)


def outline(proto: ModelProto | FunctionProto | GraphProto | NodeProto, *, max_values: int = 16) -> str:
    """The text for a person to read, as `fastonnx show` prints it.

    A tensor of more than `max_values` elements appears as `{...}`, and its data is not read. Long lists and strings
    are cut, and control characters are escaped. Raises what `to_text` does.
    """
    return OutlineWriter(max_values).write(proto)
