"""Streams of messages, each preceded by its length as a varint, as protobuf's other bindings write them."""

from __future__ import annotations

from typing import IO

from fastonnx._errors import DecodeError
from fastonnx._wire.buffer import Blob
from fastonnx._wire.writer import WireWriter

# A declared length is not trusted with an allocation: the message is read in steps.
_STEP = 16 * 2**20


def write_framed(file: IO[bytes], pieces: list[Blob]) -> None:
    prefix = WireWriter()
    prefix.put_varint(sum(map(len, pieces)))
    for piece in [*prefix.pieces(), *pieces]:
        for chunk in piece.chunks():
            while chunk:
                written = file.write(chunk)  # an unbuffered file may take only a part
                chunk = chunk[len(chunk) if written is None else written :]


def read_framed(file: IO[bytes]) -> bytes | None:
    """The next message's bytes, or None at a clean end. Reads nothing past the message."""
    length = _read_length(file)
    if length is None:
        return None
    parts = []
    missing = length
    while missing:
        part = file.read(min(missing, _STEP))
        if not part:
            raise DecodeError(f"the stream is truncated: it has {length - missing} bytes of a message of {length}")
        parts.append(part)
        missing -= len(part)
    return b"".join(parts)


def _read_length(file: IO[bytes]) -> int | None:
    length = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)
        if not byte:
            if shift:
                raise DecodeError("the stream is truncated inside the length of a message")
            return None
        length |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return length
    raise DecodeError("the length of a message in the stream is a varint longer than 10 bytes")
