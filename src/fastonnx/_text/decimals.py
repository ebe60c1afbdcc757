"""Numbers out: floats with the fewest digits that read back as the same value, and whole tensors at a time."""

from __future__ import annotations

import math
from typing import Any

from fastonnx._text import numbers
from fastonnx._wire import primitives

_VALUES_PER_STEP = 16384
_WIDEST = 32  # characters that any number and its comma fit in
# Readers round a decimal to float32 at once or through float64. They agree on one that is clear of the ties.
_NEARLY_HALF = 0.4999999
_COMMA, _MINUS, _POINT, _ZERO, _EXPONENT = b",-.0e"


def shortest(value: float) -> float:
    """The float64 whose `repr` is the shortest decimal of this float32."""
    places = _places(abs(value))
    if places >= 0:
        scale = numbers.POWERS_OF_TEN[places]
        return (-1 if value < 0 else 1) * (_nearest(abs(value) * scale) / scale)
    if value == 0 or not math.isfinite(value):
        return value
    for form in (".6g", ".7g", ".8g"):
        text = format(value, form)
        candidate = float(text)
        if _reads_as(candidate, value) and _reads_as(numbers.untied(text.encode()), value):
            return candidate
    return float(format(value, ".9g"))


def _reads_as(candidate: float, value: float) -> bool:
    return primitives.float_bits(candidate) == primitives.float_bits(value)


def _places(magnitude: float) -> int:
    """How many decimal places a float32 needs, trailing zeros included; -1 if it is very small or large."""
    # In this range each power of ten is exact, so an integer divided by it is the float64 nearest to that decimal.
    if not 1e-13 <= magnitude < 1e5:
        return -1
    bits = primitives.float_bits(magnitude)
    exponent = bits >> 23
    exponent -= 127
    # The places for six digits, from the binary exponent: 1233 / 4096 is the logarithm of 2.
    places = 4 - (exponent * 1233 >> 12)
    places += magnitude * numbers.POWERS_OF_TEN[places] < 1e5
    above = (primitives.float_from_bits(bits + 1) - magnitude) * _NEARLY_HALF
    below = -above if bits & 0x7FFFFF else -above / 2
    if not _misses(magnitude, places, below, above):
        return places
    # Seven or eight digits; nine are always enough. No processor could predict a branch on which it is.
    needs_eight = _misses(magnitude, places + 1, below, above)
    return places + 1 + needs_eight + (needs_eight & _misses(magnitude, places + 2, below, above))


def _misses(magnitude: float, places: int, below: float, above: float) -> bool:
    """Whether rounding to so many places moves the number out of these bounds."""
    scale = numbers.POWERS_OF_TEN[places]
    error = _nearest(magnitude * scale) - magnitude * scale
    return (error <= below * scale) | (error >= above * scale)


def _nearest(magnitude: float) -> int:
    whole = int(magnitude + 0.5)
    return whole - (whole & 1) if whole - magnitude == 0.5 else whole


def spelled(value: float) -> str:
    """The `repr` of the value, except that a NaN keeps its sign."""
    return "-nan" if value != value and math.copysign(1, value) < 0 else repr(value)


def listed(data: Any, code: str) -> list[str]:
    """The little-endian numbers in a buffer as onnx prints them, in pieces. Join those with commas.

    `code` is their type as in numpy: `f4`, `f8`, or `i` or `u` and a width. A float has an exponent if that is shorter.
    """
    view = memoryview(data).cast("B")
    width = int(code[1])
    step = width * _VALUES_PER_STEP
    if len(view) <= step:
        return [_listed(view, code[0], width)] if len(view) else []
    return [_listed(view[start : start + step], code[0], width) for start in range(0, len(view), step)]


def _listed(view: Any, kind: str, width: int) -> str:
    count = len(view) // width
    characters = primitives.new_scratch(count * _WIDEST)
    source, target = primitives.address_of(view), primitives.address_of(characters)
    is_float, is_signed = kind == "f", kind == "i"
    doubles = view.cast("d") if is_float and width == 8 else None
    # Each float's places are found in a pass of their own, in which the processor can work on several at once.
    singles = count if is_float and doubles is None else 0
    room = primitives.new_scratch(singles)
    places = primitives.address_of(room)
    for index in range(singles):
        places[index] = _places(abs(primitives.float_from_bits(_bits_at(source, index, 4)))) + 1
    at = 0
    for index in range(count):
        bits = _bits_at(source, index, width)
        if doubles is not None:
            at = _put_text(target, at, _compact(doubles[index], doubles[index]))
        elif is_float:
            at = _put_float(target, at, bits, places[index] - 1)
        elif is_signed and bits >> 8 * width - 1:
            target[at] = _MINUS
            sign = bits >> 8 * width - 1 << 8 * width - 1
            at = _put_decimal(target, at + 1, sign - (bits - sign), 0)
        else:
            at = _put_decimal(target, at, bits, 0)
        target[at] = _COMMA
        at += 1
    return primitives.bytes_at(target, 0, max(at - 1, 0)).decode()


def _bits_at(source: primitives.Address, index: int, width: int) -> int:
    bits = 0
    for offset in range(width):
        bits = bits << 8 | source[(index + 1) * width - 1 - offset]
    return bits


def _put_float(target: primitives.Address, at: int, bits: int, places: int) -> int:
    target[at] = _MINUS
    at += bits >> 31
    magnitude = primitives.float_from_bits(bits & 0x7FFFFFFF)
    if magnitude == 0:
        return _put_decimal(target, at, 0, 0)
    if places < 0:
        return _put_text(target, at, _compact(shortest(magnitude), magnitude))
    scale = numbers.POWERS_OF_TEN[places]
    digits = _nearest(magnitude * scale)
    while places > 0 and digits % 10 == 0:
        digits //= 10
        places -= 1
    count = _count_digits(digits)
    if places + 2 <= count + (count > 1) + 4:
        return _put_decimal(target, at, digits, places)
    at = _put_decimal(target, at, digits, count - 1)
    target[at] = _EXPONENT
    target[at + 1] = _MINUS
    target[at + 2] = _ZERO + (places - count + 1) // 10
    target[at + 3] = _ZERO + (places - count + 1) % 10
    return at + 4


def _count_digits(digits: int) -> int:
    count = 1
    while digits >= 100_000:
        digits //= 100_000
        count += 5
    return count + (digits >= 10) + (digits >= 100) + (digits >= 1000) + (digits >= 10_000)


def _put_decimal(target: primitives.Address, at: int, digits: int, places: int) -> int:
    """Write `digits` with a point before the last `places` of them, and return where they end."""
    count = max(_count_digits(digits), places + 1)
    end = position = at + count + (places > 0)
    for index in range(count):
        if index == places and places > 0:
            position -= 1
            target[position] = _POINT
        position -= 1
        target[position] = _ZERO + digits % 10
        digits //= 10
    return end


def _put_text(target: primitives.Address, at: int, text: str) -> int:
    primitives.put_ascii(target, at, text)
    return at + len(text)


def _compact(rounded: float, exact: float) -> str:
    """The digits of `rounded`, with or without an exponent."""
    text = spelled(rounded)
    if 1e-3 <= abs(exact) < 1e5 or exact == 0 or not math.isfinite(exact):
        return text.removesuffix(".0")
    mantissa, _, exponent = text.lstrip("-").partition("e")
    scientific = text if exponent else format(rounded, f".{len(mantissa.replace('.', '').strip('0')) - 1}e")
    plain = format(exact, ".0f") if abs(exact) >= 1e5 and float(exact).is_integer() else text
    return plain if len(plain) <= len(scientific) else scientific
