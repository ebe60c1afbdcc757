"""Operators that keep or repeat the elements and change the shape. Where numpy can, the result is a view."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from fastonnx._limits import MAX_ARRAY_RANK
from fastonnx._symbolic import Contradiction, normalize_axes, normalize_axis
from fastonnx.reference._kernels._buffers import SMALLEST_REUSED, broadcast_view, empty
from fastonnx.reference._kernels._indexing import along
from fastonnx.reference._kernels._registry import Array, Compute, Operand, kernel, specialization


def _reshaped(x: Array, shape: list[int]) -> Array:
    if x.nbytes >= SMALLEST_REUSED and not x.flags.c_contiguous and not _only_unit_axes_differ(x, shape):
        gathered = empty(x.shape, x.dtype)
        gathered[...] = x
        x = gathered
    return x.reshape(shape)


def _only_unit_axes_differ(x: Array, shape: list[int]) -> bool:
    return [size for size in x.shape if size != 1] == [size for size in shape if size != 1]


@kernel("Flatten")
def flatten(x: Array, *, axis: int = 1) -> Array:
    split = normalize_axis(axis, x.ndim, inclusive=True)
    return _reshaped(x, [prod(x.shape[:split]), prod(x.shape[split:])])


@kernel("Reshape", since=5)
def reshape(data: Array, shape: Array, *, allowzero: int = 0) -> Array:
    target = shape.reshape(-1).tolist() if shape.ndim == 0 else shape.tolist()
    if target and min(target) < -1:
        raise Contradiction("reshape-target", f"the target {target} may have one -1, and no other negative")
    if not allowzero and 0 in target:
        target = [size or data.shape[axis] for axis, size in enumerate(target)]
    return _reshaped(data, target)


@specialization("Reshape", since=5)
def reshape_to_constant(data: Operand, shape: Operand) -> Compute | None:
    target = None if shape.constant is None else shape.constant.tolist()
    if not isinstance(target, list) or any(size == 0 or size < -1 for size in target):
        return None
    return lambda data, shape: _reshaped(data, target)


@kernel("Squeeze", until=12)
def squeeze_by_attribute(data: Array, *, axes: Sequence[int] = ()) -> Array:
    return data.squeeze(tuple({normalize_axis(axis, data.ndim) for axis in axes}) or None)


@kernel("Squeeze", since=13)
def squeeze(data: Array, axes: Array | None = None) -> Array:
    return squeeze_by_attribute(data, axes=() if axes is None else axes.ravel().tolist())


@kernel("Unsqueeze", until=12)
def unsqueeze_by_attribute(data: Array, *, axes: Sequence[int]) -> Array:
    shape = list(data.shape)
    for axis in sorted(normalize_axes(axes, data.ndim + len(axes))):
        shape.insert(axis, 1)
    return data.reshape(shape)


@kernel("Unsqueeze", since=13)
def unsqueeze(data: Array, axes: Array) -> Array:
    return unsqueeze_by_attribute(data, axes=axes.ravel().tolist())


@specialization("Unsqueeze", since=13)
def unsqueeze_at_constant(data: Operand, axes: Operand) -> Compute | None:
    if axes.constant is None or axes.constant.size != 1 or abs(axes.constant.item()) >= MAX_ARRAY_RANK:
        return None
    index = along(axes.constant.item(), None)
    return lambda data, axes: data[index]


@kernel("Transpose")
def transpose(data: Array, *, perm: tuple[int, ...] | None = None) -> Array:
    return data.transpose(perm)


@kernel("Expand")
def expand(x: Array, shape: Array) -> Array:
    target = np.broadcast_shapes(x.shape, tuple(shape.ravel().tolist()))
    return x if target == x.shape else broadcast_view(x, target)


@kernel("Tile", since=6)
def tile(x: Array, repeats: Array) -> Array:
    if repeats.size != x.ndim:
        raise Contradiction("tile-repeats", f"{{1}} has {repeats.size} repeats, but {{0}} has rank {x.ndim}")
    return np.tile(x, repeats.ravel().tolist())
