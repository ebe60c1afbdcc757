"""Activations, plain and gated."""

import math

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    element_of,
    expm1,
    log1p,
    narrowed,
    widened,
)
from fastonnx._bodies.writer import BodyWriter, Scalar, require
from fastonnx._element_types import DOUBLE
from fastonnx.graph import Value


@defines("Relu")
def relu(op: BodyWriter, x: Value) -> Value:
    return op.Max(x, 0)


@defines("LeakyRelu")
def leaky_relu(op: BodyWriter, x: Value, *, alpha: Scalar) -> Value:
    return op.Where(x < 0, x * alpha, x)


@defines("PRelu")
def prelu(op: BodyWriter, x: Value, slope: Value) -> Value:
    return op.Where(x < 0, x * slope, x)


@defines("ThresholdedRelu")
def thresholded_relu(op: BodyWriter, x: Value, *, alpha: Scalar) -> Value:
    return op.Where(x > alpha, x, 0)


@defines("Elu")
def elu(op: BodyWriter, x: Value, *, alpha: Scalar) -> Value:
    return op.Where(x < 0, expm1(op, x) * alpha, x)


@defines("Selu")
def selu(op: BodyWriter, x: Value, *, alpha: Scalar, gamma: Scalar) -> Value:
    return elu(op, x, alpha=alpha) * gamma


@defines("Celu")
def celu(op: BodyWriter, x: Value, *, alpha: Scalar) -> Value:
    return op.Where(x < 0, expm1(op, x / alpha) * alpha, x)


@defines("Shrink")
def shrink(op: BodyWriter, x: Value, *, bias: Scalar, lambd: Scalar) -> Value:
    # The input may be an integer, even an unsigned one, while the attributes have fractions.
    real = op.cast(x, DOUBLE)
    return op.like(op.Where(-real > lambd, real + bias, op.Where(real > lambd, real - bias, 0)), x)


@defines("HardSigmoid")
def hard_sigmoid(op: BodyWriter, x: Value, *, alpha: Scalar, beta: Scalar) -> Value:
    return op.Max(op.Min(x * alpha + beta, 1), 0)


@defines("HardSwish")
def hard_swish(op: BodyWriter, x: Value) -> Value:
    if op.has("CastLike"):
        return x * hard_sigmoid(op, x, alpha=1 / 6, beta=0.5)
    return x * op.HardSigmoid(x, alpha=1 / 6, beta=0.5)


@defines("Softsign")
def softsign(op: BodyWriter, x: Value) -> Value:
    return x / (op.Abs(x) + 1)


@defines("Softplus")
def softplus(op: BodyWriter, x: Value) -> Value:
    # Arranged so that the exponential cannot overflow.
    return op.Max(x, 0) + log1p(op, op.Exp(-op.Abs(x)))


@defines("Mish")
def mish(op: BodyWriter, x: Value) -> Value:
    return x * op.Tanh(op.Softplus(x))


@defines("Swish")
def swish(op: BodyWriter, x: Value, *, alpha: Scalar) -> Value:
    return x * op.Sigmoid(x * alpha)


@defines("SwiGLU")
def swiglu(op: BodyWriter, gate: Value, linear: Value, *, alpha: Scalar) -> Value:
    return swish(op, gate, alpha=alpha) * linear


@defines("Gelu")
def gelu(op: BodyWriter, x: Value, *, approximate: bytes) -> Value:
    require(approximate in (b"none", b"tanh"))
    wide = widened(op, x)
    if approximate == b"tanh":
        # (1 + tanh(u)) / 2 is 1 / (1 + exp(-2u)), which keeps its precision where tanh is close to -1.
        y = wide / (op.Exp((wide + wide * wide * wide * 0.044715) * (-2 * math.sqrt(2 / math.pi))) + 1)
    else:
        y = wide * 0.5 * (op.Erf(wide / math.sqrt(2)) + 1)
    return narrowed(op, y, x)


@defines("GeGLU")
def geglu(op: BodyWriter, gate: Value, linear: Value, *, approximate: bytes) -> Value:
    element = element_of(gate)
    activated = gelu(op, widened(op, gate), approximate=approximate)
    return op.cast(activated * op.like(linear, activated), element)


@defines("Softmax")
def softmax(op: BodyWriter, x: Value, *, axis: int) -> Value:
    powers = op.Exp(_below_peak(op, x, axis))
    return narrowed(op, powers / op.ReduceSum(powers, axes=[axis]), x)


@defines("LogSoftmax")
def log_softmax(op: BodyWriter, x: Value, *, axis: int) -> Value:
    shifted = _below_peak(op, x, axis)
    powers = op.Exp(shifted)
    # The peak's power is 1. Summed with the others it would swallow the small ones, which decide its own result.
    ones, one = op.Floor(powers), op.ReduceMax(powers, axes=[axis])
    others = op.ReduceSum(powers - ones, axes=[axis]) + (op.ReduceSum(ones, axes=[axis]) - one)
    return narrowed(op, shifted - log1p(op, others, one), x)


def _below_peak(op: BodyWriter, x: Value, axis: int) -> Value:
    wide = widened(op, x)
    return wide - op.ReduceMax(wide, axes=[axis])
