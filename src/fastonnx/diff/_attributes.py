"""Attributes as values: in any order, and with a default the same whether it is written or not."""

from __future__ import annotations

import math
from array import array
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastonnx._element_types import FLOAT
from fastonnx._graph import attribute_graphs
from fastonnx._graph.describe import listed, printable
from fastonnx._proto import AttributeProto, TypeProto
from fastonnx._text import ValueWriter
from fastonnx._values import PLAIN_FIELDS, SINGLE_TYPES, plain_tensor
from fastonnx.defs import OpSchema
from fastonnx.diff._numbers import compare_tensors
from fastonnx.diff._results import ValueDifference
from fastonnx.diff._tensors import MOST_SHOWN, Tensor, element_text

# The specification gives these defaults in words, because a list has an entry for each axis.
_SLIDING = frozenset(
    (
        "AveragePool",
        "Col2Im",
        "Conv",
        "ConvInteger",
        "ConvTranspose",
        "DeformConv",
        "LpPool",
        "MaxPool",
        "MaxUnpool",
        "QLinearConv",
    )
)
_DEFAULT_FOR_EACH_AXIS = {"dilations": 1, "output_padding": 0, "pads": 0, "strides": 1}


class Attribute:
    """Two are equal if their keys and their tensors are. The contents of subgraphs are compared as nodes."""

    __slots__ = ("key", "message", "tensors")

    def __init__(self, message: AttributeProto) -> None:
        self.message = message
        self.tensors = [] if message.type in PLAIN_FIELDS else _tensors(message)
        self.key: Hashable
        if message.ref_attr_name:
            self.key = message.ref_attr_name
        elif message.type in PLAIN_FIELDS:
            values = _plain_values(message)
            if PLAIN_FIELDS[message.type][0] is FLOAT:
                values = [array("f", [math.nan if math.isnan(value) else value for value in values]).tobytes()]
            self.key = (message.type, *values)
        else:
            # The plain fields count too, for an attribute that lacks its type.
            plain = tuple(repr(getattr(message, field)) for _, field in PLAIN_FIELDS.values())
            self.key = (message.type, len(self.tensors), len(attribute_graphs(message)), plain, *_types(message))

    @property
    def label(self) -> Hashable:
        return self.key, *(tensor.sample for tensor in self.tensors)

    def equals(self, other: Attribute) -> bool:
        return self.key == other.key and all(equal for equal, _ in map(compare_tensors, self.tensors, other.tensors))

    def as_tensor(self) -> Tensor | None:
        """The value that a Constant node with this attribute has."""
        message = self.message
        if message.ref_attr_name:
            return None
        if message.type not in PLAIN_FIELDS:
            return self.tensors[0] if len(self.tensors) == 1 else None
        return Tensor(message.name, plain_tensor(message, message.type))

    def __str__(self) -> str:
        message = self.message
        if message.ref_attr_name:
            return f"@{printable(message.ref_attr_name)}"
        if message.type not in PLAIN_FIELDS:
            return listed([*self.tensors, *_types(message), *["graph"] * len(attribute_graphs(message))], str)
        is_float = PLAIN_FIELDS[message.type][0] is FLOAT
        text = listed(_plain_values(message), lambda value: element_text(np.float32(value) if is_float else value))
        return text if message.type in SINGLE_TYPES else f"[{text}]"


class AttributeDifference(NamedTuple):
    name: str
    before: str | None
    after: str | None
    values: ValueDifference | None


class Attributes:
    """Those of one node, or of all the nodes that have the same ones."""

    __slots__ = ("_schema", "given")

    def __init__(self, messages: Iterable[AttributeProto], schema: OpSchema | None) -> None:
        self.given = {message.name: Attribute(message) for message in messages}
        self._schema = schema

    def label(self) -> Hashable:
        """Equal for equal attributes, and seldom for others."""
        return frozenset(
            (name, attribute.label)
            for name, attribute in self.given.items()
            if (default := self._default(name, attribute)) is None or default.key != attribute.key
        )

    def differences(self, other: Attributes) -> list[AttributeDifference]:
        found = []
        for name in self.given | other.given:
            written = self.given.get(name) or other.given[name]
            a, b = (side.given.get(name) or side._default(name, written) for side in (self, other))
            if not (a and b and a.equals(b)):
                found.append(AttributeDifference(name, self._text(name, a), other._text(name, b), _values(a, b)))
        return found

    def _default(self, name: str, written: Attribute) -> Attribute | None:
        """`written` is the attribute in either model, which tells the length of a default list."""
        schema = self._schema
        if schema is None or (declared := schema.attributes.get(name)) is None:
            return None
        if schema.name in _SLIDING and name in _DEFAULT_FOR_EACH_AXIS and (length := len(written.message.ints)):
            values = [_DEFAULT_FOR_EACH_AXIS[name]] * length
            return Attribute(AttributeProto(name=name, type=AttributeProto.INTS, ints=values))
        return Attribute(default) if (default := declared.default_value).type else None

    def _text(self, name: str, attribute: Attribute | None) -> str | None:
        return None if attribute is None else str(attribute) if name in self.given else f"{attribute} (default)"

    def __str__(self) -> str:
        return ", ".join(f"{printable(name)} = {attribute}" for name, attribute in self.given.items())


def type_text(type: TypeProto) -> str:
    """As in the text syntax: `float[batch,3]`."""
    return printable(ValueWriter(documentation=False).type(type)[0] or "?")


def _values(a: Attribute | None, b: Attribute | None) -> ValueDifference | None:
    first, second = (side.as_tensor() if side else None for side in (a, b))
    if first is None or second is None or math.prod(first.shape) <= MOST_SHOWN:
        return None
    return compare_tensors(first, second)[1]


def _plain_values(message: AttributeProto) -> list[Any]:
    value = getattr(message, PLAIN_FIELDS[message.type][1])
    return [value] if message.type in SINGLE_TYPES else list(value)


def _tensors(message: AttributeProto) -> list[Tensor]:
    single = [getattr(message, field) for field in ("t", "sparse_tensor") if message.HasField(field)]
    return [Tensor(message.name, tensor) for tensor in (*single, *message.tensors, *message.sparse_tensors)]


def _types(message: AttributeProto) -> list[str]:
    return [type_text(type) for type in ([message.tp] if message.HasField("tp") else message.type_protos)]
