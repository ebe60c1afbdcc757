# cython: cdivision=True, infer_types=True
"""Functions of contiguous float32, named as in numpy and written without branches so that compilers vectorise them.

Each is within a few units in the last place, and keeps NaN, the infinities, subnormal numbers and the sign of zero.
A literal is a double in C, so each passes through a parameter, which makes it a float.
"""

# The C names are declared in the .pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return"

from typing import Any

import cython

Floats = Any


def _select(condition: bool, yes: float, no: float) -> float:
    return yes if condition else no


def _line(x: float, slope: float, intercept: float) -> float:
    return x * slope + intercept


def _polynomial(x: float, c0: float, c1: float, c2: float, c3: float, c4: float, c5: float, c6: float) -> float:
    return (((((c6 * x + c5) * x + c4) * x + c3) * x + c2) * x + c1) * x + c0


def _rounded(x: float, scale: float) -> float:
    """`x * scale` plus 1.5 * 2**23, where floats are whole: the nearest integer is in the low bits."""
    return _line(x, scale, 12582912.0)


def _whole(rounded: float) -> float:
    return _line(rounded, 1, -12582912.0)


def _excess(x: float, doublings: float) -> float:
    """`exp(x) / 2**doublings - 1`, for the nearest number of doublings. ln 2 is taken away in two parts."""
    rest = _line(doublings, 2.12194440e-4, _line(doublings, -0.693359375, x))
    return rest * _polynomial(rest, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040)


def _exp(x: float) -> float:
    # Underflow is slow on some processors, and masked attention is full of it.
    bounded = _select(x < -104, 0, _select(x > 89, 89, x))
    rounded = _rounded(bounded, 1.44269504)
    # Two factors, since the power of two may itself be out of range.
    exponents = bits_of(rounded) - 0x4B400000 + 254
    first, second = float_of(exponents >> 1 << 23), float_of((exponents - (exponents >> 1)) << 23)
    return _select(x < -104, 0, _line(_excess(bounded, _whole(rounded)), first, first) * second)


def _small_expm1(x: float) -> float:
    """Up to 20."""
    bounded = _select(x < -20, -20, x)
    rounded = _rounded(bounded, 1.44269504)
    power = float_of((bits_of(rounded) + 127) << 23)
    return copysignf(_line(_excess(bounded, _whole(rounded)), power, _line(power, 1, -1)), x)


def _tanh(x: float) -> float:
    excess = _small_expm1(-fabsf(x + x))
    return copysignf(excess / _line(excess, 1, 2), x)


def _erf(x: float) -> float:
    """The polynomials are minimax fits: to erf(x)/x below 1, and to ln(1 - erf(x)) from there to 4."""
    size = _select(fabsf(x) > 4, 4, fabsf(x))
    near = _polynomial(
        size * size, 1.12837917, -0.376126258, 0.112835851, -0.0268538099, 0.00518832309, -8.01014725e-4, 7.85368821e-5
    )
    far = _polynomial(
        size, -3.53597386e-4, -1.12704051, -0.638224924, -0.103037995, 0.0218056052, -0.00293967602, 1.85580728e-4
    )
    return copysignf(_select(size < 1, size * near, _small_expm1(far)), x)


def _log(x: float) -> float:
    """x is a power of two times a number near 1, whose logarithm is twice the inverse tanh of `ratio`."""
    tiny = x < _line(0, 0, 1.17549435e-38)
    shifted = bits_of(x * _select(tiny, 8388608.0, 1)) + (0x3F800000 - 0x3F3504F3)
    doublings = _whole(float_of((shifted >> 23) + 0x4B400000)) - _select(tiny, 150, 127)
    near = float_of((shifted & 0x7FFFFF) + 0x3F3504F3)
    ratio = _line(near, 1, -1) / _line(near, 1, 1)
    series = ratio * _polynomial(ratio * ratio, 2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13)
    result = _line(doublings, 0.693359375, _line(doublings, -2.12194440e-4, series))
    return _select(x > 0, _select(x == INFINITY, x, result), _select(x == 0, -INFINITY, NAN))


def _log1p(x: float) -> float:
    """The quotient makes up for the rounding of the sum."""
    total = _line(x, 1, 1)
    return _select((total == 1) | (x == INFINITY), x, _log(total) * (x / _line(total, 1, -1)))


def _sine(x: float, lead: float) -> float:
    """`sin(x + lead*pi)`, while x is small enough for a double to take away the multiples of pi."""
    rounded = _rounded(_line(x, 0.318309886, lead), 1)
    rest = x - (_whole(rounded) - lead) * 3.141592653589793
    series = _polynomial(rest * rest, 1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -2.50521084e-8, 1.6059044e-10)
    return float_of(bits_of(rest * series) ^ (bits_of(rounded) << 31))


def _sines(y: Floats, a: Floats, is_cosine: bool, count: int) -> None:
    large = 0
    for i in range(count):
        y[i] = _select((a[i] == 0) & (not is_cosine), a[i], _sine(a[i], _select(is_cosine, 0.5, 0)))
        large |= fabsf(a[i]) > 65536
    for i in range(count if large else 0):
        if fabsf(a[i]) > 65536:
            y[i] = cosf(a[i]) if is_cosine else sinf(a[i])


