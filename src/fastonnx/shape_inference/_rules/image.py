"""Padding, cropping, resizing, sampling and detection."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite

from fastonnx._element_types import INT64, UINT8
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Element,
    Formula,
    Ratio,
    Shape,
    Tensor,
    UnknownRank,
    at_least,
    divide_evenly,
    expect_at_least,
    expect_choice,
    expect_count,
    expect_min_rank,
    expect_shape,
    first_rank,
    maximum,
    minimum,
    normalize_axes,
    shape_of_rank,
    unknown_dims,
    vector_of,
)
from fastonnx.shape_inference._rules._registry import rule

_FLOAT_PRECISION = 2**-24
_SIMPLE_DENOMINATORS = 1024


def _shape_or_rank(x: Tensor, listed: Sequence[object] | None, each: int = 1) -> Shape:
    """The shape of `x`, or else its rank from a list with `each` entries for every axis."""
    return unknown_dims(len(listed) // each) if x.dims is None and listed else x.shape


def _replaced(shape: Shape, axes: Sequence[int], dims: Sequence[Dim]) -> list[Dim]:
    changed = dict(zip(axes, dims, strict=True))
    return [changed.get(axis, dim) for axis, dim in enumerate(shape)]


@rule("Pad", since=11, elem_from=0)
def pad(
    x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None, *, mode: str = "constant"
) -> Tensor:
    expect_choice("mode", mode, ("constant", "reflect", "edge", "wrap"))
    shape = _shape_or_rank(x, pads.sizes if axes is None else None, 2)
    listed = range(len(shape)) if axes is None else axes.ints
    if axes is not None:
        expect_count(pads, 2 * axes.size, "pad-length", "pads {1}")
    if listed is None:
        return x.with_shape(*unknown_dims(len(shape)))
    padded = normalize_axes(listed, len(shape))
    amounts = vector_of(pads, 2 * len(padded), "pad-length", "pads {1}")
    sizes = [shape[axis] + amounts[i] + amounts[i + len(padded)] for i, axis in enumerate(padded)]
    for axis, size in zip(padded, sizes, strict=True):
        if at_least(-1, size):
            raise Contradiction("pad-crop", f"the pads remove more than the {shape[axis]} elements of axis {axis}")
    return x.with_shape(*_replaced(shape, padded, sizes))


@rule("Pad", until=10, elem_from=0)
def pad_by_attribute(
    x: Tensor, *, mode: str = "constant", paddings: Sequence[int] = (), pads: Sequence[int] = ()
) -> Tensor:
    amounts = pads or paddings
    if x.dims is not None and len(amounts) != 2 * x.rank:
        raise Contradiction("pad-length", f"there are {len(amounts)} pads, but input {{0}} takes {2 * x.rank}")
    return pad(x, Tensor(INT64.number, (len(amounts),), amounts), mode=mode)


@rule("CenterCropPad", elem_from=0)
def center_crop_pad(x: Tensor, sizes: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    shape = _shape_or_rank(x, None if axes else sizes.sizes)
    cropped = normalize_axes(axes or range(len(shape)), len(shape))
    return x.with_shape(*_replaced(shape, cropped, vector_of(sizes, len(cropped), "input-length", "shape {1}")))


def _scaled(size: Dim, scale: Element) -> Dim:
    """`floor(size * scale)`."""
    if isinstance(scale, Formula):
        return size * scale
    if isinstance(scale, Ratio):
        # Any other quotient is rounded to a float, which can take the product just below a whole number.
        exact = isinstance(scale.denominator, int) and scale.denominator.bit_count() == 1
        return size * scale.numerator // scale.denominator if exact else UNKNOWN
    if not (isfinite(scale) and scale > 0):
        raise Contradiction("resize-scale", f"a scale is {scale}, but each must be positive and finite")
    numerator, denominator = scale.as_integer_ratio() if isinstance(scale, float) else (scale, 1)
    if isinstance(size, Formula) and denominator > _SIMPLE_DENOMINATORS:
        # The float just above 1/3 gives `size//3` for every size that a float can count.
        for parts in range(1, _SIMPLE_DENOMINATORS + 1):
            whole, excess = divmod(numerator * parts, denominator)
            if excess <= numerator * parts * _FLOAT_PRECISION:
                return size * whole // parts
    return size * numerator // denominator


def _resized_by_scales(x: Tensor, scales: Sequence[Element] | None, axes: Sequence[int] = ()) -> Tensor:
    shape = _shape_or_rank(x, None if axes else scales)
    resized = normalize_axes(axes or range(len(shape)), len(shape))
    if scales is None:
        scales = unknown_dims(len(resized))
    if len(scales) != len(resized):
        raise Contradiction("resize-length", f"there are {len(scales)} scales for {len(resized)} axes of input {{0}}")
    sizes = [_scaled(shape[axis], scale) for axis, scale in zip(resized, scales, strict=True)]
    return x.with_shape(*_replaced(shape, resized, sizes))


def _keeping_aspect(old: Sequence[Dim], wanted: Shape, policy: str) -> Shape:
    """Every axis scaled by the least or the greatest of the ratios `wanted/old`, and rounded to nearest."""
    if 0 in old:
        return unknown_dims(len(old))
    choose = minimum if policy == "not_larger" else maximum
    ratios = list(enumerate(zip(wanted, old, strict=True)))
    return tuple(
        choose(*[new if other == axis else (2 * size * new + base) // (2 * base) for other, (new, base) in ratios])
        for axis, size in enumerate(old)
    )


@rule("Resize", since=11, elem_from=0)
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
) -> Tensor:
    expect_choice("keep_aspect_ratio_policy", keep_aspect_ratio_policy, ("stretch", "not_larger", "not_smaller"))
    # An empty tensor stands for an omitted one.
    if sizes is None or sizes.size == 0:
        if scales is None or scales.size == 0:
            raise Contradiction("resize-inputs", "it needs either scales or sizes, but has neither")
        return _resized_by_scales(x, scales.value or scales.sizes, axes)
    if scales is not None and at_least(scales.size, 1):
        if at_least(sizes.size, 1):
            raise Contradiction("resize-inputs", "it needs either scales or sizes, but has both {2} and {3}")
        return _resized_by_scales(x, scales.value or scales.sizes, axes)
    shape = _shape_or_rank(x, None if axes else sizes.sizes)
    resized = normalize_axes(axes or range(len(shape)), len(shape))
    expect_count(sizes, len(resized), "resize-length", "sizes {3}")
    wanted = sizes.sizes or unknown_dims(len(resized))
    if keep_aspect_ratio_policy != "stretch":
        wanted = _keeping_aspect([shape[axis] for axis in resized], wanted, keep_aspect_ratio_policy)
    return x.with_shape(*_replaced(shape, resized, wanted))


@rule("Resize", until=10, elem_from=0)
@rule("Upsample", since=9, elem_from=0)
def resize_by_scales(x: Tensor, scales: Tensor) -> Tensor:
    return _resized_by_scales(x, scales.value or scales.sizes)


@rule("Upsample", since=7, until=8, elem_from=0)
def upsample_by_attribute(x: Tensor, *, scales: Sequence[float]) -> Tensor:
    return _resized_by_scales(x, scales)


@rule("Upsample", until=6, elem_from=0)
def upsample_image(x: Tensor, *, height_scale: float, width_scale: float) -> Tensor:
    return _resized_by_scales(x, (1, 1, height_scale, width_scale))


@rule("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int) -> Tensor:
    expect_at_least(1, blocksize=blocksize)
    batch, channels, height, width = shape_of_rank(x, 4, "input {0}")
    depth = divide_evenly(channels, blocksize**2, "block-size", "the number of channels of input {0}")
    return x.with_shape(batch, depth, height * blocksize, width * blocksize)


@rule("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int) -> Tensor:
    expect_at_least(1, blocksize=blocksize)
    batch, channels, height, width = shape_of_rank(x, 4, "input {0}")
    rows = divide_evenly(height, blocksize, "block-size", "the height of input {0}")
    columns = divide_evenly(width, blocksize, "block-size", "the width of input {0}")
    return x.with_shape(batch, channels * blocksize**2, rows, columns)


@rule("GridSample", elem_from=0)
def grid_sample(x: Tensor, grid: Tensor, *, opset: int) -> Tensor:
    expect_min_rank(x, 3, "input {0}")
    expect_min_rank(grid, 3, "grid {1}")
    rank = first_rank(x, grid) if opset >= 20 else 4
    if rank is None:
        raise UnknownRank
    batch, channels, *_ = shape_of_rank(x, rank, "input {0}")
    batch, *sizes, _ = expect_shape(grid, (batch, *unknown_dims(rank - 2), rank - 2), "grid-shape", "grid {1}")
    return x.with_shape(batch, channels, *sizes)


@rule("AffineGrid", elem_from=0)
def affine_grid(theta: Tensor, size: Tensor) -> Tensor:
    _, rows, _ = shape_of_rank(theta, 3, "theta {0}")
    length = size.size if isinstance(size.size, int) else rows + 2
    if not isinstance(length, int):
        raise UnknownRank
    if length not in (4, 5):
        raise Contradiction("grid-shape", f"the grid would have {length - 2} spatial axes, but must have 2 or 3")
    batch, _, *sizes = vector_of(size, length, "input-length", "size {1}")
    batch, _, _ = expect_shape(theta, (batch, len(sizes), len(sizes) + 1), "grid-shape", "theta {0}")
    return theta.with_shape(batch, *sizes, len(sizes))


@rule("ImageDecoder")
def image_decoder(stream: Tensor, *, pixel_format: str = "RGB") -> Tensor:
    expect_choice("pixel_format", pixel_format, ("RGB", "BGR", "Grayscale"))
    shape_of_rank(stream, 1, "input {0}")
    return Tensor(UINT8.number, (UNKNOWN, UNKNOWN, 1 if pixel_format == "Grayscale" else 3))


@rule("NonMaxSuppression")
def non_max_suppression(boxes: Tensor, scores: Tensor, *limits: Tensor | None) -> Tensor:
    batch, count, _ = expect_shape(boxes, (UNKNOWN, UNKNOWN, 4), "box-shape", "boxes {0}")
    expect_shape(scores, (batch, UNKNOWN, count), "box-shape", "for these boxes, scores {1}")
    return Tensor(INT64.number, (UNKNOWN, 3))
