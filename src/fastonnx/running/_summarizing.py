"""Summing up a value without a copy of it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastonnx.compare import describe_value, exchanged
from fastonnx.running._results import Summary

_BLOCK = 1 << 18
_FIRST = 5


def summarize(name: str, value: Any, keep: bool = False) -> Summary:
    least, greatest, mean = math.inf, -math.inf, 0.0
    count = nans = infinities = 0
    first: list[Any] = []
    for block in _blocks(value):
        first += block[: _FIRST - len(first)].tolist()
        if block.dtype.kind in "OUS":
            continue
        numbers = np.abs(block) if block.dtype.kind == "c" else block.astype(np.uint8) if block.dtype == bool else block
        finite = numbers[np.isfinite(numbers)]
        undefined = int(np.isnan(numbers).sum())
        nans, infinities = nans + undefined, infinities + numbers.size - finite.size - undefined
        if finite.size:
            least, greatest = min(least, finite.min().item()), max(greatest, finite.max().item())
            count += finite.size
            mean = mean * (1 - finite.size / count) + float((finite.astype(np.float64) / count).sum())
    low, high, average = (least, greatest, mean) if count else (None, None, None)
    return Summary(
        name, describe_value(value), low, high, average, nans, infinities, tuple(first), value if keep else None
    )


def badness(value: Any) -> int:
    """2 if it holds a NaN, else 1 if it holds an infinity, else 0."""
    worst = 0
    for block in _blocks(value):
        if block.dtype.kind in "fc" and not np.isfinite(block).all():
            if np.isnan(block).any():
                return 2
            worst = 1
    return worst


def _blocks(value: Any) -> Iterator[np.ndarray[Any, Any]]:
    if isinstance(value, list):
        for member in value:
            yield from _blocks(member)
    elif isinstance(value, dict):
        yield np.array(list(value.values())).ravel()
    elif isinstance(value, np.ndarray):
        flat = value.reshape(-1) if value.flags.c_contiguous else value.flat
        for start in range(0, value.size, _BLOCK):
            yield exchanged(flat[start : start + _BLOCK])
