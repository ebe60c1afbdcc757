"""Finding the nodes at which two models drift apart."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from fastonnx._element_types import BFLOAT16, FLOAT16
from fastonnx.compare._measuring import holds_labels, measure
from fastonnx.compare._results import Difference, Drift, DriftSearch
from fastonnx.compare._tracing import Trace, Trip, describe_place
from fastonnx.graph import Node, Value, ancestors, producers

# The relative error that rounding explains, by the narrowest type that either model computes in.
_NOISE = {FLOAT16.number: 1e-2, BFLOAT16.number: 5e-2}
_FLOAT32_NOISE = 1e-5
_JUMP = 3  # A node drifts if it multiplies the error upstream by this.
_MINOR = 0.1  # Drifts below this share of the largest are left out.


def locate_drift(first: Trace, second: Trace, outputs: Mapping[str, str], differing: Collection[str]) -> DriftSearch:
    """`outputs` pairs the models' outputs. Only nodes that lead to a `differing` one are named."""
    ours, theirs = first.main, second.main
    types = {value.elem_type for trip in (ours, theirs) for value in trip.computed}
    noise = max((_NOISE.get(number, _FLOAT32_NOISE) for number in types), default=_FLOAT32_NOISE)
    pairs = {ours.graph.value(name): theirs.graph.value(other) for name, other in outputs.items()}
    search = _Search(first, second, ours, theirs, pairs, noise)
    drifts = search.drifts([ours.graph.value(name) for name in differing], 0.0)
    return DriftSearch(tuple(drifts), len(search.matches), len(ours.computed), tuple(search.differences.values()))


class _Search:
    """Through one trip of each model."""

    def __init__(
        self, first: Trace, second: Trace, ours: Trip, theirs: Trip, outputs: Mapping[Value, Value], noise: float
    ) -> None:
        self._first, self._second, self._ours, self._theirs = first, second, ours, theirs
        self._outputs, self._noise = outputs, noise
        self.differences: dict[Value, Difference] = {}
        self._labels: set[Value] = set()
        by_name = {value.name: value for value in theirs.computed}
        by_node = {key: value for value in theirs.computed if (key := _node_key(value))[0]}
        found = {v: outputs.get(v) or by_name.get(v.name) or by_node.get(_node_key(v)) for v in ours.computed}
        self.matches = {value: other for value, other in found.items() if other and other in theirs.positions}
        """Each value's counterpart: the one of its name, or else the same output of the node of its node's name."""

    def drifts(self, targets: list[Value], incoming: float) -> list[Drift]:
        """Those that lead to the targets. `incoming` is the error of what the graph is given."""
        for node in ancestors(targets):
            for value in node.outputs:
                if value in self.matches:
                    self._measure(value)
        jumps = dict(self._jumps(incoming))
        # A flipped label or a NaN is always a large error, so it says nothing about which errors are minor.
        sizes = [drift.difference.relative_error or 0 for value, drift in jumps.items() if value not in self._labels]
        major = [value for value, drift in jumps.items() if _error(drift.difference) >= _MINOR * max(sizes, default=0)]
        causes = [
            each for v in major for each in self._inserted(v, jumps[v]) or self._inside(v, jumps[v]) or [jumps[v]]
        ]
        return list({(each.inside, each.node or each.difference.name): each for each in causes}.values())

    def _measure(self, value: Value) -> None:
        other = self.matches[value]
        a, b = self._first.read(self._ours, value), self._second.read(self._theirs, other)
        if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
            # Exporters number their values, so in different graphs one name can mean two things.
            if a.shape != b.shape and value not in self._outputs and _maker(value, ()).op != _maker(other, ()).op:
                return
            self._labels.update([value] * holds_labels(a))
        self.differences[value] = measure(value.name, a, b, forgive_masks=True)

    def _jumps(self, given: float) -> Iterator[tuple[Value, Drift]]:
        worst: dict[Value, float] = {}  # The largest error of each value and all that it is computed from.
        broken: set[Value] = set()  # The values that have a problem, or come from one that has.
        for value in self._ours.computed:
            reads = _producer(value).reads
            incoming = worst[value] = max((worst.get(read, given) for read in reads), default=given)
            if not broken.isdisjoint(reads):
                broken.add(value)
            elif (difference := self.differences.get(value)) is not None:
                error, noise = _error(difference), self._noise
                worst[value] = max(incoming, error)
                if difference.problem:
                    broken.add(value)
                if difference.problem or (error > noise and (incoming <= noise or error > _JUMP * incoming)):
                    node = _maker(value, self.differences)
                    yield value, Drift(node.name, node.op_type, difference, incoming)

    def _inserted(self, value: Value, drift: Drift) -> list[Drift]:
        """A node that only the second model has, if it changes what passes through it on the way to the value."""
        ours = _stretch(self._ours, value, self.matches)
        theirs = _stretch(self._theirs, self.matches[value], set(self.matches.values()))
        unpaired, names = Counter(node.op for node in ours), {node.name for node in ours if node.name}
        if unpaired - Counter(node.op for node in theirs):  # Nodes were replaced, not only inserted.
            return []
        makers = [producers(node) for node in theirs if node.traits.dequantizes]
        if not all(any(node.traits.quantizes for node in each) for each in makers):  # They restore rows of a table.
            return []
        for node in sorted(theirs, key=lambda node: node.name not in names):
            unpaired[node.op] -= 1
            source = next((each for each in node.inputs if each and each in self._theirs.positions), None)
            if unpaired[node.op] < 0 and source and not (node.traits.quantizes or node.traits.dequantizes):
                before, after = (self._second.read(self._theirs, each) for each in (source, node.output))
                if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
                    before, after = before.ravel(), after.ravel()
                if _error(measure("", before, after)) > self._noise:
                    return [replace(drift, node=node.name or node.output.name, op_type=node.op_type, inserted=True)]
        return []

    def _inside(self, value: Value, drift: Drift) -> list[Drift]:
        """The drifts of the first trip that has any, in the subgraph or function that makes the value."""
        node = _producer(value)
        trips = zip(self._ours.inner[node], self._theirs.inner[_producer(self.matches[value])], strict=False)
        for ours, theirs in trips:
            if not ours.entry or not theirs.entry or ours.entry[1:] != theirs.entry[1:]:
                break  # Another branch was taken.
            outputs = dict(zip(ours.graph.outputs, theirs.graph.outputs, strict=False))
            search = _Search(self._first, self._second, ours, theirs, outputs, self._noise)
            if found := search.drifts(ours.graph.outputs, drift.incoming_error):
                place = describe_place([ours.entry])
                return [replace(each, inside=" > ".join(filter(None, [place, each.inside]))) for each in found]
        return []


def _producer(value: Value) -> Node:
    assert value.producer is not None
    return value.producer


def _node_key(value: Value) -> tuple[str, str, int]:
    node = _producer(value)
    return node.name, node.op, node.outputs.index(value)


def _maker(value: Value, measured: Collection[Value]) -> Node:
    """The node that computes a value: the one before a Cast, unless that one's own result was measured."""
    node = _producer(value)
    while node.traits.casts and (source := node.input(0)) and source.producer and source not in measured:
        node = source.producer
    return node


def _stretch(trip: Trip, value: Value, matched: Collection[Value]) -> list[Node]:
    """The nodes that compute a value from the nearest matched ones."""
    node = _producer(value)
    return [each for each in (*ancestors(node.reads, given=matched), node) if each in trip.inner]


def _error(difference: Difference) -> float:
    return 1.0 if difference.problem else difference.relative_error or 0.0
