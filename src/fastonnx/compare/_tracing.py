"""Keeping the values inside one run of a model, in the temporary folder."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastonnx._limits import MAX_LOCATE_TRIPS
from fastonnx.compare._runner import Subject
from fastonnx.compare._runtimes import Runtime
from fastonnx.compare._spool import Spool
from fastonnx.compare._stepping import varying_values
from fastonnx.graph import Graph, Node, Value


class Trip(NamedTuple):
    """One run of a graph or a function."""

    graph: Graph
    positions: dict[Value, int]
    """Where the spool has what its nodes made from the inputs, in that order, and their first operands."""
    inner: dict[Node, list["Trip"]]
    """For each node, the runs of its subgraphs or its function, if the runtime shows them."""

    @property
    def computed(self) -> list[Value]:
        return [value for value in self.positions if value.producer is not None and value.graph is self.graph]


class Trace:
    def __init__(self, subject: Subject, feeds: Mapping[str, Any], runtime: Runtime) -> None:
        self._spool = Spool()
        self._varying = varying_values(subject.model, feeds)
        self.main = Trip(subject.graph, {}, {})
        self._open = {subject.graph: [self.main]}  # The trips whose holder has not finished yet.
        runtime.trace(subject, feeds, self._record)

    def read(self, trip: Trip, value: Value) -> Any:
        return self._spool.read(trip.positions[value])

    def _record(self, node: Node, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        held = filter(None, (*node.subgraphs, node.operator.function))
        inner = [trip for graph in held for trip in self._open.pop(graph, ())]
        if self._varying.isdisjoint(node.outputs):
            return
        trips = self._open.setdefault(node.graph, [])
        if not trips or node in trips[-1].inner:
            if len(trips) >= MAX_LOCATE_TRIPS:
                return
            trips.append(Trip(node.graph, {}, {}))
        trip = trips[-1]
        trip.inner[node] = inner
        for value, array in (*zip(node.inputs[:1], inputs, strict=False), *zip(node.outputs, outputs, strict=False)):
            if value is not None and value in self._varying and value not in trip.positions:
                trip.positions[value] = self._spool.write(array)
