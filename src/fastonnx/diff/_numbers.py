"""Measuring how two tensors differ, a block at a time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import STRING, ElementType
from fastonnx._values.reading import TensorReader
from fastonnx.diff._results import ValueDifference
from fastonnx.diff._tensors import Reader, Tensor, paired_blocks


def compare_tensors(a: Tensor, b: Tensor) -> tuple[bool, ValueDifference | None]:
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
    return all(x.read() == y.read() for x, y in zip(first.parts(), second.parts(), strict=True))


def _measure(a: Reader, b: Reader) -> ValueDifference:
    if a.element is STRING:
        return ValueDifference(a.size, sum(int(np.count_nonzero(x != y)) for _, x, y in paired_blocks(a, b)))
    changed = non_finite = place = 0
    largest, size, distance = -1.0, 0.0, 0.0
    wide = _common_type(a.element, b.element)
    for positions, first, second in paired_blocks(a, b):
        x, y = first.astype(wide), second.astype(wide)
        differs = _differing(x, y)
        if not (finite := np.isfinite(x) & np.isfinite(y)).all():
            non_finite += int(np.count_nonzero(differs & ~finite))
            changed += int(np.count_nonzero(differs & ~finite))
            differs &= finite
            x, y = np.where(finite, x, 0), np.where(finite, y, 0)
        size = math.hypot(size, _norm(np.abs(x if wide.kind == "c" else x.astype(np.float64, copy=False))))
        if count := int(np.count_nonzero(differs)):
            changed += count
            gaps = _gaps(x, y)
            distance = math.hypot(distance, _norm(gaps))
            index = int(gaps.argmax() if gaps.any() else differs.argmax())
            if gaps[index] > largest:
                largest, place = float(gaps[index]), int(positions[index])
    if largest < 0:
        return ValueDifference(a.size, changed, non_finite)
    relative = distance and (distance / size if size and distance < math.inf else math.inf)
    return ValueDifference(a.size, changed, non_finite, largest, _unravel(place, a.shape), relative)


def _common_type(a: ElementType, b: ElementType) -> np.dtype[Any]:
    """One that holds both exactly, if there is one. Doubles cannot tell large 64-bit integers apart."""
    if a is b and a.kind in ("int", "uint") and a.bits == 64:
        return a.dtype
    return np.dtype(np.complex128 if "complex" in (a.kind, b.kind) else np.float64)


def _differing(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """By their bits, since a division tells 0.0 from -0.0."""
    if x.dtype.kind == "c":
        return _differing(x.real, y.real) | _differing(x.imag, y.imag)
    return np.asarray((x.view(np.uint64) != y.view(np.uint64)) & ~(np.isnan(x) & np.isnan(y)))


def _gaps(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    if x.dtype.kind in "iu":
        return np.asarray((np.maximum(x, y) - np.minimum(x, y)).view(np.uint64), np.float64)
    return np.asarray(np.abs(x - y))


def _norm(magnitudes: NDArray[Any]) -> float:
    scale = float(magnitudes.max(initial=0))  # Squares of doubles overflow and underflow.
    return scale * math.sqrt(np.square(magnitudes / scale).sum()) if 0 < scale < math.inf else scale


def _unravel(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(int(index) for index in np.unravel_index(position, shape))
