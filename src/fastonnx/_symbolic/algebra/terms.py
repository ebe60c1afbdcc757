"""Polynomials with integer coefficients, as plain dictionaries. Their variables are called atoms."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd, inf
from typing import Any, TypeAlias

from fastonnx._symbolic.algebra.interning import Interner

# The kinds of atom. SIZE is its one operand, marked as non-negative because it is the length of an axis.
SYMBOL, SIZE, FLOOR, MOD, MIN, MAX = range(6)

Monomial: TypeAlias = "tuple[Atom, ...]"  # Sorted, with repeats for powers. Empty for the constant term.
Terms: TypeAlias = "dict[Monomial, int]"  # No coefficient is zero. Never changed once shared.

_atoms = Interner()


class Atom:
    """A symbol, or an operation that a polynomial cannot express. Equal atoms are the same object."""

    __slots__ = ("high", "kind", "low", "marked", "name", "operands", "order", "symbols", "weight")

    kind: int
    name: str
    operands: tuple[Terms, ...]
    order: tuple[Any, ...]  # Sorts atoms alike in every process.
    low: float
    high: float
    weight: int
    symbols: frozenset[str]
    marked: bool  # Whether a SIZE is in it.

    def __lt__(self, other: Atom) -> bool:
        return self.order < other.order


def symbol_atom(name: str) -> Atom:
    atom: Atom | None = _atoms.get(name)
    if atom is not None:
        return atom
    atom = Atom()
    atom.kind, atom.name, atom.operands, atom.order = SYMBOL, name, (), (SYMBOL, name)
    atom.low, atom.high, atom.weight, atom.symbols, atom.marked = 0, inf, 1, frozenset((name,)), False
    first: Atom = _atoms.setdefault(name, atom)
    return first


def operation(kind: int, *operands: Terms) -> Terms:
    """The polynomial that is one atom, with no simplification."""
    key = (kind, *[frozenset(operand.items()) for operand in operands])
    atom = _atoms.get(key)
    if atom is None:
        inner = [part for operand in operands for part in atoms_of(operand)]
        atom = Atom()
        atom.kind, atom.name, atom.operands = kind, "", operands
        atom.order = (kind, [sort_key(operand) for operand in operands])
        atom.low, atom.high = _operation_interval(kind, [interval(operand) for operand in operands])
        atom.weight = 1 + sum(map(weight, operands))
        atom.symbols = frozenset().union(*[part.symbols for part in inner])
        atom.marked = kind == SIZE or any(part.marked for part in inner)
        atom = _atoms.setdefault(key, atom)
    return {(atom,): 1}


def _operation_interval(kind: int, operands: list[tuple[float, float]]) -> tuple[float, float]:
    lows, highs = zip(*operands, strict=True)
    if kind == SIZE:
        return max(lows[0], 0), max(highs[0], 0)
    if kind == MIN:
        return min(lows), min(highs)
    if kind == MAX:
        return max(lows), max(highs)
    if lows[1] < 0:
        return -inf, inf
    if kind == MOD:
        return 0, max(highs[1] - 1, 0)
    if lows[1] == highs[1] != 0:
        low, high = (bound if abs(bound) == inf else bound // lows[1] for bound in operands[0])
        return low, high
    return min(lows[0], 0), max(highs[0], 0)


def interval(terms: Terms) -> tuple[float, float]:
    """Bounds that take each term by itself."""
    total_low: float = 0
    total_high: float = 0
    for monomial, coefficient in terms.items():
        low: float = coefficient
        high: float = coefficient
        for atom in monomial:
            corners = [a * b if a and b else 0 for a in (low, high) for b in (atom.low, atom.high)]
            low, high = min(corners), max(corners)
            if -inf < low < -_HUGE or _HUGE < high < inf or low > _HUGE or high < -_HUGE:
                return -inf, inf
        total_low += low
        total_high += high
    return total_low, total_high


_HUGE = 1 << 256  # Larger integers would in the end overflow the floats that stand for infinity.


def constant(number: int) -> Terms:
    return {(): number} if number else {}


def as_constant(terms: Terms) -> int | None:
    if not terms:
        return 0
    return terms.get(()) if len(terms) == 1 else None


def atoms_of(terms: Terms) -> list[Atom]:
    return [atom for monomial in terms for atom in monomial]


def weight(terms: Terms) -> int:
    return len(terms) + sum([atom.weight for monomial in terms for atom in monomial])


def monomial_order(monomial: Monomial) -> tuple[Any, ...]:
    """Highest degree first, so the constant comes last. Multiplication preserves this order."""
    return -len(monomial), [atom.order for atom in monomial]


def sort_key(terms: Terms) -> tuple[Any, ...]:
    return as_constant(terms) is not None, sorted([(monomial_order(m), c) for m, c in terms.items()])


def leading(terms: Terms) -> Monomial:
    return min(terms, key=monomial_order)


def add(left: Terms, right: Terms, factor: int = 1) -> Terms:
    """`left + factor*right`."""
    total = dict(left)
    for monomial, coefficient in right.items():
        combined = total.get(monomial, 0) + factor * coefficient
        if combined:
            total[monomial] = combined
        else:
            total.pop(monomial, None)
    return total


def scale(terms: Terms, factor: int) -> Terms:
    return {monomial: coefficient * factor for monomial, coefficient in terms.items()} if factor else {}


def multiply(left: Terms, right: Terms) -> Terms:
    total: Terms = {}
    for first, a in left.items():
        for second, b in right.items():
            monomial = tuple(sorted(first + second)) if first and second else first or second
            total[monomial] = total.get(monomial, 0) + a * b
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def without(monomial: Monomial, factors: Iterable[Atom]) -> Monomial | None:
    """The monomial divided by the factors, or None if it lacks one."""
    rest = list(monomial)
    for atom in factors:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def divide_exactly(dividend: Terms, divisor: Terms) -> Terms | None:
    """The quotient, if there is no remainder."""
    head = leading(divisor)
    quotient: Terms = {}
    for _ in range(4 * len(dividend) + 1):
        if not dividend:
            return quotient
        top = leading(dividend)
        monomial = without(top, head)
        coefficient, remainder = divmod(dividend[top], divisor[head])
        if monomial is None or remainder:
            break
        quotient[monomial] = coefficient
        dividend = add(dividend, multiply({monomial: coefficient}, divisor), -1)
    return None


def common_factor(*polynomials: Terms) -> Terms:
    """The largest single term that divides them all. At least one must not be zero."""
    monomials = [monomial for terms in polynomials for monomial in terms]
    first = monomials[0]
    shared = [atom for atom in dict.fromkeys(first) for _ in range(min(m.count(atom) for m in monomials))]
    return {tuple(shared): gcd(*[coefficient for terms in polynomials for coefficient in terms.values()])}


def split(terms: Terms, atom: Atom) -> tuple[Terms, Terms]:
    """`(factor, rest)` such that the polynomial is `atom*factor + rest`."""
    factor: Terms = {}
    rest: Terms = {}
    for monomial, coefficient in terms.items():
        if atom in monomial:
            at = monomial.index(atom)
            factor[monomial[:at] + monomial[at + 1 :]] = coefficient
        else:
            rest[monomial] = coefficient
    return factor, rest
