"""What rules ask of values and nodes. Each answer holds in every run; None is "not known"."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from math import prod
from typing import Any

from fastonnx._element_types import ELEMENT_TYPES, is_integer
from fastonnx._proto import Projection, TensorProto
from fastonnx._symbolic import STRUCT_CODES, UNKNOWN, Dim, Formula, Tensor, at_least, product
from fastonnx.graph import Node, Reference, Value
from fastonnx.rewrite import plain_contents

END = 2**63 - 1
"""As the end of a slice."""

_FIRST_OPSET = 7  # Before it, broadcasting was not numpy's.
_STORED = Projection(TensorProto, "data_type", "dims", "raw_data")


class _Computed:
    """What `parameter` gives for something that is there, but only a run or a call can tell."""


COMPUTED = _Computed()


def parameter(node: Node, name: str) -> Any:
    """An attribute, or the constant input that took its place in a later opset. None if the node has neither."""
    found = node.attributes.get(name)
    schema = node.operator.schema
    if found is not None or schema is None:
        return COMPUTED if isinstance(found, Reference) else found
    for slot, formal in enumerate(schema.inputs):
        if formal.name == name and (value := node.input(slot)) is not None:
            contents = plain_contents(value)
            return COMPUTED if contents is None else contents
    return None


def integers(node: Node, name: str, default: Sequence[int] | None = None) -> tuple[int, ...] | None:
    """A `parameter` that is a list of integers."""
    found = parameter(node, name)
    found = default if found is None else found
    if isinstance(found, tuple | list | range) and all(isinstance(each, int) for each in found):
        return tuple(found)
    return None


def normal_axes(axes: Sequence[int] | None, rank: int | None) -> list[int] | None:
    """Counted from the front. None if one is out of range or repeated."""
    if axes is None or (rank is None and min(axes, default=0) < 0):
        return None
    normal = [axis + (rank or 0) if axis < 0 else axis for axis in axes]
    in_range = min(normal, default=0) >= 0 and (rank is None or max(normal, default=-1) < rank)
    return normal if in_range and len(set(normal)) == len(normal) else None


def axis_of(node: Node, rank: int | None) -> int | None:
    axis = node.attributes.get("axis", 0)
    axes = normal_axes([axis], rank) if isinstance(axis, int) else None
    return axes[0] if axes else None


def permutation(transpose: Node) -> list[int] | None:
    rank = transpose.required_input(0).rank
    order = integers(transpose, "perm", None if rank is None else range(rank - 1, -1, -1))
    return list(order) if order is not None and sorted(order) == list(range(len(order))) else None


def made_by(value: Value | None, *ops: str) -> Node | None:
    """The producer of a value, if it is one of these operators."""
    node = None if value is None else value.producer
    return node if node is not None and node.op in ops else None


def private_producer(node: Node, slot: int, *ops: str) -> Node | None:
    """`made_by` for an input, if that node is in the same graph and nothing else reads the input."""
    value = node.input(slot)
    producer = made_by(value, *ops)
    is_private = value is not None and producer is not None and value.only_reader is node
    return producer if is_private and producer is not None and producer.graph is node.graph else None


def same_shape(first: Value, second: Value) -> bool:
    return same_dims(first.shape, second.shape)


def same_dims(first: Sequence[Dim] | None, second: Sequence[Dim] | None) -> bool:
    return first is not None and second is not None and list(first) == list(second) and UNKNOWN not in first


def never_empty(dims: Sequence[Dim]) -> bool:
    return all(at_least(dim, 1) for dim in dims)


def sizes_in(value: Value | None) -> tuple[Dim, ...] | None:
    """The elements of a small integer tensor, with `UNKNOWN` for some perhaps."""
    known = None if value is None else value.type
    return known.sizes if isinstance(known, Tensor) and is_integer(known.elem_type) else None


def is_formula(dim: Dim) -> bool:
    return isinstance(dim, Formula) and dim is not UNKNOWN


def uniform_number(value: Value | None) -> Any:
    """The number that fills a small constant or a ConstantOfShape."""
    if value is None:
        return None
    if (filler := made_by(value, "ConstantOfShape")) is not None:
        fill = filler.attributes.get("value")
        if fill is None or isinstance(fill, Reference):
            return 0.0 if fill is None else None
        from fastonnx.numpy_helper import to_array

        return to_array(fill).item() if prod(fill.dims) == 1 else None
    tensor = value.tensor
    if tensor is None:
        return None
    elem_type, dims, raw = _STORED(tensor)
    if raw and elem_type in STRUCT_CODES:  # Most are ruled out by their bytes, and the rest need no array.
        code, width = STRUCT_CODES[elem_type], ELEMENT_TYPES[elem_type].bits // 8
        return struct.unpack_from(f"<{code}", raw)[0] if raw == raw[:width] * prod(dims) else None
    contents = [plain_contents(value)]
    while contents and isinstance(contents[0], tuple):
        contents = [each for row in contents for each in row]
    return contents[0] if contents and len(set(map(repr, contents))) == 1 else None


def byte_size(value: Value) -> int | None:
    """Of a tensor whose shape is fixed. A string counts as a word of eight letters."""
    tensor = value.tensor
    dims, elem_type = (tensor.dims, tensor.data_type) if tensor is not None else (value.shape, value.elem_type)
    count = None if dims is None else product(dims)
    if not isinstance(count, int) or not elem_type or elem_type not in ELEMENT_TYPES:
        return None
    return (count * (ELEMENT_TYPES[elem_type].bits or 64) + 7) // 8


def is_plain(node: Node) -> bool:
    """Whether a rule may take the node at its word: its opset is one that the rules know, and no call decides it."""
    operator, outputs = node.operator, node.outputs
    if not outputs or outputs[0] is None or (operator.opset < _FIRST_OPSET and not operator.domain):
        return False
    if (schema := operator.schema) is not None:
        needed = node.inputs[: schema.min_input]
        if len(needed) < schema.min_input or None in needed:
            return False
    return node.attribute_key == b"" or Reference not in map(type, node.attributes.values())


def since(opset: int) -> range:
    return range(opset, 2**31)
