"""Floating-point numbers out: the fewest digits that read back as the same value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._text import numbers

_FEW = 32
_EXACT_POWERS = 10.0 ** np.arange(23)


def shortest(values: Sequence[float] | NDArray[Any]) -> list[float]:
    """For each float32, the float64 whose `repr` is its shortest decimal."""
    if len(values) < _FEW:
        return [_shortest(float(value)) for value in values]
    with np.errstate(all="ignore"):
        singles = np.asarray(values, np.float32)
        result = singles.astype(np.float64)
        magnitude = np.abs(result)
        # In this range a power of ten is exact, so an integer divided by one is the float64 nearest to that decimal.
        easy = (magnitude >= 1e-13) & (magnitude < 1e5)
        pending = np.flatnonzero(easy)
        leading = np.floor(np.log10(magnitude[pending])).astype(np.intp)
        for digits in (6, 7, 8, 9):
            scale = _EXACT_POWERS[digits - 1 - leading]
            rounded = np.rint(result[pending] * scale) / scale
            exact = rounded.astype(np.float32) == singles[pending]
            result[pending[exact]] = rounded[exact]
            pending, leading = pending[~exact], leading[~exact]
        hard = np.flatnonzero(~easy & (magnitude > 0) & (magnitude < math.inf))
    result[hard] = [_shortest(value) for value in result[hard].tolist()]
    return result.tolist()  # type: ignore[no-any-return]


def _shortest(value: float) -> float:
    if not math.isfinite(value):
        return value
    # Readers either round a decimal to float32 at once or go through float64. The digits must suit both.
    wanted = numbers.floats([value])
    for digits in (6, 7, 8):
        text = b"%.*g" % (digits, value)
        if abs(rounded := float(text)) < 3.4028236e38 and numbers.floats([rounded]) == wanted:  # noqa: SIM102
            if numbers.decimal_floats([text]) == wanted:
                return rounded
    return float(f"{value:.9g}")


def spelled(values: Sequence[float]) -> list[str]:
    """The `repr` of each value, except that a NaN keeps its sign."""
    texts = list(map(repr, values))
    if "nan" in texts:
        return ["-nan" if t == "nan" and math.copysign(1, v) < 0 else t for t, v in zip(texts, values, strict=True)]
    return texts


def compact(values: NDArray[np.floating[Any]]) -> str:
    """Comma-separated values as onnx prints them: with or without an exponent, whichever is shorter."""
    texts = spelled(shortest(values) if values.dtype.itemsize == 4 else values.tolist())
    with np.errstate(invalid="ignore"):
        magnitude = np.abs(values)
        extreme = np.flatnonzero(((magnitude > 0) & (magnitude < 1e-3)) | ((magnitude >= 1e5) & (magnitude < math.inf)))
    for index, value in zip(extreme.tolist(), values[extreme].tolist(), strict=True):
        texts[index] = _compact(texts[index], value)
    return (",".join(texts) + ",").replace(".0,", ",")[:-1]


def compact_float(value: float) -> str:
    """One float32 as `compact` prints it."""
    text = spelled([_shortest(value)])[0]
    return (text if value == 0 or not math.isfinite(value) else _compact(text, value)).removesuffix(".0")


def _compact(text: str, value: float) -> str:
    digits = text.partition("e")[0].replace(".", "").strip("-0")
    scientific = f"{float(text):.{len(digits) - 1}e}"
    plain = f"{value:.0f}" if value.is_integer() else text
    return plain if len(plain) <= len(scientific) else scientific
