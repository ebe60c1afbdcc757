"""The activations that are in memory during each execution, and their peak."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._limits import MAX_MEMORY_TERMS, MAX_PEAK_FORMULAS
from fastonnx.analysis._executions import Buffer
from fastonnx.analysis._figures import Amount, Term, contenders, from_terms, largest, terms_of


class Memory(NamedTuple):
    live: list[Amount | None]
    """During each execution; None where the formula would be too long."""
    peak: Amount
    is_exact: bool


def live_memory(buffers: Sequence[Buffer], executions: int) -> Memory:
    """Follows the live bytes term by term, so that an execution costs no more than what it makes and frees."""
    numbers: dict[Term, int] = {}  # Numbers hash faster than formulas.
    numbered: dict[int, list[tuple[int, int]]] = {}  # By the id of a size, which the buffers of one type share.
    born: list[list[tuple[int, int]]] = [[] for _ in range(executions + 1)]
    freed: list[list[tuple[int, int]]] = [[] for _ in range(executions + 1)]
    for buffer in buffers:
        if buffer.nbytes is not None:
            parts = numbered.get(id(buffer.nbytes))
            if parts is None:
                terms = terms_of(buffer.nbytes).items()
                parts = [(numbers.setdefault(term, len(numbers)), count) for term, count in terms if count]
                numbered[id(buffer.nbytes)] = parts
            born[buffer.born] += parts
            freed[buffer.dies] += parts
    terms_by_number = list(numbers)

    def amount(counts: dict[int, int]) -> Amount:
        return from_terms({terms_by_number[number]: count for number, count in counts.items()})

    counts: dict[int, int] = {}
    ceiling: dict[int, int] = dict.fromkeys(numbers.values(), 0)
    seen: dict[object, Amount] = {}
    live: list[Amount | None] = []
    is_listed = True
    for now in range(max(executions, 1)):
        for number, count in born[now]:
            counts[number] = count = counts.get(number, 0) + count
            if count > ceiling[number]:
                ceiling[number] = count
        if len(counts) > MAX_MEMORY_TERMS:
            live.append(None)
            is_listed = False
        else:
            key = frozenset(counts.items())
            live.append(seen.get(key) or seen.setdefault(key, amount(counts)))
        for number, count in freed[now]:
            if left := counts.pop(number, 0) - count:
                counts[number] = left

    candidates = contenders(seen.values(), MAX_PEAK_FORMULAS) if is_listed else None
    peak = amount(ceiling) if candidates is None else largest(*candidates)
    return Memory(live[:executions], peak, candidates is not None)
