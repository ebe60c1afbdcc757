"""Casts that saturate or round in ways numpy's do not."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastonnx._element_types import FLOAT8E8M0, ElementType, element_type_of

_E8M0_BIAS = 127
_E8M0_LARGEST = 254
_E8M0_NAN = 255

# The smallest fraction of `np.frexp`, which lies in [0.5, 1), that each mode takes to the next power of two.
_ROUNDS_UP_FROM = {"up": np.nextafter(0.5, 1.0), "nearest": 0.75, "down": 1.0}


def to_float8e8m0(x: NDArray[Any], saturate: bool = True, round_mode: str = "up") -> NDArray[Any]:
    """Round magnitudes to powers of two, as an array of `ml_dtypes.float8_e8m0fnu`.

    Infinities and NaN become NaN. Zero, and whatever is below the type's range, becomes its smallest value.

    Args:
        x: The values. Any dtype but float64 is first cast to float32.
        saturate: Whether a finite value above the range becomes the largest value, or else NaN.
        round_mode: "up", "down", or "nearest" with ties going up.

    Raises:
        ValueError: `round_mode` is none of these.
    """
    if round_mode not in _ROUNDS_UP_FROM:
        raise ValueError(f"Unsupported rounding mode: {round_mode}. Use 'up', 'down' or 'nearest'.")
    x = np.asarray(x)
    with np.errstate(invalid="ignore"):  # a signalling NaN is as good as any
        if x.dtype.type is not np.float64:
            x = x.astype(np.float32).astype(np.float64)
        fraction, exponent = np.frexp(np.abs(x))
    codes = exponent + (_E8M0_BIAS - 1) + (fraction >= _ROUNDS_UP_FROM[round_mode])
    codes = np.clip(codes, 0, _E8M0_LARGEST if saturate else _E8M0_NAN)
    codes = np.where(np.isfinite(x), np.where(x == 0, 0, codes), _E8M0_NAN)
    return codes.astype(np.uint8).view(FLOAT8E8M0.dtype)


def saturate_cast(x: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Cast to a numeric dtype, taking what is beyond its finite range to the nearest end of that range.

    On the way to an integer type, values round half to even and NaN becomes 0.

    Raises:
        ValueError: `dtype` is not one of ONNX's numeric types.
    """
    x = np.asarray(x)
    target = element_type_of(np.dtype(dtype))
    if target.kind in ("int", "uint"):
        return _saturate_to_integer(x, target)
    if target.kind == "float":
        return _saturate_to_float(x, target)
    if target.kind != "complex":
        raise ValueError(f"Cannot saturate to {target.text_name}, which is not a numeric type.")
    result = np.empty(x.shape, target.dtype)
    result.real = saturate_cast(x.real, result.real.dtype)
    result.imag = saturate_cast(x.imag, result.real.dtype)
    return result


def _saturate_to_float(x: NDArray[Any], target: ElementType) -> NDArray[Any]:
    if target.needs_ml_dtypes:
        from ml_dtypes import finfo
    else:
        from numpy import finfo
    limits = finfo(target.dtype)
    exact = np.float32 if target.bits <= 32 and np.can_cast(x.dtype, np.float32) else np.float64
    clipped: NDArray[Any] = np.clip(x.astype(exact, copy=False), exact(limits.min), exact(limits.max))
    return clipped.astype(target.dtype, copy=False)


def _saturate_to_integer(x: NDArray[Any], target: ElementType) -> NDArray[Any]:
    low = -(1 << target.bits - 1) if target.kind == "int" else 0
    high = low + (1 << target.bits) - 1
    if x.dtype.kind in "iu":
        source = np.iinfo(x.dtype)
        clipped: NDArray[Any] = np.clip(x, max(low, source.min), min(high, source.max))
        return clipped.astype(target.dtype, copy=False)
    exact = np.float32 if target.bits <= 16 and np.can_cast(x.dtype, np.float32) else np.float64
    rounded: NDArray[Any] = np.nan_to_num(np.clip(np.rint(x.astype(exact, copy=False)), exact(low), exact(high)))
    if target.bits < 64:
        return rounded.astype(target.dtype)
    # As a float the largest 64-bit integer rounds up, out of the range.
    at_top = rounded == exact(high)
    return np.where(at_top, target.dtype.type(high), np.where(at_top, 0, rounded).astype(target.dtype))
