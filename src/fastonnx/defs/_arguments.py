"""An attribute as a Python value."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from fastonnx._proto import AttributeProto

# For each type of single value: its field, and the type and field of a list of them.
FIELDS = {
    AttributeProto.INT: ("i", AttributeProto.INTS, "ints"),
    AttributeProto.FLOAT: ("f", AttributeProto.FLOATS, "floats"),
    AttributeProto.STRING: ("s", AttributeProto.STRINGS, "strings"),
    AttributeProto.TENSOR: ("t", AttributeProto.TENSORS, "tensors"),
    AttributeProto.SPARSE_TENSOR: ("sparse_tensor", AttributeProto.SPARSE_TENSORS, "sparse_tensors"),
    AttributeProto.TYPE_PROTO: ("tp", AttributeProto.TYPE_PROTOS, "type_protos"),
    AttributeProto.GRAPH: ("g", AttributeProto.GRAPHS, "graphs"),
}
STORAGE = {one: (field, one) for one, (field, _, _) in FIELDS.items()}
STORAGE |= {many: (field, one) for one, (_, many, field) in FIELDS.items()}
_STRING = AttributeProto.STRING

Readers = Mapping[int, Callable[[Any], Any]]
"""By the type of a single attribute: what turns one stored message into an argument."""


def attribute_argument(attribute: AttributeProto, readers: Readers) -> Any:
    """A number, a `str` or what a reader makes of a message; or a tuple of them."""
    return argument_of_type(attribute, attribute.type or unstated_type(attribute), readers)


def argument_of_type(attribute: AttributeProto, kind: int, readers: Readers) -> Any:
    field, single = STORAGE[kind]
    value = getattr(attribute, field)
    read = _text if single == _STRING else readers.get(single)
    if kind == single:
        return value if read is None else read(value)
    return tuple(value if read is None else map(read, value))


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def unstated_type(attribute: AttributeProto) -> int:
    """The first IR versions had no `type`."""
    for kind, (field, single) in STORAGE.items():
        if attribute.HasField(field) if kind == single else len(getattr(attribute, field)):
            return kind
    return AttributeProto.INTS
