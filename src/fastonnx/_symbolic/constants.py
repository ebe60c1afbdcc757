"""The types of stored tensors, with their contents if they are small enough to be sizes, axes or scales."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from math import prod

from fastonnx import _element_types as elements
from fastonnx._limits import MAX_FLOAT_VALUE_ELEMENTS, MAX_VALUE_ELEMENTS
from fastonnx._proto import GraphProto, Projection, SparseTensorProto, TensorProto, field_length
from fastonnx._symbolic import types
from fastonnx._symbolic.algebra import UNKNOWN
from fastonnx._symbolic.types import Element, SparseTensor, Tensor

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
    if dims is None:
        return False
    count = 1
    for dim in dims:
        if not isinstance(dim, int):
            return False
        count *= dim
    return 0 < count <= _CAPACITY.get(tensor.elem_type, 0)


def _shaped(elem_type: int, dims: tuple[int, ...]) -> Tensor:
    return types.shaped(Tensor, elem_type, tuple([UNKNOWN if size < 0 else size for size in dims]), None)


def constant_type(tensor: TensorProto, *, read_external: bool = True) -> Tensor:
    """Data that is missing or malformed leaves the contents unknown: to report it is the checker's job."""
    _, elem_type, dims, raw, location = _STORED(tensor)
    known = _shaped(elem_type, dims)
    if not is_followed(known) or (location and raw == b"" and not read_external):
        return known
    count = prod(dims)
    if raw is None and field_length(tensor, "raw_data") <= _WIDEST * count:
        raw = tensor.raw_data
    return types.shaped(
        Tensor, elem_type, dims, _unpack(elem_type, count, raw) if raw and not location else _read(tensor, count)
    )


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
            return _plain(getattr(tensor, element.field))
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
    shapes: dict[tuple[object, ...], tuple[Tensor, bool]] = {}
    contents: dict[tuple[object, ...], Tensor] = {}
    rows = _STORED.rows(graph, "initializer")
    for position in range(len(rows)):
        name, elem_type, dims, raw, location = rows[position]
        if (elem_type, dims) not in shapes:
            known = _shaped(elem_type, dims)
            shapes[elem_type, dims] = known, is_followed(known)
        known, followed = shapes[elem_type, dims]
        if followed and (location or not raw):
            known = constant_type(graph.initializer[position], read_external=read_external)
        elif followed:
            if (known, raw) not in contents:
                contents[known, raw] = known.with_value(_unpack(elem_type, prod(dims), raw))
            known = contents[known, raw]
        found[name] = known
    for sparse in graph.sparse_initializer if field_length(graph, "sparse_initializer") else ():
        found[sparse.values.name] = _shaped(sparse.values.data_type, tuple(sparse.dims))
    found.pop("", None)
    return found
