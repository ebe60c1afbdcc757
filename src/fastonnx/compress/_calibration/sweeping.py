"""Running a model over all samples, a stretch of its nodes at a time.

Only one stretch's weights and statistics are in memory. The values that later stretches read wait on disk.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from fastonnx._limits import MAX_STRETCH_BYTES
from fastonnx._storage import Progress
from fastonnx.compare import Samples, Shelf
from fastonnx.compress._report import CompressError
from fastonnx.graph import Model, Node, Value, is_random, sorted_nodes, weight_of
from fastonnx.reference import EvaluationError, Executor, NodeRun


class Gauge(Protocol):
    """Keeps statistics of what some nodes read or make."""

    @property
    def nodes(self) -> Sequence[Node]:
        """At any depth of the main graph."""

    @property
    def nbytes(self) -> int:
        """The memory that it takes, from its first run until its statistics are used."""

    def see(self, run: NodeRun) -> None: ...


class UnrunnableError(CompressError):
    """The evaluator cannot run the model on the samples."""


class _Stretch(NamedTuple):
    nodes: list[Node]
    gauges: list[Gauge]
    """Those that watch it."""
    finished: list[Gauge]
    """Those of them that watch no later one."""
    advances: bool = True
    """False if the same nodes run again, for more gauges than fit in memory together."""


def sweep(model: Model, samples: Samples, gauges: Sequence[Gauge], progress: Progress) -> Iterator[list[Gauge]]:
    """After each stretch, the gauges that have seen all their runs. The model must not be edited until the end."""
    nodes = sorted_nodes(model.graph)
    stretches = list(_stretches(nodes, gauges))
    last_reads = {value: number for number, each in enumerate(stretches) for node in each.nodes for value in node.reads}
    varying = set(model.graph.inputs)
    for node in nodes:
        if not varying.isdisjoint(node.reads) or is_random(node):
            varying.update(filter(None, node.outputs))
    inputs = {value.name: value for value in model.graph.inputs}
    waiting: dict[Value, tuple[Shelf, list[int]]] = {}
    for number, stretch in enumerate(stretches):
        reads = dict.fromkeys(value for node in stretch.nodes for value in node.reads)
        made = [value for node in stretch.nodes for value in node.outputs if value in varying and value]
        wanted = [value for value in made if value not in reads or last_reads[value] > number]
        shelf = Shelf()
        onward: dict[Value, list[int]] = {
            value: [] for value in wanted if stretch.advances and last_reads.get(value, number) > number
        }
        executor, observer = Executor(model), _Observer(stretch.gauges)
        for index, sample in enumerate(samples):
            given: dict[Value, Any] = {inputs[name]: each for name, each in sample.feeds.items() if name in inputs}
            given |= {value: held.read(places[index]) for value, (held, places) in waiting.items() if value in reads}
            try:
                results = executor.run(wanted, given, observer)
            except (EvaluationError, NotImplementedError) as error:
                raise UnrunnableError(
                    f"the evaluator cannot run it on {sample.label or 'the sample'}: {error}"
                ) from None
            for value, result in zip(wanted, results, strict=True):
                if value in onward:
                    onward[value].append(shelf.write(result))
            del given, results
            progress(number * len(samples) + index + 1, len(stretches) * len(samples))
        del executor
        waiting = {value: held for value, held in waiting.items() if last_reads[value] > number}
        waiting |= {value: (shelf, places) for value, places in onward.items()}
        yield stretch.finished


class _Observer:
    def __init__(self, gauges: Sequence[Gauge]) -> None:
        self._gauges = defaultdict(list)
        for gauge in gauges:
            for node in gauge.nodes:
                self._gauges[node].append(gauge)

    def __call__(self, run: NodeRun) -> None:
        for gauge in self._gauges.get(run.node, ()):
            gauge.see(run)


def _stretches(nodes: Sequence[Node], gauges: Sequence[Gauge]) -> Iterator[_Stretch]:
    """Up to the last node that is watched."""
    positions = {node: position for position, node in enumerate(nodes)}
    starting, ends = defaultdict(list), {}
    for gauge in gauges:
        places = [positions[_outermost(node)] for node in gauge.nodes]
        starting[min(places)].append(gauge)
        ends[gauge] = max(places)
    start, load, last = 0, 0, max(ends.values(), default=-1)
    active: list[Gauge] = []
    for position, node in enumerate(nodes[: last + 1]):
        weights = sum(weight.nbytes for weight in map(weight_of, node.reads) if weight)
        needed = weights + sum(gauge.nbytes for gauge in starting[position])
        if needed and load and load + needed > MAX_STRETCH_BYTES:
            yield _Stretch(list(nodes[start:position]), active, [gauge for gauge in active if ends[gauge] < position])
            start, load, active = position, 0, [gauge for gauge in active if ends[gauge] >= position]
        load += needed
        batch: list[Gauge] = []  # An If or a Loop may hold a whole network.
        for gauge in starting[position]:
            if batch and sum(each.nbytes for each in (*batch, gauge)) > MAX_STRETCH_BYTES:
                yield _Stretch(list(nodes[start : position + 1]), batch, batch, advances=False)
                batch = []
            (batch if ends[gauge] == position else active).append(gauge)
        active = active + batch
    if active:
        yield _Stretch(list(nodes[start : last + 1]), active, active)


def _outermost(node: Node) -> Node:
    while (holder := node.graph.holder) is not None:
        node = holder
    return node
