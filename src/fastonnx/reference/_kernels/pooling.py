"""Pooling over windows and whole images. A window is a box, so it is pooled along one axis at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._symbolic import Contradiction, Window, windows
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._planes import slid
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._sliding import Slide, sliding
from fastonnx.reference._kernels._special import extremes
from fastonnx.reference._kernels.reduction import mean

_FIRST_WITHOUT_PADDING_WINDOWS = 22


def _pooled(x: Array, slides: Sequence[Slide], combine: np.ufunc) -> Array:
    """The sum or the maximum of each window."""
    y = empty((*x.shape[: -len(slides)], *[slide.count for slide in slides]), x.dtype)
    if slid("sum" if combine is np.add else "max", x, slides, y):
        return y
    neutral = 0 if combine is np.add else extremes(x.dtype)[0]
    for axis, slide in enumerate(slides, x.ndim - len(slides)):
        y = empty((*x.shape[:axis], slide.count, *x.shape[axis + 1 :]), x.dtype)
        source, target = x.swapaxes(axis, -1), y.swapaxes(axis, -1)
        if slide.count < slide.taps:
            for window in range(slide.count):
                target[..., window] = combine.reduce(source[..., slide.cover(window)], -1, initial=neutral)
        else:
            y.fill(neutral)
            for outputs, inputs in map(slide.reach, range(slide.taps)):
                combine(target[..., outputs], source[..., inputs], out=target[..., outputs])
        x = y
    return x


def _maxima_and_places(x: Array, slides: Sequence[Slide], column_major: bool) -> tuple[Array, Array]:
    """Of equal elements, the first in row-major order is chosen."""
    places: Array = np.arange(x.size, dtype=np.int64).reshape(x.shape)
    if column_major:
        places = places.reshape(*x.shape[:2], *x.shape[:1:-1]).transpose(0, 1, *range(x.ndim - 1, 1, -1))
    for axis, slide in reversed(list(enumerate(slides, 2))):
        x, places = x.swapaxes(axis, -1), places.swapaxes(axis, -1)
        shape = (*x.shape[:-1], slide.count)
        best, found = np.full(shape, extremes(x.dtype)[0], x.dtype), np.full(shape, -1, np.int64)
        for outputs, inputs in map(slide.reach, range(slide.taps)):
            new, old = x[..., inputs], best[..., outputs]
            better = (new > old) | (found[..., outputs] < 0) | (np.isnan(new) > np.isnan(old))
            np.copyto(old, new, where=better)
            np.copyto(found[..., outputs], places[..., inputs], where=better)
        x, places = best.swapaxes(axis, -1), found.swapaxes(axis, -1)
    return x, places


@kernel("MaxPool", widen=True)
def max_pool(
    x: Array,
    *,
    opset: int,
    output_count: int,
    kernel_shape: tuple[int, ...],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: tuple[int, ...] = (),
    pads: tuple[int, ...] = (),
    storage_order: int = 0,
    strides: tuple[int, ...] = (),
) -> Array | tuple[Array, Array]:
    rounding = ceil_mode == 1, opset >= _FIRST_WITHOUT_PADDING_WINDOWS
    slides = sliding(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, rounding)
    return _maxima_and_places(x, slides, storage_order == 1) if output_count > 1 else _pooled(x, slides, np.maximum)


@kernel("AveragePool", widen=True)
def average_pool(
    x: Array,
    *,
    opset: int,
    kernel_shape: tuple[int, ...],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: bool = False,
    dilations: tuple[int, ...] = (),
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    rounding = ceil_mode == 1, opset >= _FIRST_WITHOUT_PADDING_WINDOWS
    slides = sliding(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, rounding)
    counts = np.ones((), x.dtype)
    for slide in slides:
        # What `ceil_mode` lets a window overhang is not padding.
        counted = slide._replace(size=slide.before + slide.size + slide.after, before=0) if count_include_pad else slide
        counts = np.multiply.outer(counts, counted.covered_counts().astype(x.dtype))
    sums = _pooled(x, slides, np.add)
    return np.divide(sums, np.maximum(counts, 1), out=sums)


@kernel("LpPool", widen=True)
def lp_pool(
    x: Array,
    *,
    opset: int,
    kernel_shape: tuple[int, ...],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: tuple[int, ...] = (),
    p: int = 2,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    rounding = ceil_mode == 1, opset >= _FIRST_WITHOUT_PADDING_WINDOWS
    slides = sliding(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, rounding)
    return _root(_pooled(np.abs(x) ** p, slides, np.add), p)


def _root(x: Array, p: int) -> Array:
    if p == 0:
        raise Contradiction("attribute-value", "p is 0, which gives no norm")
    return x ** (1 / p)


def _spatial_axes(x: Array) -> tuple[int, ...]:
    return tuple(range(2, x.ndim))


@kernel("GlobalAveragePool", widen=True)
def global_average_pool(x: Array) -> Array:
    return mean(x, _spatial_axes(x))


@kernel("GlobalMaxPool", widen=True)
def global_max_pool(x: Array) -> Array:
    return x.max(_spatial_axes(x), keepdims=True, initial=-np.inf)


@kernel("GlobalLpPool", widen=True)
def global_lp_pool(x: Array, *, p: int = 2) -> Array:
    return _root((np.abs(x) ** p).sum(_spatial_axes(x), keepdims=True), p)


@kernel("MaxUnpool")
def max_unpool(
    x: Array,
    indices: Array,
    output_shape: Array | None = None,
    *,
    kernel_shape: tuple[int, ...],
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    sizes = map(Window.transposed, windows(kernel_shape, strides, (), pads, "NOTSET"), x.shape[2:])
    shape: Any = (*x.shape[:2], *sizes) if output_shape is None else output_shape.tolist()
    y = np.zeros(shape, x.dtype)
    if indices.size and not 0 <= indices.min() <= indices.max() < y.size:
        raise Contradiction("index-range", f"indices {{1}} must be below the output's {y.size} elements")
    y.reshape(-1)[indices.reshape(x.shape)] = x
    return y
