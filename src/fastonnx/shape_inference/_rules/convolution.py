"""Convolutions, forward and transposed."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import INT32
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Shape,
    Tensor,
    UnknownRank,
    at_least,
    differ,
    divide_evenly,
    expect_at_least,
    expect_count,
    expect_min_rank,
    expect_shape,
    first_rank,
    from_channels_first,
    per_axis,
    product,
    same_dim,
    shape_of_rank,
    to_channels_first,
    vector_of,
    windows,
)
from fastonnx.shape_inference._rules._registry import rule


def _operands(x: Tensor, w: Tensor, kernel_shape: Sequence[int], weight: str) -> tuple[Shape, Shape]:
    """The shapes of the input and the weight, whichever of the three tells the rank."""
    if x.dims and w.dims and len(x.dims) == len(w.dims) > 2 and kernel_shape in ((), w.dims[2:]):
        return x.dims, w.dims
    expect_min_rank(x, 3, "input {0}")
    expect_min_rank(w, 3, weight)
    rank = first_rank(x, w) or (len(kernel_shape) + 2 if kernel_shape else None)
    if rank is None:
        raise UnknownRank
    filters = shape_of_rank(w, rank, weight)
    if kernel_shape:
        kernel = per_axis("kernel_shape", kernel_shape, rank - 2, 1)
        filters = expect_shape(w, (*filters[:2], *kernel), "conv-kernel", f"for this kernel_shape, {weight}")
    return shape_of_rank(x, rank, "input {0}"), filters


def convolved(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    auto_pad: str,
    dilations: Sequence[int],
    group: int,
    kernel_shape: Sequence[int],
    pads: Sequence[int],
    strides: Sequence[int],
    *,
    weight_at: int = 1,
    bias_at: int = 2,
    channels_last: int = 0,
) -> Shape:
    """The output shape of any forward convolution. `weight_at` and `bias_at` are positions among the node's inputs."""
    weight = f"weight {{{weight_at}}}"
    image, (maps, depth, *kernel) = _operands(x, w, kernel_shape, weight)
    batch, channels, *sizes = to_channels_first(image, channels_last)
    if group != 1:
        expect_at_least(1, group=group)
        divide_evenly(maps, group, "conv-groups", f"the number of filters in {weight}")
    same_dim(channels, depth * group, "conv-channels", f"input {{0}} has {{a}} channels, but {weight} expects {{b}}")
    [maps] = expect_shape(bias, (maps,), "conv-bias", f"bias {{{bias_at}}}")
    sliding = windows(kernel, strides, dilations, pads, auto_pad)
    spatial = [window.convolved(size) for window, size in zip(sliding, sizes, strict=True)]
    return from_channels_first((batch, maps, *spatial), channels_last)


@rule("Conv", elem_from=0)
def conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    return x.with_shape(*convolved(x, w, bias, auto_pad, dilations, group, kernel_shape, pads, strides))


@rule("ConvInteger")
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero_point: Tensor | None = None,
    w_zero_point: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    expect_count(x_zero_point, 1, "quantization-shape", "zero point {2}")
    return Tensor(INT32.number, convolved(x, w, None, auto_pad, dilations, group, kernel_shape, pads, strides))


@rule("QLinearConv", elem_from=7)
def quantized_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    channels_last: int = 0,  # Only ONNX Runtime's operator of this name has it.
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    for position, parameter in ((1, x_scale), (2, x_zero_point), (6, y_scale), (7, y_zero_point)):
        expect_count(parameter, 1, "quantization-shape", f"input {{{position}}}")
    attributes = auto_pad, dilations, group, kernel_shape, pads, strides
    shape = convolved(x, w, bias, *attributes, weight_at=3, bias_at=8, channels_last=channels_last)
    for position, parameter in ((4, w_scale), (5, w_zero_point)):
        if differ(parameter.size, 1):
            expect_count(parameter, shape[-1 if channels_last else 1], "quantization-shape", f"input {{{position}}}")
    return y_zero_point.with_shape(*shape)


@rule("DeformConv", elem_from=0)
def deform_conv(
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    offset_group: int = 1,
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    expect_at_least(1, offset_group=offset_group)
    batch, maps, *sizes = convolved(x, w, bias, "NOTSET", dilations, group, kernel_shape, pads, strides, bias_at=3)
    taps = offset_group * (UNKNOWN if w.dims is None else product(w.dims[2:]))
    batch, _, *sizes = expect_shape(offset, (batch, taps * len(sizes), *sizes), "conv-offsets", "offset {2}")
    expect_shape(mask, (batch, taps, *sizes), "conv-offsets", "mask {4}")
    return x.with_shape(batch, maps, *sizes)


@rule("ConvTranspose", elem_from=0)
def conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    kernel_shape: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    (batch, channels, *sizes), (depth, maps, *kernel) = _operands(x, w, kernel_shape, "weight {1}")
    expect_at_least(1, group=group)
    channels = same_dim(channels, depth, "conv-channels", "input {0} has {a} channels, but weight {1} expects {b}")
    divide_evenly(channels, group, "conv-groups", "the number of channels of input {0}")
    [maps] = expect_shape(bias, (maps * group,), "conv-bias", "bias {2}")
    sliding = windows(kernel, strides, dilations, pads, auto_pad)
    extra = per_axis("output_padding", output_padding, len(sizes), 0)
    if output_shape:
        # Some exporters list the batch and the channels too.
        spatial = output_shape[2:] if len(output_shape) == len(sizes) + 2 else output_shape
        per_axis("output_shape", spatial, len(sizes), 0)
        for window, size, more, wanted in zip(sliding, sizes, extra, spatial, strict=True):
            limit = window.stride * size + window.extent + more
            if at_least(wanted, limit):
                raise Contradiction(
                    "window-size", f"output_shape has {wanted}, but an axis of {size} gives under {limit}"
                )
        return x.with_shape(batch, maps, *spatial)
    return x.with_shape(batch, maps, *[w.transposed(n, more) for w, n, more in zip(sliding, sizes, extra, strict=True)])


@rule("CausalConvWithState")
def causal_conv(
    x: Tensor, w: Tensor, bias: Tensor | None = None, past: Tensor | None = None, *, dilation: int = 1
) -> tuple[Tensor, Tensor]:
    batch, channels, length = shape_of_rank(x, 3, "input {0}")
    channels, _, kernel = expect_shape(w, (channels, 1, UNKNOWN), "conv-channels", "weight {1}")
    expect_at_least(1, dilation=dilation, kernel=kernel)
    [channels] = expect_shape(bias, (channels,), "conv-bias", "bias {2}")
    batch, channels, history = expect_shape(
        past, (batch, channels, (kernel - 1) * dilation), "state-shape", "state {3}"
    )
    return x.with_shape(batch, channels, length), x.with_shape(batch, channels, history)


@rule("Col2Im", elem_from=0)
def col2im(
    x: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    batch, rows, columns = shape_of_rank(x, 3, "input {0}")
    count = len(image_shape.sizes or block_shape.sizes or strides or dilations) or len(pads) // 2
    if not count:
        raise UnknownRank
    image = vector_of(image_shape, count, "input-length", "image shape {1}")
    block = vector_of(block_shape, count, "input-length", "block shape {2}")
    sliding = windows(block, strides, dilations, pads, "NOTSET")
    blocks = product(window.convolved(size) for window, size in zip(sliding, image, strict=True))
    same_dim(columns, blocks, "block-count", "input {0} has {a} blocks, but the image takes {b}")
    return x.with_shape(batch, divide_evenly(rows, product(block), "block-size", "axis 1 of input {0}"), *image)
