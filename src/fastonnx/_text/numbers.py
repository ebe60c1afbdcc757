"""Decimal numbers in, one or a million at a time."""

import math
import re
import struct
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from fastonnx._text.scanner import varint


class IntegerType(NamedTuple):
    name: str
    low: int
    high: int


INT32 = IntegerType("int32", -(2**31), 2**31 - 1)
INT64 = IntegerType("int64", -(2**63), 2**63 - 1)
UINT64 = IntegerType("uint64", 0, 2**64 - 1)

INTEGER = re.compile(rb"-?[0-9]{1,400}")
FLOAT = re.compile(rb"-?(?:[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)

_FEW = 64  # below this, numpy's overhead is more than it saves
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103


def varints(values: Sequence[int]) -> bytes:
    """The payload of a packed integer field. The values must fit 64 bits."""
    if len(values) < _FEW:
        return b"".join(map(varint, values))
    import numpy as np

    rest = np.array(values, np.int64 if min(values) < 0 else np.uint64).view(np.uint64)
    groups = np.zeros((len(rest), max(1, -(-int(rest.max()).bit_length() // 7))), np.uint8)
    used = np.ones(groups.shape, bool)
    for index in range(groups.shape[1]):
        if index:
            used[:, index] = rest != 0
        groups[:, index] = (rest & 127) | (rest > 127) * np.uint64(128)
        rest = rest >> 7
    return groups[used].tobytes()


def checked_varints(values: Sequence[int], within: IntegerType) -> bytes:
    """Like `varints`, but raises `OverflowError` for a value that is out of range."""
    check_range(values, within)
    return varints(values)


def check_range(values: Sequence[int], within: IntegerType) -> None:
    if values and not (within.low <= min(values) and max(values) <= within.high):
        raise OverflowError


def doubles(values: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(values)}d", *values)


def floats(values: Sequence[float]) -> bytes:
    """The values as float32. Raises `OverflowError` for a finite value that would become infinite."""
    return struct.pack(f"<{len(values)}f", *values)


def decimal_doubles(texts: Sequence[bytes]) -> bytes:
    """The float64 nearest to each decimal. Raises `OverflowError` for a finite one that is too large."""
    return doubles(decimal_values(texts))


def decimal_floats(texts: Sequence[bytes]) -> bytes:
    """The float32 nearest to each decimal. Raises `OverflowError` for a finite one that is too large.

    Going through float64 rounds twice, which goes wrong when the first step lands on a tie (7.038531e-26 does).
    """
    values = decimal_values(texts)
    suspects: Sequence[int] = range(len(values))
    if len(values) >= _FEW:
        import numpy as np

        suspects = np.flatnonzero(np.array(values).view(np.uint64) & (2**28 - 1) == 0).tolist()
    for index in suspects:
        value = values[index]
        if _is_tie(value) and (exact := Decimal(texts[index].decode())) != (tie := Decimal.from_float(value)):
            values[index] = math.nextafter(value, math.inf if exact > tie else -math.inf)
    return floats(values)


def decimal_values(texts: Sequence[bytes]) -> list[float]:
    """The value of each decimal. Raises `OverflowError` for a finite one that is too large for float64."""
    values = list(map(float, texts))
    if not math.isfinite(sum(values)) and any(
        math.isinf(value) and b"i" not in text.lower() for value, text in zip(values, texts, strict=True)
    ):
        raise OverflowError
    return values


def _is_tie(value: float) -> bool:
    """Whether the value lies halfway between two float32."""
    if not abs(value) <= _FLOAT32_OVERFLOW:
        return False
    return math.ldexp(value, 24 - max(math.frexp(value)[1], -125)) % 1 == 0.5
