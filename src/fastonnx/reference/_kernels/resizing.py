"""Resize and Upsample. Every mode is separable, so one axis is resized at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import ceil, floor, isfinite
from typing import Any, NamedTuple

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice, normalize_axes
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import extremes
from fastonnx.reference._kernels._widening import widened

_LONGEST_IN_FLOAT32 = 2**20


class _Axis(NamedTuple):
    size: int
    length: int  # After resizing.
    scale: Any
    start: Any  # Of the region of interest.
    end: Any


def _half_pixel(at: Array, axis: _Axis) -> Array:
    return (at + 0.5) / axis.scale - 0.5


def _symmetric(at: Array, axis: _Axis) -> Array:
    """The centres coincide, even if the length was rounded down."""
    return (at - (axis.length - 1) / 2) / axis.scale + (axis.size - 1) / 2


def _cropped(at: Array, axis: _Axis) -> Array:
    span = axis.size - 1
    if axis.length == 1:
        return at + (axis.start + axis.end) * span / 2
    return axis.start * span + at * (axis.end - axis.start) * span / (axis.length - 1)


# Where in the input each element of the output lies.
_PLACES: dict[str, Callable[[Array, _Axis], Array]] = {
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": _symmetric,
    "pytorch_half_pixel": lambda at, axis: _half_pixel(at, axis) if axis.length > 1 else at,
    "align_corners": lambda at, axis: at * (axis.size - 1) / max(axis.length - 1, 1),
    "asymmetric": lambda at, axis: at / axis.scale,
    "tf_half_pixel_for_nn": lambda at, axis: (at + 0.5) / axis.scale,
    "tf_crop_and_resize": _cropped,
}
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _cubic(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return np.where(distance <= 1, near, np.where(distance < 2, a * (distance - 1) * (distance - 2) ** 2, 0))


def _taken(x: Array, indices: Array, axis: int) -> Array:
    y = empty((*x.shape[:axis], len(indices), *x.shape[axis + 1 :]), x.dtype)
    return x.take(indices.astype(np.intp), axis, y, "clip")


def _filtered(
    x: Array, axis: int, places: Array, cubic_a: float | None, stretch: float, exclude_outside: bool
) -> Array:
    """Weighted sums of the elements around each place, by a filter that is `stretch` times its usual width."""
    reach = ceil((1 if cubic_a is None else 2) * stretch)
    neighbours = np.floor(places) + np.arange(1.0 - reach, reach + 1)[:, None]
    distances = np.abs(neighbours - places) / stretch
    weights = np.maximum(1 - distances, 0) if cubic_a is None else _cubic(distances, cubic_a)
    if exclude_outside:
        weights *= (neighbours >= 0) & (neighbours < x.shape[axis])
    weights = (weights / weights.sum(0)).astype(x.dtype).reshape(*weights.shape, *[1] * (x.ndim - axis - 1))
    y = _taken(x, neighbours[0], axis)
    y *= weights[0]
    for indices, weight in zip(neighbours[1:], weights[1:], strict=True):
        term = _taken(x, indices, axis)
        y += np.multiply(term, weight, out=term)
    return y


def _lengths_and_scales(
    old: Sequence[int], scales: Array | None, sizes: Array | None, policy: str
) -> tuple[list[int], list[float]]:
    expect_choice("keep_aspect_ratio_policy", policy, ("stretch", "not_larger", "not_smaller"))
    factors: list[float] = [] if scales is None else scales.ravel().tolist()
    lengths: list[int] = [] if sizes is None else sizes.ravel().tolist()
    if len(factors or lengths) != len(old) or (factors and lengths):
        raise Contradiction("resize-inputs", f"it needs either scales or sizes, for each of {len(old)} axes")
    if factors:
        if not all(isfinite(factor) and factor > 0 for factor in factors):
            raise Contradiction("resize-scale", f"the scales are {factors}, but each must be positive and finite")
        return [floor(size * Fraction(factor)) for size, factor in zip(old, factors, strict=True)], factors
    if any(length < 0 or (length and not size) for length, size in zip(lengths, old, strict=True)):
        raise Contradiction("resize-length", f"axes of {list(old)} cannot be resized to {lengths}")
    ratios = [Fraction(length, size) if size else Fraction(1) for length, size in zip(lengths, old, strict=True)]
    if policy != "stretch":
        ratios = [min(ratios) if policy == "not_larger" else max(ratios)] * len(old)
        lengths = [floor(size * ratios[0] + Fraction(1, 2)) for size in old]
    return lengths, list(map(float, ratios))


@kernel("Resize", since=11)
def resize(
    x: Array,
    roi: Array | None = None,
    scales: Array | None = None,
    sizes: Array | None = None,
    *,
    antialias: bool = False,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str | None = "round_prefer_floor",
) -> Array:
    """A `nearest_mode` of None stands for the rounding of opset 10: down to enlarge, and up to shrink."""
    expect_choice("mode", mode, ("nearest", "linear", "cubic"))
    expect_choice("coordinate_transformation_mode", coordinate_transformation_mode, _PLACES)
    expect_choice("nearest_mode", nearest_mode or "floor", _ROUNDINGS)
    resized = normalize_axes(axes or range(x.ndim), x.ndim)
    lengths, factors = _lengths_and_scales([x.shape[i] for i in resized], scales, sizes, keep_aspect_ratio_policy)
    crops = coordinate_transformation_mode == "tf_crop_and_resize" and roi is not None and roi.size > 0
    bounds = roi.reshape(2, len(resized)).T.tolist() if crops and roi is not None else [(0, 1)] * len(resized)
    y = x if mode == "nearest" else _interpolable(x)
    beyond = {}
    # Shrinking first leaves the least to do.
    for factor, index, length, bound in sorted(zip(factors, resized, lengths, bounds, strict=True)):
        size = x.shape[index]
        if not (y.size and length):
            y = np.empty((*y.shape[:index], length, *y.shape[index + 1 :]), y.dtype)
        elif factor != 1 or tuple(bound) != (0, 1):
            # In float32, as runtimes have them: a scale of 1/3 then finds every third element.
            real = np.float32 if max(size, length) <= _LONGEST_IN_FLOAT32 else np.float64
            axis = _Axis(size, length, *map(real, (factor, *bound)))
            places = _PLACES[coordinate_transformation_mode](np.arange(length, dtype=real), axis)
            if crops:
                beyond[index] = ~((places >= 0) & (places <= size - 1))
            if mode == "nearest":
                y = _taken(y, _ROUNDINGS[nearest_mode or ("ceil" if factor < 1 else "floor")](places), index)
            else:
                stretch = max(1 / factor, 1) if antialias else 1
                y = _filtered(y, index, places, cubic_coeff_a if mode == "cubic" else None, stretch, exclude_outside)
    for index, outside in beyond.items():
        y.swapaxes(0, index)[outside] = str(extrapolation_value) if y.dtype.hasobject else extrapolation_value
    if x.dtype.kind in "iu" and y.dtype != x.dtype:
        y = np.clip(np.rint(y), *extremes(x.dtype))
    return y.astype(x.dtype, copy=False)


def _interpolable(x: Array) -> Array:
    if x.dtype.hasobject:
        raise Contradiction("type-mismatch", "strings can only be resized with the mode 'nearest'")
    return x.astype(np.float64) if x.dtype.kind in "iub" else widened(x)


@kernel("Resize", until=10)
@kernel("Upsample", since=9)
def resize_by_scales(x: Array, scales: Array, *, mode: str = "nearest") -> Array:
    mode = "linear" if mode == "bilinear" else mode
    return resize(x, None, scales, coordinate_transformation_mode="asymmetric", mode=mode, nearest_mode=None)


@kernel("Upsample", since=7, until=8)
def upsample_by_attribute(x: Array, *, scales: Sequence[float], mode: str = "nearest") -> Array:
    return resize_by_scales(x, np.array(scales, np.float32), mode=mode)
