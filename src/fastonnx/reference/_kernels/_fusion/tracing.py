"""Stand-ins for arrays that record elementwise functions, and reductions over the last axes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fastonnx.reference._kernels._special import erf

FLOAT, BOOL = np.dtype(np.float32), np.dtype(np.bool_)
_BINARY = (np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum)
_UNARY = (np.negative, np.absolute, np.sqrt, np.exp, np.expm1, np.log, np.log1p, np.tanh, np.sin, np.cos)
_REWRITTEN: dict[np.ufunc, Any] = {
    np.reciprocal: lambda x: 1 / x,
    np.square: lambda x: x * x,
    np.greater: lambda a, b: np.less(b, a),
}


class Untraceable(Exception):
    pass


class Rows(NamedTuple):
    """How reductions see an array: its last axes, from `split` on, make one row."""

    shape: tuple[int, ...]
    split: int

    @property
    def reduced(self) -> tuple[int, ...]:
        return self.shape[: self.split] + (1,) * (len(self.shape) - self.split)


class Traced(NDArrayOperatorsMixin):
    """`function` of `operands`; or an "input" with a key for its `source`, or a "constant" with an array."""

    __hash__ = object.__hash__

    def __init__(
        self,
        function: str,
        operands: Sequence[Traced],
        shape: tuple[int, ...],
        dtype: np.dtype[Any] = FLOAT,
        source: Any = None,
        rows: Rows | None = None,
    ) -> None:
        self.function, self.operands, self.source = function, operands, source
        self.shape, self.dtype, self.ndim, self.size = shape, dtype, len(shape), prod(shape)
        seen = {rows, *[operand.rows for operand in operands]} - {None}
        self.rows: Rows | None = seen.pop() if seen else None  # Of the reductions that it depends on.
        if seen or not self.size or (self.rows and shape not in (self.rows.shape, self.rows.reduced)):
            raise Untraceable

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise Untraceable
        if ufunc in _REWRITTEN:
            return _REWRITTEN[ufunc](*inputs)
        if ufunc not in (*_BINARY, *_UNARY, np.less, np.equal):
            raise Untraceable
        return _applied(ufunc.__name__, list(map(_operand, inputs)), BOOL if ufunc in (np.less, np.equal) else FLOAT)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Traced:
        if function is not np.where:
            raise Untraceable
        return _applied("where", [_operand(arguments[0], BOOL), *map(_operand, arguments[1:])])

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise Untraceable

    def __bool__(self) -> bool:
        raise Untraceable

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        return _operand(self, np.dtype(dtype))

    def sum(self, axis: int | Sequence[int], dtype: Any = FLOAT, *, keepdims: bool) -> Traced:
        return self.astype(dtype)._reduced("sum", axis, keepdims)

    def max(self, axis: int | Sequence[int], *, keepdims: bool, initial: float) -> Traced:
        return self._reduced("max", axis, keepdims and initial == -np.inf)

    def _reduced(self, function: str, axis: int | Sequence[int], is_usual: bool) -> Traced:
        listed = [axis] if isinstance(axis, int) else axis
        axes = {range(self.ndim)[each] for each in listed if self.shape[each] > 1}
        rows = Rows(self.shape, min(axes, default=0))
        if not (is_usual and axes) or prod(self.shape[each] for each in axes) != prod(self.shape[rows.split :]):
            raise Untraceable
        return Traced(function, [_operand(self)], rows.reduced, rows=rows)


def traced_input(key: object, array: Any) -> Traced:
    if type(array) is not np.ndarray or array.dtype not in (FLOAT, BOOL):
        raise Untraceable
    return Traced("input", (), array.shape, array.dtype, key)


def _operand(value: Any, dtype: np.dtype[Any] = FLOAT) -> Traced:
    if not isinstance(value, Traced):
        array = np.array(value, dtype) if type(value) in (int, float) else np.asarray(value)
        value = Traced("constant", (), array.shape, array.dtype, array)
    if value.dtype != dtype:
        raise Untraceable
    return value


def _applied(function: str, operands: Sequence[Traced], dtype: np.dtype[Any] = FLOAT) -> Traced:
    shapes = {operand.shape for operand in operands} - {()}
    return Traced(function, operands, shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes), dtype)


@erf.register(Traced)
def _traced_erf(x: Any) -> Any:
    return _applied("erf", [_operand(x)])
