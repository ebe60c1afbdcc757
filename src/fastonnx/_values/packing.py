"""Packing of 6-, 4- and 2-bit elements, least significant bits first.

An unpacked element is a *code*: one byte with the element in its low bits, which is how ml_dtypes holds it. A *group*
is the fewest elements that fill whole bytes. Read as one little-endian integer, a group's codes are packed by a few
shifts and masks, so every numpy call runs over contiguous memory.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

GROUP_SIZE = {2: 4, 4: 2, 6: 4}

# Groups handled at a time: the temporary arrays then stay in the processor's cache, whatever the tensor's size.
_BATCH = 1 << 15


def pack(codes: NDArray[np.uint8], bits: int) -> NDArray[np.uint8]:
    """Pack the low `bits` of each of a flat array's codes. The last byte is padded with zeros."""
    group_size = GROUP_SIZE[bits]
    group_bytes = group_size * bits // 8
    mask = (1 << bits) - 1
    packed = np.empty((-(-codes.size // group_size), group_bytes), np.uint8)
    for start in range(0, len(packed), _BATCH):
        batch = codes[start * group_size : (start + _BATCH) * group_size]
        spread = _whole_groups(batch, group_size).view(f"<u{group_size}")
        tight = spread & mask
        for place in range(1, group_size):
            tight |= (spread >> place * (8 - bits)) & (mask << place * bits)
        for byte in range(group_bytes):
            packed[start : start + _BATCH, byte] = tight >> 8 * byte
    return packed.reshape(-1)[: (codes.size * bits + 7) // 8]


def unpack(packed: NDArray[np.uint8], bits: int, count: int) -> NDArray[np.uint8]:
    """The first `count` codes of a flat packed array, which must hold that many."""
    group_size = GROUP_SIZE[bits]
    group_bytes = group_size * bits // 8
    mask = (1 << bits) - 1
    codes = np.empty(-(-count // group_size), f"<u{group_size}")
    for start in range(0, len(codes), _BATCH):
        spread = codes[start : start + _BATCH]
        batch = _whole_groups(packed[start * group_bytes : (start + len(spread)) * group_bytes], group_bytes)
        tight = batch[::group_bytes].astype(codes.dtype)
        for byte in range(1, group_bytes):
            tight |= batch[byte::group_bytes].astype(codes.dtype) << 8 * byte
        np.bitwise_and(tight, mask, out=spread)
        for place in range(1, group_size):
            spread |= (tight << place * (8 - bits)) & (mask << 8 * place)
    return codes.view(np.uint8)[:count]


def _whole_groups(data: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    missing = -data.size % size
    return np.concatenate([data, np.zeros(missing, np.uint8)]) if missing else np.ascontiguousarray(data)
