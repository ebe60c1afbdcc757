"""The fields of a message that this version of ONNX does not define."""

from __future__ import annotations

from typing import NamedTuple

from fastonnx._wire.reader import split_fields

_GROUP = 3


class UnknownField(NamedTuple):
    """`data` is an unsigned integer (wire types 0, 1 and 5), bytes (2), or the fields of a group (3)."""

    field_number: int
    wire_type: int
    data: int | bytes | tuple[UnknownField, ...]


def parse_unknown_fields(encoded: bytes) -> tuple[UnknownField, ...]:
    return tuple(
        UnknownField(number, wire_type, parse_unknown_fields(data) if wire_type == _GROUP else data)
        for number, wire_type, data in split_fields(encoded)
    )


def same_unknown_fields(first: bytes, second: bytes) -> bool:
    """As in protobuf, neither the order of different fields nor the padding of varints matters."""
    return first == second or _in_order(parse_unknown_fields(first)) == _in_order(parse_unknown_fields(second))


def _in_order(fields: tuple[UnknownField, ...]) -> list[object]:
    return [
        (number, wire_type, _in_order(data) if isinstance(data, tuple) else data)
        for number, wire_type, data in sorted(fields, key=lambda field: field[:2])
    ]
