"""The types of stored tensors, with their contents if they are small enough to be sizes, axes or scales."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

from fastonnx import _element_types as elements
from fastonnx._limits import MAX_FLOAT_VALUE_ELEMENTS, MAX_RANK, MAX_VALUE_ELEMENTS
from fastonnx._proto import GraphProto, Projection, SparseTensorProto, TensorProto, field_blob, field_length
from fastonnx._symbolic import types
from fastonnx._symbolic.algebra import UNKNOWN
from fastonnx._symbolic.types import Element, SparseTensor, Tensor
from fastonnx._wire import primitives

_STORED = Projection(TensorProto, "name", "data_type", "dims", "raw_data", "data_location")

STRUCT_CODES = {
    elements.BOOL.number: "?",
    elements.INT8.number: "b",
    elements.UINT8.number: "B",
    elements.INT16.number: "h",
    elements.UINT16.number: "H",
    elements.INT32.number: "i",
    elements.UINT32.number: "I",
    elements.INT64.number: "q",
    elements.UINT64.number: "Q",
    elements.FLOAT16.number: "e",
    elements.FLOAT.number: "f",
    elements.DOUBLE.number: "d",
}
"""The element types whose contents are followed."""

_WIDEST = 8  # Bytes in an element.
_CAPACITY = {
    number: MAX_FLOAT_VALUE_ELEMENTS if code in "efd" else MAX_VALUE_ELEMENTS for number, code in STRUCT_CODES.items()
}


def is_followed(tensor: Tensor) -> bool:
    """Whether a tensor of this type may carry its contents."""
    dims = tensor.dims
    return dims is not None and _followed_count(tensor.elem_type, dims) > 0


def _followed_count(elem_type: int, dims: tuple[Any, ...]) -> int:
    """How many elements such a tensor has, or 0 if they are not followed."""
    count = 1
    for dim in dims:
        if not isinstance(dim, int) or dim < 0:
            return 0
        count *= dim
    return count if count <= _CAPACITY.get(elem_type, 0) and len(dims) <= MAX_RANK else 0


def _shaped(elem_type: int, dims: tuple[int, ...]) -> Tensor:
    for size in dims:
        if size < 0:
            return Tensor(elem_type, [UNKNOWN if size < 0 else size for size in dims])
    return types.shaped(Tensor, elem_type, dims, None)


def constant_type(tensor: TensorProto, *, read_external: bool = True) -> Tensor:
    """Data that is missing or malformed leaves the contents unknown: to report it is the checker's job."""
    _, elem_type, dims, raw, location = _STORED(tensor)
    count = _followed_count(elem_type, dims)
    if not count or (location and raw == b"" and not read_external):
        return _shaped(elem_type, dims)
    if raw is None and field_length(tensor, "raw_data") <= _WIDEST * count:
        raw = tensor.raw_data
    value = _unpack(elem_type, count, raw) if raw and not location else _read(tensor, count)
    return types.shaped(Tensor, elem_type, dims, value)


def inline_constant_type(encoded: bytes) -> Tensor | None:
    """`constant_type` of a small serialised tensor. None if its data is external: bytes do not say which folder."""
    _, elem_type, dims, raw, location = _STORED.read(encoded)
    if location:
        return None
    count = _followed_count(elem_type, dims)
    if not count:
        return _shaped(elem_type, dims)
    value = _unpack(elem_type, count, raw) if raw else _read(TensorProto.FromString(encoded), count)
    return types.shaped(Tensor, elem_type, dims, value)


def _unpack(elem_type: int, count: int, raw: bytes) -> tuple[Element, ...] | None:
    try:
        return _plain(struct.unpack(f"<{count}{STRUCT_CODES[elem_type]}", raw))
    except struct.error:
        return None


def _read(tensor: TensorProto, count: int) -> tuple[Element, ...] | None:
    # To import numpy takes longer than to infer most models.
    element = elements.ELEMENT_TYPES[tensor.data_type]
    if element is not elements.FLOAT16 and not tensor.data_location and not tensor.HasField("raw_data"):
        if field_length(tensor, element.field) != count:
            return None
        if element is elements.INT64 or element is elements.FLOAT:  # Their fields hold nothing out of range.
            return _unpack(element.number, count, field_blob(tensor, element.field).read())
        try:
            raw = struct.pack(f"<{count}{STRUCT_CODES[element.number]}", *getattr(tensor, element.field))
        except struct.error:  # An entry is out of its type's range.
            return None
        return _unpack(element.number, count, raw)

    from fastonnx._storage import ExternalDataError
    from fastonnx._values import TensorReader

    try:
        reader = TensorReader(tensor)
        return _plain(reader.read(0, reader.size).tolist())
    except (ValueError, OSError, ExternalDataError):
        return None


def _plain(numbers: Iterable[float]) -> tuple[Element, ...]:
    return tuple([number + 0 if number == number else UNKNOWN for number in numbers])  # No bools, and no NaN.


def sparse_constant_type(sparse: SparseTensorProto) -> SparseTensor:
    return SparseTensor(sparse.values.data_type, _shaped(sparse.values.data_type, tuple(sparse.dims)).dims)


def initializer_types(graph: GraphProto, read_external: bool) -> dict[str, Tensor]:
    """A sparse initializer is a way to store a dense tensor, and nodes read it as one."""
    found = {}
    rows = _STORED.rows(graph, "initializer")
    earlier: dict[tuple[object, ...], Tensor] = {}
    for position in range(len(rows)):
        name, elem_type, dims, raw, location = rows[position]
        count = _followed_count(elem_type, dims)
        if not count:
            known = _shaped(elem_type, dims)
        elif location or not raw:
            known = constant_type(graph.initializer[position], read_external=read_external)
        else:
            key = elem_type, dims, raw
            if key not in earlier:
                primitives.untrack(key)
                earlier[key] = types.shaped(Tensor, elem_type, dims, _unpack(elem_type, count, raw))
            known = earlier[key]
        found[name] = known
    for sparse in graph.sparse_initializer if field_length(graph, "sparse_initializer") else ():
        found[sparse.values.name] = _shaped(sparse.values.data_type, tuple(sparse.dims))
    found.pop("", None)
    return found
