"""Rounding one block of float32 values, in few passes of numpy that release the GIL."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import FLOAT8E4M3FN, FLOAT16, INT8, ElementType
from fastonnx._values import saturate_cast

Floats = NDArray[np.float32]

_FLOAT16_LARGEST = 65504.0
_FLOAT8_LARGEST = 448
_INT8_LARGEST = 127
_NIBBLE_LARGEST = 15
_SMALLEST_TO_SQUARE = 1e-10  # Below it, a sum of squares in float32 would underflow.


@dataclass(slots=True)
class Loss:
    """What rounding did to some values."""

    error: float = 0.0
    energy: float = 0.0
    """The sums of the squares of the changes, and of the values."""
    peak: float = 0.0

    def add(self, other: Loss) -> None:
        self.error += other.error
        self.energy += other.energy
        self.peak = max(self.peak, other.peak)

    @property
    def relative(self) -> float:
        return float(np.sqrt(self.error / self.energy)) if self.energy else 0.0


def to_float16(values: Floats) -> tuple[NDArray[Any], Loss]:
    """Round flat values to float16 bits. Finite ones saturate; infinities stay. The peak is NaN if a value is."""
    magnitudes = np.abs(values)
    peak = float(magnitudes.max())
    if not _SMALLEST_TO_SQUARE < peak <= _FLOAT16_LARGEST:
        return _unusual_to_float16(values, peak)
    codes, changes = _to_minifloat(values, magnitudes, np.uint16, mantissa_bits=10, lowest_exponent=-14)
    return codes, Loss(float(np.einsum("i,i", changes, changes)), float(np.einsum("i,i", values, values)), peak)


def _unusual_to_float16(values: Floats, peak: float) -> tuple[NDArray[Any], Loss]:
    finite = np.isfinite(values)
    rounded = saturate_cast(values, np.float16)
    rounded[~finite] = values[~finite]
    exact = values[finite].astype(np.float64)
    return rounded, Loss(float(np.square(exact - rounded[finite]).sum()), float(np.square(exact).sum()), peak)


def _to_minifloat(
    values: Floats, magnitudes: Floats, code_type: type[Any], *, mantissa_bits: int, lowest_exponent: int
) -> tuple[NDArray[Any], Floats]:
    """The bits of the nearest narrow floats, ties to even, and the change in each magnitude. All must be in range.

    Adding a power of two whose last bit weighs as much as the narrow float's makes the processor do the rounding, and
    leaves the narrow mantissa in the low bits of the sum. That is twice as fast as numpy's and ml_dtypes' casts.
    """
    dropped_bits = 23 - mantissa_bits
    lowest = np.uint32((127 + lowest_exponent) << 23)
    exponents = magnitudes.view(np.uint32) & np.uint32(0x7F800000)
    np.maximum(exponents, lowest, out=exponents)
    exponents += np.uint32(dropped_bits << 23)
    sums = magnitudes + exponents.view(np.float32)
    codes = sums.view(np.uint32).astype(code_type)
    sums -= exponents.view(np.float32)
    sums -= magnitudes
    exponents -= lowest + np.uint32(dropped_bits << 23)
    exponents >>= dropped_bits
    codes += exponents.astype(code_type)
    codes |= np.signbit(values) * code_type(1 << (8 * codes.itemsize - 1))
    return codes, sums


class Grid(NamedTuple):
    """The scale and the zero point of each group. A group runs along the middle one of three axes."""

    scales: Floats
    zero_points: Floats | None


def fit_grid(low: Floats, high: Floats, element: ElementType, scale_type: ElementType) -> Grid:
    """The finest grids that span these ranges. Eight bits are symmetric; four get a zero point."""
    if element.bits == 8:
        steps = np.maximum(high, -low) / (_INT8_LARGEST if element is INT8 else _FLOAT8_LARGEST)
        return Grid(_storable(steps, scale_type), None)
    low = np.minimum(low, 0)
    scales = _storable(np.maximum(high, 0) / _NIBBLE_LARGEST - low / _NIBBLE_LARGEST, scale_type)
    return Grid(scales, np.minimum(np.rint(low / -scales), _NIBBLE_LARGEST))


def _storable(scales: NDArray[Any], scale_type: ElementType) -> Floats:
    """Positive scales that the type holds exactly. They round up, so that no value falls off the grid."""
    if scale_type is not FLOAT16:
        return np.asarray(np.maximum(scales, np.finfo(np.float32).tiny), np.float32)
    scales = np.clip(scales, np.float32(2.0**-24), np.float32(_FLOAT16_LARGEST))
    nearest = scales.astype(np.float16)
    above: NDArray[np.uint16] = nearest.view(np.uint16) + (nearest < scales)
    return above.view(np.float16).astype(np.float32)


def quantize(groups: Floats, grid: Grid, element: ElementType) -> tuple[NDArray[np.uint8], Loss]:
    """One byte for each value of a three-axis array. Four-bit codes are from 0 to 15."""
    steps = groups / grid.scales
    energy = _scaled_squares(steps, grid.scales)
    if element is FLOAT8E4M3FN:
        magnitudes = np.minimum(np.abs(steps), _FLOAT8_LARGEST)
        codes, changes = _to_minifloat(steps, magnitudes, np.uint8, mantissa_bits=3, lowest_exponent=-6)
        return codes, Loss(_scaled_squares(changes, grid.scales), energy)
    if grid.zero_points is not None:
        steps += grid.zero_points
    rounded = np.rint(steps)
    if grid.zero_points is not None:
        np.clip(rounded, 0, _NIBBLE_LARGEST, out=rounded)
    steps -= rounded
    return rounded.astype(np.int8).view(np.uint8), Loss(_scaled_squares(steps, grid.scales), energy)


def _scaled_squares(steps: Floats, scales: Floats) -> float:
    return float((np.einsum("gin,gin->gn", steps, steps) * np.square(scales[:, 0], dtype=np.float64)).sum())
