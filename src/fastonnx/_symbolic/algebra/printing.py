"""Polynomials as Python expressions."""

from __future__ import annotations

from fastonnx._symbolic.algebra.terms import (
    FLOOR,
    MAX,
    MIN,
    MOD,
    SYMBOL,
    Atom,
    Terms,
    add,
    as_constant,
    monomial_order,
    operation,
    sort_key,
)


def to_text(terms: Terms) -> str:
    """The text of a polynomial that holds no SIZE."""
    terms = _with_remainders(_with_clamp(terms))
    text = ""
    for monomial in sorted(terms, key=lambda monomial: (terms[monomial] < 0, monomial_order(monomial))):
        coefficient = terms[monomial]
        factors = [str(abs(coefficient))] if abs(coefficient) != 1 or not monomial else []
        alone = len(monomial) == 1 and not factors and (coefficient > 0 or bool(text))
        factors += [_atom(atom) if alone else _factor(atom) for atom in monomial]
        sign = ("-" if coefficient < 0 else "") if not text else " - " if coefficient < 0 else " + "
        text += sign + "*".join(factors)
    return text or "0"


def _with_clamp(terms: Terms) -> Terms:
    """`max(n, 3) - 3` reads better as `max(n - 3, 0)`."""
    for monomial, coefficient in terms.items():
        if coefficient == 1 and len(monomial) == 1 and monomial[0].kind == MAX and len(terms) > 1:
            rest = add(terms, {monomial: 1}, -1)
            operands = [add(operand, rest) for operand in monomial[0].operands]
            if not all(operands):
                return operation(MAX, *sorted(operands, key=sort_key))
    return terms


def _with_remainders(terms: Terms) -> Terms:
    """`n - 4*(n//4)` reads better as `n%4`."""
    for monomial in sorted(terms):
        if len(monomial) == 1 and monomial[0].kind == FLOOR and monomial in terms:
            dividend, divisor = monomial[0].operands
            step = as_constant(divisor)
            if step and terms[monomial] % step == 0:
                count = -terms[monomial] // step
                if all(terms.get(m) == count * c for m, c in dividend.items() if m):
                    terms = add(terms, add(dividend, {monomial: step}, -1), -count)
                    terms = add(terms, operation(MOD, dividend, divisor), count)
    return terms


def _atom(atom: Atom) -> str:
    if atom.kind == SYMBOL:
        return atom.name
    if atom.kind in (MIN, MAX):
        return f"{'min' if atom.kind == MIN else 'max'}({', '.join(map(to_text, atom.operands))})"
    return ("//" if atom.kind == FLOOR else "%").join(map(_operand, atom.operands))


def _factor(atom: Atom) -> str:
    return f"({_atom(atom)})" if atom.kind in (FLOOR, MOD) else _atom(atom)


def _operand(terms: Terms) -> str:
    if len(terms) == 1:
        [(monomial, coefficient)] = terms.items()
        if not monomial and coefficient > 0:
            return str(coefficient)
        if len(monomial) == 1 and coefficient == 1:
            return _factor(monomial[0])
    return f"({to_text(terms)})"
