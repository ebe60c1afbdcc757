"""Operators that make constants, sizes and counts. The engine reads a Constant's tensor as it does a weight."""

from __future__ import annotations

from math import ceil, isfinite
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._symbolic import Contradiction, element_type
from fastonnx.reference._kernels._buffers import broadcast_view
from fastonnx.reference._kernels._registry import Array, kernel


@kernel("Identity")
def identity(x: Any) -> Any:
    return x


@kernel("ConstantOfShape")
def constant_of_shape(shape: Array, *, value: Array | None = None) -> Array:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return broadcast_view(fill, tuple(shape.ravel().tolist()))


@kernel("Shape")
def shape_(data: Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(data.shape[start:end], np.int64)


@kernel("Size")
def size(data: Array) -> Array:
    return np.array(data.size, np.int64)


@kernel("Range", widen=True)
def range_(start: Array, limit: Array, delta: Array) -> Array:
    first, last, step = start.item(), limit.item(), delta.item()
    if step == 0:
        raise Contradiction("range-step", "the step {2} is 0")
    if start.dtype.kind != "f":
        count = -((first - last) // step)
    elif isfinite(steps := (limit - start).item() / step):
        count = ceil(steps)
    else:
        raise Contradiction("range-step", f"there is no number of steps of {step} from {first} to {last}")
    values: Array = first + step * np.arange(max(count, 0), dtype=np.int64)
    return values.astype(start.dtype, copy=False)


@kernel("EyeLike")
def eye_like(x: Array, *, dtype: int | None = None, k: int = 0) -> Array:
    rows, columns = x.shape
    return np.eye(rows, columns, k, x.dtype if dtype is None else ELEMENT_TYPES[element_type("dtype", dtype)].dtype)
