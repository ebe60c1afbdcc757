"""Products of quantised tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fastonnx._values import centered
from fastonnx.reference._kernels._operands import expect_within, single
from fastonnx.reference._kernels._registry import Array, Operand
from fastonnx.reference._kernels.linear_algebra import matmul

_WHOLE_IN_FLOAT32 = 2**24


def by_row(parameter: Array | None, shape: tuple[int, ...]) -> Any:
    """A scale or a zero point of a product's left matrix, shaped to broadcast to that or to the result."""
    return by_column(parameter[:, None] if parameter is not None and parameter.ndim == 1 else parameter, shape)


def by_column(parameter: Array | None, shape: tuple[int, ...]) -> Any:
    """A scale or a zero point that must broadcast to a product's right matrix, or to its result."""
    if parameter is None or parameter.size == 1:
        return single(parameter)
    expect_within(shape, "a scale or a zero point", parameter)
    return parameter


class Factor:
    """The weights of a product of 8-bit codes, as floats: BLAS is a hundred times as fast as numpy's integer loops.

    Args:
        summed: The axes that the product sums over.
    """

    def __init__(self, codes: Array, zero_point: Array | None, summed: int | tuple[int, ...] | None = None) -> None:
        self.steps = centered(codes, by_column(zero_point, codes.shape))
        axes = -min(codes.ndim, 2) if summed is None else summed
        largest_sum = 255 * np.abs(self.steps).sum(axes).max(initial=0)
        self._exact = np.float32 if largest_sum < _WHOLE_IN_FLOAT32 else np.float64

    def applied(self, codes: Array, zero_point: Array | None, product: Callable[..., Array] = matmul) -> Array:
        """The exact sums, in a new array of floats."""
        left = centered(codes, by_row(zero_point, codes.shape))
        return np.asarray(product(left.astype(self._exact, copy=False), self.steps.astype(self._exact, copy=False)))


def are_constant(weights: Operand, *others: Operand | None, growth: int = 4) -> bool:
    """Whether weights can be decoded once for all runs, to `growth` times their size."""
    if weights.constant is None or any(each is not None and each.constant is None for each in others):
        return False
    return weights.may_keep(growth * weights.constant.nbytes)


def constant_factor(weights: Operand, zero_point: Operand | None) -> Factor | None:
    if not are_constant(weights, zero_point):
        return None
    assert weights.constant is not None
    return Factor(weights.constant, None if zero_point is None else zero_point.constant)


def as_int32(sums: Array) -> Array:
    """Sums beyond its range wrap around."""
    return (sums if sums.dtype == np.float32 else sums.astype(np.int64)).astype(np.int32)