def _sum(a: Floats, count: int) -> float:
    """In 16 lanes, since a compiler may not reorder one sum."""
    lanes = cython.declare(cython.float[16])
    for lane in range(16):
        lanes[lane] = 0
    for block in range(count >> 4):
        for lane in range(16):
            lanes[lane] += a[16 * block + lane]
    for lane in range(count & 15):
        lanes[lane] += a[(count & ~15) + lane]
    for lane in range(4):
        lanes[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12])
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])


def _rank(bits: int) -> int:
    """Integers in the order of the floats that have these bits. It is its own inverse."""
    return bits ^ (bits >> 31 & 0x7FFFFFFF)


def _max(a: Floats, count: int) -> float:
    """As integers, whose maximum a compiler may reorder."""
    highest, unordered = _rank(bits_of(-INFINITY)), 0
    for i in range(count):
        highest = max(highest, _rank(bits_of(a[i])))
        unordered |= a[i] != a[i]
    return NAN if unordered else float_of(_rank(highest))


def _apply_with_single(function: int, y: Floats, a: Floats, b: float, count: int) -> None:
    if function == ADD:
        for i in range(count):
            y[i] = a[i] + b
    elif function == SUBTRACT:
        for i in range(count):
            y[i] = a[i] - b
    elif function == MULTIPLY:
        for i in range(count):
            y[i] = a[i] * b
    elif function == DIVIDE:
        for i in range(count):
            y[i] = a[i] / b
    else:
        for i in range(count):
            y[i] = larger(a[i], b)


def _apply(function: int, y: Floats, a: Floats, b: Floats, c: Floats, count: int) -> None:
    """The complement of a function from ADD to MAXIMUM takes `b[0]` for every element."""
    if function < 0:
        _apply_with_single(~function, y, a, b[0], count)
    elif function == ADD:
        for i in range(count):
            y[i] = a[i] + b[i]
    elif function == SUBTRACT:
        for i in range(count):
            y[i] = a[i] - b[i]
    elif function == MULTIPLY:
        for i in range(count):
            y[i] = a[i] * b[i]
    elif function == DIVIDE:
        for i in range(count):
            y[i] = a[i] / b[i]
    elif function == MAXIMUM:
        for i in range(count):
            y[i] = larger(a[i], b[i])
    elif function == MINIMUM:
        for i in range(count):
            y[i] = -larger(-a[i], -b[i])
    elif function == LESS:
        for i in range(count):
            y[i] = _select(a[i] < b[i], 1, 0)
    elif function == EQUAL:
        for i in range(count):
            y[i] = _select(a[i] == b[i], 1, 0)
    elif function == WHERE:
        for i in range(count):
            y[i] = _select(a[i] != 0, b[i], c[i])
    elif function == NEGATIVE:
        for i in range(count):
            y[i] = -a[i]
    elif function == ABSOLUTE:
        for i in range(count):
            y[i] = fabsf(a[i])
    elif function == SQRT:
        for i in range(count):
            y[i] = sqrtf(a[i])
    elif function == EXP:
        for i in range(count):
            y[i] = _exp(a[i])
    elif function == EXPM1:
        for i in range(count):
            y[i] = _select(a[i] > 20, _exp(a[i]), _small_expm1(a[i]))
    elif function == LOG:
        for i in range(count):
            y[i] = _log(a[i])
    elif function == LOG1P:
        for i in range(count):
            y[i] = _log1p(a[i])
    elif function == TANH:
        for i in range(count):
            y[i] = _tanh(a[i])
    elif function == ERF:
        for i in range(count):
            y[i] = _erf(a[i])
    elif function in (SIN, COS):
        _sines(y, a, function == COS, count)
    elif function == FILL:
        value = a[0]
        for i in range(count):
            y[i] = value
    else:
        y[0] = _sum(a, count) if function == SUM else _max(a, count)


def _entry(function: int, y: Floats, a: Floats, b: Floats, c: Floats, count: int) -> None:
    _apply(function, y, a, b, c, count)


def entry_address() -> int:
    """For another module to call. Were it to cimport this one, C would give its pointers `vectorized`'s attributes."""
    return cython.cast(cython.size_t, _entry)


def codes() -> dict[str, int]:
    arithmetic = {"add": ADD, "subtract": SUBTRACT, "multiply": MULTIPLY, "divide": DIVIDE}
    choices = {"maximum": MAXIMUM, "minimum": MINIMUM, "less": LESS, "equal": EQUAL, "where": WHERE}
    exact = {"negative": NEGATIVE, "absolute": ABSOLUTE, "sqrt": SQRT, "fill": FILL}
    exponential = {"exp": EXP, "expm1": EXPM1, "log": LOG, "log1p": LOG1P, "tanh": TANH, "erf": ERF}
    return arithmetic | choices | exact | exponential | {"sin": SIN, "cos": COS, "sum": SUM, "max": MAX}
