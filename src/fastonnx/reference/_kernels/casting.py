"""Changing the element type."""

from __future__ import annotations

from math import isfinite, isnan
from typing import Any

import numpy as np

from fastonnx._element_types import BOOL, ELEMENT_TYPES, FLOAT8E8M0, STRING, ElementType, element_type_of
from fastonnx._graph import quote
from fastonnx._symbolic import Contradiction, element_type, expect_choice
from fastonnx._values import saturate_cast, to_float8e8m0
from fastonnx.reference._kernels._buffers import SMALLEST_REUSED, empty
from fastonnx.reference._kernels._registry import Array, Compute, Operand, kernel, specialization

_SATURATES_EVERY_INFINITY = 24  # Before this opset, the 8-bit floats without a negative zero made it NaN.
_E8M0_SMALLEST = 2.0**-127


@kernel("Cast", since=6)
def cast(x: Array, *, to: int, saturate: int = 1, round_mode: str = "up", opset: int) -> Array:
    source, target = element_type_of(x.dtype), ELEMENT_TYPES[element_type("to", to)]
    if source is target:
        return x
    if source is STRING:
        x = _parsed(x, target)
    elif source.needs_ml_dtypes:  # Few of its types convert to each other.
        x = x.astype(np.float32 if source.kind == "float" else np.int8)
    if target is STRING:
        return np.array(list(map(_spelled, x.ravel().tolist())), object).reshape(x.shape)
    if target is FLOAT8E8M0:
        return _to_power_of_two(x, bool(saturate), round_mode)
    if not target.needs_ml_dtypes:
        return _converted(x, target.dtype)
    if target.kind != "float":
        return x.astype(np.float32 if x.dtype.kind == "f" else np.int8).astype(target.dtype)
    if target.bits == 16 or (target.bits == 8 and not saturate):
        return x.astype(target.dtype)
    if opset < _SATURATES_EVERY_INFINITY and target.name.endswith("FNUZ"):
        x = np.where(np.isinf(x), np.nan, x)
    return np.asarray(saturate_cast(x, target.dtype))


@specialization("Cast", since=6)
def cast_between_numpy_types(
    x: Operand, *, to: int, saturate: int = 1, round_mode: str = "up", opset: int
) -> Compute | None:
    target = ELEMENT_TYPES[element_type("to", to)]
    if target is STRING or target.needs_ml_dtypes:
        return None
    dtype = target.dtype
    return lambda x: (
        x if x.dtype == dtype else _converted(x, dtype) if x.dtype.kind in "fiub" else cast(x, to=to, opset=opset)
    )


@kernel("CastLike")
def cast_like(x: Array, target: Array, *, saturate: int = 1, round_mode: str = "up", opset: int) -> Array:
    return cast(x, to=element_type_of(target.dtype).number, saturate=saturate, round_mode=round_mode, opset=opset)


@kernel("BitCast")
def bit_cast(x: Array, *, to: int) -> Array:
    source, target = element_type_of(x.dtype), ELEMENT_TYPES[element_type("to", to)]
    if source.bits != target.bits or not target.bits:
        cause = f"{source.text_name} has {source.bits} bits, but {target.text_name} has {target.bits}"
        raise Contradiction("bit-width", cause)
    return x.view(target.dtype)


def _converted(x: Array, dtype: np.dtype[Any]) -> Array:
    if x.dtype.kind == "c" and dtype.kind not in "cb":
        x = x.real
    if x.nbytes < SMALLEST_REUSED:
        return x.astype(dtype)
    result = empty(x.shape, dtype)
    np.copyto(result, x, "unsafe")
    return result


def _to_power_of_two(x: Array, saturate: bool, round_mode: str) -> Array:
    expect_choice("round_mode", round_mode, ("up", "down", "nearest"))
    wide = np.abs(x.astype(np.float64))
    wide = np.minimum(wide, 1 / _E8M0_SMALLEST) if saturate else np.where(wide < _E8M0_SMALLEST, np.nan, wide)
    return np.asarray(to_float8e8m0(wide, saturate, round_mode))


def _spelled(number: Any) -> str:
    """As ONNX Runtime does."""
    if not isinstance(number, float):
        return str(number + 0)
    return f"{number:.8g}" if isfinite(number) else "NaN" if isnan(number) else "INF" if number > 0 else "-INF"


def _parsed(strings: Array, target: ElementType) -> Array:
    """As float64, or for an integer type as the low 64 bits."""
    is_integer = target is BOOL or target.kind in ("int", "uint")
    numbers = []
    for text in strings.ravel().tolist():
        try:
            numbers.append(_integer(text) % 2**64 if is_integer else float(text))
        except (ValueError, OverflowError):
            cause = f"{{0}} holds {quote(text[:40])}, which is no {target.text_name}"
            raise Contradiction("input-value", cause) from None
    return np.array(numbers, np.uint64 if is_integer else np.float64).reshape(strings.shape)


def _integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        return int(float(text))
