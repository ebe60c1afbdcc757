"""Protobuf's text format: what `str(message)` gives, and the base of the textproto serializer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from fastonnx._limits import MAX_NESTING
from fastonnx._proto import _contents as contents
from fastonnx._proto import _records as records
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Blob
from fastonnx._wire.layout import Field

_NAMED_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "'": r"\'", "\\": r"\\"}
_ESCAPES = [_NAMED_ESCAPES.get(chr(code), chr(code) if 32 <= code < 127 else f"\\{code:03o}") for code in range(256)]
_PADDED_ESCAPES = "".join([escape.ljust(4) for escape in _ESCAPES]).encode()
_ESCAPE_WIDTHS = bytes(map(len, _ESCAPES))
# Bytes that are not UTF-8 arrive as the surrogates U+DC80 to U+DCFF.
_CHARACTER_ESCAPES = {code if code < 128 else 0xDC00 + code: _ESCAPES[code] for code in range(256)}
_BYTES_PER_STEP = 2**18


def to_text(message: Any) -> str:
    """The fields of the message, one to a line, exactly as protobuf's `str()` prints them."""
    writer = TextFormatWriter()
    writer.message(message, 0)
    return writer.text()


def set_fields(message: Any) -> list[str]:
    """The names of the fields that are set, found without reading any."""
    names = []
    present = records.present(message)
    for field in message._layout.fields:
        if present & field.bit and field.kind != kinds.UNKNOWN and records.has(message, field):
            names.append(field.name)
    return names


class TextFormatWriter:
    """Collects the text of fields. Subclasses choose how floats are spelled."""

    def __init__(self, *, one_line: bool = False) -> None:
        self._parts: list[str] = []
        self._step, self._end = ("", " ") if one_line else ("  ", "\n")

    def text(self) -> str:
        return "".join(self._parts)

    def message(self, message: Any, depth: int) -> None:
        indent = self._step * depth
        if depth > MAX_NESTING:
            self._parts.append(f"{indent}{self.too_deep()}{self._end}")
            return
        if not message._changed:  # what is decoded on the way is then freed with the copy
            message = contents.clone(message, 0)
        present = records.present(message)
        for field in message._layout.fields:
            if present & field.bit and field.kind != kinds.UNKNOWN:
                self._field(field, records.slot(message, field), indent, depth)

    def field(self, message: Any, name: str, depth: int) -> None:
        """Write one field of a message, with its default value if it is not set."""
        field = message._layout.by_name[name]
        self._field(field, records.slot(message, field), self._step * depth, depth)

    def _field(self, field: Field, value: Any, indent: str, depth: int) -> None:
        values = value if field.repeated else (value,)
        parts, end = self._parts, self._end
        if field.kind == kinds.MESSAGE:
            for value in values:
                parts.append(f"{indent}{field.name} {{{end}")
                self.message(value, depth + 1)
                parts.append(f"{indent}}}{end}")
        elif field.kind == kinds.STRING:
            for value in values:
                parts.append(f'{indent}{field.name}: "{_escaped_text(value)}"{end}')
        elif field.kind == kinds.BYTES:
            for value in values:
                parts.append(f'{indent}{field.name}: "')
                data = value.view() if type(value) is Blob else value
                for start in range(0, len(data), _BYTES_PER_STEP):
                    parts.append(_escaped_bytes(data[start : start + _BYTES_PER_STEP]))
                parts.append(f'"{end}')
        elif len(values) == 1 and field.kind < kinds.ENUM:
            parts.append(f"{indent}{field.name}: {values[0]}{end}")
        elif values:
            label = f"{indent}{field.name}: "
            parts.append(f"{label}{(end + label).join(self._numbers(field, values))}{end}")

    def _numbers(self, field: Field, values: Any) -> Iterable[str]:
        if field.kind == kinds.ENUM:
            return [field.descriptor.enum_type.values_by_number[value].name for value in values]
        if field.kind == kinds.FLOAT:
            return map(self.spell_float, values)
        return map(self.spell_double if field.kind == kinds.DOUBLE else str, values)

    def spell_float(self, value: float) -> str:
        text = format(value, ".6g")
        return text if primitives.float_bits(float(text)) == primitives.float_bits(value) else format(value, ".9g")

    def spell_double(self, value: float) -> str:
        text = format(value, ".15g")
        return text if float(text) == value else format(value, ".17g")

    def too_deep(self) -> str:
        """What stands for a message that no parser would accept at this depth."""
        return "..."


def _escaped_text(value: Any) -> str:
    text: str = value if isinstance(value, str) else value.decode(errors="surrogateescape")
    for character in text:
        if character < " " or character in "\"'\\\x7f" or ord(character) >> 8 == 0xDC:
            return text.translate(_CHARACTER_ESCAPES)
    return text


def _escaped_bytes(data: Any) -> str:
    escaped = bytearray(4 * len(data))
    source, target = primitives.address_of(data), primitives.address_of(escaped)
    escapes, widths = primitives.address_of(_PADDED_ESCAPES), primitives.address_of(_ESCAPE_WIDTHS)
    used = 0
    for index in range(len(data)):
        code = source[index]
        for offset in range(4):
            target[used + offset] = escapes[4 * code + offset]
        used += widths[code]
    return primitives.bytes_at(target, 0, used).decode()
