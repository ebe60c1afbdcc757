"""Reading a tensor's elements, whole or in parts, wherever they are stored."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ELEMENT_TYPES, STRING, UNDEFINED, ElementType
from fastonnx._limits import MAX_ARRAY_RANK
from fastonnx._proto import Blob, TensorProto, field_blob
from fastonnx._values.layout import ENTRY_DTYPES, from_entries, from_raw, group_start

BaseDir = str | os.PathLike[str] | None

BLOCK_ELEMENTS = 1 << 20


class UnknownElementTypeError(KeyError, ValueError):
    """A bad value in a file, which code written for onnx catches as `KeyError`."""

    __str__ = ValueError.__str__


class TensorReader:
    """The elements of a tensor in row-major order, from `raw_data`, a typed field or external data.

    Making one checks the amount of data against the shape, and reads no raw or external data. It never changes the
    tensor. Strings come as `bytes` in an object array. A segment is refused unless `segment=True`; then `size` and
    all positions are those of its own part.

    Raises:
        TypeError: The element type is `UNDEFINED`.
        ValueError: The element type is unknown, or the shape is invalid or disagrees with the data.
    """

    __slots__ = ("_data", "_is_raw", "_strings", "element", "shape", "size")

    def __init__(self, tensor: TensorProto, base_dir: BaseDir = None, *, segment: bool = False) -> None:
        self.element = element = _element_type(tensor)
        self.shape = _shape(tensor)
        self.size = math.prod(self.shape)
        if tensor.HasField("segment"):
            self.size = _segment_size(tensor, self.size, segment)

        raw = None if element is STRING else _raw_blob(tensor, base_dir)
        self._is_raw = raw is not None
        if raw is not None:
            self._data = raw
            found, needed = len(raw), element.byte_size(self.size)
        elif element is STRING:
            self._strings = list(tensor.string_data)
            found, needed = len(self._strings), self.size
        else:
            self._data = field_blob(tensor, element.field)
            found, needed = len(self._data) // ENTRY_DTYPES[element.field].itemsize, element.field_size(self.size)
        if found != needed:
            unit = "bytes of data" if self._is_raw else f"entries in {element.field}"
            raise ValueError(
                f"{describe(tensor)} has {found} {unit}, but {self.size} {element.text_name} elements "
                f"(shape {list(self.shape)}) need {needed}."
            )

    def whole(self) -> NDArray[Any]:
        """Every element, flat. Raw data that is not packed comes as a read-only view, with no copy."""
        if self.element is STRING:
            return self.read(0, self.size)
        decode = from_raw if self._is_raw else from_entries
        return decode(self._data.view(), self.element, self.size)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        """Elements `start` up to `stop`, flat and maybe read-only. No page of a mapped file becomes resident."""
        if not 0 <= start <= stop <= self.size:
            raise IndexError(f"Elements {start} to {stop} are outside a tensor of {self.size}.")
        if self.element is STRING:
            return np.array(self._strings[start:stop], object)
        first = group_start(start, self.element)
        data = self._data.slice(self._offset(first), self._offset(stop)).read()
        decode = from_raw if self._is_raw else from_entries
        return decode(data, self.element, stop - first)[start - first :]

    def blocks(self, size: int = BLOCK_ELEMENTS) -> Iterator[NDArray[Any]]:
        """Every element, in flat arrays of exactly `size` elements and a last one with the rest."""
        for start in range(0, self.size, size):
            yield self.read(start, min(start + size, self.size))

    def stored_bytes(self, start: int, stop: int) -> Blob | None:
        """Elements `start` up to `stop` as `raw_data`, with no copy, if they are stored in just that form."""
        on_bytes = all(edge == self.size or edge * self.element.bits % 8 == 0 for edge in (start, stop))
        return self._data.slice(self._offset(start), self._offset(stop)) if self._is_raw and on_bytes else None

    def _offset(self, count: int) -> int:
        if self._is_raw:
            return self.element.byte_size(count)
        return self.element.field_size(count) * ENTRY_DTYPES[self.element.field].itemsize


def describe(tensor: TensorProto) -> str:
    """The tensor as the subject of an error message."""
    return f"Tensor {tensor.name!r}" if tensor.name else "An unnamed tensor"


def _element_type(tensor: TensorProto) -> ElementType:
    element = ELEMENT_TYPES.get(tensor.data_type)
    if element is None:
        raise UnknownElementTypeError(f"{describe(tensor)} has the unknown element type {tensor.data_type}.")
    if element is UNDEFINED:
        raise TypeError(f"{describe(tensor)} has the element type UNDEFINED.")
    return element


def _shape(tensor: TensorProto) -> tuple[int, ...]:
    shape = tuple(tensor.dims)
    if len(shape) > MAX_ARRAY_RANK:
        raise ValueError(f"{describe(tensor)} has {len(shape)} dimensions; an array has at most {MAX_ARRAY_RANK}.")
    if shape and min(shape) < 0:
        raise ValueError(f"{describe(tensor)} has a negative dimension: {list(shape)}.")
    return shape


def _segment_size(tensor: TensorProto, total: int, allow_part: bool) -> int:
    begin, end = tensor.segment.begin, tensor.segment.end
    if not 0 <= begin <= end <= total:
        raise ValueError(f"{describe(tensor)} has a segment from {begin} to {end}, outside its {total} elements.")
    if end - begin < total and not allow_part:
        raise ValueError(
            f"{describe(tensor)} is a segment that holds elements {begin} to {end} of {total}. "
            "Put the segments together with numpy_helper.join_segments."
        )
    return end - begin


def _raw_blob(tensor: TensorProto, base_dir: BaseDir) -> Blob | None:
    in_memory = tensor.HasField("raw_data")
    # A tensor that is marked external keeps its raw_data until it is saved.
    if tensor.data_location == TensorProto.EXTERNAL and not (in_memory and base_dir is None):
        from fastonnx._storage import external_blob

        return external_blob(tensor, base_dir)
    return field_blob(tensor, "raw_data") if in_memory else None
