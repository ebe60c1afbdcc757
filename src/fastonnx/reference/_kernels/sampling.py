"""Reading an image between its pixels, and detection."""

from __future__ import annotations

from itertools import product
from math import ceil, prod

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels._indexing import zero_of
from fastonnx.reference._kernels._operands import single
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._widening import widened

_MODES = {"nearest": 1, "linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}  # With the taps on each axis.
_CUBIC = -0.75
_FAR = 2**30


def _reflected(places: Array, low: float, high: float) -> Array:
    span = high - low
    folded = high - np.abs(np.abs(places - low) % (2 * span) - span) if span else np.full_like(places, low)
    return np.where((places < low) | (places > high), folded, places)


def _taps(places: Array, count: int) -> list[tuple[Array, Array]]:
    """The pixels around each place on one axis, with their weights."""
    if count == 1:
        return [(np.rint(places), np.ones_like(places))]
    pixels = [np.floor(places) + offset for offset in range(1 - count // 2, 1 + count // 2)]
    distances = [np.abs(places - pixel) for pixel in pixels]
    if count == 2:
        return [(pixel, 1 - distance) for pixel, distance in zip(pixels, distances, strict=True)]
    weights = [
        ((_CUBIC + 2) * d - (_CUBIC + 3)) * d * d + 1 if tap in (1, 2) else _CUBIC * (((d - 5) * d + 8) * d - 4)
        for tap, d in enumerate(distances)
    ]
    return list(zip(pixels, weights, strict=True))


def _axis_taps(grid: Array, size: int, count: int, padding: str, corners: bool) -> list[tuple[Array, Array, Array]]:
    """For each tap: an index in range, its weight, and whether it is on the image."""
    places = (grid + 1) / 2 * (size - 1) if corners else ((grid + 1) * size - 1) / 2
    margin = 0 if corners else 0.5
    places = np.clip(np.nan_to_num(places, nan=-_FAR), -_FAR, _FAR)
    taps = []
    for pixel, weight in _taps(places, count):
        pixel = _reflected(pixel, -margin, size - 1 + margin) if padding == "reflection" else pixel
        index = np.clip(pixel, 0, size - 1)
        taps.append((index.astype(np.intp), weight, (index == pixel) | (padding != "zeros")))
    return taps


@kernel("GridSample")
def grid_sample(
    x: Array, grid: Array, *, align_corners: bool = False, mode: str = "linear", padding_mode: str = "zeros"
) -> Array:
    expect_choice("mode", mode, _MODES)
    expect_choice("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    if x.dtype.hasobject and mode != "nearest":
        raise Contradiction("type-constraint", "input {0} holds strings, which cannot be interpolated")
    batch, channels, *sizes = x.shape
    points = widened(grid).reshape(batch, prod(grid.shape[1:-1]), len(sizes))
    shape = (batch, channels, *grid.shape[1:-1])
    zero = zero_of(x.dtype)
    if not x.size:
        return np.broadcast_to(zero, shape)
    axes = [
        _axis_taps(points[..., -1 - axis], size, _MODES[mode], padding_mode, align_corners)
        for axis, size in enumerate(sizes)
    ]
    pixels = np.ascontiguousarray(np.moveaxis(widened(x), 1, -1)).reshape(-1, channels)
    total = None
    for corner in product(*axes):
        indices, weights, inside = zip(*corner, strict=True)
        values = pixels.take(np.ravel_multi_index((np.arange(batch)[:, None], *indices), (batch, *sizes)), 0)
        values[~np.logical_and.reduce(inside)] = zero
        term = values if mode == "nearest" else values * np.prod(weights, 0)[..., None]
        total = term if total is None else np.add(total, term, out=total)
    assert total is not None
    return total.swapaxes(1, 2).reshape(shape).astype(x.dtype, copy=False)


def _image(x: Array, index: float) -> Array:
    if not 0 <= index < len(x):
        raise Contradiction("index-range", f"a region is in image {index}, but {{0}} has {len(x)} images")
    return x[int(index)]


def _bin_samples(start: Array, length: Array, bins: int, ratio: int, size: int) -> tuple[Array, Array]:
    """The pixels that each bin reads on one axis and their weights, as (bins, samples, the two neighbours)."""
    if not abs(length) <= _FAR:
        raise Contradiction("input-value", f"a region of {{1}} is {length} pixels long")
    pitch = length / length.dtype.type(bins)
    count = ratio if ratio > 0 else max(ceil(pitch), 0)
    offsets = (np.arange(count, dtype=length.dtype) + 0.5) * pitch / max(count, 1)
    places = start + np.arange(bins, dtype=length.dtype)[:, None] * pitch + offsets
    inside = (places >= -1) & (places <= size)
    places = np.clip(np.where(inside, places, 0), 0, size - 1)
    below = np.floor(places)
    pixels = np.minimum(np.stack([below, below + 1], -1), size - 1).astype(np.intp)
    return pixels, np.stack([1 - (places - below), places - below], -1) * inside[..., None]


@kernel("RoiAlign", widen=True)
def roi_align(
    x: Array,
    rois: Array,
    batch_indices: Array,
    *,
    opset: int,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Array:
    expect_choice("mode", mode, ("avg", "max"))
    expect_choice("coordinate_transformation_mode", coordinate_transformation_mode, ("half_pixel", "output_half_pixel"))
    shifted = opset >= 16 and coordinate_transformation_mode == "half_pixel"
    corners = rois * spatial_scale - (0.5 if shifted else 0)
    lengths = np.maximum(corners[:, 2:] - corners[:, :2], -np.inf if shifted else 1)
    y = np.zeros((len(rois), x.shape[1], output_height, output_width), x.dtype)
    for out, index, (left, top, *_), (width, height) in zip(y, batch_indices, corners, lengths, strict=True):
        rows, down = _bin_samples(top, height, output_height, sampling_ratio, x.shape[2])
        columns, across = _bin_samples(left, width, output_width, sampling_ratio, x.shape[3])
        image = _image(x, index)
        if not (rows.size and columns.size and image.size):
            continue
        if mode == "avg":
            band = image[..., columns.min() : columns.max() + 1]
            lines = np.einsum("chsnw,hsn->chw", band[:, rows], down / rows.shape[1])
            out[...] = np.einsum("chwsn,wsn->chw", lines[..., columns - columns.min()], across / columns.shape[1])
        else:  # Of the weighted neighbours, and not of their sums, as in ONNX Runtime and the standard's test.
            weighted = image[:, rows[..., None, None, None], columns] * np.multiply.outer(down, across)
            out[...] = weighted.max((2, 3, 5, 6))
    return y


def _bins(first: float, last: float, count: int) -> list[slice]:
    """The pixels of each bin on one axis. Both ends of the region are in it."""
    pitch = np.float32(max(last - first + 1, 1)) / np.float32(count)
    edges = np.arange(count + 1, dtype=np.float32) * pitch
    starts, stops = (
        np.clip([np.floor(edges[:-1]) + first, np.ceil(edges[1:]) + first], 0, _FAR).astype(np.intp).tolist()
    )
    return list(map(slice, starts, stops))


@kernel("MaxRoiPool", widen=True)
def max_roi_pool(x: Array, rois: Array, *, pooled_shape: tuple[int, ...], spatial_scale: float = 1.0) -> Array:
    height, width = pooled_shape
    scaled = rois[:, 1:] * spatial_scale
    corners = np.trunc(scaled + np.copysign(0.5, scaled)).tolist()
    y = np.zeros((len(rois), x.shape[1], height, width), x.dtype)
    for out, index, (left, top, right, bottom) in zip(y, rois[:, 0], corners, strict=True):
        image = _image(x, index)
        for (i, rows), (j, columns) in product(
            enumerate(_bins(top, bottom, height)), enumerate(_bins(left, right, width))
        ):
            if (pixels := image[:, rows, columns]).size:
                out[:, i, j] = pixels.max((1, 2))
    return y


def _unsuppressed(low: Array, high: Array, ranked: Array, most: int, threshold: float) -> list[int]:
    """The best boxes that overlap no better one by more than the threshold."""
    areas = (high - low).prod(1)
    kept: list[int] = []
    while len(ranked) and len(kept) < most:
        best, ranked = ranked[0], ranked[1:]
        kept.append(best)
        shared = np.maximum(np.minimum(high[ranked], high[best]) - np.maximum(low[ranked], low[best]), 0).prod(1)
        ranked = ranked[~(shared / (areas[ranked] + areas[best] - shared) > threshold)]
    return kept


@kernel("NonMaxSuppression")
def non_max_suppression(
    boxes: Array,
    scores: Array,
    most: Array | None = None,
    iou_threshold: Array | None = None,
    score_threshold: Array | None = None,
    *,
    center_point_box: bool = False,
) -> Array:
    if boxes.shape != (len(scores), scores.shape[2], 4):
        raise Contradiction("box-shape", "boxes {0} and scores {1} do not fit each other")
    first, second = boxes[..., :2], boxes[..., 2:]
    first, second = (first - second / 2, first + second / 2) if center_point_box else (first, second)
    low, high = np.minimum(first, second), np.maximum(first, second)
    most, iou_threshold, score_threshold = [single(x, "a limit") for x in (most, iou_threshold, score_threshold)]
    limits = 0 if most is None else most.item(), 0 if iou_threshold is None else iou_threshold.item()
    selected = []
    for image, label in np.ndindex(scores.shape[:2]):
        row = scores[image, label]
        eligible = np.arange(len(row)) if score_threshold is None else np.flatnonzero(row > score_threshold.item())
        ranked = eligible[np.argsort(-row[eligible], kind="stable")]
        selected += [(image, label, box) for box in _unsuppressed(low[image], high[image], ranked, *limits)]
    return np.array(selected, np.int64).reshape(-1, 3)
