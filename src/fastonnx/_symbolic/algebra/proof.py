"""Proves that a polynomial is never negative, by replacing its atoms with what bounds them."""

from __future__ import annotations

from math import inf

from fastonnx._symbolic.algebra.terms import (
    FLOOR,
    MAX,
    MIN,
    MOD,
    SIZE,
    SYMBOL,
    Atom,
    Terms,
    add,
    as_constant,
    atoms_of,
    constant,
    interval,
    multiply,
    scale,
    split,
    weight,
)

_EFFORT = 600  # In the weight of what is tried. The search is exponential, and giving up only costs a simplification.


def never_negative(terms: Terms) -> bool:
    """True only if the polynomial is at least 0 for all non-negative symbols. False proves nothing."""
    return _Search().proves(terms)


class _Search:
    def __init__(self) -> None:
        self.effort = _EFFORT

    def proves(self, terms: Terms) -> bool:
        low, high = interval(terms)
        if low >= 0:
            return True
        self.effort -= weight(terms)
        if high < 0 or self.effort < 0:
            return False
        operations = [atom for atom in atoms_of(terms) if atom.kind != SYMBOL]
        if not operations:
            return False
        # Outer atoms go first, so that what they contain can cancel against the rest.
        atom = max(operations, key=lambda atom: (atom.weight, _splits_into_cases(terms, atom), atom.order))
        factor, rest = split(terms, atom)
        low, high = interval(factor)
        sign = 1 if low >= 0 else -1 if high <= 0 else 0
        if self._proves_by_operands(atom, factor, rest, sign):
            return True
        bound = atom.low if sign > 0 else atom.high
        return sign != 0 and abs(bound) != inf and self.proves(add(rest, factor, int(bound)))

    def _proves_by_operands(self, atom: Atom, factor: Terms, rest: Terms, sign: int) -> bool:
        def holds_for(replacement: Terms) -> bool:
            return self.proves(add(rest, multiply(factor, replacement)))

        if atom.kind == SIZE:
            return holds_for(atom.operands[0])
        if atom.kind in (MIN, MAX):
            one_is_enough = sign == (1 if atom.kind == MAX else -1)
            return (any if one_is_enough else all)(map(holds_for, atom.operands))
        dividend, divisor = atom.operands
        step = as_constant(divisor)
        if atom.kind == FLOOR and step is not None and sign:
            # step*(n//step) lies in [n - step + 1, n], and an integer above -1 is at least 0.
            nearest = add(dividend, constant(1 - step)) if sign > 0 else dividend
            return self.proves(add(add(scale(rest, step), multiply(factor, nearest)), constant(step - 1)))
        if sign >= 0 or interval(divisor)[0] < 0:
            return False
        if atom.kind == MOD and holds_for(add(divisor, constant(-1))):
            return True
        return interval(dividend)[0] >= 0 and holds_for(dividend)


def _splits_into_cases(terms: Terms, atom: Atom) -> bool:
    """Whether every operand must be tried. Doing that first lets each case choose its own bound for other atoms."""
    return atom.kind == (MIN if terms.get((atom,), 0) > 0 else MAX)
