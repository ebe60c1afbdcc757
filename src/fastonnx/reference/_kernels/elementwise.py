"""Arithmetic, logic and comparison, element by element with broadcasting."""

from __future__ import annotations

from functools import reduce

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import _special
from fastonnx.reference._kernels._registry import Array, kernel

_EXACT = {"Abs": np.absolute, "Neg": np.negative, "Not": np.logical_not, "BitwiseNot": np.invert}
_UNARY = {
    "Sign": np.sign,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Reciprocal": np.reciprocal,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "IsNaN": np.isnan,
}
_BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}


def _register_unary(op_type: str, function: np.ufunc) -> None:
    @kernel(op_type, widen=op_type not in _EXACT)
    def unary(x: Array) -> Array:
        return function(x)


def _register_binary(op_type: str, function: np.ufunc) -> None:
    @kernel(op_type)
    def binary(a: Array, b: Array) -> Array:
        return function(a, b)


for _entry in (_EXACT | _UNARY).items():
    _register_unary(*_entry)
for _pair in _BINARY.items():
    _register_binary(*_pair)


@kernel("Erf", widen=True)
def erf(x: Array) -> Array:
    return _special.erf(x) if x.dtype.kind == "f" else _special.erf(x.astype(np.float32)).astype(x.dtype)


@kernel("IsInf", widen=True)
def is_inf(x: Array, *, detect_negative: bool = True, detect_positive: bool = True) -> Array:
    return np.isinf(x) & np.where(x < 0, bool(detect_negative), bool(detect_positive))


def _check_divisor(b: Array) -> None:
    if not b.all():
        raise Contradiction("zero-divisor", "the integer divisor {1} holds 0")


@kernel("Div")
def div(a: Array, b: Array) -> Array:
    if a.dtype.kind not in "iu":
        return np.divide(a, b)
    if a.size:
        _check_divisor(b)
    return (a - np.fmod(a, b)) // b  # Toward zero.


@kernel("Mod", widen=True)
def mod(a: Array, b: Array, *, fmod: bool = False) -> Array:
    if a.dtype.kind in "iu" and a.size:
        _check_divisor(b)
    return np.fmod(a, b) if fmod else np.remainder(a, b)


@kernel("Pow", widen=True)
def power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f" and exponent.size == 1 and exponent.ndim <= base.ndim:
        # A general power takes many times as long as these products.
        if exponent.item() == 2:
            return base * base
        if exponent.item() == 3:
            return base * base * base
    if base.dtype == exponent.dtype and base.dtype.kind == "f":
        return np.power(base, exponent)
    real = np.power(base.astype(np.float64), exponent.astype(np.float64)).astype(base.dtype)
    if base.dtype.kind == "f" or exponent.dtype.kind == "f":
        return real
    whole = np.power(base.astype(np.uint64), exponent.astype(np.uint64)).astype(base.dtype)
    return np.where(exponent < 0, real, whole)


@kernel("BitShift")
def bit_shift(x: Array, amount: Array, *, direction: str) -> Array:
    expect_choice("direction", direction, ("LEFT", "RIGHT"))
    return np.left_shift(x, amount) if direction == "LEFT" else np.right_shift(x, amount)


@kernel("Sum", widen=True)
def total(*terms: Array) -> Array:
    return reduce(np.add, terms)


@kernel("Mean", widen=True)
def mean(*terms: Array) -> Array:
    return total(*terms) / terms[0].dtype.type(len(terms))


@kernel("Max", widen=True)
def maximum(*inputs: Array) -> Array:
    return reduce(np.maximum, inputs)


@kernel("Min", widen=True)
def minimum(*inputs: Array) -> Array:
    return reduce(np.minimum, inputs)


@kernel("Clip", since=11, widen=True)
def clip(x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    if low is not None:
        x = np.maximum(x, low.reshape(()) if low.ndim else low)
    return x if high is None else np.minimum(x, high.reshape(()) if high.ndim else high)


_FLOAT_MAX = float(np.finfo(np.float32).max)


@kernel("Clip", until=10, widen=True)
def clip_by_attribute(x: Array, *, min: float = -_FLOAT_MAX, max: float = _FLOAT_MAX) -> Array:
    return clip(x, np.array(min, x.dtype), np.array(max, x.dtype))


@kernel("Where")
def where(condition: Array, x: Array, y: Array) -> Array:
    return np.where(condition, x, y)
