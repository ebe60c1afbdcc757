"""Reading and writing elements by index, by condition or by rank."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from fastonnx._symbolic import Contradiction, expect_at_least, expect_choice, normalize_axis
from fastonnx.reference._kernels._buffers import result_buffer
from fastonnx.reference._kernels._indexing import along, expect_in_range, indexed, zero_of
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._widening import widened

_REDUCTIONS: dict[str, np.ufunc] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def _element_index(data: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    """The position of each of `indices`, with its value in place of the coordinate on `axis`."""
    at = normalize_axis(axis, data.ndim)
    if indices.ndim != data.ndim:
        raise Contradiction("rank", f"indices {{1}} have rank {indices.ndim}, but {{0}} has rank {data.ndim}")
    expect_in_range(indices, data.shape[at], at)
    grid = np.indices(indices.shape, sparse=True)
    return (*grid[:at], indices, *grid[at + 1 :])


def _tuple_index(data: Array, indices: Array, first_axis: int) -> tuple[Array, ...]:
    """One array for each axis that the last axis of `indices` addresses."""
    index = tuple(np.moveaxis(indices, -1, 0))
    for axis, coordinates in enumerate(index, first_axis):
        expect_in_range(coordinates, data.shape[axis], axis)
    return index


@kernel("GatherElements")
def gather_elements(data: Array, indices: Array, *, axis: int = 0) -> Array:
    return data[_element_index(data, indices, axis)]


@kernel("GatherND")
def gather_nd(data: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    index = _tuple_index(data, indices, batch_dims)
    batches, tuples = prod(data.shape[:batch_dims]), prod(indices.shape[:-1])
    batch_of_tuple = np.arange(batches).repeat(tuples // max(batches, 1)).reshape(indices.shape[:-1])
    return indexed(data.reshape(batches, *data.shape[batch_dims:]), batch_of_tuple, *index)


@kernel("Scatter", "ScatterElements")
def scatter_elements(data: Array, indices: Array, updates: Array, *, axis: int = 0, reduction: str = "none") -> Array:
    return _scatter(data.copy(), _element_index(data, indices, axis), updates, indices.shape, reduction)


@kernel("ScatterND")
def scatter_nd(
    data: Array, indices: Array, updates: Array, *, reduction: str = "none", spare: Sequence[Array]
) -> Array:
    index = (np.zeros(indices.shape[:-1], np.intp), *_tuple_index(data, indices, 0))
    shape = (*indices.shape[:-1], *data.shape[indices.shape[-1] :])
    return _scatter(_writable(data, spare)[None], index, updates, shape, reduction)[0, ...]


def _writable(data: Array, spare: Sequence[Array]) -> Array:
    result = result_buffer(data.shape, data.dtype, [each for each in spare if each is data])
    if result is not data:
        result[...] = data
    return result


def _scatter(result: Array, index: tuple[Array, ...], updates: Array, shape: tuple[int, ...], reduction: str) -> Array:
    expect_choice("reduction", reduction, ("none", "mean", *_REDUCTIONS))
    if updates.shape != shape:
        raise Contradiction("updates-shape", f"updates {{2}} must have the shape {list(shape)}")
    if reduction == "none":
        result[index] = updates
        return result
    if reduction != "mean":
        _REDUCTIONS[reduction].at(result, index, updates)
        return result
    is_integer = result.dtype.kind in "iu"
    exact = object if is_integer else np.float64  # The sum must not overflow where the mean does not.
    totals, counts = result.astype(exact), np.ones(result.shape, exact)
    np.add.at(totals, index, updates.astype(exact))
    np.add.at(counts, index, 1)
    return (totals // counts if is_integer else totals / counts).astype(result.dtype)


@kernel("TensorScatter")
def tensor_scatter(
    cache: Array,
    update: Array,
    write_indices: Array | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
    spare: Sequence[Array],
) -> Array:
    expect_choice("mode", mode, ("linear", "circular"))
    at = normalize_axis(axis, cache.ndim)
    room, steps = cache.shape[at], update.shape[at]
    if at == 0 or steps > room or update.shape != (*cache.shape[:at], steps, *cache.shape[at + 1 :]):
        raise Contradiction("updates-shape", f"update {{1}} does not fit into axis {at} of {{0}}")
    starts = [0] * len(cache) if write_indices is None else write_indices.tolist()
    result = _writable(cache, spare)
    for sample, written, start in zip(result, update, starts, strict=True):
        if mode == "linear" and not 0 <= start <= room - steps:
            raise Contradiction(
                "index-range", f"{steps} steps from position {start} do not fit into the {room} of {{0}}"
            )
        sample[along(at - 1, (start + np.arange(steps)) % max(room, 1))] = written
    return result


@kernel("NonZero")
def non_zero(x: Array) -> Array:
    if x.ndim == 0:
        return np.empty((0, int(bool(x))), np.int64)
    return np.array(np.nonzero(x), np.int64)


@kernel("Compress")
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    return x.compress(condition.ravel()[: x.size if axis is None else x.shape[axis]], axis)


@kernel("Unique")
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> tuple[Array, ...]:
    data, at = (x.ravel(), 0) if axis is None else (x, normalize_axis(axis, x.ndim))
    # Ranks stand for the elements, since numpy compares neither rows of strings nor ml_dtypes' floats.
    keys = widened(np.moveaxis(data, at, 0))
    if keys.ndim > 1:
        ranks = np.unique(keys.ravel(), return_inverse=True)[1].reshape(len(keys), prod(keys.shape[1:]))
        keys = ranks if ranks.size else np.zeros(len(keys))
    _, first, inverse, counts = np.unique(keys, True, True, True, axis=0 if keys.ndim > 1 else None)
    if not sorted:
        order = first.argsort()
        first, inverse, counts = first[order], order.argsort()[inverse], counts[order]
    return data.take(first, at), *[each.ravel().astype(np.int64) for each in (first, inverse, counts)]


@kernel("OneHot")
def one_hot(indices: Array, depth: Array, values: Array, *, axis: int = -1) -> Array:
    classes = int(depth.item())
    expect_at_least(1, depth=classes)
    at = normalize_axis(axis, indices.ndim + 1)
    chosen = np.expand_dims(indices.astype(np.int64), at)
    hot = np.where(chosen < 0, chosen + classes, chosen) == np.arange(classes).reshape(-1, *[1] * (indices.ndim - at))
    return indexed(values.reshape(2), hot.view(np.uint8))


@kernel("Trilu")
def trilu(x: Array, k: Array | None = None, *, upper: int = 1) -> Array:
    rows, columns = x.shape[-2:]
    offsets, diagonal = np.arange(columns) - np.arange(rows)[:, None], 0 if k is None else k.item()
    return np.where(offsets >= diagonal if upper else offsets <= diagonal, x, zero_of(x.dtype))


@kernel("ReverseSequence")
def reverse_sequence(x: Array, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Array:
    result = x.copy()
    pairs = [np.moveaxis(each, (batch_axis, time_axis), (0, 1)) for each in (x, result)]
    for source, target, length in zip(*pairs, lengths.tolist(), strict=True):
        if not 0 <= length <= len(source):
            raise Contradiction("index-range", f"lengths {{1}} hold {length}, but {{0}} has {len(source)} steps")
        target[:length] = source[:length][::-1]
    return result


@kernel("TopK", until=9)
def top_k_by_attribute(x: Array, *, k: int, axis: int = -1) -> tuple[Array, Array]:
    return top_k(x, np.array(k), axis=axis)


@kernel("TopK", since=10)
def top_k(x: Array, k: Array, *, axis: int = -1, largest: int = 1) -> tuple[Array, Array]:
    count, at = k.item(), normalize_axis(axis, x.ndim)
    if not 0 <= count <= x.shape[at]:
        raise Contradiction("top-k", f"k is {count}, but axis {at} of input {{0}} has {x.shape[at]} elements")
    keys: Any = widened(np.moveaxis(x, at, -1))
    if largest:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    indices = np.moveaxis(_smallest(keys, count), -1, at).astype(np.int64, copy=False)
    return np.take_along_axis(x, indices, at), indices


def _smallest(keys: Array, count: int) -> Array:
    """The positions of the smallest along the last axis, in order. Of equal keys the earlier comes first."""
    if 0 < 4 * count < keys.shape[-1]:
        kept = keys <= np.partition(keys, count - 1)[..., count - 1 : count]
        if (kept.sum(-1) == count).all():  # Else there is a tie for the last place, or a NaN in it.
            positions = np.nonzero(kept)[-1].reshape(*keys.shape[:-1], count)
            return np.take_along_axis(positions, np.take_along_axis(keys, positions, -1).argsort(kind="stable"), -1)
    return keys.argsort(kind="stable")[..., :count]
