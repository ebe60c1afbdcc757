"""A model's stored tensors as arrays: kept, if the model is small enough, and else read anew for each use."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Mapping
from math import prod

import numpy as np

from fastonnx._graph import quote
from fastonnx._limits import MAX_KEPT_WEIGHT_BYTES
from fastonnx._proto import SparseTensorProto, TensorProto
from fastonnx._storage import location_of
from fastonnx._values import TensorReader
from fastonnx.graph import Graph, Value, weight_of, weights
from fastonnx.numpy_helper import to_array
from fastonnx.reference._errors import EvaluationError
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._registry import Array

_SMALLEST_STREAMED = 2**14  # Bytes.
_LEAST_ALLOWANCE = 2**24


class Weights:
    """The stored tensors of one model, each read when a plan or a run needs it.

    Args:
        graphs: Those whose weights count toward the limit.
        in_memory: The arrays of a `ModelContainer`, by location.
        streamed: Whether to stream them however small they are together.
    """

    def __init__(
        self, graphs: Iterable[Graph] = (), in_memory: Mapping[str, Array] | None = None, streamed: bool = False
    ) -> None:
        total = sum([weight.nbytes for graph in graphs for weight in weights(graph)])
        self.streams = streamed or total > MAX_KEPT_WEIGHT_BYTES
        self.allowance = _LEAST_ALLOWANCE if self.streams else MAX_KEPT_WEIGHT_BYTES
        """The bytes that a plan may keep of what it derives from constants."""
        self._in_memory = in_memory or {}
        self._kept: weakref.WeakValueDictionary[Value, Array] = weakref.WeakValueDictionary()  # For other plans.

    def is_streamed(self, value: Value) -> bool:
        weight = weight_of(value) if self.streams else None
        return weight is not None and weight.nbytes >= _SMALLEST_STREAMED

    def kept(self, value: Value) -> Array:
        array = self._kept.get(value)
        if array is None:
            array = self._kept[value] = self.read(value)
        return array

    def read(self, value: Value) -> Array:
        """Read-only. Pages of a mapped file are given back when the last view of the array dies."""
        stored = value.stored
        assert stored is not None
        try:
            array = dense_array(stored) if isinstance(stored, SparseTensorProto) else self._array(stored)
        except (ValueError, TypeError, IndexError, MemoryError) as error:
            raise EvaluationError(f"the tensor {quote(value.name)} cannot be read: {error}") from error
        array.flags.writeable = False
        return array

    def reader(self, value: Value) -> TensorReader | None:
        """For reading parts of it. None if it is an array already, or is damaged, which `read` explains."""
        stored = value.stored
        if not isinstance(stored, TensorProto) or (self._in_memory and location_of(stored) in self._in_memory):
            return None
        try:
            return TensorReader(stored)
        except (ValueError, TypeError):
            return None

    def _array(self, tensor: TensorProto) -> Array:
        if self._in_memory and (held := self._in_memory.get(location_of(tensor))) is not None:
            return np.require(held, held.dtype.newbyteorder("="), "A").view()
        return aligned_array(tensor)


def aligned_array(tensor: TensorProto) -> Array:
    """A view of the stored bytes, unless they start at an address that numpy would copy them from in each call."""
    reader = TensorReader(tensor)
    blob = reader.stored_bytes(0, reader.size)
    if blob is None or len(blob) < _SMALLEST_STREAMED:
        array = to_array(tensor)
        return array if array.flags.aligned else array.copy()
    if reader.element.is_packed:
        array = to_array(tensor)
        blob.release()
        return array
    flat = reader.whole()
    if flat.flags.aligned:
        owner = flat.base if isinstance(flat.base, np.ndarray) else flat
        weakref.finalize(owner, blob.release).atexit = False
        return flat.reshape(reader.shape)
    copy = empty(reader.shape, flat.dtype)
    source, target, start = flat.view(np.uint8), copy.reshape(-1).view(np.uint8), 0
    for part in blob.parts():
        target[start : start + len(part)] = source[start : start + len(part)]
        start += len(part)
    return copy


def dense_array(sparse: SparseTensorProto) -> Array:
    values, indices, shape = to_array(sparse.values), to_array(sparse.indices), tuple(sparse.dims)
    dense = np.full(prod(shape), "", object) if values.dtype.hasobject else np.zeros(prod(shape), values.dtype)
    if values.size:
        if indices.min() < 0:
            raise ValueError("it has a negative index")
        dense[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), shape)] = values
    return dense.reshape(shape)
