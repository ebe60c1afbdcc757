"""Reductions, running totals, and the positions of extreme elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from fastonnx._symbolic import Contradiction, normalize_axis
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import extremes

Axes = tuple[int, ...]


def _real(x: Array) -> Array:
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def _sum(x: Array, axes: Axes) -> Array:
    return x.sum(axes, x.dtype, keepdims=True)


def mean(x: Array, axes: Axes) -> Array:
    """Keeps the axes, as all of these do."""
    count = prod(x.shape[axis] for axis in axes)
    if x.dtype.kind == "f":
        return _sum(x, axes) / x.dtype.type(count)
    total = x.sum(axes, keepdims=True)
    divisor = total.dtype.type(count)
    return (total - np.fmod(total, divisor)) // divisor


def _max(x: Array, axes: Axes) -> Array:
    return x.max(axes, keepdims=True, initial=extremes(x.dtype)[0])


def _log_sum_exp(x: Array, axes: Axes) -> Array:
    peak = _max(_real(x), axes)
    shift = np.where(np.isfinite(peak), peak, np.zeros_like(peak))
    return np.log(_sum(np.exp(_real(x) - shift), axes)) + shift


_REDUCTIONS: dict[str, Callable[[Array, Axes], Array]] = {
    "ReduceL1": lambda x, axes: _sum(np.abs(x), axes),
    "ReduceL2": lambda x, axes: np.sqrt(_sum(np.square(_real(x)), axes)),
    "ReduceLogSum": lambda x, axes: np.log(_sum(_real(x), axes)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": _max,
    "ReduceMean": mean,
    "ReduceMin": lambda x, axes: x.min(axes, keepdims=True, initial=extremes(x.dtype)[1]),
    "ReduceProd": lambda x, axes: x.prod(axes, x.dtype, keepdims=True),
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes: _sum(np.square(x), axes),
}


def _register(op_type: str, reduction: Callable[[Array, Axes], Array]) -> None:
    first_with_axes_input = 13 if op_type == "ReduceSum" else 18

    def reduced(x: Array, listed: Sequence[int], keepdims: int) -> Array:
        axes = tuple({normalize_axis(axis, x.ndim) for axis in listed})  # Runtimes allow a repeated axis.
        y = reduction(x, axes).astype(x.dtype, copy=False)
        return y if keepdims == 1 else y.squeeze(axes)

    @kernel(op_type, until=first_with_axes_input - 1, widen=True)
    def reduce_by_attribute(x: Array, *, axes: Sequence[int] = (), keepdims: int = 1) -> Array:
        return reduced(x, axes or range(x.ndim), keepdims)

    @kernel(op_type, since=first_with_axes_input, widen=True)
    def reduce(x: Array, axes: Array | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Array:
        listed = [] if axes is None else axes.reshape(-1).tolist()
        return reduced(x, listed if listed or noop_with_empty_axes == 1 else range(x.ndim), keepdims)


for _entry in _REDUCTIONS.items():
    _register(*_entry)


def _register_position(op_type: str, find: Callable[..., Array]) -> None:
    @kernel(op_type, widen=True)
    def position(x: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: bool = False) -> Array:
        if x.ndim == 0:
            return np.zeros((), np.int64)
        axis = normalize_axis(axis, x.ndim)
        if x.shape[axis] == 0:
            raise Contradiction("empty-axis", f"axis {axis} of input {{0}} is empty, so it has no extreme")
        found = find(np.flip(x, axis) if select_last_index else x, axis, keepdims=keepdims == 1)
        return np.asarray(x.shape[axis] - 1 - found if select_last_index else found, np.int64)


_register_position("ArgMax", np.argmax)
_register_position("ArgMin", np.argmin)


def _register_running(op_type: str, operation: np.ufunc) -> None:
    @kernel(op_type, widen=True)
    def running_total(x: Array, axis: Array, *, exclusive: bool = False, reverse: bool = False) -> Array:
        along, step = normalize_axis(axis.item(), x.ndim), -1 if reverse else 1
        y = np.empty(x.shape, x.dtype)
        terms, totals = x.swapaxes(0, along)[::step], y.swapaxes(0, along)[::step]
        if exclusive:
            totals[:1] = operation.identity
            terms, totals = terms[:-1], totals[1:]
        operation.accumulate(terms, 0, x.dtype, totals)
        return y


_register_running("CumSum", np.add)
_register_running("CumProd", np.multiply)


@kernel("LogCumSumExp", widen=True)
def running_log_sum(x: Array, *, axis: int = 0) -> Array:
    return np.logaddexp.accumulate(x, axis, np.float64).astype(x.dtype)
