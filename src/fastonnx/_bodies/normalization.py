"""Normalisation by mean and variance, or by root mean square."""

from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    dim,
    float_type,
    narrowed,
    reshaped,
    widened,
)
from fastonnx._bodies.writer import BodyWriter, known_element, require
from fastonnx.graph import Reference, Value


@defines("LayerNormalization")
def layer_normalization(
    op: BodyWriter, x: Value, scale: Value, bias: Value | None = None, *, axis: int, epsilon: float, stash_type: int
) -> Sequence[Value]:
    stashed = op.cast(x, float_type(stash_type))
    mean = _trailing_mean(op, stashed, axis, x.rank)
    centered = stashed - mean
    inverse_deviation = op.Reciprocal(op.Sqrt(_trailing_mean(op, centered * centered, axis, x.rank) + epsilon))
    scaled = op.like(centered * inverse_deviation, x) * scale
    return scaled if bias is None else scaled + bias, mean, inverse_deviation


@defines("RMSNormalization")
def rms_normalization(op: BodyWriter, x: Value, scale: Value, *, axis: int, epsilon: float, stash_type: int) -> Value:
    stashed = op.cast(x, float_type(stash_type))
    return op.like(stashed / op.Sqrt(_trailing_mean(op, stashed * stashed, axis, x.rank) + epsilon), scale) * scale


def _trailing_mean(op: BodyWriter, x: Value, axis: int, rank: int | None) -> Value:
    """The mean over `axis` and all the axes after it."""
    if rank is not None:
        require(-rank <= axis < rank)
        return op.ReduceMean(x, axes=list(range(axis % rank, rank)))
    if axis == -1:
        return op.ReduceMean(x, axes=[-1])
    # Until opset 18, ReduceMean cannot take axes that are computed.
    axes = op.Range(axis, 0 if axis < 0 else op.Size(op.Shape(x)), 1)
    return op.ReduceSum(x, axes) / op.like(op.ReduceProd(op.Shape(x, start=axis), keepdims=0), x)


@defines("GroupNormalization")
def group_normalization(
    op: BodyWriter,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    epsilon: float,
    num_groups: int,
    stash_type: int | None = None,
) -> Value:
    require(num_groups > 0)
    batch, channels, area = dim(op, x, 0), dim(op, x, 1), op.ReduceProd(op.Shape(x, start=2))
    stashed = widened(op, x) if stash_type is None else op.cast(x, float_type(stash_type))
    groups = reshaped(op, stashed, batch, num_groups, channels / num_groups * area)
    centered = groups - op.ReduceMean(groups, [2])
    normalized = op.like(centered / op.Sqrt(op.ReduceMean(centered * centered, [2]) + epsilon), x)
    # The first version has a scale and a bias for each group, and later ones for each channel.
    rows = normalized if op.since_version < 21 else reshaped(op, normalized, batch, channels, area)
    return reshaped(op, rows * op.Unsqueeze(scale, [1]) + op.Unsqueeze(bias, [1]), op.Shape(x))


@defines("MeanVarianceNormalization")
def mean_variance_normalization(
    op: BodyWriter, x: Value, *, axes: Sequence[int] | Reference, epsilon: float | None = None
) -> Value:
    require(epsilon is None or known_element(x))
    wide = widened(op, x)
    centered = wide - op.ReduceMean(wide, axes=axes or None)
    deviation = op.Sqrt(op.ReduceMean(centered * centered, axes=axes or None))
    return narrowed(op, centered / (deviation + (_billionth(op, deviation) if epsilon is None else epsilon)), x)


def _billionth(op: BodyWriter, model: Value) -> Value:
    """1e-9 in the unknown type of `model`. Opsets without CastLike have to count up to it."""
    if op.has("CastLike"):
        return op.like(1e-9, model)
    one = op.Exp(model - model)
    three = one + one + one
    tenth = one / (three * three + one)
    thousandth = tenth * tenth * tenth
    return thousandth * thousandth * thousandth
