"""The tensors that a model stores, wherever it stores them. None of their data is read."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import Literal, TypeAlias

from fastonnx._element_types import ELEMENT_TYPES, STRING
from fastonnx._graph import Body, FunctionTable, call_keys, model_bodies
from fastonnx._limits import MAX_RANK
from fastonnx._proto import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    Projection,
    SparseTensorProto,
    TensorProto,
)
from fastonnx._values import plain_tensor

Source: TypeAlias = Literal["initializer", "sparse", "constant", "attribute"]

_HEADER = Projection(TensorProto, "name", "data_type", "dims")
_CONSTANT = ("", "Constant", "")
_PLAIN_VALUES = {
    "value_float": AttributeProto.FLOAT,
    "value_floats": AttributeProto.FLOATS,
    "value_int": AttributeProto.INT,
    "value_ints": AttributeProto.INTS,
    "value_string": AttributeProto.STRING,
    "value_strings": AttributeProto.STRINGS,
}


@dataclass(eq=False, slots=True)
class Weight:
    """A stored tensor. Each is one object, however many nodes read it."""

    name: str
    """The name of its value in `body`; for an attribute, the attribute's name."""
    elem_type: int
    shape: tuple[int, ...]
    elements: int
    """How many are stored: for a sparse tensor, those that it lists."""
    nbytes: int
    """The size of its data as `raw_data`, with the indices of a sparse tensor."""
    source: Source
    """An initializer, a sparse tensor, the value of a Constant node, or an attribute of a call or an ML operator."""
    body: Body = field(repr=False)
    """The graph or function that holds it."""
    position: int | None = field(repr=False)
    """The position in `body` of the node that holds it, if one does."""
    _tensor: TensorProto | int = field(repr=False)  # An initializer stays undecoded behind its index.

    @property
    def tensor(self) -> TensorProto:
        """The model's own message; a new one for a Constant's `value_floats` and its kin."""
        if isinstance(self._tensor, int):
            assert isinstance(self.body, GraphProto)
            return self.body.initializer[self._tensor]
        return self._tensor


def model_weights(model: ModelProto) -> list[Weight]:
    """The weights of every graph and function, at any depth."""
    functions = FunctionTable(model.functions)
    return [weight for body in model_bodies(model) for weight in body_weights(body, functions)]


def body_weights(body: Body, functions: FunctionTable) -> list[Weight]:
    """The weights of one graph or function, without those of its subgraphs."""
    weights = []
    if isinstance(body, FunctionProto):
        weights += [_passed(default, body, None) for default in body.attribute_proto if default.HasField("t")]
    else:
        for index, (name, elem_type, shape) in enumerate(_HEADER.rows(body, "initializer")):
            count = _count(shape)
            size = _nbytes(body.initializer[index]) if elem_type == STRING.number else _packed_size(elem_type, count)
            weights.append(Weight(name, elem_type, shape, count, size, "initializer", body, None, index))
        weights += [_sparse(sparse.values.name, sparse, body, None) for sparse in body.sparse_initializer]
    for position, key in enumerate(call_keys(body)):
        if key in functions:
            attributes = body.node[position].attribute
            weights += [_passed(attribute, body, position) for attribute in attributes if attribute.HasField("t")]
        elif key[0] == "ai.onnx.ml":
            weights += _learned(body, position)
        elif key == _CONSTANT and (weight := _constant(body, position)):
            weights.append(weight)
    return weights


def _constant(body: Body, position: int) -> Weight | None:
    node = body.node[position]
    name = node.output[0] if node.output else ""
    for attribute in node.attribute:
        if attribute.ref_attr_name:
            continue
        if attribute.name == "value":
            return _dense(name, attribute.t, "constant", body, position)
        if attribute.name == "sparse_value":
            return _sparse(name, attribute.sparse_tensor, body, position)
        if attribute.name in _PLAIN_VALUES:
            return _dense(name, plain_tensor(attribute, _PLAIN_VALUES[attribute.name]), "constant", body, position)
    return None


def _learned(body: Body, position: int) -> list[Weight]:
    """The classical operators keep their coefficients, thresholds and leaves in attributes."""
    tensors = [
        (attribute.name, attribute.t if attribute.HasField("t") else plain_tensor(attribute, attribute.FLOATS))
        for attribute in body.node[position].attribute
        if attribute.HasField("t") or attribute.floats
    ]
    return [_dense(name, tensor, "attribute", body, position) for name, tensor in tensors]


def _passed(attribute: AttributeProto, body: Body, position: int | None) -> Weight:
    return _dense(attribute.name, attribute.t, "attribute", body, position)


def _dense(name: str, tensor: TensorProto, source: Source, body: Body, position: int | None) -> Weight:
    _, elem_type, shape = _HEADER(tensor)
    return Weight(name, elem_type, shape, _count(shape), _nbytes(tensor), source, body, position, tensor)


def _sparse(name: str, sparse: SparseTensorProto, body: Body, position: int | None) -> Weight:
    weight = _dense(name, sparse.values, "sparse", body, position)
    weight.shape = tuple(sparse.dims)
    weight.nbytes += _nbytes(sparse.indices)
    return weight


def _count(shape: tuple[int, ...]) -> int:
    """0 for a shape that no tensor can have; the checker reports those."""
    count = prod(shape) if len(shape) <= MAX_RANK and min(shape, default=0) >= 0 else 0
    return count if count < 2**63 else 0


def _nbytes(tensor: TensorProto) -> int:
    if tensor.data_type == STRING.number:
        return sum(map(len, tensor.string_data))
    return _packed_size(tensor.data_type, _count(tuple(tensor.dims)))


def _packed_size(elem_type: int, count: int) -> int:
    return ELEMENT_TYPES[elem_type].byte_size(count) if elem_type in ELEMENT_TYPES else 0
