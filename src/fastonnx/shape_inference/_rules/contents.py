"""The contents of small tensors after arithmetic. Operators that only move elements carry them in their own rules."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any

from fastonnx._element_types import is_float, is_integer
from fastonnx._symbolic import (
    UNKNOWN,
    Element,
    Formula,
    Tensor,
    at_least,
    broadcast,
    normalize_axis,
    product,
    truncate_divide,
)
from fastonnx.shape_inference._rules import _elements as elements
from fastonnx.shape_inference._rules._layout import Elements, broadcast_to, fixed_shape, pick, strides_of
from fastonnx.shape_inference._rules._registry import value_rule

_Function = Callable[..., Element]
_LARGEST_EXPONENT = 64
_NOT_FOR_FLOATS = frozenset(("And", "Or", "Xor", "Not", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"))


def _mapped(function: _Function, elem_type: int | None, *inputs: Tensor) -> Elements | None:
    """`function` on the inputs' elements, broadcast. The results are booleans if there is no `elem_type`."""
    for x in inputs:
        if x.value is None:
            return None
    if inputs[0].elem_type != inputs[-1].elem_type and function is not _power:
        return None
    shape: Any = broadcast(*[x.shape for x in inputs])
    results = map(function, *[broadcast_to(x, shape) for x in inputs])
    return list(results) if elem_type is None else [elements.as_stored(result, elem_type) for result in results]


def _on_numbers(function: Callable[..., float]) -> _Function:
    def apply(*operands: Element) -> Element:
        try:
            return UNKNOWN if any(map(elements.is_symbolic, operands)) else function(*operands)
        except (ArithmeticError, ValueError):
            return UNKNOWN

    return apply


def _power(base: Element, exponent: Element) -> Element:
    """Only those with a whole result, which does not depend on a runtime's maths library."""
    if exponent == 0.5 and isinstance(base, int | float) and base >= 0 and math.sqrt(base) % 1 == 0:
        return math.sqrt(base)
    if not isinstance(exponent, int | float) or not 0 <= exponent <= _LARGEST_EXPONENT or exponent % 1:
        return UNKNOWN
    if isinstance(base, Formula):
        return product([base] * int(exponent))
    exact = isinstance(base, int | float) and base % 1 == 0 and abs(int(base) ** int(exponent)) <= 1 << 53
    return int(base) ** int(exponent) if exact else UNKNOWN  # type: ignore[arg-type]


def _masked(a: Any, b: Any) -> Element:
    """`n & 7` and `n & ~7` are how sizes are aligned."""
    if isinstance(a, int) and isinstance(b, int):
        return a & b
    value, mask = (b, a) if isinstance(a, int) else (a, b)
    if not isinstance(mask, int) or not isinstance(value, Formula):
        return UNKNOWN
    if mask >= 0:
        return value % (mask + 1) if (mask + 1).bit_count() == 1 else UNKNOWN
    return value // -mask * -mask if mask.bit_count() == 1 else UNKNOWN


def _register(op_type: str, function: _Function, *, boolean: bool = False) -> None:
    def contents(first: Tensor, *others: Tensor, broadcast: int = 0) -> Elements | None:
        if first.value is None or broadcast:  # The attribute of opsets before 7, which aligned axes differently.
            return None
        if op_type in _NOT_FOR_FLOATS and is_float(first.elem_type):
            return None
        return _mapped(function, None if boolean else first.elem_type, first, *others)

    value_rule(op_type)(contents)


def _folded(function: _Function) -> _Function:
    return lambda *operands: reduce(function, operands)


_ARITHMETIC: dict[str, _Function] = {
    "Add": elements.add,
    "Sub": elements.subtract,
    "Mul": elements.multiply,
    "Pow": _power,
    "Sum": _folded(elements.add),
    "Min": _folded(elements.smaller),
    "Max": _folded(elements.larger),
    "Neg": elements.negative,
    "Abs": lambda x: elements.larger(x, elements.negative(x)),
    "Sign": lambda x: elements.less(0, x) - elements.less(x, 0),
    "Relu": lambda x: elements.larger(x, 0),
    "Floor": elements.floor,
    "Ceil": elements.ceil,
    "Round": elements.round_to_even,
    "Sqrt": _on_numbers(math.sqrt),
    "Reciprocal": lambda x: elements.true_divide(1, x),
    "BitwiseAnd": _masked,
    "BitwiseOr": _on_numbers(operator.or_),
    "BitwiseXor": _on_numbers(operator.xor),
    "BitwiseNot": lambda x: elements.subtract(-1, x),
}
_LOGIC: dict[str, _Function] = {
    "Equal": elements.equal,
    "Less": elements.less,
    "Greater": lambda a, b: elements.less(b, a),
    "LessOrEqual": lambda a, b: 1 - elements.less(b, a),
    "GreaterOrEqual": lambda a, b: 1 - elements.less(a, b),
    "Not": elements.negation,
    "And": operator.mul,
    "Or": lambda a, b: 1 - (1 - a) * (1 - b),
    "Xor": lambda a, b: a + b - 2 * a * b,
}
for _op_type, _function in (_ARITHMETIC | _LOGIC).items():
    _register(_op_type, _function, boolean=_op_type in _LOGIC)


