"""The canonical forms of `//`, `%`, `min` and `max`. A divisor is taken not to be zero: that run would fail."""

from __future__ import annotations

from math import gcd, inf

from fastonnx._symbolic.algebra.proof import never_negative
from fastonnx._symbolic.algebra.terms import (
    FLOOR,
    MAX,
    MIN,
    MOD,
    Terms,
    add,
    as_constant,
    common_factor,
    constant,
    divide_exactly,
    interval,
    leading,
    operation,
    scale,
    sort_key,
    split,
)


def floor_divide(dividend: Terms, divisor: Terms) -> Terms:
    if not dividend:
        return dividend
    if divisor[leading(divisor)] < 0:
        dividend, divisor = scale(dividend, -1), scale(divisor, -1)
    if as_constant(divisor) is None:
        dividend, divisor = _cancel(dividend, divisor, common_factor(dividend, divisor))
        dividend, divisor = _cancel(dividend, divisor, divide_exactly(divisor, common_factor(divisor)))
        if divisor[leading(divisor)] < 0:
            dividend, divisor = scale(dividend, -1), scale(divisor, -1)
    step = as_constant(divisor)
    if step is not None:
        return _floor_by_number(dividend, step)
    if never_negative(dividend) and never_negative(add(add(divisor, dividend, -1), constant(-1))):
        return {}
    return operation(FLOOR, dividend, divisor)


def _cancel(dividend: Terms, divisor: Terms, factor: Terms | None) -> tuple[Terms, Terms]:
    if factor:
        top, bottom = divide_exactly(dividend, factor), divide_exactly(divisor, factor)
        if top and bottom:
            return top, bottom
    return dividend, divisor


def _floor_by_number(dividend: Terms, step: int) -> Terms:
    """Whole multiples move outside; what stays has no common factor, a positive lead and a constant below `step`."""
    carry, offset = divmod(dividend.get((), 0), step)
    whole = add({m: c // step for m, c in dividend.items() if m and c % step == 0}, constant(carry))
    varying = {m: c for m, c in dividend.items() if m and c % step}
    if not varying:
        return whole
    shared = gcd(step, *varying.values())
    step //= shared
    rest = add({m: c // shared for m, c in varying.items()}, constant(offset // shared))
    for monomial in sorted(varying):
        inner = monomial[0]
        if len(monomial) == 1 and inner.kind == FLOOR and abs(rest[monomial]) == 1:
            inner_step = as_constant(inner.operands[1])
            if inner_step is not None:  # (n//a + r)//b is (n + a*r)//(a*b)
                top = inner.operands[0] if rest[monomial] > 0 else _mirrored(inner.operands[0], inner_step)
                return add(whole, _floor_by_number(add(top, split(rest, inner)[1], inner_step), inner_step * step))
    if (clamped := _floor_inside_clamp(rest, step)) is not None:
        return add(whole, clamped)
    if rest[leading(rest)] < 0:
        return add(whole, _floor_by_number(_mirrored(rest, step), step), -1)
    low, high = interval(rest)
    if -inf < low and high < inf and low // step == high // step:
        return add(whole, constant(int(low // step)))
    return add(whole, operation(FLOOR, rest, constant(step)))


def _floor_inside_clamp(dividend: Terms, step: int) -> Terms | None:
    """`max(n, 1)//2` as `max(n//2, 0)`, so that a stack of pooling layers comes to one division and one clamp."""
    [monomial, *others] = filter(None, dividend)
    atom = monomial[0]
    if others or len(monomial) > 1 or atom.kind not in (MIN, MAX):
        return None
    if sum(as_constant(operand) is None for operand in atom.operands) > 1:
        return None
    offset, factor = constant(dividend.get((), 0)), dividend[monomial]
    kind = atom.kind if factor > 0 else MIN + MAX - atom.kind
    return extremum(kind, [_floor_by_number(add(offset, operand, factor), step) for operand in atom.operands])


def _mirrored(dividend: Terms, step: int) -> Terms:
    """The `m` for which `m//step` is `-(dividend//step)`."""
    return add(constant(step - 1), dividend, -1)


def remainder(dividend: Terms, divisor: Terms) -> Terms:
    step = as_constant(divisor)
    if step is not None:  # Spelling it with // lets `n - n%4` and `4*(n//4)` meet.
        return add(dividend, floor_divide(dividend, divisor), -step)
    if divide_exactly(dividend, divisor) is not None:
        return {}
    return operation(MOD, dividend, divisor) if floor_divide(dividend, divisor) else dividend


def extremum(kind: int, operands: list[Terms]) -> Terms:
    """`min` or `max`, without the operands that cannot win, and with what the others share moved outside."""
    sign = 1 if kind == MAX else -1
    kept: list[Terms] = []
    for candidate in sorted(_flatten(kind, operands), key=sort_key):
        if not any(never_negative(scale(add(other, candidate, -1), sign)) for other in kept):
            kept = [other for other in kept if not never_negative(scale(add(candidate, other, -1), sign))]
            kept.append(candidate)
    if len(kept) == 1:
        return kept[0]
    least = {monomial: min(terms.get(monomial, 0) for terms in kept) for terms in kept for monomial in terms}
    shared = {monomial: coefficient for monomial, coefficient in least.items() if coefficient}
    kept = [add(terms, shared, -1) for terms in kept]
    factor = gcd(*[coefficient for terms in kept for coefficient in terms.values()])
    kept = [{monomial: coefficient // factor for monomial, coefficient in terms.items()} for terms in kept]
    return add(shared, operation(kind, *sorted(kept, key=sort_key)), factor)


def operand_count(kind: int, operands: list[Terms]) -> int:
    """How many distinct operands `extremum` would compare, each with all the others."""
    return len({frozenset(terms.items()) for terms in _flatten(kind, operands)})


def _flatten(kind: int, operands: list[Terms]) -> list[Terms]:
    """Opens `max(max(a, b) + c, d)` into `max(a + c, b + c, d)`."""
    flat: list[Terms] = []
    for terms in operands:
        nested = [(m[0], c) for m, c in terms.items() if len(m) == 1 and m[0].kind in (MIN, MAX)]
        if len(nested) == 1 and (nested[0][0].kind == kind) == (nested[0][1] > 0):
            atom, coefficient = nested[0]
            rest = add(terms, {(atom,): coefficient}, -1)
            flat += [add(rest, operand, coefficient) for operand in atom.operands]
        else:
            flat.append(terms)
    return flat


def join_extremes(terms: Terms) -> Terms:
    """Rewrites `min(a, b) + max(a, b)` as `a + b`, which is how the two parts of a sliced axis add up again."""
    pairs = [m[0] for m in terms if len(m) == 1 and m[0].kind in (MIN, MAX) and len(m[0].operands) == 2]
    for least in pairs:
        for most in pairs:
            if least.kind == MIN and most.kind == MAX and least.operands == most.operands:
                count = terms.get((least,), 0)
                terms = add(
                    add(terms, {(least,): 1, (most,): 1}, -count), add(least.operands[0], least.operands[1]), count
                )
    return terms
