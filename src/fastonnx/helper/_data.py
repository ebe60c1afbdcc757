"""Making tensors, sequences, maps and optionals."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastonnx._element_types import FLOAT8E8M0, STRING, ElementType
from fastonnx._mapping import DEFINED_TYPES
from fastonnx._proto import MapProto, Message, OptionalProto, SequenceProto, SparseTensorProto, TensorProto
from fastonnx._values import encode_strings, member_field, saturate_cast, to_entries, to_float8e8m0, to_raw


def make_tensor(name: str, data_type: int, dims: Iterable[int], vals: ArrayLike, raw: bool = False) -> TensorProto:
    """A tensor with its values in the typed field or, with `raw`, in `raw_data`.

    Args:
        name: The tensor's name.
        data_type: A `TensorProto.DataType`.
        dims: The shape.
        vals: Without `raw`, one number or string for each element, flat or nested. They are cast to the element
            type; the 8-bit float types saturate. With `raw`, the bytes of `raw_data`, or an array whose bytes they
            are. For the 6-, 4- and 2-bit types that array has one item for each element, and is packed.
        raw: Whether to use `raw_data`.

    Raises:
        ValueError: The amount of data does not match `dims`.
        TypeError: `raw` is set for strings, or for `vals` that are neither bytes nor an array.
        KeyError: `data_type` is `UNDEFINED` or unknown.
    """
    tensor = TensorProto(data_type=data_type)
    tensor.name = name
    tensor.dims.extend(dims)
    element = DEFINED_TYPES[data_type]
    count = math.prod(tensor.dims)
    if raw:
        data = _raw_bytes(name, vals, element)
        if len(data) != element.byte_size(count):
            raise ValueError(
                f"Raw data size does not match tensor's size. Expected {element.byte_size(count)} bytes, "
                f"but got {len(data)} bytes for {name!r}."
            )
        tensor.raw_data = data
        return tensor

    values = _cast(vals, element)
    if values.size != count:
        raise ValueError(
            f"Number of values ({values.size}) does not match tensor dimensions requiring {count} elements "
            f"for {name!r}."
        )
    entries = encode_strings(values.ravel().tolist()) if element is STRING else to_entries(values, element)
    getattr(tensor, element.field).extend(entries)
    return tensor


def make_sparse_tensor(values: TensorProto, indices: TensorProto, dims: Iterable[int]) -> SparseTensorProto:
    """A sparse tensor of shape `dims`. `indices` holds a flat position, or a row of coordinates, for each value."""
    return SparseTensorProto(values=values, indices=indices, dims=dims)


def make_sequence(name: str, elem_type: int, values: Iterable[Any]) -> SequenceProto:
    """A sequence of messages of the kind `elem_type`, a `SequenceProto.DataType`. Raises `TypeError` for another."""
    sequence = SequenceProto(name=name, elem_type=elem_type)
    if elem_type != SequenceProto.UNDEFINED:
        getattr(sequence, member_field(SequenceProto, elem_type)).extend(values)
    return sequence


def make_map(name: str, key_type: int, keys: Iterable[Any], values: SequenceProto) -> MapProto:
    """A map from `keys` to the members of `values`. `key_type` is `TensorProto.STRING` or an integer type."""
    result = MapProto(name=name, key_type=key_type, values=values)
    if key_type == STRING.number:
        result.string_keys.extend(encode_strings(keys))
    elif key_type in DEFINED_TYPES and DEFINED_TYPES[key_type].kind in ("int", "uint"):
        result.keys.extend(keys)
    return result


def make_optional(name: str, elem_type: int, value: Message | None) -> OptionalProto:
    """An optional of the kind `elem_type`, an `OptionalProto.DataType`, with a copy of `value` or with nothing."""
    optional = OptionalProto(name=name, elem_type=elem_type)
    if elem_type != OptionalProto.UNDEFINED:
        field = member_field(OptionalProto, elem_type)
        if value is not None:
            getattr(optional, field).CopyFrom(value)
    return optional


def _raw_bytes(name: str, vals: object, element: ElementType) -> bytes:
    if element is STRING:
        raise TypeError(f"Can not use raw_data to store string type, for {name!r}.")
    if isinstance(vals, bytes | bytearray | memoryview):
        return bytes(vals)
    if not isinstance(vals, np.ndarray) or vals.dtype.hasobject:
        raise TypeError(f"Raw data must be bytes or a numeric numpy.ndarray, but got {type(vals)} for {name!r}.")
    if element.is_packed and vals.itemsize > 1:
        vals = vals.astype(element.dtype)
    return to_raw(vals, element)


def _cast(vals: ArrayLike, element: ElementType) -> NDArray[Any]:
    if element is FLOAT8E8M0:
        return to_float8e8m0(np.asarray(vals))
    if element.kind == "float" and element.bits == 8:
        return saturate_cast(np.asarray(vals), element.dtype)
    if element.is_packed and element.kind != "float":
        vals = np.asarray(vals)  # out of range, an array's integers wrap where Python's raise
    return np.asarray(vals, element.dtype)
