"""Loops that count: carried integers that grow evenly, and conditions that compare one with a bound."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from fastonnx._element_types import is_integer
from fastonnx._graph import canonical_domain
from fastonnx._symbolic import UNKNOWN, Dim, Tensor, Type, ceil_divide, maximum, minimum, substitute
from fastonnx.shape_inference._engine.scope import InferredBody

# Which input must be the greater, and whether it may be equal.
_COMPARISONS = {"Less": (1, 0), "LessOrEqual": (1, 1), "Greater": (0, 0), "GreaterOrEqual": (0, 1)}
_MOST_NODES = 16


def integer_in(known: Type | None) -> Dim:
    """The only element of an integer tensor, or `UNKNOWN`."""
    return known.scalar if isinstance(known, Tensor) and is_integer(known.elem_type) else UNKNOWN


def margins(scope: InferredBody, condition: str) -> list[Dim] | None:
    """Formulas that are all positive exactly when a condition holds. None if it is not made of comparisons."""
    found: list[Dim] = []
    pending = [condition]
    for _ in range(_MOST_NODES):
        if not pending:
            return found
        name = pending.pop()
        known = scope.lookup(name)
        if isinstance(known, Tensor) and known.scalar == 1:
            continue
        if name not in scope.producers:
            return None
        inputs, _, op_type, _, domain, _ = scope.rows[scope.producers[name]]
        if canonical_domain(domain):
            return None
        if op_type in ("And", "Identity") or (op_type == "Cast" and inputs and _is_alike(scope, inputs[0], name)):
            pending += inputs
        elif op_type in _COMPARISONS and len(inputs) == 2:
            greater, equal = _COMPARISONS[op_type]
            values = [integer_in(scope.lookup(each)) for each in inputs]
            found.append(values[greater] - values[1 - greater] + equal)
        else:
            return None
    return None


def _is_alike(scope: InferredBody, first: str, second: str) -> bool:
    return scope.lookup(first) is scope.lookup(second)


def trips_until_spent(
    found: list[Dim], at_trip: Callable[[Dim], Mapping[str, Dim]], trip: Dim, varies: Callable[[Dim], object]
) -> Dim:
    """How many trips start, if the first does. `at_trip` gives the counters' values, and `trip` is a new symbol."""
    counts = []
    for margin in found:
        try:
            first = substitute(margin, at_trip(0))
            loss = substitute(margin, at_trip(trip)) - substitute(margin, at_trip(trip + 1))
        except ZeroDivisionError:
            return UNKNOWN
        if UNKNOWN in (first, loss) or varies(first) or not isinstance(loss, int) or loss < 1:
            return UNKNOWN
        counts.append(maximum(ceil_divide(first, loss) + 1, 1))
    return minimum(*counts) if counts else UNKNOWN
