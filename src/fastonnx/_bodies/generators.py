"""Operators that make their output from a size or a distribution."""

import math

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    END,
    dim,
    element_of,
    float_type,
    positions,
    reshaped,
    vector,
    widened,
)
from fastonnx._bodies.writer import BodyWriter, Scalar
from fastonnx._element_types import BOOL, DOUBLE, INT64
from fastonnx.graph import Reference, Value


@defines("Range")
def range_(op: BodyWriter, start: Value, limit: Value, delta: Value, *, stash_type: int | None = None) -> Value:
    if stash_type is not None and element_of(start).bits == 16 and element_of(start).kind == "float":
        stashed = (op.cast(bound, float_type(stash_type)) for bound in (start, limit, delta))
        return op.like(range_(op, *stashed), start)
    # A difference of integers is exact unless it wraps round, and one of doubles is rounded but never wraps.
    exact, rounded = op.cast(limit - start, DOUBLE), op.cast(limit, DOUBLE) - op.cast(start, DOUBLE)
    span = op.Where(exact * rounded < 0, rounded, exact)
    count = op.Unsqueeze(op.cast(op.Max(op.Ceil(span / op.cast(delta, DOUBLE)), 0), INT64), axes=[0])
    if op.has("CastLike"):
        steps = op.like(op.CumSum(op.Expand(op.constant(1), count), 0, exclusive=1), start)
    else:
        steps = op.CumSum(op.Expand(delta / delta, count), 0, exclusive=1)
    return start + steps * delta


@defines("HannWindow")
def hann_window(op: BodyWriter, size: Value, *, output_datatype: Reference, periodic: Reference) -> Value:
    return hamming_window(op, size, output_datatype=output_datatype, periodic=periodic, alpha=0.5, beta=0.5)


@defines("HammingWindow")
def hamming_window(
    op: BodyWriter,
    size: Value,
    *,
    output_datatype: Reference,
    periodic: Reference,
    alpha: Scalar = 25 / 46,
    beta: Scalar = 21 / 46,
) -> Value:
    return op.Cast(-op.Cos(_angles(op, size, periodic)) * beta + alpha, to=output_datatype)


@defines("BlackmanWindow")
def blackman_window(op: BodyWriter, size: Value, *, output_datatype: Reference, periodic: Reference) -> Value:
    angles = _angles(op, size, periodic)
    return op.Cast(op.Cos(angles * 2) * 0.08 - op.Cos(angles) * 0.5 + 0.42, to=output_datatype)


def _angles(op: BodyWriter, size: Value, periodic: Reference) -> Value:
    """Once round the circle in `size` steps if the window is periodic, or else in one step fewer."""
    length = op.cast(size, DOUBLE)
    steps = op.Where(op.cast(op.constant(periodic), BOOL), length, length - 1)
    return op.Range(0, length, 1) * math.tau / steps


@defines("AffineGrid")
def affine_grid(op: BodyWriter, theta: Value, size: Value, *, align_corners: Reference) -> Value:
    """One path serves two and three dimensions: the points are numbered, and each number is taken apart."""
    spatial = op.Slice(size, [2], [END])
    axis_count = op.Shape(spatial)
    lengths = op.Slice(size, [-1], [1], [0], [-1])  # in the order x, y, z
    width, height = op.Gather(lengths, [0]), op.Gather(lengths, [1])
    strides = op.Slice(vector(op, 1, width, width * height), [0], axis_count)
    indices = op.Mod(op.Unsqueeze(positions(op, op.ReduceProd(spatial)), [1]) / strides, lengths)
    extents = op.Where(op.cast(op.constant(align_corners), BOOL), op.Max(lengths - 1, 1), lengths)
    points = op.cast(indices * 2 + 1 - lengths, DOUBLE) / op.cast(extents, DOUBLE)
    homogeneous = op.like(op.Pad(points, [0, 0, 0, 1], 1), theta)
    moved = op.MatMul(homogeneous, op.Transpose(theta, perm=[0, 2, 1]))
    return reshaped(op, moved, dim(op, theta, 0), spatial, axis_count)


@defines("Bernoulli")
def bernoulli(op: BodyWriter, probability: Value, *, dtype: int | None, seed: float | None) -> Value:
    # A draw rounded to 16 bits may be 1, which is not below a probability of 1.
    wide = widened(op, probability)
    drawn = op.RandomUniformLike(wide, seed=seed) < wide
    return op.like(drawn, probability) if dtype is None else op.Cast(drawn, to=dtype)
