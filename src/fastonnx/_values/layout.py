"""How the elements of an array are laid out in `raw_data` and in the typed fields."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ElementType
from fastonnx._values.packing import GROUP_SIZE, pack, unpack

ENTRY_DTYPES: dict[str, np.dtype[Any]] = {
    "float_data": np.dtype(np.float32),
    "double_data": np.dtype(np.float64),
    "int32_data": np.dtype(np.int32),
    "int64_data": np.dtype(np.int64),
    "uint64_data": np.dtype(np.uint64),
}
"""The numeric typed fields of a tensor, and the type of their entries."""


def tobytes_little_endian(array: NDArray[Any]) -> bytes:
    """The array's elements in row-major order and little-endian byte order. Nothing is packed."""
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("<"))
    return array.tobytes()


def to_raw(array: NDArray[Any], element: ElementType) -> bytes:
    """The `raw_data` of an array that has the element type's dtype."""
    if element.is_packed:
        return pack(np.asarray(array).ravel().view(np.uint8), element.bits).tobytes()  # A matrix stays 2-D.
    return tobytes_little_endian(array)


def from_raw(data: bytes | memoryview, element: ElementType, count: int) -> NDArray[Any]:
    """The first `count` elements of `raw_data`, flat: a view of it, unless the type is packed."""
    if element.is_packed:
        return unpack(np.frombuffer(data, np.uint8), element.bits, count).view(element.dtype)
    return np.frombuffer(data, element.dtype, count)


def to_entries(array: NDArray[Any], element: ElementType) -> NDArray[Any]:
    """The entries of the typed field for a numeric array that has the element type's dtype."""
    entries = array.ravel().view(_carrier(element))
    if element.bits in (2, 4):
        entries = pack(entries, element.bits)
    elif element.bits == 6:
        entries = entries & 0x3F
    return entries.astype(ENTRY_DTYPES[element.field], copy=False)


def from_entries(data: bytes | memoryview, element: ElementType, count: int) -> NDArray[Any]:
    """The first `count` elements of a typed field's entries, given as a C array, in a new flat array."""
    entries = np.frombuffer(data, ENTRY_DTYPES[element.field], element.field_size(count)).astype(_carrier(element))
    if element.bits in (2, 4):
        entries = unpack(entries, element.bits, count)
    elif element.bits == 6:
        entries &= 0x3F
    return entries.view(element.dtype)


def group_start(index: int, element: ElementType) -> int:
    """The nearest element at or before `index` that begins on a byte boundary."""
    return index - index % GROUP_SIZE.get(element.bits, 1)


def encode_strings(values: Any) -> list[bytes]:
    """The entries of a repeated bytes field: text as UTF-8, anything else as it is."""
    return [value.encode() if isinstance(value, str) else value for value in values]


def _carrier(element: ElementType) -> np.dtype[Any]:
    """The dtype that has an element's bits and, as a number, its entry's value."""
    if element.kind == "complex":
        return ENTRY_DTYPES[element.field]
    if element.field != "int32_data" or (element.kind == "int" and not element.is_packed):
        return element.dtype
    return np.dtype(np.uint16 if element.bits == 16 else np.uint8)
