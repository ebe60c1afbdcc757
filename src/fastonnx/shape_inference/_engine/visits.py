"""The way from the main graph to each scope inside it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fastonnx.shape_inference._engine.scope import InferredBody


class Visit(NamedTuple):
    """A scope, and the way to it: through `attribute` of node `position` of `parent`."""

    scope: InferredBody
    reachable: bool = True
    parent: Visit | None = None
    position: int = 0
    attribute: str = ""

    def child(self, position: int, attribute: str) -> Visit:
        scope = self.scope.children[position][attribute]
        return Visit(scope, self.reachable and scope.reachable, self, position, attribute)


def visits(root: Visit) -> Iterator[Visit]:
    """The scope and all inside it, outer ones first. Calls that share a scope give it once, or twice if one is dead."""
    seen = set()
    pending = [root]
    while pending:
        visit = pending.pop()
        if (visit.scope, visit.reachable) not in seen:
            seen.add((visit.scope, visit.reachable))
            yield visit
            children = visit.scope.children
            pending += reversed([visit.child(position, name) for position in children for name in children[position]])
