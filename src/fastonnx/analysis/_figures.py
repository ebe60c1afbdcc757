"""Counts that depend on dimensions.

A dimension's formula has a size limit, and a total over a whole model has none. So a figure is a sum of its own: each
term is a positive integer times sizes, which are never negative. That also makes two figures easy to compare.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from math import gcd, prod
from typing import Any, NamedTuple, TypeAlias

from fastonnx._symbolic import (
    UNKNOWN,
    Dim,
    Formula,
    at_least,
    is_identifier,
    product,
    substitute,
    symbol,
)
from fastonnx._symbolic import terms as polynomials

_LARGEST_COUNT = 1 << 256
_OPERATIONS = {polynomials.FLOOR: "//", polynomials.MOD: "%", polynomials.MIN: "min", polynomials.MAX: "max"}


class Uncountable(Exception):
    """A figure cannot be given. The message says why, as a clause about a node."""


class _Largest(NamedTuple):
    options: frozenset[Amount]

    @property
    def symbols(self) -> frozenset[str]:
        return frozenset().union(*map(symbols_of, self.options))

    def __str__(self) -> str:
        return f"max({', '.join(sorted(map(str, self.options), reverse=True))})"


Term: TypeAlias = tuple[Formula | _Largest, ...]


class Figure:
    """A count that is a formula over dimensions. It adds to and multiplies with integers and other figures.

    `str` gives a Python expression, in which a name that is no identifier stands in braces: `384*{batch-size}`.
    """

    def __init__(self, terms: Mapping[Term, int]) -> None:
        self._terms = terms
        self._hash = hash(frozenset(terms.items()))

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The dimensions that it depends on."""
        return frozenset().union(*[factor.symbols for term in self._terms for factor in term])

    def evaluate(self, dims: Mapping[str, int]) -> int:
        """Its value at these sizes. Raises ValueError if one that it needs is missing, or makes a divisor zero."""
        if missing := sorted(self.symbols - dims.keys()):
            raise ValueError(f"no size is given for {', '.join(missing)}")
        try:
            return sum(count * prod([_value(factor, dims) for factor in term]) for term, count in self._terms.items())
        except ZeroDivisionError as error:
            raise ValueError(f"these sizes make a divisor zero in {self}") from error

    def __add__(self, other: Amount) -> Amount:
        return total([self, other]) if isinstance(other, int | Figure) else NotImplemented

    def __mul__(self, other: Amount) -> Amount:
        if isinstance(other, int):
            return self if other == 1 else from_terms({term: count * other for term, count in self._terms.items()})
        if not isinstance(other, Figure):
            return NotImplemented
        terms: Counter[Term] = Counter()
        for left, a in self._terms.items():
            for right, b in other._terms.items():
                terms[_joined(left, right)] += a * b
        return from_terms(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Figure) and self._terms == other._terms

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Figure, (self._terms,)  # The hash differs from process to process.

    def __str__(self) -> str:
        return self._text

    __repr__ = __str__

    @cached_property
    def _formula(self) -> Dim:
        """The same count in the algebra's canonical form, or UNKNOWN if it is too large for that."""
        formula: Dim = 0
        for term, count in self._terms.items():
            formula += count * product([factor if isinstance(factor, Formula) else UNKNOWN for factor in term])
            if formula is UNKNOWN:
                break
        return formula

    @cached_property
    def _text(self) -> str:
        if self._formula is not UNKNOWN:
            return _factor_text(self._formula)
        texts = []
        for term, count in self._terms.items():
            factors = [_factor_text(factor) for factor in term]
            factors = [f"({text})" if _needs_brackets(f) else text for f, text in zip(term, factors, strict=True)]
            texts.append("*".join(factors if count == 1 and factors else [str(count), *factors]))
        return " + ".join(texts)


Amount: TypeAlias = int | Figure


def terms_of(amount: Amount) -> Mapping[Term, int]:
    return amount._terms if isinstance(amount, Figure) else {(): amount}


def from_terms(terms: Mapping[Term, int]) -> Amount:
    kept = {term: count for term, count in terms.items() if count}
    return Figure(kept) if any(kept) else kept.get((), 0)


def symbols_of(amount: Amount) -> frozenset[str]:
    return amount.symbols if isinstance(amount, Figure) else frozenset()


def value_at(amount: Amount, dims: Mapping[str, int]) -> int:
    return amount.evaluate(dims) if isinstance(amount, Figure) else amount


