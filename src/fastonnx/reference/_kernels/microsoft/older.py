"""What exporters write where the standard has, or had, no operator."""

from __future__ import annotations

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import reshaping, sampling, selection, slicing, sources
from fastonnx.reference._kernels._operands import single
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.microsoft._domain import kernel

kernel("ExpandDims")(reshaping.unsqueeze)
kernel("GatherND")(selection.gather_nd)
kernel("GridSample")(sampling.grid_sample)
kernel("Trilu")(selection.trilu)


@kernel("Range")
def range_(start: Array, limit: Array, delta: Array | None = None) -> Array:
    return sources.range_(start, limit, np.ones((), start.dtype) if delta is None else delta)


@kernel("Pad")
def pad(x: Array, pads: Array, value: Array | None = None, *, mode: str = "constant") -> Array:
    return slicing.pad(x, pads.ravel(), single(value, "value {2}"), mode=mode)


@kernel("Unique")
def unique(x: Array) -> tuple[Array, Array, Array]:
    values, _, positions, counts = selection.unique(x, sorted=False)
    return values, positions, counts


@kernel("Inverse", widen=True)
def inverse(x: Array) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise Contradiction("shape-mismatch", "input {0} is no stack of square matrices")
    singular = (np.linalg.slogdet(x)[0] == 0)[..., None, None]
    return np.where(singular, np.nan, np.linalg.inv(np.where(singular, np.eye(x.shape[-1], dtype=x.dtype), x)))


@kernel("CDist")
def pairwise_distances(a: Array, b: Array, *, metric: str = "sqeuclidean") -> Array:
    expect_choice("metric", metric, ("euclidean", "sqeuclidean"))
    left, right = a.astype(np.float64), b.astype(np.float64)  # In float32 the terms would cancel.
    squares = np.maximum((left * left).sum(1, keepdims=True) - 2 * left @ right.T + (right * right).sum(1), 0)
    return (np.sqrt(squares) if metric == "euclidean" else squares).astype(a.dtype, copy=False)
