"""Arithmetic on the elements of small tensors, which may be formulas. A boolean is 0, 1, or a formula that is either.

Sizes are taken to fit in 32-bit integers, and to be exact as 32-bit floats.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import reduce

from fastonnx._element_types import BOOL, ELEMENT_TYPES, FLOAT16, ElementType, is_float
from fastonnx._symbolic import (
    STRUCT_CODES,
    UNKNOWN,
    Dim,
    Element,
    Formula,
    Ratio,
    at_least,
    ceil_divide,
    differ,
    largest_coefficient,
    maximum,
    minimum,
    truncate_divide,
)

# A float takes part in a formula only if it has so few bits that products with sizes are not rounded.
_LARGEST_DENOMINATOR = 1 << 10
_LARGEST_NUMERATOR = 1 << 8
_LARGEST_EXACT_FLOAT = 1 << 24


def is_symbolic(element: Element) -> bool:
    return isinstance(element, Formula | Ratio)


def as_stored(element: Element, elem_type: int) -> Element:
    """The result of exact arithmetic as that element type holds it: wrapped around, rounded, or no longer known."""
    kind = ELEMENT_TYPES[elem_type]
    if kind is BOOL:
        return element
    if isinstance(element, Formula | Ratio):
        return element if _fits(element, kind) else UNKNOWN
    if kind.kind != "float":
        low = -(1 << kind.bits - 1) if kind.kind == "int" else 0
        return (int(element) - low) % (1 << kind.bits) + low
    if element != element:
        return UNKNOWN
    try:
        rounded: float = struct.unpack(STRUCT_CODES[elem_type], struct.pack(STRUCT_CODES[elem_type], element))[0]
    except (OverflowError, struct.error):
        return UNKNOWN
    # Runtimes compute a chain of half-precision operators in single precision, so where they round is not known.
    return UNKNOWN if kind is FLOAT16 and rounded != element else rounded


def _fits(element: Formula | Ratio, kind: ElementType) -> bool:
    top = element.numerator if isinstance(element, Ratio) else element
    if kind.bits < 32 or (kind.kind == "uint" and not at_least(top, 0)):
        return False
    limit = _LARGEST_EXACT_FLOAT if kind.kind == "float" else (1 << kind.bits - 1) - 1
    return isinstance(top, int) or largest_coefficient(top) < limit


def cast(element: Element, to: int) -> Element:
    if to == BOOL.number:
        return negation(equal(element, 0))
    if is_float(to):
        return as_stored(element, to)
    if isinstance(element, Ratio):
        return as_stored(truncate_divide(*element), to)
    if isinstance(element, float):  # Out of range, the result is undefined.
        return int(element) if math.isfinite(element) and as_stored(int(element), to) == int(element) else UNKNOWN
    return as_stored(element, to)


def as_ratio(element: Element) -> Ratio:
    """The numerator is `UNKNOWN` if the element is no exact quotient."""
    if isinstance(element, Ratio):
        return element
    if not isinstance(element, float):
        return Ratio(element, 1)
    numerator, denominator = element.as_integer_ratio() if math.isfinite(element) else (0, 0)
    limit = _LARGEST_EXACT_FLOAT if denominator == 1 else _LARGEST_NUMERATOR
    exact = 0 < denominator <= _LARGEST_DENOMINATOR and abs(numerator) <= limit
    return Ratio(numerator, denominator) if exact else Ratio(UNKNOWN, 1)


def _quotient(numerator: Dim, denominator: Dim) -> Element:
    if numerator is UNKNOWN or denominator is UNKNOWN or denominator == 0:
        return UNKNOWN
    if isinstance(numerator, int) and isinstance(denominator, int):
        return numerator / denominator
    if not at_least(denominator, 0):
        return _quotient(-numerator, -denominator) if at_least(0, denominator) else UNKNOWN
    return numerator // denominator if numerator % denominator == 0 else Ratio(numerator, denominator)


def _exact(element: Element) -> Ratio:
    """A quotient such as `n/3` was rounded when it was computed: it can be floored, but `n/3*3` may not be `n`."""
    ratio = as_ratio(element)
    exact = isinstance(ratio.denominator, int) and ratio.denominator.bit_count() == 1
    return ratio if exact else Ratio(UNKNOWN, 1)


def add(left: Element, right: Element) -> Element:
    if isinstance(left, int | Formula) and isinstance(right, int | Formula):
        return left + right
    if isinstance(left, int | float) and isinstance(right, int | float):
        return left + right
    (a, b), (c, d) = as_ratio(left), as_ratio(right)
    if b != 1 and d != 1:
        (a, b), (c, d) = _exact(left), _exact(right)
    return _quotient(a * d + c * b, b * d)


def negative(element: Element) -> Element:
    return Ratio(-element.numerator, element.denominator) if isinstance(element, Ratio) else -element


def subtract(left: Element, right: Element) -> Element:
    return add(left, negative(right))


def multiply(left: Element, right: Element) -> Element:
    if isinstance(left, int | Formula) and isinstance(right, int | Formula):
        return left * right
    if isinstance(left, int | float) and isinstance(right, int | float):
        return left * right
    (a, b), (c, d) = _exact(left), _exact(right)
    return UNKNOWN if a is UNKNOWN or c is UNKNOWN else _quotient(a * c, b * d)


def true_divide(left: Element, right: Element) -> Element:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return left / right if right else UNKNOWN
    (a, b), (c, d) = _exact(left), _exact(right)
    return _quotient(a * d, b * c)


def floor(element: Element) -> Element:
    if isinstance(element, Ratio):
        return element.numerator // element.denominator
    return math.floor(element) if isinstance(element, float) and math.isfinite(element) else element


def ceil(element: Element) -> Element:
    return ceil_divide(*element) if isinstance(element, Ratio) else negative(floor(negative(element)))


def round_to_even(element: Element) -> Element:
    if isinstance(element, Ratio):
        a, b = _exact(element)
        # How many even numbers, and how many odd ones, it has reached. A tie reaches only an even one.
        return (2 * a + b) // (4 * b) + (2 * a + 3 * b - 1) // (4 * b)
    return round(element) if isinstance(element, float) and math.isfinite(element) else element


def as_whole(element: Element) -> Dim:
    """`UNKNOWN` unless it is a whole number that a float holds exactly."""
    numerator, denominator = as_ratio(element)
    return numerator if denominator == 1 else UNKNOWN


def reduce_floats(function: Callable[[Element, Element], Element], group: Sequence[Element], elem_type: int) -> Element:
    """A sum or product, if no order of the operands would round it: they are sizes, and the result is exact."""
    sizes = [as_whole(element) for element in group]
    if not all(at_least(size, 0) for size in sizes):
        return UNKNOWN
    result = reduce(function, sizes)  # type: ignore[arg-type]
    return UNKNOWN if isinstance(result, int) and result > _LARGEST_EXACT_FLOAT else as_stored(result, elem_type)


def _comparable(left: Element, right: Element) -> tuple[Dim, Dim]:
    if isinstance(left, int | Formula) and isinstance(right, int | Formula):
        return left, right
    (a, b), (c, d) = _exact(left), _exact(right)
    return a * d, c * b


def less(left: Element, right: Element) -> Dim:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return int(left < right)
    a, b = _comparable(left, right)
    if at_least(a, b):
        return 0
    return 1 if at_least(b, a + 1) else minimum(maximum(b - a, 0), 1)


def equal(left: Element, right: Element) -> Dim:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return int(left == right)
    a, b = _comparable(left, right)
    return 0 if differ(a, b) else 1 - minimum(maximum(a - b, b - a), 1)


def negation(truth: Dim) -> Dim:
    return 1 - truth


def smaller(left: Element, right: Element) -> Element:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return min(left, right)
    if isinstance(left, int | Formula) and isinstance(right, int | Formula):
        return minimum(left, right)
    (a, b), (c, d) = _exact(left), _exact(right)
    return _quotient(minimum(a * d, c * b), b * d)


def larger(left: Element, right: Element) -> Element:
    if isinstance(left, int | Formula) and isinstance(right, int | Formula):
        return maximum(left, right)
    return negative(smaller(negative(left), negative(right)))


def select(condition: Dim, yes: Dim, no: Dim) -> Dim:
    """`yes if condition else no`."""
    if isinstance(condition, int):
        return yes if condition else no
    if yes == no:
        return yes
    if condition is UNKNOWN:
        return UNKNOWN
    if condition in (less(yes, no), negation(less(no, yes))):
        return minimum(yes, no)
    if condition in (less(no, yes), negation(less(yes, no))):
        return maximum(yes, no)
    return no + condition * (yes - no)


def choose(condition: Element, yes: Element, no: Element) -> Element:
    """`select` for elements of any type."""
    if not isinstance(condition, Formula) or yes == no:
        return no if condition == 0 else yes
    if -1 in (yes, no):  # To a Reshape it is no size, and inside a formula it would be taken for one.
        return UNKNOWN
    if isinstance(yes, int | Formula) and isinstance(no, int | Formula):
        return select(condition, yes, no)
    (a, b), (c, d) = _exact(yes), _exact(no)
    return _quotient(select(condition, a * d, c * b), b * d)
