"""Dimensions: integers, and formulas over non-negative symbols that behave like integers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import count
from typing import Any, TypeAlias

from fastonnx._limits import MAX_EXPRESSION_SIZE, MAX_EXTREMUM_OPERANDS
from fastonnx._symbolic.algebra import simplify
from fastonnx._symbolic.algebra.interning import Interner
from fastonnx._symbolic.algebra.printing import to_text
from fastonnx._symbolic.algebra.proof import never_negative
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
    multiply,
    operation,
    symbol_atom,
    weight,
)

_PLACEHOLDER = "\0"  # Starts the name of a symbol from `fresh`, until the engine gives it a real one.
_LARGEST_COEFFICIENT = 1 << 64

_formulas = Interner()
_placeholders = count()
_remembered = lru_cache(maxsize=4096)


class Formula:
    """A size that is not a plain number, such as `past + seq`.

    Formulas and integers combine with `+ - * // %`, as Python's integers do, and a result that is a number is an `int`.
    They are kept in a canonical form in which equal ones are the same object, and `str` gives a Python expression.
    """

    __slots__ = ("_marked", "_name", "_terms", "_text", "has_unnamed", "symbols")

    symbols: frozenset[str]
    """The names that it uses."""
    _terms: Terms
    _name: str | None
    _text: str | None
    _marked: bool
    has_unnamed: bool

    def __add__(self, other: Dim) -> Dim:
        return _sum(self, other, 1) if isinstance(other, _DIM) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Dim) -> Dim:
        return _sum(self, other, -1) if isinstance(other, _DIM) else NotImplemented

    def __rsub__(self, other: int) -> Dim:
        return _sum(other, self, -1) if isinstance(other, _DIM) else NotImplemented

    def __neg__(self) -> Dim:
        return _sum(0, self, -1)

    def __mul__(self, other: Dim) -> Dim:
        return _product(self, other) if isinstance(other, _DIM) else NotImplemented

    __rmul__ = __mul__

    def __floordiv__(self, other: Dim) -> Dim:
        return _division(simplify.floor_divide, self, other) if isinstance(other, _DIM) else NotImplemented

    def __rfloordiv__(self, other: int) -> Dim:
        return _division(simplify.floor_divide, other, self) if isinstance(other, _DIM) else NotImplemented

    def __mod__(self, other: Dim) -> Dim:
        return _division(simplify.remainder, self, other) if isinstance(other, _DIM) else NotImplemented

    def __rmod__(self, other: int) -> Dim:
        return _division(simplify.remainder, other, self) if isinstance(other, _DIM) else NotImplemented

    def __str__(self) -> str:
        if self._text is None:
            text = str(unmarked(self)) if self._marked else to_text(self._terms)
            self._text = re.sub(rf"{_PLACEHOLDER}\d+", "?", text) if self.has_unnamed else text
        return self._text

    __repr__ = __str__

    def __reduce__(self) -> str | tuple[Any, ...]:
        return _rebuild, (_plain(self._terms),)


class _Unknown(Formula):
    """Like a NaN: arithmetic on it gives it back, and it is not equal to itself."""

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return False

    def __reduce__(self) -> str:
        return "UNKNOWN"


Dim: TypeAlias = int | Formula
_DIM = (int, Formula)

UNKNOWN: Formula = _Unknown()
UNKNOWN.symbols, UNKNOWN._terms, UNKNOWN._text, UNKNOWN._marked, UNKNOWN.has_unnamed = frozenset(), {}, "?", False, True
UNKNOWN._name = None


def _terms(dim: Dim) -> Terms:
    return dim._terms if isinstance(dim, Formula) else constant(int(dim))


def _dim(terms: Terms) -> Dim:
    if len(terms) > 1:
        terms = simplify.join_extremes(terms)
    number = as_constant(terms)
    if number is not None:
        return number
    key = frozenset(terms.items())
    formula: Formula | None = _formulas.get(key)
    if formula is not None:
        return formula
    if weight(terms) > MAX_EXPRESSION_SIZE or max(map(abs, terms.values())) > _LARGEST_COEFFICIENT:
        return UNKNOWN
    atoms = atoms_of(terms)
    formula = Formula()
    formula._terms, formula._text = terms, None
    formula.symbols = frozenset().union(*[atom.symbols for atom in atoms])
    formula._marked = any(atom.marked for atom in atoms)
    formula.has_unnamed = any(map(is_placeholder, formula.symbols))
    formula._name = _sole_symbol(terms)
    first: Formula = _formulas.setdefault(key, formula)
    return first


def _sole_symbol(terms: Terms) -> str | None:
    if len(terms) != 1:
        return None
    [(monomial, coefficient)] = terms.items()
    return monomial[0].name if coefficient == 1 and len(monomial) == 1 and monomial[0].kind == SYMBOL else None


@_remembered
def _sum(left: Dim, right: Dim, sign: int) -> Dim:
    return UNKNOWN if left is UNKNOWN or right is UNKNOWN else _dim(add(_terms(left), _terms(right), sign))


@_remembered
def _product(left: Formula, right: Dim) -> Dim:
    if right == 0:
        return 0
    return UNKNOWN if left is UNKNOWN or right is UNKNOWN else _dim(multiply(left._terms, _terms(right)))


@_remembered
def _division(divide: Callable[[Terms, Terms], Terms], left: Dim, right: Dim) -> Dim:
    if right == 0:
        raise ZeroDivisionError(f"{left} is divided by zero")
    return UNKNOWN if left is UNKNOWN or right is UNKNOWN else _dim(divide(_terms(left), _terms(right)))


@_remembered
def _extremum(kind: int, *dims: Dim) -> Dim:
    numbers = [dim for dim in dims if isinstance(dim, int)]
    if len(numbers) == len(dims):
        return min(numbers) if kind == MIN else max(numbers)
    if any(dim is UNKNOWN for dim in dims):
        return UNKNOWN
    operands = [_terms(dim) for dim in dims]
    if simplify.operand_count(kind, operands) > MAX_EXTREMUM_OPERANDS:
        return UNKNOWN
    return _dim(simplify.extremum(kind, operands))


@_remembered
def symbol(name: str) -> Formula:
    """The non-negative integer of that name."""
    formula = _dim({(symbol_atom(name),): 1})
    assert isinstance(formula, Formula)
    return formula


def fresh() -> Formula:
    """A size that depends on data, for a rule to use in several places. `UNKNOWN` does for a single place."""
    return symbol(f"{_PLACEHOLDER}{next(_placeholders)}")


def is_placeholder(name: str) -> bool:
    return name.startswith(_PLACEHOLDER)


def symbol_name(dim: Dim) -> str | None:
    """The name, if the dimension is one symbol and nothing more."""
    return dim._name if isinstance(dim, Formula) else None


def largest_coefficient(formula: Formula) -> int:
    return max(map(abs, formula._terms.values()), default=0)


def minimum(first: Dim, *others: Dim) -> Dim:
    """`min`, for dimensions."""
    if isinstance(first, int) and len(others) == 1 and isinstance(others[0], int):
        return min(first, others[0])
    return _extremum(MIN, first, *others)


def maximum(first: Dim, *others: Dim) -> Dim:
    """`max`, for dimensions."""
    if isinstance(first, int) and len(others) == 1 and isinstance(others[0], int):
        return max(first, others[0])
    return _extremum(MAX, first, *others)


def product(dims: Iterable[Dim]) -> Dim:
    """The dimensions multiplied together; 1 if there are none."""
    number = 1
    formula: Dim | None = None
    for dim in dims:
        if isinstance(dim, int):
            number *= dim
        else:
            formula = dim if formula is None else formula * dim
    return number if formula is None else formula * number


def ceil_divide(dividend: Dim, divisor: Dim) -> Dim:
    """The quotient, rounded up."""
    return -(-dividend // divisor)


def truncate_divide(dividend: Dim, divisor: Dim) -> Dim:
    """The quotient, rounded toward zero as by C and the Div operator."""
    if not at_least(divisor, 0):
        return -truncate_divide(dividend, -divisor) if at_least(0, divisor) else UNKNOWN
    if at_least(dividend, 0):
        return dividend // divisor
    return maximum(dividend // divisor, minimum(ceil_divide(dividend, divisor), 0))


@_remembered
def _at_least(left: Dim, right: Dim) -> bool:
    return left is not UNKNOWN and right is not UNKNOWN and never_negative(add(_terms(left), _terms(right), -1))


def at_least(left: Dim, right: Dim) -> bool:
    """Whether `left >= right` is certain. False means that it is false, or that it could not be proved."""
    return left >= right if isinstance(left, int) and isinstance(right, int) else _at_least(left, right)


def differ(left: Dim, right: Dim) -> bool:
    """Whether `left != right` is certain."""
    if isinstance(left, int) and isinstance(right, int):
        return left != right
    return left is not right and (at_least(left, right + 1) or at_least(right, left + 1))


@_remembered
def as_size(dim: Dim) -> Dim:
    """The same formula, carrying the fact that it is not negative, as `height - 2` is not when it measures an axis.

    The mark lasts through arithmetic, and comes off when the result is put in a shape.
    """
    return dim if isinstance(dim, int) or dim is UNKNOWN or at_least(dim, 0) else _dim(operation(SIZE, dim._terms))


def unmarked(dim: Dim) -> Dim:
    """The formula without the marks of `as_size`."""
    return _unmarked(dim) if isinstance(dim, Formula) and dim._marked else dim


@_remembered
def _unmarked(formula: Formula) -> Dim:
    return _evaluate(formula._terms, {})


def substitute(dim: Dim, sizes: Mapping[str, Dim]) -> Dim:
    """The dimension with symbols replaced by numbers or formulas: an `int` if none is left.

    Raises ZeroDivisionError if the sizes make a divisor zero.
    """
    if isinstance(dim, int) or not any(name in sizes for name in dim.symbols):
        return dim
    return _evaluate(dim._terms, sizes)


def _evaluate(terms: Terms, sizes: Mapping[str, Dim]) -> Dim:
    total: Dim = 0
    for monomial, coefficient in terms.items():
        total += coefficient * product([_evaluate_atom(atom, sizes) for atom in monomial])
    return total


def _evaluate_atom(atom: Atom, sizes: Mapping[str, Dim]) -> Dim:
    if atom.kind == SYMBOL:
        return sizes[atom.name] if atom.name in sizes else symbol(atom.name)
    return _apply(atom.kind, [_evaluate(operand, sizes) for operand in atom.operands])


def _apply(kind: int, operands: list[Dim]) -> Dim:
    if kind == SIZE:
        return operands[0]
    if kind == FLOOR:
        return operands[0] // operands[1]
    return operands[0] % operands[1] if kind == MOD else _extremum(kind, *operands)


def _plain(terms: Terms) -> list[Any]:
    """The polynomial in built-in types, for pickle."""
    return [
        (coefficient, [(atom.kind, atom.name, [_plain(operand) for operand in atom.operands]) for atom in monomial])
        for monomial, coefficient in terms.items()
    ]


def _rebuild(plain: list[Any]) -> Dim:
    total: Dim = 0
    for coefficient, atoms in plain:
        total += coefficient * product(
            symbol(name) if kind == SYMBOL else _apply(kind, [_rebuild(operand) for operand in operands])
            for kind, name, operands in atoms
        )
    return total
