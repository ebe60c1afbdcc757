"""The com.microsoft.nchwc domain, in which full optimisation pads channels to the processor's blocks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fastonnx._symbolic import (
    UNKNOWN,
    Tensor,
    from_channels_first,
    per_axis,
    shape_of_rank,
    to_channels_first,
    with_dim,
)
from fastonnx.shape_inference._rules import _registry, pooling
from fastonnx.shape_inference._rules.convolution import convolved
from fastonnx.shape_inference._rules.microsoft.fused import pool_rule

_LARGEST_BLOCK = 16

rule = partial(_registry.rule, domain="com.microsoft.nchwc")
rule("GlobalAveragePool", "GlobalMaxPool", elem_from=0)(pooling.global_pool)
rule("AveragePool", "MaxPool", elem_from=0)(pool_rule(nhwc=False))


@rule("ReorderInput")
def reorder_input(x: Tensor, *, channels_last: int = 0) -> Tensor:
    shape = to_channels_first(shape_of_rank(x, 4, "input {0}"), channels_last)
    return x.with_shape(*(shape if shape[1] % _LARGEST_BLOCK == 0 else with_dim(shape, 1, UNKNOWN)))


@rule("ReorderOutput")
def reorder_output(x: Tensor, *, channels: int, channels_last: int = 0) -> Tensor:
    return x.with_shape(*from_channels_first(with_dim(shape_of_rank(x, 4, "input {0}"), 1, channels), channels_last))


@rule("Conv")
def conv(
    x: Tensor,
    w: Tensor,
    *rest: Tensor | None,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    any_channels = x.with_shape(*with_dim(shape_of_rank(x, 4, "input {0}"), 1, UNKNOWN))
    return x.with_shape(*convolved(any_channels, w, None, auto_pad, dilations, 1, kernel_shape, pads, strides))


@rule("Upsample")
def upsample(x: Tensor, *, scales: Sequence[int]) -> Tensor:
    pairs = zip(shape_of_rank(x, 4, "input {0}"), per_axis("scales", scales, 4, 1), strict=True)
    return x.with_shape(*[size * scale for size, scale in pairs])
