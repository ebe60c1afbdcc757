"""What the kernels that move elements share."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastonnx._symbolic import Contradiction
from fastonnx.reference._kernels._registry import Array

ALL = slice(None)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """Applies an index to one axis, which may count from the back. The result is always an array."""
    return (*[ALL] * axis, index, ...) if axis >= 0 else (..., index, *[ALL] * (-axis - 1))


def indexed(x: Array, *index: Any) -> Array:
    """`x[index]`, but always an array."""
    full: Any = (*index, ...)
    return x[full]


def zero_of(dtype: np.dtype[Any]) -> Array:
    return np.array("", object) if dtype.hasobject else np.zeros((), dtype)


def expect_in_range(indices: Array, size: int, axis: int) -> None:
    """For a node's second input, which addresses an axis of its first."""
    for index in (indices.min(), indices.max()) if indices.size else ():
        if not -size <= int(index) < size:
            cause = f"indices {{1}} hold {index}, but axis {axis} of {{0}} has {size} elements"
            raise Contradiction("index-range", cause)
