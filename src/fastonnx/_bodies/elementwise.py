"""Comparing, clipping, casting and quantising, element by element."""

from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    element_of,
)
from fastonnx._bodies.writer import BodyWriter
from fastonnx._element_types import FLOAT8E8M0, UINT8
from fastonnx.graph import Value


@defines("GreaterOrEqual")
def greater_or_equal(op: BodyWriter, a: Value, b: Value) -> Value:
    return op.Or(a > b, op.Equal(a, b))


@defines("LessOrEqual")
def less_or_equal(op: BodyWriter, a: Value, b: Value) -> Value:
    return op.Or(a < b, op.Equal(a, b))


@defines("Clip")
def clip(op: BodyWriter, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    raised = x if low is None else op.Max(x, low)
    return raised if high is None else op.Min(raised, high)


@defines("CastLike")
def cast_like(
    op: BodyWriter, x: Value, target: Value, *, saturate: int | None = None, round_mode: bytes | None = None
) -> Value:
    to = element_of(target)
    # ONNX Runtime refuses a Cast with an attribute that does not apply to its type.
    saturate = saturate if to.kind == "float" and to.bits == 8 else None
    return op.Cast(x, to=to.number, saturate=saturate, round_mode=round_mode if to is FLOAT8E8M0 else None)


@defines("DynamicQuantizeLinear")
def dynamic_quantize_linear(op: BodyWriter, x: Value) -> Sequence[Value]:
    low = op.Min(op.ReduceMin(x, keepdims=0), 0)
    span = op.Max(op.ReduceMax(x, keepdims=0), 0) - low
    scale = op.Where(op.Equal(span, 0), 1, span / 255)
    zero_point = op.cast(op.Round(op.Clip(-low / scale, 0, 255)), UINT8)
    return op.QuantizeLinear(x, scale, zero_point), scale, zero_point
