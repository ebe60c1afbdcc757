"""The tensors that a model stores, wherever it stores them. None of their data is read."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import Literal, TypeAlias

from fastonnx._element_types import ELEMENT_TYPES, STRING
from fastonnx._limits import MAX_RANK
from fastonnx._proto import AttributeProto, FunctionProto, Projection, SparseTensorProto, TensorProto
from fastonnx._values import plain_tensor
from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._text import decoded
from fastonnx.graph._value import Value

Source: TypeAlias = Literal["initializer", "sparse", "constant", "attribute"]

_HEADER = Projection(TensorProto, "data_type", "dims")


@dataclass(eq=False, slots=True)
class Weight:
    """A stored tensor, however many nodes read it."""

    name: str
    """The name of its value; for an attribute, the attribute's name."""
    elem_type: int
    shape: tuple[int, ...]
    elements: int
    """How many are stored: for a sparse tensor, those that it lists."""
    nbytes: int
    """The size of its data as `raw_data`, with the indices of a sparse tensor."""
    source: Source
    """An initializer, a sparse tensor, the value of a Constant node, or an attribute of a call or an ML operator."""
    graph: Graph = field(repr=False)
    """The graph or function that holds it."""
    node: Node | None = field(repr=False)
    """The node that holds it, if one does."""
    value: Value | None = field(repr=False)
    """None for an attribute."""
    tensor: TensorProto = field(repr=False)
    """Of a sparse tensor, the values. Do not change it."""


def weights(graph: Graph) -> list[Weight]:
    """The weights of one graph or function, without those of its subgraphs."""
    found = [weight_of(value) for value in graph._initializers]
    if isinstance(graph._message, FunctionProto):
        found += [_held(each, each.t, graph, None) for each in graph._message.attribute_proto if each.HasField("t")]
    for node in graph:
        operator = node._operator
        if operator.name == "Constant":
            found += [weight_of(value) for value in node._outputs[:1] if value]
        elif operator.function is not None or operator.domain == "ai.onnx.ml":
            for attribute in node._message.attribute:
                if attribute.HasField("t"):
                    found.append(_held(attribute, attribute.t, graph, node))
                elif attribute.floats and operator.function is None:  # Coefficients, thresholds and leaves.
                    found.append(_held(attribute, plain_tensor(attribute, attribute.FLOATS), graph, node))
    return [weight for weight in found if weight is not None]


def weight_of(value: Value) -> Weight | None:
    """What `value.stored` is, if it is anything."""
    stored, graph, node = value.stored, value.graph, value._producer
    if isinstance(stored, SparseTensorProto):
        weight = _dense(value._name, stored.values, "sparse", graph, node, value)
        weight.shape = tuple(stored.dims)
        weight.nbytes += _dense("", stored.indices, "sparse", graph, node, value).nbytes
        return weight
    if stored is None:
        return None
    return _dense(value._name, stored, "initializer" if node is None else "constant", graph, node, value)


def _held(attribute: AttributeProto, tensor: TensorProto, graph: Graph, node: Node | None) -> Weight:
    return _dense(decoded(attribute.name), tensor, "attribute", graph, node, None)


def _dense(
    name: str, tensor: TensorProto, source: Source, graph: Graph, node: Node | None, value: Value | None
) -> Weight:
    elem_type, shape = _HEADER(tensor)
    count = _count(shape)
    if elem_type == STRING.number:
        size = sum(map(len, tensor.string_data))
    else:
        size = ELEMENT_TYPES[elem_type].byte_size(count) if elem_type in ELEMENT_TYPES else 0
    return Weight(name, elem_type, shape, count, size, source, graph, node, value, tensor)


def _count(shape: tuple[int, ...]) -> int:
    """0 for a shape that no tensor can have; the checker reports those."""
    count = prod(shape) if len(shape) <= MAX_RANK and min(shape, default=0) >= 0 else 0
    return count if count < 2**63 else 0