def _integer_quotient(a: Any, b: Any) -> Element:
    return UNKNOWN if b == 0 else truncate_divide(a, b)


@value_rule("Div", since=7)
def divide(a: Tensor, b: Tensor) -> Elements | None:
    return _mapped(elements.true_divide if is_float(a.elem_type) else _integer_quotient, a.elem_type, a, b)


@value_rule("Mod")
def modulo(a: Tensor, b: Tensor, *, fmod: int = 0) -> Elements | None:
    def remainder(x: Any, y: Any) -> Any:
        return UNKNOWN if y == 0 else x - y * truncate_divide(x, y) if fmod else x % y

    def of_floats(x: Element, y: Element) -> Any:
        if elements.is_symbolic(x) or elements.is_symbolic(y):
            return remainder(elements.as_whole(x), elements.as_whole(y))
        return _on_numbers(math.fmod if fmod else operator.mod)(x, y)

    return _mapped(of_floats if is_float(a.elem_type) else remainder, a.elem_type, a, b)


@value_rule("BitShift")
def bit_shift(a: Tensor, b: Tensor, *, direction: str) -> Elements | None:
    def shifted(x: Any, count: Element) -> Any:
        if not isinstance(count, int) or not 0 <= count < 8 or not at_least(x, 0):  # Within every type's width.
            return UNKNOWN
        return x * (1 << count) if direction == "LEFT" else x // (1 << count)

    return _mapped(shifted, a.elem_type, a, b)


@value_rule("Cast", since=6)
def cast(x: Tensor, *, to: int) -> Elements | None:
    return x.value and [elements.cast(element, to) for element in x.value]


@value_rule("CastLike")
def cast_like(x: Tensor, target: Tensor) -> Elements | None:
    return cast(x, to=target.elem_type)


@value_rule("Clip", since=11)
def clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Elements | None:
    for bound, keep in ((low, elements.larger), (high, elements.smaller)):
        if bound is not None:
            x = x.with_value(_mapped(keep, x.elem_type, x, bound))
    return x.value


@value_rule("Where")
def where(condition: Tensor, x: Tensor, y: Tensor) -> Elements | None:
    if x.value is None and y.value is None:
        return None
    shape: Any = broadcast(condition.shape, x.shape, y.shape)
    return list(map(elements.choose, *[broadcast_to(each, shape) for each in (condition, x, y)]))


def _register_reduction(op_type: str, function: _Function) -> None:
    def contents(
        x: Tensor, given: Tensor | None = None, *, axes: tuple[int, ...] = (), noop_with_empty_axes: int = 0
    ) -> Elements | None:
        along = axes if given is None else given.ints
        if not x.value or along is None:
            return None
        if not along and noop_with_empty_axes:
            return x.value
        shape = fixed_shape(x)
        reduced = sorted({normalize_axis(axis, x.rank) for axis in along or range(x.rank)})
        strides = strides_of(shape)
        order = [axis for axis in range(x.rank) if axis not in reduced] + reduced
        moved = pick(x.value, [(range(shape[axis]), strides[axis]) for axis in order])
        width = math.prod([shape[axis] for axis in reduced])
        groups = [moved[start : start + width] for start in range(0, len(moved), width)]
        if is_float(x.elem_type) and function in _ROUNDING:
            return [elements.reduce_floats(function, group, x.elem_type) for group in groups]
        return [elements.as_stored(reduce(function, group), x.elem_type) for group in groups]

    value_rule(op_type)(contents)


_ROUNDING = (elements.add, elements.multiply)
_register_reduction("ReduceSum", elements.add)
_register_reduction("ReduceProd", elements.multiply)
_register_reduction("ReduceMin", elements.smaller)
_register_reduction("ReduceMax", elements.larger)


@value_rule("CumSum")
def cumulative_sum(x: Tensor, axis: Tensor, *, exclusive: int = 0, reverse: int = 0) -> Elements | None:
    if not x.value or x.rank != 1 or is_float(x.elem_type):
        return None
    way = -1 if reverse else 1
    sums = list(accumulate((0, *x.value[::way]), elements.add))
    return [elements.as_stored(total, x.elem_type) for total in (sums[:-1] if exclusive else sums[1:])[::way]]


@value_rule("MatMul")
def matrix_product(a: Tensor, b: Tensor) -> Elements | None:
    if not a.value or not b.value or b.rank > 2 or not is_integer(a.elem_type):
        return None
    inner = fixed_shape(a)[-1]
    rows = [a.value[start : start + inner] for start in range(0, len(a.value), inner)]
    columns = [b.value[start :: len(b.value) // inner] for start in range(len(b.value) // inner)]
    sums = [reduce(elements.add, map(elements.multiply, row, column)) for row in rows for column in columns]
    return [elements.as_stored(total, a.elem_type) for total in sums]
