"""Which format a file is in, and messages to and from it."""

import os
from typing import IO, TypeVar

from fastonnx._proto import Blob, Buffer, Message, encoded_pieces, parse_buffer
from fastonnx.serialization import registry

File = IO[bytes] | str | os.PathLike[str]
PROTOBUF = "protobuf"

_Message = TypeVar("_Message", bound=Message)


def path_of(file: object, method: str) -> str | None:
    """`file` as a path, or None if it is a file object, which has that method. Raises `TypeError` otherwise."""
    # Some path classes have `read` and `write` too.
    if isinstance(file, str | bytes | os.PathLike):
        return os.fsdecode(file)
    if not callable(getattr(file, method, None)):
        raise TypeError(f"expected a path or a binary file object, got {type(file).__name__}")
    return None


def name_of(stream: object) -> str | None:
    """The name of a file object, which need not be a path that exists."""
    name = getattr(stream, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else None


def choose_format(format: str | None, name: str | None) -> str:
    """The format that was asked for, else that of the name's extension. Raises `ValueError` for an unknown one."""
    chosen = format or registry.get_format_from_file_extension(os.path.splitext(name or "")[1]) or PROTOBUF
    registry.get(chosen)
    return chosen


def decode(cls: type[_Message], contents: Buffer, format: str) -> _Message:
    """The message in `contents`. Whatever the format, it has the origin of `contents`."""
    if format != PROTOBUF:
        message = registry.get(format).deserialize_proto(contents.read(0, contents.size), cls())
        origin, contents = contents.origin, Buffer(message.SerializeToString())
        contents.origin = origin
    parsed: _Message = parse_buffer(cls, contents)
    return parsed


def encode(message: Message, format: str) -> list[Blob]:
    """Raises `EncodeError` for a message that could not be loaded again."""
    from fastonnx._proto import check_nesting

    check_nesting(message)
    if format == PROTOBUF:
        return encoded_pieces(message)
    serialized = registry.get(format).serialize_proto(message)
    return [Blob.of(serialized.encode() if isinstance(serialized, str) else serialized)]
