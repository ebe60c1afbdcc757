"""Attributes as values: in any order, and with a default the same whether it is written or not."""

from __future__ import annotations

import math
from array import array
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastonnx._graph import listed, printable, quote
from fastonnx._proto import SparseTensorProto, TensorProto, TypeProto
from fastonnx._text import ValueWriter
from fastonnx._values import plain_tensor
from fastonnx.diff._numbers import compare_tensors
from fastonnx.diff._results import ValueDifference
from fastonnx.diff._tensors import MOST_SHOWN, StoredTensor
from fastonnx.graph import Graph, Operator, Reference, make_attribute

# The specification gives these defaults in words, because a list has an entry for each axis.
_SLIDING = (
    *("AveragePool", "Col2Im", "Conv", "ConvInteger", "ConvTranspose", "DeformConv", "LpPool", "MaxPool", "MaxUnpool"),
    "QLinearConv",
)
_DEFAULT_FOR_EACH_AXIS = {"dilations": 1, "output_padding": 0, "pads": 0, "strides": 1}


class Attribute:
    """Two are equal if their keys and their tensors are. The contents of subgraphs are compared as nodes."""

    def __init__(self, name: str, value: Any) -> None:
        self.is_list = type(value) is tuple
        self.members: tuple[Any, ...] = value if self.is_list else (value,)
        self.kind = type(self.members[0]) if self.members else int
        is_tensor = issubclass(self.kind, TensorProto | SparseTensorProto)
        self.tensors = [StoredTensor(name, tensor) for tensor in self.members] if is_tensor else []
        contents: Hashable = len(self.members)
        if self.kind is float:
            contents = array("f", [math.nan if math.isnan(number) else number for number in self.members]).tobytes()
        elif self.kind in (int, str, Reference):
            contents = self.members
        elif self.kind is TypeProto:
            contents = tuple(map(type_text, self.members))
        self.key = (self.is_list, self.kind, contents)

    def equals(self, other: Attribute) -> bool:
        return self.key == other.key and all(equal for equal, _ in map(compare_tensors, self.tensors, other.tensors))

    def as_tensor(self) -> StoredTensor | None:
        if self.is_list and self.kind in (int, float, str):
            message = make_attribute("", self.members)
            return StoredTensor("", plain_tensor(message, message.type))
        return self.tensors[0] if len(self.tensors) == 1 else None

    def __str__(self) -> str:
        text = listed(self.tensors or self.members, _TEXTS.get(self.kind, str))
        return f"[{text}]" if self.is_list and self.kind in (int, float, str) else text


def type_text(type: TypeProto) -> str:
    """As in the text syntax: `float[batch,3]`."""
    return printable(ValueWriter(documentation=False).type(type)[0] or "?")


_TEXTS: dict[type, Any] = {
    float: lambda number: str(np.float32(number)),
    str: quote,
    Reference: lambda reference: f"@{printable(reference.name)}",
    TypeProto: type_text,
    Graph: lambda graph: "graph",
}


class AttributeDifference(NamedTuple):
    name: str
    before: str | None
    after: str | None
    values: ValueDifference | None


class Attributes:
    """Those of one node, or of all the nodes that have the same ones. A function's defaults have no operator."""

    def __init__(self, given: Mapping[str, Any], operator: Operator | None) -> None:
        self.given = {name: Attribute(name, value) for name, value in given.items()}
        self.has_graphs = any(attribute.kind is Graph for attribute in self.given.values())
        self._operator = operator

    def label(self) -> Hashable:
        """Equal for equal attributes, and seldom for others."""
        return frozenset(
            (name, attribute.key, *(tensor.sample for tensor in attribute.tensors))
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

    @cached_property
    def weights(self) -> set[str]:
        """The names of those that hold weights: tensors, and the coefficients and thresholds of an ML operator."""
        is_ml = self._operator is not None and self._operator.domain == "ai.onnx.ml"
        return {name for name, a in self.given.items() if a.tensors or (is_ml and a.is_list and a.kind is float)}

    def _default(self, name: str, written: Attribute) -> Attribute | None:
        """`written` is the attribute in either model, which tells the length of a default list."""
        operator = self._operator
        if operator is None or operator.schema is None or name not in operator.schema.attributes:
            return None
        if operator.name in _SLIDING and name in _DEFAULT_FOR_EACH_AXIS and written.is_list and written.members:
            return Attribute(name, (_DEFAULT_FOR_EACH_AXIS[name],) * len(written.members))
        return Attribute(name, operator.defaults[name]) if name in operator.defaults else None

    def _text(self, name: str, attribute: Attribute | None) -> str | None:
        return None if attribute is None else str(attribute) if name in self.given else f"{attribute} (default)"

    @cached_property
    def text(self) -> str:
        """The operator with them, as in `Softmax <axis = 1> `."""
        domain, op_type, overload = self._operator.key if self._operator else ("", "", "")
        operator = printable((f"{domain}.{op_type}" if domain else op_type) + (overload and f":{overload}"))
        given = ", ".join(f"{printable(name)} = {attribute}" for name, attribute in self.given.items())
        return f"{operator} <{given}> " if given else operator


def _values(a: Attribute | None, b: Attribute | None) -> ValueDifference | None:
    first, second = (side.as_tensor() if side else None for side in (a, b))
    if first is None or second is None or math.prod(first.shape) <= MOST_SHOWN:
        return None
    return compare_tensors(first, second)[1]
