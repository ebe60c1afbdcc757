"""Matrix products."""

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    END,
    dim,
    element_of,
    positions,
    reshaped,
    vector,
    widened,
)
from fastonnx._bodies.writer import BodyWriter
from fastonnx._element_types import DOUBLE, INT64
from fastonnx.graph import Value


@defines("Gemm")
def gemm(
    op: BodyWriter, a: Value, b: Value, c: Value | None = None, *, alpha: float, beta: float, transA: int, transB: int
) -> Value:
    element = element_of(a)
    left = widened(op, a)
    right = op.like(op.Transpose(b) if transB else b, left)
    product = op.MatMul(_last_axes_swapped(op, left, a.rank) if transA else left, right)
    if element.kind != "float" and not all(factor.is_integer() and 0 <= factor < 2**31 for factor in (alpha, beta)):
        product = op.cast(product, DOUBLE)
    result = product if alpha == 1 else product * alpha
    if c is not None and beta != 0:
        addend = op.like(c, result)
        result += addend if beta == 1 else addend * beta
    return op.cast(result, element)


def _last_axes_swapped(op: BodyWriter, x: Value, rank: int | None) -> Value:
    """`x` itself if it is a vector."""
    if rank is not None:
        return x if rank < 2 else op.Transpose(x, perm=[*range(rank - 2), rank - 1, rank - 2])
    batch, matrix = op.Shape(x, end=-2), op.Shape(x, start=-2)
    stack = reshaped(op, x, op.ReduceProd(batch), op.Slice(vector(op, 1, matrix), [-2], [END]))
    return reshaped(op, op.Transpose(stack, perm=[0, 2, 1]), batch, op.Slice(matrix, [-1], [-3], [0], [-1]))


@defines("GroupedMatMul")
def grouped_mat_mul(
    op: BodyWriter, x: Value, weights: Value, group_indices: Value, bias: Value | None = None, *, transB: int
) -> Value:
    """Every row meets every group and the results are picked: picking the weights would copy a matrix for each row."""
    products = op.MatMul(x, op.Transpose(weights, perm=[0, 2, 1]) if transB else weights)
    rows = dim(op, x, 0)
    chosen = op.cast(group_indices, INT64) * rows + op.Unsqueeze(positions(op, rows), [1])
    result = op.Gather(reshaped(op, products, dim(op, weights, 0) * rows, dim(op, products, 2)), chosen)
    return result if bias is None else result + op.Gather(bias, group_indices)
