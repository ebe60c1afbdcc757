"""Stored tensors as values: where and how they are stored plays no part."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ELEMENT_TYPES, STRING, ElementType, type_name
from fastonnx._graph import quote
from fastonnx._limits import MAX_ARRAY_RANK
from fastonnx._proto import Projection, SparseTensorProto, TensorProto
from fastonnx._values import TensorReader, to_raw

BLOCK_ELEMENTS = 1 << 14  # The passes over a block find it in the cache, and its arrays need no new pages.
MOST_SHOWN = 8

_SMALL_BYTES = 4096  # Below this, a projection gives the raw data itself.
_SAMPLE_ELEMENTS = 64
_MOST_STRINGS_READ = 256
_STORED = Projection(TensorProto, "data_type", "dims", "raw_data")


class SparseReader:
    """Reads a sparse tensor as the dense one that it stands for."""

    def __init__(self, sparse: SparseTensorProto) -> None:
        values = TensorReader(sparse.values)
        self.element, self.shape = values.element, tuple(sparse.dims)
        self.size = math.prod(self.shape)
        indices = TensorReader(sparse.indices).whole().astype(np.int64) if values.size else np.empty(0, np.int64)
        if len(indices) != values.size:
            indices = np.asarray(np.ravel_multi_index(tuple(indices.reshape(values.size, -1).T), self.shape))
        order = np.argsort(indices)
        self.indices, self._values = indices[order], values.whole()[order]
        in_range = not values.size or 0 <= self.indices[0] <= self.indices[-1] < self.size
        if not in_range or min(self.shape, default=0) < 0 or self.size >= 2**63 or (np.diff(self.indices) == 0).any():
            raise ValueError(f"its indices repeat or do not fit its shape, {list(self.shape)}")

    def read(self, start: int, stop: int) -> NDArray[Any]:
        return self.at(np.arange(start, stop))

    def at(self, positions: NDArray[Any]) -> NDArray[Any]:
        dense = np.full(len(positions), b"" if self.element is STRING else 0, self.element.dtype)
        if len(self.indices):
            nearest = np.searchsorted(self.indices, positions).clip(max=len(self.indices) - 1)
            is_listed = self.indices[nearest] == positions
            dense[is_listed] = self._values[nearest[is_listed]]
        return dense


Reader = TensorReader | SparseReader


class StoredTensor:
    """A weight, or a tensor in an attribute. Making one raises `ValueError` if its data cannot be read.

    `sample` holds the type, the shape and the elements: all of them if `is_small`, otherwise a few from three places.
    """

    __slots__ = ("elem_type", "is_small", "name", "sample", "shape", "stored")

    def __init__(self, name: str, stored: TensorProto | SparseTensorProto) -> None:
        self.name, self.stored = name, stored
        self.elem_type: int
        self.shape: tuple[int, ...]
        self.is_small = True
        data: Hashable = None
        if isinstance(stored, TensorProto):
            self.elem_type, self.shape, data = _STORED(stored)
        if not (isinstance(data, bytes) and _is_complete(self.elem_type, self.shape, len(data))):
            try:
                data = self._read_sample()
            except (TypeError, ValueError) as error:
                raise ValueError(f"{quote(name)} cannot be read: {error}") from error
        self.sample = (self.elem_type, self.shape, data)

    def _read_sample(self) -> Hashable:
        reader = self.reader()
        element, size = reader.element, reader.size
        self.elem_type, self.shape = element.number, reader.shape
        self.is_small = size <= _MOST_STRINGS_READ if element is STRING else element.byte_size(size) < _SMALL_BYTES
        if self.is_small:
            return _contents(reader.read(0, size), element)
        starts = (0, size // 2, size - _SAMPLE_ELEMENTS)
        return tuple(_contents(reader.read(start, start + _SAMPLE_ELEMENTS), element) for start in starts)

    def reader(self) -> Reader:
        return TensorReader(self.stored) if isinstance(self.stored, TensorProto) else SparseReader(self.stored)

    def digest(self) -> Hashable:
        """Like `sample`, with all of a large dense tensor in it."""
        if self.is_small or isinstance(reader := self.reader(), SparseReader):
            return self.sample
        digest = hashlib.sha256()
        for block in reader.blocks(BLOCK_ELEMENTS):
            digest.update(_contents(block, reader.element))
        return self.sample, digest.digest()

    def __str__(self) -> str:
        """`float[3,224]`, followed by the elements if they are few."""
        text = type_name(self.elem_type) + (f"[{','.join(map(str, self.shape))}]" if self.shape else "")
        if math.prod(self.shape) > MOST_SHOWN:
            return text
        reader = self.reader()
        return f"{text} {{{', '.join(map(quote if reader.element is STRING else str, reader.read(0, reader.size)))}}}"


def paired_blocks(a: Reader, b: Reader) -> Iterator[tuple[Any, NDArray[Any], NDArray[Any]]]:
    """Flat positions and the elements there, for tensors of one shape. What two sparse ones both omit is left out."""
    if isinstance(a, SparseReader) and isinstance(b, SparseReader):
        positions = np.union1d(a.indices, b.indices)
        yield positions, a.at(positions), b.at(positions)
        return
    for start in range(0, a.size, BLOCK_ELEMENTS):
        stop = min(start + BLOCK_ELEMENTS, a.size)
        yield range(start, stop), a.read(start, stop), b.read(start, stop)


@lru_cache(maxsize=1024)
def _is_complete(elem_type: int, shape: tuple[int, ...], length: int) -> bool:
    """Whether so many bytes of raw data are all that a tensor needs."""
    if not length or elem_type not in ELEMENT_TYPES or len(shape) > MAX_ARRAY_RANK or min(shape, default=0) < 0:
        return False
    return ELEMENT_TYPES[elem_type].byte_size(math.prod(shape)) == length


def _contents(values: NDArray[Any], element: ElementType) -> bytes:
    return repr(values.tolist()).encode() if element is STRING else to_raw(values, element)
