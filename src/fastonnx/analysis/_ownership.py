"""Which node a weight's parameters are counted at."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from fastonnx._graph import Body, walk_bodies
from fastonnx._proto import ModelProto
from fastonnx.analysis._steps import NodeCost, Value
from fastonnx.analysis._weights import Weight, model_weights


class Ownership:
    """A weight belongs to the first node that computes with it; failing that, to the first that reads it at all."""

    def __init__(self, model: ModelProto) -> None:
        self._weights = model_weights(model)
        self._by_body: dict[int, list[Weight]] = defaultdict(list)
        self._attributes: dict[tuple[int, int | None], list[Weight]] = defaultdict(list)
        for weight in self._weights:
            if weight.source == "attribute":
                self._attributes[id(weight.body), weight.position].append(weight)
            else:
                self._by_body[id(weight.body)].append(weight)
        self._owners: dict[Weight, NodeCost] = {}
        self._first_readers: dict[Weight, NodeCost] = {}
        self._unpacked: dict[Weight, int] = {}
        self._claimed_bodies: set[int] = set()

    def stored_in(self, body: Body | None) -> list[Weight]:
        return self._by_body.get(id(body), [])

    def passed_to(self, body: Body | None, position: int | None) -> list[Weight]:
        """The weights in the attributes of the node at that position; with None, the function's own defaults."""
        return self._attributes.get((id(body), position), [])

    def note_reader(self, node: NodeCost, value: Value) -> None:
        for source in value.sources:
            if isinstance(source, Weight):
                self._first_readers.setdefault(source, node)

    def unpack(self, value: Value, count: int) -> None:
        """Says that a stored value's bytes hold `count` narrower parameters."""
        self._unpacked.update({source: count for source in value.sources if isinstance(source, Weight)})

    def claim(self, node: NodeCost, sources: Iterable[Weight | Value]) -> None:
        pending = list(sources)
        while pending:
            source = pending.pop()
            if isinstance(source, Weight):
                self._owners.setdefault(source, node)
            else:
                pending += source.sources
                source.sources = ()

    def claim_within(self, node: NodeCost, body: Body) -> None:
        """For a subgraph or a function whose nodes are not listed."""
        if id(body) not in self._claimed_bodies:
            self._claimed_bodies.add(id(body))
            self.claim(node, [weight for inner in walk_bodies(body) for weight in self.stored_in(inner)])

    def settle(self) -> tuple[int, int]:
        """Adds each weight to its node's figures. Returns the parameters and the bytes that no node has."""
        parameters = nbytes = 0
        for weight in self._weights:
            count = self._unpacked.get(weight, weight.elements)
            if owner := self._owners.get(weight) or self._first_readers.get(weight):
                owner.parameters += count
                owner.weight_bytes += weight.nbytes
            else:
                parameters, nbytes = parameters + count, nbytes + weight.nbytes
        return parameters, nbytes
