"""How far apart two values are. A value is what a runner gives: an array, a list, a dict or None."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastonnx.compare._describing import describe_value
from fastonnx.compare._results import Difference

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

_BLOCK = 1 << 18  # Elements that are widened to float64 at a time.
# Models write "minus infinity" as any number below the first. After a conversion it is still below the second.
_MASK_VALUE, _CONVERTED_MASK_VALUE = -1e9, -9e3
_LOWEST_FLOAT = float(np.finfo(np.float32).min)
_FEWEST_LABELS = 100  # A row of fewer is too short for its own share of wrong ones to mean much.


class _MismatchError(Exception):
    """The two values do not have the same structure."""


def holds_labels(array: Array) -> bool:
    """Whether the elements are only equal or not. Integers of 8 and 16 bits are quantised measures, or pixels."""
    return array.dtype.kind in "OUb" or (array.dtype.kind in "iu" and array.dtype.itemsize >= 4)


def has_nan(value: Any) -> bool:
    return any(array.dtype.kind == "f" and np.isnan(array).any() for array, _ in _pairs(value, value))


class Measurement(NamedTuple):
    """Of one value in one run."""

    difference: Difference
    """The figures of the worst row."""
    row: int | None = None
    """None unless there are several."""
    labels: int = 0
    wrong_labels: int = 0
    """Of the rows that are too short to be judged alone, and so are not in `difference`."""


def measure(name: str, first: Any, second: Any, *, forgive_masks: bool = False) -> Difference:
    """The figures for a whole value. `forgive_masks` leaves out the elements that stand for minus infinity in both."""
    return measure_rows(name, first, second, None, forgive_masks).difference


def measure_rows(name: str, first: Any, second: Any, rows: int | None, forgive_masks: bool = False) -> Measurement:
    """The figures for the worst of an array's `rows` parts, or of a sequence's members. None takes the whole."""
    result = Difference(name, describe_value(first))
    try:
        pairs = list(_pairs(first, second))
    except _MismatchError as mismatch:
        return Measurement(replace(result, problem=str(mismatch)))
    count = rows if rows and isinstance(first, np.ndarray) else 1
    pairs = [(a.reshape(count, -1), b.reshape(count, -1)) for a, b in pairs if a.size]
    if all(holds_labels(a) and holds_labels(b) for a, b in pairs):
        return _measure_labels(result, pairs, whole=rows is None)
    with np.errstate(all="ignore"):
        return _measure_numbers(result, pairs, rows is None, forgive_masks)


def _pairs(first: Any, second: Any) -> Iterator[tuple[Array, Array]]:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        if first.shape == second.shape and (first.dtype.kind in "OU") == (second.dtype.kind in "OU"):
            if "c" in (first.dtype.kind, second.dtype.kind):  # Each number counts as its two parts.
                first, second = (np.stack([each.real, each.imag], -1) for each in (first, second))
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


def _blocks(pairs: list[tuple[Array, Array]]) -> Iterator[tuple[slice, Array, Array]]:
    """Parts of the matrices, each with its place among the rows of them all."""
    offset = 0
    for first, second in pairs:
        count, width = first.shape
        height = max(_BLOCK // width, 1)
        for top in range(0, count, height):
            for left in range(0, width, _BLOCK):
                part = slice(top, top + height), slice(left, left + _BLOCK)
                yield slice(offset + top, offset + min(top + height, count)), first[part], second[part]
        offset += count


def _widths(pairs: list[tuple[Array, Array]]) -> Array:
    return np.repeat(np.array([a.shape[1] for a, _ in pairs], np.int64), [len(a) for a, _ in pairs])


def _measure_labels(result: Difference, pairs: list[tuple[Array, Array]], whole: bool) -> Measurement:
    """The share of equal labels is the cosine between their one-hot encodings."""
    widths = _widths(pairs)
    wrong = np.zeros_like(widths)
    largest: float | None = 0.0
    for rows, a, b in _blocks(pairs):
        differing = a != b
        wrong[rows] += differing.sum(1)
        if a.dtype.kind in "OU":
            largest = None
        elif largest is not None and differing.any():
            # Unsigned subtraction is exact, even where float64 would round both labels to one number.
            a, b, larger = a.astype(np.uint64), b.astype(np.uint64), a > b
            largest = max(largest, float(np.where(larger, a - b, b - a).max()))
    if whole or not len(widths):
        widths, wrong = np.maximum(widths.sum(keepdims=True), 1), wrong.sum(keepdims=True)
    short = (widths < _FEWEST_LABELS) & (not whole)
    shares = np.where(short, 0, wrong / widths)
    row = int(np.argmax(shares if shares.any() else wrong))
    result = replace(result, max_difference=largest, relative_error=float(shares[row]), cosine=1 - float(shares[row]))
    return Measurement(result, row if len(widths) > 1 else None, int(widths[short].sum()), int(wrong[short].sum()))


def _measure_numbers(
    result: Difference, pairs: list[tuple[Array, Array]], whole: bool, forgive_masks: bool
) -> Measurement:
    widths = _widths(pairs)
    sums = np.zeros((4, len(widths)))  # a.a, b.b, a.b and (a-b).(a-b), in units of `scale` so that no square overflows
    one_sided = np.zeros_like(widths)
    scale = largest = 0.0
    undefined = 0
    for rows, a, b in _blocks(pairs):
        a, b = a.astype(np.float64), b.astype(np.float64)
        if not a.min() > _CONVERTED_MASK_VALUE:
            masked = _masked(a, b, forgive_masks)
            a[masked] = b[masked] = 0
        finite = np.isfinite(a) & np.isfinite(b)
        if not finite.all():
            both_nan = np.isnan(a) & np.isnan(b)
            undefined += int(both_nan.sum())
            one_sided[rows] += (~finite & ~both_nan & (a != b)).sum(1)
            a[~finite] = b[~finite] = 0
        peak = float(max(a.max(), -a.min(), b.max(), -b.min()))
        if peak == 0:
            continue
        largest = max(largest, float(np.abs(a - b).max()))
        if peak > scale:
            sums *= (scale / peak) ** 2
            scale = peak
        a /= scale
        b /= scale
        gap = a - b
        sums[:, rows] += [np.einsum("ij,ij->i", *factors) for factors in ((a, a), (b, b), (a, b), (gap, gap))]

    count, has_rows = int(widths.sum()), len(widths) > 1 and not whole
    if one_sided.any():
        problem = f"NaN or infinity on one side, in {one_sided.sum():,} of {count:,} elements"
        return Measurement(replace(result, problem=problem), int(one_sided.argmax()) if has_rows else None)
    if undefined == count:
        return Measurement(result)
    if largest == 0:
        return Measurement(replace(result, max_difference=0.0, relative_error=0.0, cosine=1.0))
    if not has_rows:
        sums, widths = sums.sum(1, keepdims=True), np.array([count])
    norm_a, norm_b = np.sqrt(sums[:2])
    norms = np.maximum(norm_a, norm_b)
    # A row of few elements can be near zero by chance, and then its rounding errors are those of the usual row.
    floors = np.median(norms[norms > 0]) / widths
    errors = np.sqrt(sums[3]) / np.maximum(norms, floors)
    cosines = np.clip(np.nan_to_num(sums[2] / norm_a / norm_b, posinf=0, neginf=0), -1, 1)
    row = int(errors.argmax())
    result = replace(
        result,
        max_difference=min(largest, sys.float_info.max),
        relative_error=float(errors[row]),
        cosine=float(cosines.min(where=(norms >= floors) & (errors > 0), initial=1)),
    )
    return Measurement(result, row if has_rows else None)


def _masked(a: Array, b: Array, forgive: bool) -> Array:
    """The elements that stand for minus infinity in both. In a norm they would drown every other."""
    if forgive:
        is_mask = (a <= _MASK_VALUE) | ((b <= _MASK_VALUE) & np.isfinite(b))
    else:
        is_mask = ((a <= _MASK_VALUE) & (a == b)) | (np.minimum(a, b) == _LOWEST_FLOAT)
    masked: Array = is_mask & (np.maximum(a, b) <= _CONVERTED_MASK_VALUE)
    return masked
