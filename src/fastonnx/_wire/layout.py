"""What the codec needs to know of a message type: its fields, their kinds, and their tags."""

from __future__ import annotations

from typing import Any

from fastonnx._wire import primitives

# Wire types.
VARINT = 0
FIXED64 = 1
DELIMITED = 2
GROUP_START = 3
GROUP_END = 4
FIXED32 = 5

# Kinds of field. The numeric ones come first.
INT32 = 0
INT64 = 1
UINT64 = 2
ENUM = 3
FLOAT = 4
DOUBLE = 5
STRING = 6
BYTES = 7
MESSAGE = 8
UNKNOWN = 9

# name: (kind, wire type, default, `array` type code, bytes in an array)
_KINDS = {
    "int32": (INT32, VARINT, 0, "i", 4),
    "int64": (INT64, VARINT, 0, "q", 8),
    "uint64": (UINT64, VARINT, 0, "Q", 8),
    "enum": (ENUM, VARINT, 0, "i", 4),
    "float": (FLOAT, FIXED32, 0.0, "f", 4),
    "double": (DOUBLE, FIXED64, 0.0, "d", 8),
    "string": (STRING, DELIMITED, "", "", 0),
    "bytes": (BYTES, DELIMITED, b"", "", 0),
    "message": (MESSAGE, DELIMITED, None, "", 0),
    "unknown": (UNKNOWN, DELIMITED, b"", "", 0),
}


class Field:
    """One field. Its layout fills in `index`, `bit` and `siblings`; the schema fills in the rest."""

    def __init__(
        self, name: str, number: int, kind: str, repeated: bool = False, packed: bool = False, oneof: str | None = None
    ) -> None:
        self.name = name
        self.number = number
        self.kind, self.wire_type, self.default, self.typecode, self.width = _KINDS[kind]
        self.repeated = repeated
        self.packed = packed
        self.oneof = oneof
        self.index = 0
        self.bit = 0
        # The bits of the other members of its oneof.
        self.siblings = 0
        self.child: Any = None
        self.labels: dict[str, int] = {}
        # A bit for each number that an enum has.
        self.enum_mask = 0
        self.descriptor: Any = None
        # The class of a repeated field's value.
        self.container: Any = None


class Layout:
    """A message type. `fields` is in the order of their numbers, and ends with one that holds all unknown fields."""

    def __init__(self, name: str, fields: list[Field]) -> None:
        if any(field.number > 31 for field in fields) or len(fields) > 30:
            raise ValueError(f"{name} has outgrown the one-byte tag table and the 32-bit field masks")
        self.name = name
        self.unknown = Field("", 0, "unknown")
        self.fields = [*sorted(fields, key=lambda field: field.number), self.unknown]
        self.by_name = {field.name: field for field in fields}
        self.oneofs: dict[str, list[Field]] = {}
        self.cls: Any = None
        # One bit for this type, and the bits of all the types that can occur in it, itself included.
        self.identity = self.reaches = 0
        # Masks of the fields that hold enums, that hold messages, that may occur more than once, and of oneofs.
        self.enums = self.messages = self.repeats = self.rivals = 0
        self._index_by_tag = bytearray([len(fields)] * 256)
        self.index_by_tag = primitives.address_of(self._index_by_tag)
        for index, field in enumerate(self.fields):
            self._place(field, index)
        for members in self.oneofs.values():
            for field in members:
                field.siblings = sum(member.bit for member in members) - field.bit

    def _place(self, field: Field, index: int) -> None:
        field.index = index
        field.bit = 1 << index
        if field.kind != UNKNOWN:
            self._index_by_tag[field.number << 3 | field.wire_type] = index
        if field.repeated:
            self._index_by_tag[field.number << 3 | DELIMITED] = index  # numbers may come packed or not
        if field.repeated or field.kind == UNKNOWN:
            self.repeats |= field.bit
        if field.kind == ENUM:
            self.enums |= field.bit
        if field.kind == MESSAGE:
            self.messages |= field.bit
        if field.oneof is not None:
            self.rivals |= field.bit
            self.oneofs.setdefault(field.oneof, []).append(field)
