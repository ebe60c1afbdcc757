"""How often a node runs its subgraphs."""

from __future__ import annotations

from collections.abc import Mapping

from fastonnx._symbolic import UNKNOWN, Dim, Tensor, Type, maximum, substitute, symbol, unmarked
from fastonnx.graph import Node

# Exporters write a `while` loop as one that counts to the largest integer.
_NO_REAL_LIMIT = 2**31 - 1


class Trips:
    """Where data decides, it takes the most that can happen, and failing that a new symbol."""

    def __init__(self, dims: Mapping[str, int]) -> None:
        self._dims = dims
        self.assumptions: list[str] = []
        self.symbols: dict[str, str] = {}
        self.loops: dict[str, Node] = {}
        """The node whose trips each of `symbols` counts."""

    def of_branch(self, label: str, attribute: str, condition: Type | None) -> int:
        """`condition` is the If's input at the given sizes."""
        taken = _scalar(condition)
        if isinstance(taken, int):
            return int(bool(taken) == (attribute == "then_branch"))
        if attribute == "then_branch":
            self.assumptions.append(f"{label} takes its costlier branch")
        return 1

    def of_loop(self, node: Node, label: str, inferred: Dim, limit: Type | None) -> Dim:
        """`limit` is a Loop's first input. Neither has the given sizes put in."""
        trips = inferred
        if trips is UNKNOWN:
            trips = maximum(_scalar(limit), 0)
            if trips is UNKNOWN or (isinstance(trips, int) and trips >= _NO_REAL_LIMIT):
                name = f"trips__{len(self.symbols)}"
                self.symbols[name], trips = f"the trips of {label}", symbol(name)
                self.loops[name] = node
            else:
                self.assumptions.append(f"{label} does not stop before its {trips} trips")
        try:
            return maximum(unmarked(substitute(trips, self._dims)), 0) if self._dims else unmarked(trips)
        except ZeroDivisionError:
            return 0  # The node that divides is named as unable to run.


def _scalar(known: Type | None) -> Dim:
    return known.scalar if isinstance(known, Tensor) else UNKNOWN
