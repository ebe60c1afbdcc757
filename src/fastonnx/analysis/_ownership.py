"""Which node a weight's parameters are counted at."""

from __future__ import annotations

from collections.abc import Iterable

from fastonnx.analysis._executions import Buffer
from fastonnx.analysis._node_costs import NodeCost
from fastonnx.graph import Graph, Node, Value, Weight, weights


class Ownership:
    """A weight belongs to the first node that computes with it; failing that, to the first that reads it at all."""

    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._weights = [weight for graph in graphs for weight in weights(graph)]
        self.stored: dict[Graph, dict[Value, Weight]] = {}
        self.in_attributes: dict[Node | Graph, list[Weight]] = {}
        """Those of a node, and the defaults of a function."""
        for weight in self._weights:
            if weight.value is None:
                self.in_attributes.setdefault(weight.node or weight.graph, []).append(weight)
            else:
                self.stored.setdefault(weight.graph, {})[weight.value] = weight
        self._owners: dict[Weight, NodeCost] = {}
        self._first_readers: dict[Weight, NodeCost] = {}
        self._unpacked: dict[Weight, int] = {}
        self._claimed_graphs: set[Graph] = set()

    def note_reader(self, node: NodeCost, buffers: Iterable[Buffer]) -> None:
        for buffer in buffers:
            for source in buffer.sources:
                if isinstance(source, Weight):
                    self._first_readers.setdefault(source, node)

    def unpack(self, buffer: Buffer, count: int) -> None:
        """Says that a stored value's bytes hold `count` narrower parameters."""
        self._unpacked.update({source: count for source in buffer.sources if isinstance(source, Weight)})

    def claim(self, node: NodeCost, sources: Iterable[Weight | Buffer]) -> None:
        pending = list(sources)
        while pending:
            source = pending.pop()
            if isinstance(source, Weight):
                self._owners.setdefault(source, node)
            else:
                pending += source.sources
                source.sources = ()

    def claim_within(self, node: NodeCost, graph: Graph) -> None:
        """For a subgraph or a function whose nodes are not listed."""
        if graph not in self._claimed_graphs:
            self._claimed_graphs.add(graph)
            self.claim(node, [weight for inner in graph.walk() for weight in self.stored.get(inner, {}).values()])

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
