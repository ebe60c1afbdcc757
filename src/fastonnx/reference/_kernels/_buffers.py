"""Memory for results. Fresh memory costs a page fault for each 4 KiB, which is more than most kernels do.

Every view of a buffer refers to it, so a buffer that only its pool refers to is free. No plan can get that wrong.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastonnx._limits import MAX_IDLE_BUFFER_BYTES
from fastonnx.reference._kernels._registry import Array

SMALLEST_REUSED = 2**16  # In bytes. The C allocator keeps smaller blocks itself.
_ALIGNMENT = 64
_MOST_BUFFERS = 48
_LARGEST_UNQUESTIONED = 2**28  # Elements.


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


def is_sole_owner(values: list[Any], index: int) -> bool:
    """Whether the array is contiguous and writable, and nothing but this place in the list leads to its memory."""
    if _references(values, index) != _UNUSED or not (
        values[index].flags.c_contiguous and values[index].flags.writeable
    ):
        return False
    base = [values[index].base]
    if base[0] is None:
        return True
    if type(base[0]) is not np.ndarray or base[0].base is not None:
        return False
    holders = 1 + [id(buffer) for buffer in _pool.buffers].count(id(base[0]))
    return _references(base, 0) == _UNUSED + holders


def spare_arrays(inputs: list[Any], positions: Sequence[int]) -> list[Array]:
    """Those at these positions that a kernel may write into, and that are large enough to be worth it."""
    spare = []
    for index in positions:
        if (
            type(inputs[index]) is np.ndarray
            and inputs[index].nbytes >= SMALLEST_REUSED
            and is_sole_owner(inputs, index)
        ):
            spare.append(inputs[index])
    return spare


def broadcast_view(x: Array, shape: tuple[int, ...]) -> Array:
    """It takes no memory, but is refused like an array that would not fit: to read it could take for ever."""
    if prod(shape) >= _LARGEST_UNQUESTIONED:
        np.empty(prod(shape) * x.itemsize, np.uint8)  # Untouched, so it costs only addresses.
    return np.broadcast_to(x, shape)
