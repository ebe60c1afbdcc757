"""Reductions that are a sum with a step before or after it."""

import math
from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    END,
    dim,
    element_of,
    log1p,
    reshaped,
    vector,
    widened,
)
from fastonnx._bodies.writer import BodyWriter, known_element
from fastonnx._element_types import BOOL, DOUBLE, INT64
from fastonnx.graph import Reference, Value


@defines("ReduceL1")
def reduce_l1(op: BodyWriter, x: Value, axes: Value, **options: Reference) -> Value:
    return op.ReduceSum(op.Abs(x), axes, **options)


@defines("ReduceSumSquare")
def reduce_sum_square(op: BodyWriter, x: Value, axes: Value, **options: Reference) -> Value:
    return op.ReduceSum(x * x, axes, **options)


# The next three take integers, which have no root or logarithm, and a fixed body has one working type for all inputs.
@defines("ReduceL2")
def reduce_l2(op: BodyWriter, x: Value, axes: Value, **options: Reference) -> Value:
    return op.like(op.Sqrt(reduce_sum_square(op, op.cast(x, DOUBLE), axes, **options)), x)


@defines("ReduceLogSum")
def reduce_log_sum(op: BodyWriter, x: Value, axes: Value, **options: Reference) -> Value:
    return op.like(op.Log(op.ReduceSum(op.cast(x, DOUBLE), axes, **options)), x)


@defines("ReduceLogSumExp")
def reduce_log_sum_exp(op: BodyWriter, x: Value, axes: Value, **options: Reference) -> Value:
    real = op.cast(x, DOUBLE)
    peak = op.ReduceMax(real, axes, **{**options, "keepdims": 1})
    shift = op.Where(op.IsInf(peak), 0, peak)
    # The shift's reduced axes have length 1, so summing over them only gives it the shape of the result.
    return op.like(
        op.Log(op.ReduceSum(op.Exp(real - shift), axes, **options)) + op.ReduceSum(shift, axes, **options), x
    )


@defines("LogCumSumExp")
def log_cum_sum_exp(op: BodyWriter, x: Value, *, axis: int) -> Value:
    """Each round doubles the number of elements that every position has summed, so there are log2(length) rounds."""
    element = element_of(x)
    wide = widened(op, x)
    length = dim(op, x, axis)

    def double_reach(_round: Value, _going: Value, sums: Value, reach: Value) -> Sequence[Value]:
        earlier = op.Slice(op.Pad(sums, vector(op, reach, 0), -math.inf, [axis]), [0], length, [axis])
        doubled = reach * 2
        return op.Squeeze(doubled < length), _log_add_exp(op, sums, earlier), doubled

    body = op.subgraph("double_reach", [(INT64, 0), (BOOL, 0), (known_element(wide), None), (INT64, 1)], double_reach)
    inputs = [op.constant(END), op.Squeeze(length > 1), wide, op.constant([1])]
    sums, _ = op.call("Loop", *inputs, body=body)
    # Shape inference cannot tell that a loop leaves the shape as it is.
    return op.cast(reshaped(op, sums, op.Shape(x)), element)


def _log_add_exp(op: BodyWriter, a: Value, b: Value) -> Value:
    larger = op.Max(a, b)
    return op.Where(op.IsInf(larger), larger, larger + log1p(op, op.Exp(op.Min(a, b) - larger)))
