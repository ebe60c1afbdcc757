"""What an observer of a run is told."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from fastonnx.graph import Node


class Entry(NamedTuple):
    """A subgraph or a function that a run is inside."""

    node: Node
    """The node that holds the subgraph, or calls the function."""
    attribute: str
    """Such as `body`. Empty for a call."""
    trip: int
    """How many times this run of the node had entered it before."""


class NodeRun(NamedTuple):
    """One run of one node. The arrays stay valid for as long as they are kept, and must not be changed."""

    node: Node
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    """These two have an entry for each of the node's, with None for an omitted one."""
    seconds: float
    """For a node with a subgraph or a call, with the nodes inside and the observer's time on those."""
    path: tuple[Entry, ...]
    """Outermost first. Empty in the main graph."""


Observer: TypeAlias = Callable[[NodeRun], object]


class Trace(NamedTuple):
    """An observer, and where the run is."""

    observer: Observer
    path: tuple[Entry, ...] = ()

    def enter(self, node: Node, attribute: str, trip: int) -> Trace:
        return Trace(self.observer, (*self.path, Entry(node, attribute, trip)))
