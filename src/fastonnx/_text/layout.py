"""What the textproto and JSON readers need to know about each message's fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._proto._text_format import BYTES, DOUBLE, ENUM, FLOAT, INT32, INT64, MESSAGE, STRING, UINT64
from fastonnx._text import numbers
from fastonnx._text.scanner import varint

INTEGER_TYPES = {INT64: numbers.INT64, UINT64: numbers.UINT64, INT32: numbers.INT32}

_PACKED = {element.field for element in ELEMENT_TYPES.values() if element.bits}
_WIRE_TYPES = {DOUBLE: 1, FLOAT: 5, STRING: 2, MESSAGE: 2, BYTES: 2}


class Field(NamedTuple):
    name: str
    json_name: str
    number: int
    type: int
    is_repeated: bool
    is_packed: bool
    tag: bytes
    """Of one value that is not packed."""
    slot: int
    """A bit that a message may use once, shared by the members of a oneof; 0 for a repeated field."""
    message: Any
    """The descriptor of a message field."""
    enum: dict[str, int]

    def encode_numbers(self, values: Sequence[Any]) -> bytes:
        """Values of a numeric field: bare if it is packed, else tagged. Raises `OverflowError` if one does not fit."""
        if self.type in INTEGER_TYPES:
            within = INTEGER_TYPES[self.type]
            if self.is_packed:
                return numbers.checked_varints(values, within)
            numbers.check_range(values, within)
            return b"".join([self.tag + varint(value) for value in values])
        pack = numbers.floats if self.type == FLOAT else numbers.doubles
        return pack(values) if self.is_packed else b"".join([self.tag + pack([value]) for value in values])

    @property
    def expected_number(self) -> str:
        if self.type in INTEGER_TYPES:
            return f"an integer that fits {INTEGER_TYPES[self.type].name}"
        return f"a number that fits {'float' if self.type == FLOAT else 'double'}"


@cache
def fields_of(descriptor: Any) -> list[Field]:
    slots: dict[str, int] = {}
    fields = []
    for field in descriptor.fields:
        group = field.name if field.containing_oneof is None else f"oneof {field.containing_oneof.name}"
        fields.append(
            Field(
                name=field.name,
                json_name=field.json_name,
                number=field.number,
                type=field.type,
                is_repeated=field.is_repeated,
                is_packed=field.name in _PACKED,
                tag=varint(field.number << 3 | _WIRE_TYPES.get(field.type, 0)),
                slot=0 if field.is_repeated else slots.setdefault(group, 1 << len(slots)),
                message=field.message_type,
                enum={value.name: value.number for value in field.enum_type.values} if field.type == ENUM else {},
            )
        )
    return fields


def expected_field(descriptor: Any, found: str) -> str:
    """What to say in place of a name that is no field of the message."""
    from difflib import get_close_matches

    names = [field.name for field in fields_of(descriptor)]
    return f"a field of {descriptor.name} ({', '.join(get_close_matches(found[:100], names, 1) or names)})"


def repeated_field(descriptor: Any, field: Field) -> str:
    """The complaint about a field whose slot is taken."""
    rivals = [other.name for other in fields_of(descriptor) if other.slot == field.slot]
    return f"expected at most one {' or '.join(map(repr, rivals))} in this {descriptor.name}"
