"""The activations that are in memory at each step, and their peak."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._limits import MAX_MEMORY_TERMS, MAX_PEAK_FORMULAS
from fastonnx.analysis._figures import Amount, Term, contenders, from_terms, largest, terms_of
from fastonnx.analysis._steps import Value


class Memory(NamedTuple):
    live: list[Amount | None]
    """At each step; None where the formula would be too long."""
    peak: Amount
    is_exact: bool


def live_memory(values: Sequence[Value], steps: int) -> Memory:
    """Follows the live bytes term by term, so that a step costs no more than the values that it makes and frees."""
    born: list[list[Amount]] = [[] for _ in range(steps + 1)]
    freed: list[list[Amount]] = [[] for _ in range(steps + 1)]
    for value in values:
        if value.nbytes is not None:
            born[value.born].append(value.nbytes)
            freed[value.dies].append(value.nbytes)

    terms: dict[Term, int] = {}
    ceiling: dict[Term, int] = {}
    seen: dict[object, Amount] = {}
    live: list[Amount | None] = []
    for step in range(max(steps, 1)):
        for size in born[step]:
            for term, count in terms_of(size).items():
                terms[term] = count = terms.get(term, 0) + count
                ceiling[term] = max(count, ceiling.get(term, 0))
        if len(terms) > MAX_MEMORY_TERMS:
            live.append(None)
        else:
            key = frozenset(terms.items())
            live.append(seen[key] if key in seen else seen.setdefault(key, from_terms(terms)))
        for size in freed[step]:
            for term, count in terms_of(size).items():
                if left := terms.pop(term, 0) - count:
                    terms[term] = left

    candidates = None if None in live else contenders(seen.values(), MAX_PEAK_FORMULAS)
    peak = from_terms(ceiling) if candidates is None else largest(*candidates)
    return Memory(live[:steps], peak, candidates is not None)
