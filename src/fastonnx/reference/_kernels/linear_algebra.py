"""Matrix products, determinants and Einsum."""

from __future__ import annotations

import numpy as np

from fastonnx._symbolic import Contradiction
from fastonnx.reference._kernels._buffers import SMALLEST_REUSED, empty
from fastonnx.reference._kernels._fusion import fused
from fastonnx.reference._kernels._products import multiplied, rivals_blas
from fastonnx.reference._kernels._registry import Array, kernel


def _for_blas(x: Array) -> Array:
    """numpy multiplies in a slow loop of its own unless the rows or the columns are contiguous."""
    (rows, columns), (down, across) = x.shape[-2:], x.strides[-2:]
    if (across == x.itemsize and down >= columns * across) or (down == x.itemsize and across >= rows * down):
        return x
    return np.ascontiguousarray(x)


@kernel("MatMul", widen=True)
def matmul(a: Array, b: Array) -> Array:
    if a.ndim < 2 or b.ndim < 2 or a.nbytes + b.nbytes < SMALLEST_REUSED or not a.size:
        return np.matmul(a, b)
    if b.ndim == 2 < a.ndim:  # One large product is faster than one for each matrix of the stack.
        return matmul(a.reshape(-1, a.shape[-1]), b).reshape(*a.shape[:-1], b.shape[1])
    if a.ndim == b.ndim == 2 and len(a) == 1 and (b.flags.c_contiguous or b.flags.f_contiguous):
        return np.dot(a, b)  # As in each step of a recurrence, or of generating text.
    stack = a.shape[:-2] if a.shape[:-2] == b.shape[:-2] else np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    y = empty((*stack, a.shape[-2], b.shape[-1]), a.dtype)
    return y if multiplied(a, b, y) else np.matmul(_for_blas(a), _for_blas(b), out=y)


@fused
def _dot_rows(matrix: Array, vector: Array) -> Array:
    return (matrix * vector).sum(1, keepdims=True)


@kernel("Gemm", widen=True)
def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Array:
    if b.ndim != 2:
        raise Contradiction("rank", f"input {{1}} has rank {b.ndim}, but must have rank 2")
    a = a.swapaxes(-1, -2) if transA and a.ndim > 1 else a
    if transB and a.shape == (1, b.shape[1]) and rivals_blas(b):
        y = _dot_rows(b, a).reshape(1, len(b))
    else:
        y = np.asarray(matmul(a, b.T if transB else b))
    if alpha != 1:
        y = np.asarray(alpha * y)
    if c is not None and beta != 0:
        y = np.add(y, c if beta == 1 else beta * c, out=y if y.dtype.kind == "f" else None)
    return y.astype(a.dtype, copy=False)


@kernel("GroupedMatMul", widen=True)
def grouped_matmul(
    x: Array, weights: Array, indices: Array, bias: Array | None = None, *, transB: bool = False
) -> Array:
    weights = weights.swapaxes(1, 2) if transB else weights
    y = empty((len(x), indices.shape[1], weights.shape[2]), x.dtype)
    if len(indices) != len(x):
        raise Contradiction("indices-shape", f"there are {len(x)} tokens, but {{2}} has {len(indices)} rows")
    for group in np.unique(indices).tolist():
        if not 0 <= group < len(weights):
            raise Contradiction("index-range", f"indices {{2}} hold {group}, but there are {len(weights)} groups")
        tokens, selections = np.nonzero(indices == group)
        y[tokens, selections] = gemm(x[tokens], weights[group], None if bias is None else bias[group])
    return y


@kernel("Det", widen=True)
def det(x: Array) -> Array:
    return np.linalg.det(x)


@kernel("Einsum", widen=True)
def einsum(*operands: Array, equation: str) -> Array:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    # numpy refuses to sum over an ellipsis, so it is kept and summed afterwards.
    summed = arrow and "..." in inputs and "..." not in output
    # Planning an order of products costs more than small ones take.
    planned = len(operands) > 1 and sum(operand.size for operand in operands) > 2**10
    y = np.einsum(f"{inputs}{arrow}{'...' if summed else ''}{output}", *operands, optimize=planned)
    y = y.sum(tuple(range(y.ndim - len(output)))) if summed else y
    return y.astype(operands[0].dtype, copy=False)
