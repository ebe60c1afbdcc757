"""How far apart two values are. A value is what ONNX Runtime gives: an array, a list, a dict or None."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fastonnx._element_types import element_type_of
from fastonnx.compare._results import Difference

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

_BLOCK = 1 << 18  # Elements that are widened to float64 at a time.
# Models write "minus infinity" as any number below the first. After a conversion it is still below the second.
_MASK_VALUE, _CONVERTED_MASK_VALUE = -1e9, -9e3


class _MismatchError(Exception):
    """The two values do not have the same structure."""


def describe_value(value: Any) -> str:
    """`float[2, 3]`, `sequence of 4` and the like."""
    if isinstance(value, np.ndarray):
        return f"{element_type_of(value.dtype).text_name}{list(value.shape)}"
    if isinstance(value, list | dict):
        return f"{'sequence' if isinstance(value, list) else 'map'} of {len(value):,}"
    return "nothing" if value is None else type(value).__name__


def holds_labels(array: Array) -> bool:
    """Whether the elements are only equal or not. Integers of 8 and 16 bits are quantised measures, or pixels."""
    return array.dtype.kind in "OUb" or (array.dtype.kind in "iu" and array.dtype.itemsize >= 4)


def has_nan(value: Any) -> bool:
    return any(array.dtype.kind == "f" and np.isnan(array).any() for array, _ in _pairs(value, value))


def measure(name: str, first: Any, second: Any, *, forgive_masks: bool = False) -> Difference:
    """The figures for one value. `forgive_masks` leaves out the elements that stand for minus infinity in both."""
    result = Difference(name, describe_value(first))
    try:
        pairs = list(_pairs(first, second))
    except _MismatchError as mismatch:
        return replace(result, problem=str(mismatch))
    if all(holds_labels(a) and holds_labels(b) for a, b in pairs):
        return _measure_labels(result, pairs)
    with np.errstate(all="ignore"):
        return _measure_numbers(result, pairs, forgive_masks)


def _pairs(first: Any, second: Any) -> Iterator[tuple[Array, Array]]:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        if first.shape == second.shape and (first.dtype.kind in "OU") == (second.dtype.kind in "OU"):
            yield first.reshape(-1), second.reshape(-1)
            return
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for members in zip(first, second, strict=True):
            yield from _pairs(*members)
        return
    elif isinstance(first, dict) and isinstance(second, dict):
        if first.keys() != second.keys():
            raise _MismatchError("the maps have different keys")
        yield from _pairs(np.array(list(first.values())), np.array([second[key] for key in first]))
        return
    elif first is None and second is None:
        return
    raise _MismatchError(f"{describe_value(first)} against {describe_value(second)}")


def _blocks(pairs: list[tuple[Array, Array]]) -> Iterator[tuple[Array, Array]]:
    for first, second in pairs:
        for start in range(0, first.size, _BLOCK):
            yield first[start : start + _BLOCK], second[start : start + _BLOCK]


def _measure_labels(result: Difference, pairs: list[tuple[Array, Array]]) -> Difference:
    """The share of equal labels is the cosine between their one-hot encodings."""
    count = unequal = 0
    largest: float | None = 0.0
    for a, b in _blocks(pairs):
        differing = a != b
        count, unequal = count + a.size, unequal + int(differing.sum())
        if a.dtype.kind in "OU":
            largest = None
        elif largest is not None and differing.any():
            # Unsigned subtraction is exact, even where float64 would round both labels to one number.
            a, b, larger = a.astype(np.uint64), b.astype(np.uint64), a > b
            largest = max(largest, float(np.where(larger, a - b, b - a).max()))
    share = unequal / max(count, 1)
    return replace(result, max_difference=largest, relative_error=share, cosine=1 - share)


def _measure_numbers(result: Difference, pairs: list[tuple[Array, Array]], forgive_masks: bool) -> Difference:
    sums = np.zeros(4)  # a.a, b.b, a.b and (a-b).(a-b), in units of `scale` so that no square overflows or vanishes
    scale = largest = 0.0
    count = undefined = one_sided = 0
    for a, b in _blocks(pairs):
        a, b = a.astype(np.float64), b.astype(np.float64)
        count += a.size
        if forgive_masks and a.min() <= _CONVERTED_MASK_VALUE:
            masked = (np.maximum(a, b) <= _CONVERTED_MASK_VALUE) & (
                (a <= _MASK_VALUE) | ((b <= _MASK_VALUE) & np.isfinite(b))
            )
            a, b = a[~masked], b[~masked]
        finite = np.isfinite(a) & np.isfinite(b)
        if not finite.all():
            both_nan = np.isnan(a) & np.isnan(b)
            undefined += int(both_nan.sum())
            one_sided += int((~finite & ~both_nan & (a != b)).sum())
            a, b = a[finite], b[finite]
        peak = float(max(np.abs(a).max(initial=0), np.abs(b).max(initial=0)))
        if peak == 0:
            continue
        largest = max(largest, float(np.abs(a - b).max()))
        if peak > scale:
            sums *= (scale / peak) ** 2
            scale = peak
        a, b = a / scale, b / scale
        sums += [np.einsum("i,i", *factors) for factors in ((a, a), (b, b), (a, b), (a - b, a - b))]

    if one_sided:
        return replace(result, problem=f"NaN or infinity on one side, in {one_sided:,} of {count:,} elements")
    if count and undefined == count:
        return result
    if largest == 0:
        return replace(result, max_difference=0.0, relative_error=0.0, cosine=1.0)
    norms = math.sqrt(sums[0]), math.sqrt(sums[1])
    return replace(
        result,
        max_difference=min(largest, sys.float_info.max),
        relative_error=math.sqrt(sums[3]) / max(norms),
        cosine=float(np.clip(sums[2] / norms[0] / norms[1], -1, 1)) if all(norms) else 0.0,
    )