@lru_cache(maxsize=256)
def count_of(*dims: Dim) -> Amount:
    """The product of some sizes. Raises Uncountable if one is unknown."""
    if 0 in dims:
        return 0
    count = 1
    term: Term = ()
    for dim in dims:
        if dim is UNKNOWN:
            raise Uncountable("a size that it depends on is unknown")
        if isinstance(dim, int):
            count *= dim
        else:
            common = gcd(*dim._terms.values())
            rest = dim // common
            assert isinstance(rest, Formula)
            count, term = count * common, _joined(term, (rest,))
    if count > _LARGEST_COUNT:
        raise Uncountable("its sizes are beyond those of any tensor")
    return from_terms({term: count})


@lru_cache(maxsize=256)  # A size is asked for by the node that makes the value, and soon by those that read it.
def bytes_of(dims: tuple[Dim, ...], bits: int) -> Amount:
    """The whole bytes that a tensor of these dimensions takes."""
    terms = terms_of(count_of(*dims, bits))
    if all(count % 8 == 0 for count in terms.values()):
        return from_terms({term: count // 8 for term, count in terms.items()})
    return count_of((product(dims) * bits + 7) // 8)


def total(amounts: Iterable[Amount | None]) -> Amount:
    """The sum of those that are known, in time that is linear in their sizes."""
    number = 0
    figures = []
    for amount in amounts:
        if isinstance(amount, int):
            number += amount
        elif amount is not None:
            figures.append(amount)
    if not figures or (len(figures) == 1 and not number):
        return figures[0] if figures else number
    terms: dict[Term, int] = {}
    for figure in figures:
        for term, count in figure._terms.items():
            terms[term] = terms.get(term, 0) + count
    terms[()] = terms.get((), 0) + number
    return from_terms(terms)


def contenders(amounts: Iterable[Amount], most: int) -> list[Amount] | None:
    """The amounts, without those that can never exceed another. None if more than `most` are left."""
    kept: list[Amount] = []
    for amount in dict.fromkeys(amounts):
        if not any(_covers(other, amount) for other in kept):
            kept = [*(other for other in kept if not _covers(amount, other)), amount]
            if len(kept) > most:
                return None
    # The algebra proves more, such as `2*(h//2) <= h`, but is too slow for any but the few that are left.
    for amount in list(kept):
        if any(other is not amount and at_least(_as_dim(other), _as_dim(amount)) for other in kept):
            kept.remove(amount)
    return kept


def largest(*amounts: Amount) -> Amount:
    """`max`, for a few amounts; 0 for none."""
    options = amounts[:1] if len(set(amounts)) == 1 else contenders(amounts, len(amounts)) or [0]
    return options[0] if len(options) == 1 else Figure({(_Largest(frozenset(options)),): 1})


def as_tree(amount: Amount, positions: Mapping[str, int]) -> Any:
    """The amount as JSON: a decimal string, the position of a dimension, or `[operation, *operands]`."""
    if isinstance(amount, int):
        return str(amount)

    def of_factor(factor: Formula | _Largest) -> Any:
        if isinstance(factor, Formula):
            return of_polynomial(factor._terms)
        return ["max", *(as_tree(option, positions) for option in sorted(factor.options, key=str))]

    def of_polynomial(polynomial: polynomials.Terms) -> Any:
        return ["+", *(["*", str(count), *map(of_atom, atoms)] for atoms, count in polynomial.items())]

    def of_atom(atom: polynomials.Atom) -> Any:
        if atom.kind == polynomials.SYMBOL:
            return positions[atom.name]
        return [_OPERATIONS.get(atom.kind, "+"), *map(of_polynomial, atom.operands)]

    return ["+", *(["*", str(count), *map(of_factor, term)] for term, count in amount._terms.items())]


def _as_dim(amount: Amount) -> Dim:
    return amount._formula if isinstance(amount, Figure) else amount


def _covers(large: Amount, small: Amount) -> bool:
    terms = terms_of(large)
    return all(terms.get(term, 0) >= count for term, count in terms_of(small).items())


@lru_cache(maxsize=4096)
def _joined(left: Term, right: Term) -> Term:
    factors = (*left, *right)
    whole = product([factor if isinstance(factor, Formula) else UNKNOWN for factor in factors])
    return (whole,) if isinstance(whole, Formula) and whole is not UNKNOWN else factors


def _value(factor: Formula | _Largest, dims: Mapping[str, int]) -> int:
    if isinstance(factor, _Largest):
        return max(value_at(option, dims) for option in factor.options)
    value = substitute(factor, dims)
    assert isinstance(value, int)
    return value


def _factor_text(factor: Dim | _Largest) -> str:
    if isinstance(factor, Formula):
        factor = substitute(factor, {name: symbol(f"{{{name}}}") for name in factor.symbols if not is_identifier(name)})
    return str(factor)


def _needs_brackets(factor: Formula | _Largest) -> bool:
    return isinstance(factor, Formula) and any(sign in str(factor) for sign in "+-/%")
