"""Operators that keep the elements and change the shape."""

from __future__ import annotations

from fastonnx.shape_inference._algebra import product
from fastonnx.shape_inference._registry import rule
from fastonnx.shape_inference._toolkit import normalize_axis
from fastonnx.shape_inference._types import Tensor


@rule("Flatten", elem_from=0)
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    split = normalize_axis(axis, x.rank, inclusive=True)
    return x.with_shape(product(x.shape[:split]), product(x.shape[split:])).with_value(x.value)
