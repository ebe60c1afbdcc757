"""Protobuf's text format: what `str(message)` gives, and the base of the textproto serializer."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fastonnx._limits import MAX_NESTING

if TYPE_CHECKING:
    from fastonnx._proto import Message

# The values of a field descriptor's `type`.
DOUBLE, FLOAT, INT64, UINT64, INT32, STRING, MESSAGE, BYTES, ENUM = 1, 2, 3, 4, 5, 9, 11, 12, 14

_NAMED_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "'": r"\'", "\\": r"\\"}
_BYTE_ESCAPES = [_NAMED_ESCAPES.get(chr(c), chr(c) if 32 <= c < 127 else f"\\{c:03o}") for c in range(256)]
# Bytes that are not UTF-8 arrive as the surrogates U+DC80 to U+DCFF.
_SPECIAL = re.compile("[\0-\x1f\"'\\\\\x7f\udc80-\udcff]")
_MANY_BYTES = 1024


def to_text(message: Message) -> str:
    """The fields of the message, one to a line, exactly as protobuf's `str()` prints them."""
    writer = TextFormatWriter()
    writer.message(message, 0)
    return writer.text()


class TextFormatWriter:
    """Collects the text of fields. Subclasses choose how floats are spelled."""

    def __init__(self, *, one_line: bool = False) -> None:
        self._parts: list[str] = []
        self._step, self._end = ("", " ") if one_line else ("  ", "\n")

    def text(self) -> str:
        return "".join(self._parts)

    def message(self, message: Message, depth: int) -> None:
        if depth > MAX_NESTING:
            self.too_deep(depth)
            return
        for field, value in message.ListFields():
            self.field(field, value if field.is_repeated else (value,), depth)

    def field(self, field: Any, values: Sequence[Any], depth: int) -> None:
        """Write one or more values of a field."""
        indent, end, kind = self._step * depth, self._end, field.type
        if kind == MESSAGE:
            opening, closing = f"{indent}{field.name} {{{end}", f"{indent}}}{end}"
            for value in values:
                self._parts.append(opening)
                self.message(value, depth + 1)
                self._parts.append(closing)
            return
        texts: Iterable[str]
        if kind == STRING:
            texts = map(_quote_string, values)
        elif kind == BYTES:
            texts = map(_quote_bytes, values)
        elif kind == ENUM:
            texts = [enum_name(field, value) or str(value) for value in values]
        elif kind == FLOAT:
            texts = self.floats(values)
        elif kind == DOUBLE:
            texts = self.doubles(values)
        else:
            texts = map(str, values)
        label = f"{indent}{field.name}: "
        self._parts.append(f"{label}{(end + label).join(texts)}{end}")

    def floats(self, values: Sequence[float]) -> Iterable[str]:
        for value in values:
            text = f"{value:.6g}"
            yield text if struct.pack("<f", float(text)) == struct.pack("<f", value) else f"{value:.9g}"

    def doubles(self, values: Sequence[float]) -> Iterable[str]:
        for value in values:
            text = f"{value:.15g}"
            yield text if float(text) == value else f"{value:.17g}"

    def too_deep(self, depth: int) -> None:
        self._parts.append(f"{self._step * depth}...{self._end}")


def enum_name(field: Any, number: int) -> str | None:
    value = field.enum_type.values_by_number.get(number)
    return None if value is None else str(value.name)


def _quote_string(value: str | bytes) -> str:
    text = value if isinstance(value, str) else value.decode(errors="surrogateescape")
    return f'"{_SPECIAL.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    return _BYTE_ESCAPES[ord(match[0]) & 0xFF]


def _quote_bytes(value: bytes) -> str:
    if len(value) < _MANY_BYTES:
        return f'"{value.decode("latin-1").translate(_BYTE_ESCAPES)}"'
    import numpy as np

    padded = np.array(_BYTE_ESCAPES, "S4").view(np.uint32)[np.frombuffer(value, np.uint8)]
    return '"' + padded.tobytes().translate(None, b"\0").decode() + '"'
