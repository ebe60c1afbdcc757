"""Measuring how two tensors differ, a block at a time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import STRING, ElementType
from fastonnx._values import TensorReader
from fastonnx.diff._results import ValueDifference
from fastonnx.diff._tensors import Reader, StoredTensor, paired_blocks

_LEAST_EXACT_SQUARES = 1e-280  # Below it, some may have underflowed.


def compare_tensors(a: StoredTensor, b: StoredTensor) -> tuple[bool, ValueDifference | None]:
    """Whether they are equal, and if not, how their elements differ where those can be set side by side."""
    if a.is_small and b.is_small and a.sample == b.sample:
        return True, None
    if a.shape != b.shape or (a.elem_type == STRING.number) != (b.elem_type == STRING.number):
        return False, None
    first, second = a.reader(), b.reader()
    if a.sample == b.sample and _stored_alike(first, second):
        return True, None
    with np.errstate(all="ignore"):
        difference = _measure(first, second)
    return (True, None) if a.elem_type == b.elem_type and not difference.changed else (False, difference)


def _stored_alike(a: Reader, b: Reader) -> bool:
    if not (isinstance(a, TensorReader) and isinstance(b, TensorReader)):
        return False
    first, second = a.stored_bytes(0, a.size), b.stored_bytes(0, b.size)
    if first is None or second is None:
        return False
    same = first.same_as(second)
    first.release()  # The part in which a difference was found is still resident.
    second.release()
    return same


def _measure(a: Reader, b: Reader) -> ValueDifference:
    if a.element is STRING:
        return ValueDifference(a.size, sum(int(np.count_nonzero(x != y)) for _, x, y in paired_blocks(a, b)))
    changed = non_finite = place = 0
    largest, size, distance = -1.0, 0.0, 0.0
    wide = _common_type(a.element, b.element)
    for positions, first, second in paired_blocks(a, b):
        x, y = first.astype(wide), second.astype(wide)
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            finite = np.isfinite(x) & np.isfinite(y)
            non_finite += int(np.count_nonzero(_differing(_one_nan(x), _one_nan(y)) & ~finite))
            x, y = np.where(finite, x, 0), np.where(finite, y, 0)
        size = math.hypot(size, _norm(x))
        differs = _differing(x, y)
        if count := int(np.count_nonzero(differs)):
            changed += count
            gaps = _gaps(x, y)
            distance = math.hypot(distance, _norm(gaps))
            index = int(gaps.argmax())
            if gaps[index] > largest:
                largest, place = float(gaps[index]), int(positions[index if gaps[index] else differs.argmax()])
    changed += non_finite
    if largest < 0:
        return ValueDifference(a.size, changed, non_finite)
    relative = distance and (distance / size if size and distance < math.inf else math.inf)
    return ValueDifference(a.size, changed, non_finite, largest, _unravel(place, a.shape), relative)


def _common_type(a: ElementType, b: ElementType) -> np.dtype[Any]:
    """One that holds both exactly, if there is one. Doubles cannot tell large 64-bit integers apart."""
    if a is b and a.kind in ("int", "uint") and a.bits == 64:
        return a.dtype
    return np.dtype(np.complex128 if "complex" in (a.kind, b.kind) else np.float64)


def _one_nan(values: NDArray[Any]) -> NDArray[Any]:
    """Gives every NaN the same bits, in place."""
    reals = values.view(np.float64)
    reals[np.isnan(reals)] = np.nan
    return values


def _differing(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """By their bits, since a division tells 0.0 from -0.0."""
    if x.dtype.kind == "c":
        return np.asarray(_differing(x.real, y.real) | _differing(x.imag, y.imag))
    return np.asarray(x.view(np.uint64) != y.view(np.uint64))


def _gaps(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    if x.dtype.kind in "iu":
        return np.asarray((np.maximum(x, y) - np.minimum(x, y)).view(np.uint64), np.float64)
    return np.asarray(np.abs(x - y))


def _norm(values: NDArray[Any]) -> float:
    reals = values.view(np.float64) if values.dtype.kind == "c" else values.astype(np.float64, copy=False)
    squares = float(np.einsum("i,i", reals, reals))
    if _LEAST_EXACT_SQUARES < squares < math.inf:
        return math.sqrt(squares)
    scale = float(np.abs(reals).max(initial=0))
    return scale * _norm(reals / scale) if 0 < scale < math.inf else scale


def _unravel(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(int(index) for index in np.unravel_index(position, shape))
