"""Keeping the values inside one run of a model, in the temporary folder."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastonnx._limits import MAX_LOCATE_TRIPS
from fastonnx.compare._evaluator import exchanged
from fastonnx.compare._runner import Subject
from fastonnx.compare._runtimes import Runtime
from fastonnx.compare._shelf import Shelf
from fastonnx.compare._stepping import varies
from fastonnx.graph import Graph, Node, Value
from fastonnx.reference import Entry, NodeRun


class Trip(NamedTuple):
    """One run of a graph or a function."""

    graph: Graph
    entry: Entry | None
    """None for the main graph."""
    positions: dict[Value, int]
    """Where the shelf has what its nodes made from the inputs, in that order, and their first operands."""
    inner: dict[Node, list["Trip"]]
    """For each node, the runs of its subgraphs or its function, if the runtime shows them."""

    @property
    def computed(self) -> list[Value]:
        return [value for value in self.positions if value.producer is not None and value.graph is self.graph]


class Trace:
    def __init__(self, subject: Subject, feeds: Mapping[str, Any], runtime: Runtime) -> None:
        self._shelf = Shelf()
        self._varying = set(map(subject.graph.value, feeds))
        self.main = Trip(subject.graph, None, {}, {})
        self._open = {0: [self.main]}  # By depth, the trips whose node has not finished yet.
        runtime.trace(subject, feeds, self._record)

    def read(self, trip: Trip, value: Value) -> Any:
        return self._shelf.read(trip.positions[value])

    def _record(self, run: NodeRun) -> None:
        node, depth = run.node, len(run.path)
        inner = self._open.pop(depth + 1, [])
        if any(entry.trip >= MAX_LOCATE_TRIPS for entry in run.path):
            return
        trips = self._open.setdefault(depth, [])
        if depth and (not trips or trips[-1].entry != run.path[-1]):
            trips.append(Trip(node.graph, run.path[-1], {}, {}))
            self._varying.update(node.graph.inputs)
        if not varies(node, self._varying):
            return
        self._varying.update(filter(None, node.outputs))
        trip = trips[-1]
        trip.inner[node] = inner
        values = (*zip(node.inputs[:1], run.inputs, strict=False), *zip(node.outputs, run.outputs, strict=True))
        for value, array in values:
            if value is not None and value in self._varying and value not in trip.positions:
                trip.positions[value] = self._shelf.write(exchanged(array))


def describe_place(path: Sequence[Entry]) -> str:
    """Where a run is, such as `decode[3] > layer0`. A loop has its trip, and a node without a name its output's."""
    places = []
    for node, _, trip in path:
        name = node.name or next((value.name for value in node.outputs if value is not None), node.op)
        places.append(f"{name}[{trip}]" if node.traits.control_flow and node.op != "If" else name)
    return " > ".join(places)
