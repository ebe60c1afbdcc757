"""What the textproto and JSON readers need to know about each message's fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from fastonnx._proto import Descriptor, FieldDescriptor
from fastonnx._text import numbers

STRING, BYTES, MESSAGE = FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES, FieldDescriptor.TYPE_MESSAGE
FLOAT, DOUBLE, ENUM = FieldDescriptor.TYPE_FLOAT, FieldDescriptor.TYPE_DOUBLE, FieldDescriptor.TYPE_ENUM

_INTEGER_TYPES = {
    FieldDescriptor.TYPE_INT32: numbers.INT32,
    FieldDescriptor.TYPE_INT64: numbers.INT64,
    FieldDescriptor.TYPE_UINT64: numbers.UINT64,
    ENUM: numbers.INT32,
}
_WIRE_TYPES = {DOUBLE: 1, FLOAT: 5}


class Field(NamedTuple):
    name: str
    json_name: str
    number: int
    type: int
    is_repeated: bool
    is_packed: bool
    within: numbers.IntegerType | None
    """The range of an integer field."""
    width: int
    """The bytes of a float or a double."""
    tag: bytes
    """What goes before each value of a numeric field; nothing if it is packed."""
    slot: int
    """A bit that a message may use once, shared by the members of a oneof; 0 for a repeated field."""
    message: Any
    """The descriptor of a message field."""
    enum: dict[str, int]

    def pack(self, values: Sequence[Any]) -> bytes:
        """Values of a numeric field, without tags. Raises `OverflowError` if one does not fit."""
        return numbers.floats(values, self.width) if self.within is None else numbers.varints(values, self.within)

    @property
    def expected_number(self) -> str:
        if self.enum:
            return "one of " + ", ".join(self.enum)
        if self.within is not None:
            return f"an integer that fits {self.within.name}"
        return f"a number that fits {'float' if self.type == FLOAT else 'double'}"


@cache
def fields_of(descriptor: Descriptor) -> list[Field]:
    slots: dict[str, int] = {}
    fields = []
    for field in descriptor.fields:
        group = field.name if field.containing_oneof is None else f"oneof {field.containing_oneof.name}"
        tag = numbers.varints([field.number << 3 | _WIRE_TYPES.get(field.type, 0)], numbers.INT32)
        fields.append(
            Field(
                name=field.name,
                json_name=field.json_name,
                number=field.number,
                type=field.type,
                is_repeated=field.is_repeated,
                is_packed=field.is_packed,
                within=_INTEGER_TYPES.get(field.type),
                width=4 if field.type == FLOAT else 8,
                tag=b"" if field.is_packed else tag,
                slot=0 if field.is_repeated else slots.setdefault(group, 1 << len(slots)),
                message=field.message_type,
                enum={value.name: value.number for value in field.enum_type.values} if field.enum_type else {},
            )
        )
    return fields


def expected_field(descriptor: Descriptor, found: str) -> str:
    """What to say in place of a name that is no field of the message."""
    from difflib import get_close_matches

    names = [field.name for field in fields_of(descriptor)]
    return f"a field of {descriptor.name} ({', '.join(get_close_matches(found[:100], names, 1) or names)})"


def repeated_field(descriptor: Descriptor, field: Field) -> str:
    """The complaint about a field whose slot is taken."""
    rivals = [other.name for other in fields_of(descriptor) if other.slot == field.slot]
    return f"expected at most one {' or '.join(map(repr, rivals))} in this {descriptor.name}"
