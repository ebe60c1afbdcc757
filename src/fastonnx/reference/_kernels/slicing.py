"""Operators that join tensors, take parts of one, or pad it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fastonnx._limits import MAX_ARRAY_RANK
from fastonnx._symbolic import Contradiction, expect_choice, kept_indices, normalize_axes, normalize_axis, split_lengths
from fastonnx.reference._kernels._buffers import SMALLEST_REUSED, empty
from fastonnx.reference._kernels._indexing import ALL, along, expect_in_range, indexed, zero_of
from fastonnx.reference._kernels._registry import Array, Compute, Operand, kernel, specialization


@kernel("Concat")
def concat(first: Array, *others: Array, axis: int) -> Array:
    parts = (first, *others)
    if first.nbytes < SMALLEST_REUSED:
        return np.concatenate(parts, axis)
    shape = list(first.shape)
    shape[axis] = sum([part.shape[axis] for part in parts])
    return np.concatenate(parts, axis, out=empty(shape, first.dtype))


@kernel("Split")
def split_(
    x: Array,
    sizes: Array | None = None,
    *,
    axis: int = 0,
    split: tuple[int, ...] = (),
    num_outputs: int | None = None,
    output_count: int,
) -> tuple[Array, ...]:
    given = split if sizes is None else tuple(sizes.ravel().tolist())
    return tuple(parts_of(x, axis, split_lengths(x.shape[axis], output_count, given or None, num_outputs)))


def parts_of(x: Array, axis: int, lengths: Sequence[Any]) -> list[Array]:
    at = normalize_axis(axis, x.ndim)
    return [x[along(at, slice(start, stop))] for start, stop in pairwise(accumulate(lengths, initial=0))]


@kernel("Slice", until=9)
def slice_by_attributes(data: Array, *, starts: Sequence[int], ends: Sequence[int], axes: Sequence[int] = ()) -> Array:
    return _slice(data, starts, ends, axes or range(len(starts)), [1] * len(starts))


@kernel("Slice", since=10)
def slice_(data: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None) -> Array:
    return _slice(data, *_slice_lists(starts, ends, axes, steps))


@specialization("Slice", since=10)
def slice_by_constants(data: Operand, *bounds: Operand | None) -> Compute | None:
    if any(bound is not None and bound.constant is None for bound in bounds):
        return None
    lists = _slice_lists(*[None if bound is None else bound.constant for bound in bounds])
    starts, ends, axes, steps = lists
    if len(axes) != 1 or steps[0] < 0 or abs(axes[0]) >= MAX_ARRAY_RANK:
        return lambda data, *bounds: _slice(data, *lists)
    [(start, end, axis, step)] = zip(starts, ends, axes, steps, strict=True)
    index = along(axis, slice(start, end, step))
    return lambda data, *bounds: data[index]


def _slice_lists(starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> tuple[Sequence[int], ...]:
    return (
        starts.ravel().tolist(),
        ends.ravel().tolist(),
        range(starts.size) if axes is None else axes.ravel().tolist(),
        [1] * starts.size if steps is None else steps.ravel().tolist(),
    )


def _slice(data: Array, starts: Sequence[int], ends: Sequence[int], axes: Sequence[int], steps: Sequence[int]) -> Array:
    index = [ALL] * data.ndim
    for axis, start, end, step in zip(normalize_axes(axes, data.ndim), starts, ends, steps, strict=True):
        index[axis] = kept_indices(data.shape[axis], start, end, step)
    return indexed(data, *index)


@kernel("Gather")
def gather(data: Array, indices: Array, *, axis: int = 0) -> Array:
    at = normalize_axis(axis, data.ndim)
    try:
        if indices.ndim == 0:
            return data[along(at, indices.item())]
        # `take` is faster, but first copies data that is not contiguous, and skips the check if the result is empty.
        can_take = data.flags.c_contiguous and data.size
        return np.take(data, indices, at) if can_take else data[along(at, indices)]
    except IndexError:
        expect_in_range(indices, data.shape[at], at)
        raise


@kernel("Pad", until=10)
def pad_by_attribute(x: Array, *, pads: Sequence[int], mode: str = "constant", value: float = 0.0) -> Array:
    return pad(x, np.array(pads, np.int64), np.array(value), mode=mode)


@kernel("Pad", since=11)
def pad(
    x: Array, pads: Array, value: Array | None = None, axes: Array | None = None, *, mode: str = "constant"
) -> Array:
    expect_choice("mode", mode, ("constant", "reflect", "edge", "wrap"))
    padded = range(x.ndim) if axes is None else normalize_axes(axes.ravel().tolist(), x.ndim)
    amounts = [(0, 0)] * x.ndim
    for axis, (before, after) in zip(padded, pads.reshape(2, len(padded)).T.tolist(), strict=True):
        amounts[axis] = before, after
    if mode == "constant":
        return _pad_with(x, amounts, zero_of(x.dtype) if value is None or not value.size else value.reshape(()))
    for axis, (before, after) in enumerate(amounts):
        if before or after:
            x = x.take(_padded_positions(x.shape[axis], before, after, mode), axis)
    return x


def _pad_with(x: Array, amounts: Sequence[tuple[int, int]], value: Any) -> Array:
    """A negative amount crops."""
    result = empty([size + before + after for size, (before, after) in zip(x.shape, amounts, strict=True)], x.dtype)
    source, target = [], []
    for axis, (size, (before, after)) in enumerate(zip(x.shape, amounts, strict=True)):
        count = max(size + min(before, 0) + min(after, 0), 0)
        source.append(slice(max(-before, 0), max(-before, 0) + count))
        target.append(slice(max(before, 0), max(before, 0) + count))
        result[along(axis, slice(target[-1].start))] = result[along(axis, slice(target[-1].stop, None))] = value
    indexed(result, *target)[...] = indexed(x, *source)
    return result


def _padded_positions(size: int, before: int, after: int, mode: str) -> Array:
    """Where in an axis each element of the padded one comes from. Cropping comes first."""
    first, count = max(-before, 0), size + min(before, 0) + min(after, 0)
    positions: Array = np.arange(-max(before, 0), count + max(after, 0))
    if count < 0 or (count == 0 and positions.size):
        raise Contradiction("pad-crop", f"an axis of {{0}} has no element left to repeat in the mode {mode}")
    if mode == "wrap":
        return first + positions % count
    if mode == "edge" or count <= 1:
        return first + positions.clip(0, count - 1)
    return first + (count - 1) - abs(positions % (2 * count - 2) - (count - 1))


@kernel("CenterCropPad")
def center_crop_pad(x: Array, sizes: Array, *, axes: Sequence[int] = ()) -> Array:
    amounts = [(0, 0)] * x.ndim
    for axis, size in zip(normalize_axes(axes or range(x.ndim), x.ndim), sizes.ravel().tolist(), strict=True):
        change = size - x.shape[axis]
        before = change // 2 if change >= 0 else -(-change // 2)
        amounts[axis] = before, change - before
    return _pad_with(x, amounts, zero_of(x.dtype))
