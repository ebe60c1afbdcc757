"""Decimal numbers in, one or a million at a time."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._text import scanner
from fastonnx._text.scanner import Scanner
from fastonnx._wire import primitives
from fastonnx._wire.writer import WireWriter


class IntegerType(NamedTuple):
    name: str
    low: int
    high: int


INT32 = IntegerType("int32", -(2**31), 2**31 - 1)
INT64 = IntegerType("int64", -(2**63), 2**63 - 1)
UINT64 = IntegerType("uint64", 0, 2**64 - 1)

INTEGER = re.compile(rb"-?[0-9]{1,400}")
FLOAT = re.compile(rb"-?(?:[0-9]++(?:\.[0-9]*+)?(?:e[-+]?[0-9]++)?|inf|infinity|nan)", re.IGNORECASE)

# Those that float64 holds exactly.
POWERS_OF_TEN = [float(10**exponent) for exponent in range(23)]

_PLUS, _MINUS, _POINT, _ZERO, _NINE, _EXPONENT = b"+-.09e"
_LOWER_CASE = 32
_ROOM_FOR_A_DIGIT = 2**53 // 10
# Veltkamp's splitting with this factor rounds a float64 to 26 bits.
_SPLITTER = 2.0**27 + 1
_LARGEST_FLOAT32 = 2.0**128 - 2.0**104


def varints(values: Sequence[int], within: IntegerType) -> bytes:
    """The payload of a packed integer field. Raises `OverflowError` for a value that is out of range."""
    if values and not (within.low <= min(values) and max(values) <= within.high):
        raise OverflowError
    out = WireWriter()
    for value in values:
        out.put_varint(primitives.to_unsigned(value) if value < 0 else value)
    return out.joined()


def floats(values: Sequence[float], width: int) -> bytes:
    """The values in 4 or 8 bytes each. Raises `OverflowError` for a finite value that would become infinite."""
    return struct.pack(f"<{len(values)}{'f' if width == 4 else 'd'}", *values)


def decimal_value(literal: bytes) -> float:
    """The float64 nearest to a decimal. Raises `OverflowError` for a finite one that is too large."""
    value = float(literal)
    if math.isinf(value) and b"i" not in literal.lower():
        raise OverflowError
    return value


def untied(literal: bytes) -> float:
    """Like `decimal_value`, but a float64 that rounds to the float32 nearest to the decimal.

    Rounding twice goes wrong when the first step lands on a tie, as it does for 7.038531e-26.
    """
    value = decimal_value(literal)
    if not _is_tie(value):
        return value
    from decimal import Decimal

    exact, tie = Decimal(literal.decode()), Decimal.from_float(value)
    return value if exact == tie else math.nextafter(value, math.inf if exact > tie else -math.inf)


def _is_tie(value: float) -> bool:
    """Whether the value lies halfway between two float32, or past the last."""
    spread = value * _SPLITTER
    if spread - (spread - value) != value and abs(value) < _LARGEST_FLOAT32:  # it has more bits than a tie
        return False
    nearest = primitives.float_from_bits(primitives.float_bits(value))
    opposite = value + (value - nearest)
    return nearest != value and primitives.float_from_bits(primitives.float_bits(opposite)) == opposite


def read_run(text: Scanner, within: IntegerType | None, width: int, separator: bytes, tag: bytes) -> bytes:
    """Read numbers with `separator` between them (just one if it is empty), and encode each after `tag`.

    They are integers if `within` is given, else floats of `width` bytes. This is the quick way for the usual spelling:
    it stops before any number that needs a closer look, and returns b"" if that is the first.
    """
    out = WireWriter()
    low, high = (0, 0) if within is None else (within.low, min(within.high, 2**63 - 1))
    end = text.position
    while True:
        code = _code_at(text, text.position)
        if not _MINUS <= code <= _NINE:
            text.peek()
        if not (_put_float(text, out, tag, width) if within is None else _put_integer(text, out, tag, low, high)):
            break
        end = text.position
        if len(separator) == 1 and _code_at(text, end) == separator[0]:
            text.position += 1
        elif not separator or not text.take_text(separator):
            break
    text.rewind(end)
    return out.joined()


def _code_at(text: Scanner, position: int) -> int:
    """`Scanner.code_at`, which the C compiler cannot inline from another module."""
    code: int = text._codes[position] if position < text.stop else -1
    return code


def _put_integer(text: Scanner, out: WireWriter, tag: bytes, low: int, high: int) -> bool:
    is_negative = _code_at(text, text.position) == _MINUS
    first = at = text.position + is_negative
    value = 0
    while _ZERO <= (code := _code_at(text, at)) <= _NINE and at - first < 18:
        value = value * 10 + code - _ZERO
        at += 1
    if is_negative:
        value = -value
    is_octal = at - first > 1 and _code_at(text, first) == _ZERO
    if at == first or is_octal or scanner.continues_literal(_code_at(text, at)) or not low <= value <= high:
        return False
    if tag:
        out.put_raw(tag)
    out.put_varint(primitives.to_unsigned(value))
    text.position = at
    return True


def _put_float(text: Scanner, out: WireWriter, tag: bytes, width: int) -> bool:
    is_negative = _code_at(text, text.position) == _MINUS
    at = text.position + is_negative
    code = _code_at(text, at)
    if not _ZERO <= code <= _NINE:
        return False
    digits = exponent = 0
    is_exact, has_point = True, False
    while _ZERO <= code <= _NINE or (code == _POINT and not has_point):
        if code == _POINT:
            has_point = True
        elif digits < _ROOM_FOR_A_DIGIT:
            digits = digits * 10 + code - _ZERO
            exponent -= has_point
        else:
            is_exact = False
        at += 1
        code = _code_at(text, at)
    if code | _LOWER_CASE == _EXPONENT:
        sign = _code_at(text, at + 1)
        first = at = at + 1 + (sign in (_MINUS, _PLUS))
        power = 0
        while _ZERO <= (code := _code_at(text, at)) <= _NINE and at - first < 4:
            power = power * 10 + code - _ZERO
            at += 1
        if at == first:
            return False
        exponent += -power if sign == _MINUS else power
    if scanner.continues_literal(_code_at(text, at)):
        return False
    if is_exact and -22 <= exponent <= 22:  # one operation on two exact numbers rounds correctly
        scale = POWERS_OF_TEN[-exponent if exponent < 0 else exponent]
        value = digits / scale if exponent < 0 else digits * scale
        value = -value if is_negative else value
    else:
        value = float(text.data[text.position : at])
    if abs(value) > _LARGEST_FLOAT32 or (width == 4 and _is_tie(value)):
        return False
    if tag:
        out.put_raw(tag)
    if width == 4:
        out.put_fixed(primitives.float_bits(value), 4)
    else:
        out.put_raw(struct.pack("<d", value))
    text.position = at
    return True
