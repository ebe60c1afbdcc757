"""Memory for results. Fresh memory costs a page fault for each 4 KiB, which is more than most kernels do.

Every view of a buffer refers to it, so a buffer that only its pool refers to is free. No plan can get that wrong.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from fastonnx._limits import MAX_IDLE_BUFFER_BYTES
from fastonnx.reference._kernels._registry import Array

SMALLEST_REUSED = 2**16  # In bytes. The C allocator keeps smaller blocks itself.
_ALIGNMENT = 64
_MOST_BUFFERS = 48


class _Pool(threading.local):
    def __init__(self) -> None:
        self.buffers: list[Array] = []  # The most recently used, and so likeliest to be in a cache, is last.


_pool = _Pool()


def _references(buffers: list[Array], index: int) -> int:
    return sys.getrefcount(buffers[index])


_UNUSED = _references([np.empty(0)], 0)


def empty(shape: Sequence[int], dtype: DTypeLike) -> Array:
    """`np.empty`, in memory that an earlier value no longer needs."""
    dtype = np.dtype(dtype)
    size = prod(shape) * dtype.itemsize
    if size < SMALLEST_REUSED or dtype.hasobject:
        return np.empty(shape, dtype)
    buffer = _take(size + _ALIGNMENT)
    return np.ndarray(shape, dtype, buffer, -buffer.__array_interface__["data"][0] % _ALIGNMENT)


def result_buffer(shape: tuple[int, ...], dtype: DTypeLike, spare: Sequence[Array]) -> Array:
    """Where to write a result whose each element needs only the same element of the inputs, or is read before written.

    `spare` has those of the node's inputs that are contiguous and that nothing will read again.
    """
    for candidate in spare:
        if candidate.shape == shape and candidate.dtype == dtype:
            return candidate
    return empty(shape, dtype)


def _take(size: int) -> Array:
    buffers = _pool.buffers
    for index in reversed(range(len(buffers))):
        if size <= len(buffers[index]) <= 2 * size and _references(buffers, index) == _UNUSED:
            buffers.append(buffers.pop(index))
            return buffers[-1]
    _drop_idle(buffers, MAX_IDLE_BUFFER_BYTES - size)
    del buffers[:-_MOST_BUFFERS]
    buffers.append(np.empty(size, np.uint8))
    return buffers[-1]


def _drop_idle(buffers: list[Array], allowance: int) -> None:
    for index in reversed(range(len(buffers))):
        if _references(buffers, index) == _UNUSED:
            allowance -= len(buffers[index])
            if allowance < 0:
                allowance += len(buffers.pop(index))


def end_run() -> None:
    """Gives up the buffers that are still in use, which now belong to the caller, and the idle ones past the limit."""
    buffers = _pool.buffers
    buffers[:] = [buffers[index] for index in range(len(buffers)) if _references(buffers, index) == _UNUSED]
    _drop_idle(buffers, MAX_IDLE_BUFFER_BYTES)
