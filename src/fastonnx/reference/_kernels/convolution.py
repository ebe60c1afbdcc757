"""Convolutions, forward and transposed, as matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice, per_axis, windows
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._planes import slid
from fastonnx.reference._kernels._products import Finish, convolved
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._sliding import Slide, each_tap, slide, sliding
from fastonnx.reference._kernels._special import logistic
from fastonnx.reference._kernels.linear_algebra import matmul

_UNFOLDED_ELEMENTS = 2**20  # At a time, so that they are still in a cache when they are multiplied.
_FEWEST_COLUMNS = 512  # Of such a part. BLAS packs the weights again for each.


def _unfolded(x: Array, slides: Sequence[Slide]) -> Array:
    """What each tap is on in each window: [batch, channels, *taps, *windows]."""
    columns = empty((*x.shape[:2], *[each.taps for each in slides], *[each.count for each in slides]), x.dtype)
    if not slid("unfold", x, slides, columns):
        columns.fill(0)
        for tap, outputs, inputs in each_tap(slides):
            columns[:, :, *tap][outputs] = x[inputs]
    return columns


def _depthwise(x: Array, w: Array, slides: Sequence[Slide], y: Array) -> None:
    """Each filter reads one channel, so there is no product worth the copy."""
    if slid("sum", x, slides, y, w):
        return
    y.fill(0)
    for tap, outputs, inputs in each_tap(slides):
        y[outputs] += x[inputs] * w[:, 0][:, *tap].reshape(-1, *[1] * len(slides))


def _multiply_unfolded(x: Array, w: Array, group: int, slides: Sequence[Slide], y: Array) -> None:
    filters = w.reshape(group, len(w) // group, -1)
    depth, maps = filters.shape[2], y.reshape(len(y), group, len(w) // group, -1)
    if all(each.is_identity for each in slides):
        np.matmul(filters, np.ascontiguousarray(x).reshape(len(x), group, depth, -1), out=maps)
        return
    first, *others = slides
    row = prod(each.count for each in others)
    room = max(_UNFOLDED_ELEMENTS // (group * depth), _FEWEST_COLUMNS)
    images, parts = max(room // (first.count * row), 1), -(-first.count * row // room)
    rows = -(-first.count // parts)
    for image, top in product(range(0, len(x), images), range(0, first.count, rows)):
        part = first._replace(count=min(rows, first.count - top), before=first.before - top * first.stride)
        columns = _unfolded(x[image : image + images], (part, *others)).reshape(-1, group, depth, part.count * row)
        np.matmul(filters, columns, out=maps[image : image + images, ..., top * row : (top + part.count) * row])
        del columns  # The next part takes its buffer.


def _add_bias(y: Array, bias: Array | None) -> Array:
    if bias is not None:
        y += bias.reshape(y.shape[1], *[1] * (y.ndim - 2))
    return y


def _check_channels(x: Array, expected: int) -> None:
    if x.shape[1] != expected:
        raise Contradiction("conv-channels", f"input {{0}} has {x.shape[1]} channels, but {{1}} expects {expected}")


@kernel("Conv", widen=True)
def conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: tuple[int, ...] = (),
    group: int = 1,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    slides = sliding(x.shape[2:], w.shape[2:], strides, dilations, pads, auto_pad)
    _check_channels(x, w.shape[1] * group)
    y = empty((len(x), len(w), *[each.count for each in slides]), x.dtype)
    if not (x.size and y.size):
        y.fill(0)
    elif group == len(w) == x.shape[1]:
        _depthwise(x, w, slides, y)
    elif convolved(x, w, bias, slides, y):
        return y
    else:
        _multiply_unfolded(x, w, group, slides, y)
    return _add_bias(y, bias)


def finished_conv(
    finish: Finish,
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: tuple[int, ...] = (),
    group: int = 1,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array | None:
    """Conv and what follows it in one pass, or None if they must run apart."""
    slides = sliding(x.shape[2:], w.shape[2:], strides, dilations, pads, auto_pad)
    if group != 1 or x.shape[1] != w.shape[1] or not x.size:
        return None
    y = empty((len(x), len(w), *[each.count for each in slides]), x.dtype)
    return y if convolved(x, w, bias, slides, y, finish) else None


@kernel("ConvTranspose", widen=True)
def conv_transpose(
    x: Array,
    w: Array,
    bias: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: tuple[int, ...] = (),
    group: int = 1,
    output_padding: tuple[int, ...] = (),
    output_shape: tuple[int, ...] = (),
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    (batch, channels, *sizes), (_, maps, *taps) = x.shape, w.shape
    _check_channels(x, len(w))
    extras, slides = per_axis("output_padding", output_padding, len(sizes), 0), []
    for axis, window in enumerate(windows(taps, strides, dilations, pads, auto_pad)):
        size, padding = sizes[axis], (window.before, window.after)
        length = output_shape[axis - len(sizes)] if output_shape else window.transposed(size, extras[axis])
        assert isinstance(length, int)
        if output_shape or window.same:
            full = window.stride * (size - 1) + (taps[axis] - 1) * window.dilation + 1 + extras[axis]
            padding = window.share(max(full - length, 0))
        if length < 0:
            raise Contradiction("window-size", f"the pads remove more than there is of spatial axis {axis}")
        slides.append(slide(window, taps[axis], length, size, padding))  # Of the convolution that this undoes.
    filters = w.reshape(group, channels // group, maps * prod(taps)).swapaxes(1, 2)
    y = empty((batch, group * maps, *[each.size for each in slides]), x.dtype)
    y.fill(0)
    for image, output in zip(x, y, strict=True):
        columns = matmul(filters, image.reshape(group, channels // group, prod(sizes)))
        for tap, sources, targets in each_tap(slides):
            output[targets] += columns.reshape(group * maps, *taps, *sizes)[:, *tap][sources]
    return _add_bias(y, bias)


@kernel("CausalConvWithState", widen=True)
def causal_conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    past: Array | None = None,
    *,
    activation: str = "none",
    dilation: int = 1,
) -> tuple[Array, Array]:
    expect_choice("activation", activation, ("none", "silu", "swish"))
    batch, channels, length = x.shape
    state = (batch, channels, (w.shape[2] - 1) * dilation)
    samples = np.concatenate([np.zeros(state, x.dtype) if past is None else past.reshape(state), x], 2)
    y = conv(samples, w, bias, dilations=(dilation,), group=channels) if x.size else x
    return y if activation == "none" else y * logistic(y), samples[:, :, length:]


@kernel("DeformConv", widen=True)
def deform_conv(
    x: Array,
    w: Array,
    offset: Array,
    bias: Array | None = None,
    mask: Array | None = None,
    *,
    dilations: tuple[int, ...] = (),
    group: int = 1,
    offset_group: int = 1,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    slides = sliding(x.shape[2:], w.shape[2:], strides, dilations, pads, "NOTSET")
    (batch, channels), counts = x.shape[:2], [each.count for each in slides]
    shape = (batch, offset_group, 1, prod(w.shape[2:]), prod(counts))
    shifts = offset.reshape(*shape[:4], len(slides), shape[4])
    taps, outputs = (np.indices(sizes).reshape(len(slides), prod(sizes)) for sizes in (w.shape[2:], counts))
    places = [
        (taps[axis, :, None] * each.dilation + outputs[axis] * each.stride - each.before).astype(x.dtype)
        + shifts[..., axis, :]
        for axis, each in enumerate(slides)
    ]
    columns = _interpolated(x.reshape(batch, offset_group, channels // offset_group, *x.shape[2:]), places)
    if mask is not None:
        columns *= mask.reshape(shape)
    depth = prod(w.shape[1:])
    y = w.reshape(group, len(w) // group, depth) @ columns.reshape(batch, group, depth, shape[4])
    return _add_bias(y.reshape(batch, len(w), *counts), bias)


def _interpolated(x: Array, places: Sequence[Array]) -> Array:
    """Linearly, at places on the axes after the third, with zeros all around."""
    sizes = x.shape[3:]
    flat = x.reshape(*x.shape[:3], 1, prod(sizes))
    total = np.zeros((*x.shape[:3], *places[0].shape[3:]), x.dtype)
    for corner in product((0, 1), repeat=len(places)):
        index, weight, inside = np.zeros(1, np.intp), np.ones(1, x.dtype), np.ones(1, np.bool_)
        for side, place, size in zip(corner, places, sizes, strict=True):
            neighbour = np.floor(place) + side
            inside = inside & (neighbour >= 0) & (neighbour < size)
            index, weight = index * size + neighbour.astype(np.intp), weight * (1 - np.abs(place - neighbour))
        total += np.where(inside, weight * np.take_along_axis(flat, np.where(inside, index, 0), -1), 0)
    return total
