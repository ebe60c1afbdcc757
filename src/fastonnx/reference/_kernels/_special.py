"""Functions of real numbers that numpy lacks, and that several families need."""

from __future__ import annotations

import math
from functools import cache, singledispatch
from typing import Any

import numpy as np

from fastonnx.reference._kernels._registry import Array

_ERF_KNOTS_PER_UNIT = 256
_ERF_SATURATES = 6


@cache
def _erf_series(dtype: np.dtype[Any]) -> Array:
    """The Taylor coefficients at each knot, highest first. The derivatives are Hermite polynomials times a Gaussian."""
    knots = np.arange(_ERF_SATURATES * _ERF_KNOTS_PER_UNIT + 1) / _ERF_KNOTS_PER_UNIT
    series = [np.array([math.erf(knot) for knot in knots])]
    earlier, derivative = np.zeros_like(knots), 2 / math.sqrt(math.pi) * np.exp(-knots * knots)
    for order in range(1, 7 if dtype == np.float64 else 4):
        series.append(derivative / math.factorial(order))
        earlier, derivative = derivative, -2 * knots * derivative - 2 * (order - 1) * earlier
    return np.array(series[::-1], dtype)


@singledispatch
def erf(x: Any) -> Array:
    """Of an array of float32 or float64, to the last place or two."""
    magnitude = np.minimum(np.abs(x).reshape(-1), _ERF_SATURATES)
    knot = np.rint(magnitude * _ERF_KNOTS_PER_UNIT)
    offset, index = magnitude - knot / _ERF_KNOTS_PER_UNIT, knot.astype(np.intp)
    first, *others = _erf_series(x.dtype)
    total = first.take(index, mode="clip")  # A NaN gives any index, and is carried by the offset.
    for coefficients in others:
        total *= offset
        total += coefficients.take(index, mode="clip")
    return np.copysign(total.reshape(x.shape), x)


def logistic(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def softmax(x: Array, axis: int | tuple[int, ...] = -1) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def extremes(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """What no element is below, and what none is above."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)
