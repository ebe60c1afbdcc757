"""Products and look-ups with a matrix that is too large to read whole. They read a band of its rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fastonnx._proto import TensorProto
from fastonnx._symbolic import Contradiction
from fastonnx._values import TensorReader
from fastonnx.graph import Node, Value
from fastonnx.reference._engine.steps import Step
from fastonnx.reference._kernels._indexing import expect_in_range
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels._widening import widened

BAND_BYTES = 2**23
_MATRIX_SLOTS = {"Gather": 0, "MatMul": 1, "Gemm": 1}


def banded_matrix(node: Node) -> Value | None:
    """The input that the node could read in bands, if that is a stored matrix of more than one."""
    slot = _MATRIX_SLOTS.get(node.op)
    value = None if slot is None else node.input(slot)
    stored = value and value.stored
    if not isinstance(stored, TensorProto) or len(stored.dims) != 2 or stored.data_type == TensorProto.STRING:
        return None
    is_large = stored.dims[0] * stored.dims[1] > BAND_BYTES // 4
    return value if is_large and node.attributes.get("axis", 0) == 0 and node.inputs.count(value) == 1 else None


def banded_step(node: Node, matrix: Value, reader: TensorReader) -> Step:
    options = {name: value for name, value in node.attributes.items() if name in ("alpha", "beta", "transA", "transB")}
    compute = partial(_look_up if node.op == "Gather" else _multiply, reader, **options)
    return Step(node, compute, [None if value is matrix else value for value in node.inputs], node.outputs)


def _look_up(table: TensorReader, _: None, indices: Array) -> Array:
    count, width = table.shape
    if indices.dtype.kind != "i":
        raise Contradiction("type-constraint", "indices {1} must be integers")
    expect_in_range(indices, count, 0)
    rows, places = np.unique(indices.ravel().astype(np.int64) % count, return_inverse=True)
    found = np.empty((len(rows), width), table.element.dtype)
    for place, row in enumerate(rows.tolist()):
        found[place] = table.read(row * width, (row + 1) * width)
    return found[places].reshape(*indices.shape, width)


def _bands(matrix: TensorReader) -> Iterator[tuple[slice, Array]]:
    count, width = matrix.shape
    height = max(BAND_BYTES // (4 * width), 1)
    for start in range(0, count, height):
        stop = min(start + height, count)
        yield slice(start, stop), widened(matrix.read(start * width, stop * width).reshape(-1, width))


def _multiply(
    matrix: TensorReader,
    a: Array,
    _: None,
    c: Array | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    left = widened(a.T if transA else a)
    if left.shape[-1:] != (matrix.shape[bool(transB)],) or a.dtype != matrix.element.dtype:
        cause = f"{{0}} cannot be multiplied by {{1}}, which is {matrix.element.text_name}{list(matrix.shape)}"
        raise Contradiction("matmul-sizes", cause)
    product: Any = np.zeros((*left.shape[:-1], matrix.shape[not transB]), left.dtype)
    for rows, band in _bands(matrix):
        if transB:
            product[..., rows] = left @ band.T
        else:
            product += left[..., rows] @ band
    if alpha != 1:
        product = product * alpha
    if c is not None and beta:
        if np.broadcast_shapes(c.shape, product.shape) != product.shape:
            raise Contradiction("broadcast", f"{{2}} does not broadcast to {list(product.shape)}")
        product = product + (widened(c) if beta == 1 else beta * widened(c))
    return product.astype(a.dtype, copy=False)  # type: ignore[no-any-return]
