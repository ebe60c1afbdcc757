"""Operators of the default domain that are not in the standard, but that ONNX Runtime runs or writes."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._symbolic import Tensor, per_axis, shape_of_rank
from fastonnx.shape_inference._rules._registry import rule
from fastonnx.shape_inference._rules.slicing import slice_
from fastonnx.shape_inference._rules.sources import identity

rule("DynamicSlice", elem_from=0)(slice_)
rule("MemcpyFromHost", "MemcpyToHost")(identity)


@rule("Affine", "DisentangledAttention_TRT", "ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh")
def like_first_input(x: Tensor, *rest: Tensor) -> Tensor:
    return x.without_value()


@rule("Crop")
def crop(x: Tensor, *, border: Sequence[int] = (), scale: Sequence[int] = ()) -> Tensor:
    batch, channels, height, width = shape_of_rank(x, 4, "input {0}")
    left, top, right, bottom = per_axis("border", border, 4, 0)
    sizes = per_axis("scale", scale, 2, 0) if scale else (height - top - bottom, width - left - right)
    return x.with_shape(batch, channels, *sizes)
