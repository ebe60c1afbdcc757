"""The arithmetic of linear quantisation, as QuantizeLinear and DequantizeLinear define it."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import element_type_of
from fastonnx._values.casting import saturate_cast

Array: TypeAlias = NDArray[Any]


def centered(codes: Array, zero_point: Array | None) -> Array:
    """The distance of each code from the zero point, in a new array of float32."""
    steps = codes.astype(np.float32)
    if zero_point is not None and (offset := zero_point.astype(np.float32)).any():
        steps -= offset
    return steps


def dequantized(codes: Array, scale: Array, zero_point: Array | None) -> Array:
    """As float32. The scale and the zero point broadcast to the codes."""
    values = centered(codes, zero_point)
    values *= scale.astype(np.float32, copy=False)
    return values


def nearest_codes(steps: Array, zero_point: Array | None, dtype: np.dtype[Any], *, saturate: bool = True) -> Array:
    """The codes that are nearest to so many steps from the zero point."""
    element = element_type_of(dtype)
    if element.kind != "float":
        steps = np.asarray(np.rint(steps))  # Before the zero point is added, which would change the direction of ties.
    if zero_point is not None and (offset := zero_point.astype(np.float32)).any():
        steps = np.add(steps, offset, out=None if element.kind == "float" else steps)
    if dtype.kind in "iu" and dtype.itemsize <= 2:  # Activations pass here in each run, so it saves three copies.
        return np.clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max, out=steps).astype(dtype)
    overflows = element.kind == "float" and element.bits == 8 and not saturate
    return np.asarray(steps.astype(dtype) if overflows else saturate_cast(steps, dtype))
