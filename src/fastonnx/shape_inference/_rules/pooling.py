"""Pooling over windows, whole images and regions."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import INT64
from fastonnx._symbolic import (
    UNKNOWN,
    Shape,
    Tensor,
    expect_at_least,
    expect_min_rank,
    expect_shape,
    from_channels_first,
    per_axis,
    shape_of_rank,
    to_channels_first,
    unknown_dims,
    vector_of,
    windows,
)
from fastonnx.shape_inference._rules._registry import rule


def pooled(
    x: Tensor,
    auto_pad: str,
    ceil_mode: int,
    dilations: Sequence[int],
    kernel_shape: Sequence[int],
    pads: Sequence[int],
    strides: Sequence[int],
    *,
    drop_padding_window: bool = True,
    channels_last: int = 0,
) -> Shape:
    """The output shape of any pooling over windows."""
    kernel = kernel_shape or unknown_dims(max(x.rank - 2, 1))  # The first LpPool need not state it.
    image = shape_of_rank(x, len(kernel) + 2, "for this kernel_shape, input {0}")
    batch, channels, *sizes = to_channels_first(image, channels_last)
    spatial = [
        window.pooled(size, ceil_mode=ceil_mode == 1, drop_padding_window=drop_padding_window)
        for window, size in zip(windows(kernel, strides, dilations, pads, auto_pad), sizes, strict=True)
    ]
    return from_channels_first((batch, channels, *spatial), channels_last)


@rule("AveragePool", "LpPool", "MaxPool")
def pool(
    x: Tensor,
    *,
    opset: int,
    output_count: int,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sequence[int] = (),
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor | tuple[Tensor, Tensor]:
    shape = pooled(x, auto_pad, ceil_mode, dilations, kernel_shape, pads, strides, drop_padding_window=opset >= 22)
    return x.with_shape(*shape) if output_count == 1 else (x.with_shape(*shape), Tensor(INT64.number, shape))


@rule("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", elem_from=0)
def global_pool(x: Tensor) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    return x.with_shape(*x.shape[:2], *[1] * (x.rank - 2))


@rule("MaxUnpool", elem_from=0)
def max_unpool(
    x: Tensor,
    indices: Tensor,
    output_shape: Tensor | None = None,
    *,
    kernel_shape: Sequence[int],
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    shape = shape_of_rank(x, len(kernel_shape) + 2, "for this kernel_shape, input {0}")
    batch, channels, *sizes = expect_shape(indices, shape, "indices-shape", "indices {1}")
    if output_shape is not None:
        y = x.with_shape(*vector_of(output_shape, len(shape), "input-length", "output shape {2}"))
        return x.with_shape(
            *expect_shape(y, (batch, channels, *unknown_dims(len(sizes))), "shape-mismatch", "the output")
        )
    sliding = windows(kernel_shape, strides, (), pads, "NOTSET")
    return x.with_shape(batch, channels, *[window.transposed(n) for window, n in zip(sliding, sizes, strict=True)])


@rule("MaxRoiPool")
def max_roi_pool(x: Tensor, rois: Tensor, *, pooled_shape: Sequence[int]) -> Tensor:
    channels = shape_of_rank(x, 4, "input {0}")[1]
    regions, _ = expect_shape(rois, (UNKNOWN, 5), "box-shape", "regions {1}")
    return x.with_shape(regions, channels, *per_axis("pooled_shape", pooled_shape, 2, 1))


@rule("RoiAlign")
def roi_align(
    x: Tensor, rois: Tensor, batch_indices: Tensor, *, output_height: int = 1, output_width: int = 1
) -> Tensor:
    expect_at_least(1, output_height=output_height, output_width=output_width)
    channels = shape_of_rank(x, 4, "input {0}")[1]
    regions, _ = expect_shape(rois, (UNKNOWN, 4), "box-shape", "regions {1}")
    [regions] = expect_shape(batch_indices, (regions,), "box-shape", "batch indices {2}")
    return x.with_shape(regions, channels, output_height, output_width)
