"""Copying messages between fastonnx and onnx, in a program that uses both."""

from functools import reduce
from typing import Any

from fastonnx import _proto
from fastonnx._limits import MAX_PROTOBUF_BYTES


def from_onnx(message: Any) -> Any:
    """A fastonnx message equal to one of onnx's, of any type and size. Given one of fastonnx's, a copy of it.

    Raises `TypeError` for anything else.
    """
    return _copy_in(_proto, message)


def to_onnx(message: _proto.Message) -> Any:
    """An onnx message equal to one of fastonnx's, of any type and size. Given one of onnx's, a copy of it.

    External data that was not loaded stays a reference. Raises `TypeError` for anything but a message, and
    `ImportError` if onnx is not installed.
    """
    import onnx

    return _copy_in(onnx, message)


def _copy_in(library: Any, message: Any) -> Any:
    package, *path = getattr(getattr(type(message), "DESCRIPTOR", None), "full_name", "").split(".")
    if package != "onnx":
        raise TypeError(f"expected an ONNX message, such as a ModelProto, not {type(message).__name__}")
    copy = reduce(getattr, path, library)()
    if type(copy) is type(message):
        copy.CopyFrom(message)
    else:
        _fill(copy, message)
    return copy


def _fill(target: Any, source: Any) -> None:
    encoded = _encoding(source)
    if encoded is not None:
        target.ParseFromString(encoded)
        return
    for field, value in source.ListFields():
        if field.message_type is None and isinstance(value, str | bytes | int | float):
            setattr(target, field.name, value)
        elif field.message_type is None:
            getattr(target, field.name).extend(value)
        elif hasattr(value, "ListFields"):
            getattr(target, field.name).SetInParent()
            _fill(getattr(target, field.name), value)
        else:
            for member in value:
                _fill(getattr(target, field.name).add(), member)


def _encoding(message: Any) -> bytes | None:
    """None for a message that protobuf can hold but is too large for it to encode or decode."""
    if isinstance(message, _proto.Message):
        return message.SerializeToString() if message.ByteSize() < MAX_PROTOBUF_BYTES else None
    from google.protobuf.message import EncodeError

    try:
        encoded: bytes = message.SerializeToString()
    except EncodeError:
        return None
    return encoded
