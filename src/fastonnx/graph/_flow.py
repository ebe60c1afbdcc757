"""Following values through a whole model: across nodes, and into, round and out of subgraphs and functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from fastonnx.graph import _links as links
from fastonnx.graph._model import Model
from fastonnx.graph._node import Node
from fastonnx.graph._passages import passages
from fastonnx.graph._value import Value

Passes = Callable[[Node, int], bool]
"""Whether the input at this position is followed to the node's outputs."""


class Flow:
    """The `passages` of a model as it is now. They are always followed, and a function's join all its calls."""

    def __init__(self, model: Model) -> None:
        self._targets: dict[Value, list[Value]] = defaultdict(list)
        self._sources: dict[Value, list[Value]] = defaultdict(list)
        self._crossed: set[Node] = set()
        for node in model.all_nodes():
            if node.operator.function is not None or node.traits.control_flow:
                self._crossed.add(node)
                for passage in passages(node):
                    self._targets[passage.source].append(passage.target)
                    self._sources[passage.target].append(passage.source)

    def downstream(self, starts: Iterable[Value | None], passes: Passes) -> set[Value]:
        """The starts, and all that they reach through inputs that pass."""
        seen = set(self._crossed)

        def following(value: Value) -> Iterator[Value | None]:
            yield from self._targets.get(value, ())
            for node, slot in links.uses_of(value):
                if node not in seen and passes(node, slot):
                    seen.add(node)
                    yield from node._outputs

        return _reached(starts, following)

    def upstream(self, starts: Iterable[Value | None], passes: Passes) -> set[Value]:
        """The starts, and all that reaches them through inputs that pass."""
        seen = set(self._crossed)

        def preceding(value: Value) -> Iterator[Value | None]:
            yield from self._sources.get(value, ())
            node = value._producer
            if node is not None and node not in seen:
                seen.add(node)
                yield from (each for slot, each in enumerate(node._inputs) if each is not None and passes(node, slot))

        return _reached(starts, preceding)


def _reached(starts: Iterable[Value | None], neighbours: Callable[[Value], Iterable[Value | None]]) -> set[Value]:
    found = set(filter(None, starts))
    pending = list(found)
    while pending:
        for value in neighbours(pending.pop()):
            if value is not None and value not in found:
                found.add(value)
                pending.append(value)
    return found
