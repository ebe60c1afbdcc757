"""What goes wrong with the structure of a graph."""

from collections.abc import Sequence
from typing import Any


class GraphError(ValueError):
    """The graph's structure does not allow the operation."""


class CycleError(GraphError):
    """Nodes or functions depend on each other. Each member of `cycle` needs the next, and the last the first."""

    def __init__(self, message: str, cycle: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.cycle = list(cycle)
