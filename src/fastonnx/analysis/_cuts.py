"""The narrow places at which a model can be split in two."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from fastonnx._proto import ModelProto
from fastonnx._symbolic import Type
from fastonnx.analysis._models import opened
from fastonnx.analysis._modules import module_of, shared_module
from fastonnx.analysis._stretch import depth_first
from fastonnx.graph import Graph, Model, Node, Value, ancestors, collector_paused, producers, weights

_WIDEST = 4  # Values that may cross, unless every place has more.
_LIGHT_SHARE = 1e-4  # Of all weights. What reads less, such as the making of a mask, is computed in both parts.
_LIGHT_BYTES = 64
_SMALLEST_PART = 0.01


@dataclass(frozen=True, slots=True)
class Cut:
    """A place to split a model. The names are ready for `extract`."""

    values: dict[str, Type]
    """What the first part hands to the second."""
    weight_bytes: tuple[int, int]
    """Of each part. A weight that both read counts in both."""
    first_outputs: tuple[str, ...]
    """`values`, and the model's outputs that the first part makes."""
    second_inputs: tuple[str, ...]
    """`values`, and the model's inputs that the second part needs."""
    second_outputs: tuple[str, ...]


def cuts(model: ModelProto | Model, most: int = 16) -> list[Cut]:
    """Up to `most` narrow places in the main graph, in order, spread evenly over its weights. No weights are read.

    Of the places in each share of the weights, it takes one that the fewest values cross, at the end of the largest
    module.

    Raises:
        ValueError: The graph has a cycle.
    """
    with collector_paused():
        return _Spine(opened(model)).cuts(most)


class _Spine:
    """The nodes that follow from the model's inputs and its real weights. A place has the number of the next one."""

    def __init__(self, model: Model) -> None:
        self._graph = graph = model.graph
        nodes = ancestors(graph.outputs)
        self._bytes: Counter[object] = Counter()
        """By the value, node, subgraph or function that stores them."""
        for each in model.graphs():
            for weight in weights(each):
                self._bytes[(weight.value or weight.node or each) if each is graph else each] += weight.nbytes
        self._nodes = self._select(nodes, max(_LIGHT_BYTES, self._bytes.total() * _LIGHT_SHARE))
        self._nodes = _branch_by_branch(self._nodes or self._select(nodes, 0))
        places = {node: place for place, node in enumerate(self._nodes)}
        self._made = {value: places[node] for node in places for value in node.outputs if value}
        self._spans: dict[object, tuple[int, int]] = {}
        """The first and the last of the spine's nodes that need each thing."""
        for value in graph.outputs:
            if value not in self._made:
                self._spans[value] = (len(places), len(places))
        for node in reversed(nodes):
            spans = [self._spans[value] for value in node.outputs if value in self._spans]
            first, last = (places[node],) * 2 if node in places else (min(spans)[0], max(end for _, end in spans))
            for needed in (*node.reads, node, *_bodies(node)):
                known = self._spans.get(needed, (first, last))
                self._spans[needed] = (min(first, known[0]), max(last, known[1]))

    def _select(self, nodes: list[Node], least_bytes: float) -> list[Node]:
        varying = {value for value in self._graph.inputs if not value.is_initializer}
        fixed_bytes: dict[Value, int] = {}
        heavy: set[Value] = set()
        spine = []
        for node in nodes:
            reads, outputs = node.reads, [value for value in node.outputs if value]
            read = sum([fixed_bytes.get(value) or self._bytes.get(value, 0) for value in reads])
            read += sum([self._bytes.get(each, 0) for each in (node, *_bodies(node))])
            if varying.isdisjoint(reads):
                fixed_bytes.update(dict.fromkeys(outputs, read))
                continue
            varying.update(outputs)
            if read >= least_bytes or not heavy.isdisjoint(reads):
                heavy.update(outputs)
                spine.append(node)
        return spine

    def cuts(self, most: int) -> list[Cut]:
        count = len(self._nodes)
        widths, before, after = ([0] * (count + 2) for _ in range(3))
        for value, made in self._made.items():
            if value in self._spans:
                widths[made + 1] += 1
                widths[self._spans[value][1] + 1] -= 1
        for holder, size in self._bytes.items():
            if holder in self._spans:
                before[self._spans[holder][0] + 1] += size
                after[0] += size
                after[self._spans[holder][1] + 1] -= size
        widths, before, after = (list(accumulate(changes)) for changes in (widths, before, after))
        places = [place for place in range(1, count) if widths[place]]
        places = [place for place in places if min(before[place], after[place]) > after[0] * _SMALLEST_PART] or places
        widest = max(_WIDEST, min((widths[place] for place in places), default=0))
        shares: dict[int, list[int]] = {}
        for place in places:
            if widths[place] <= widest:
                share = before[place] / (after[0] + 1) if after[0] else place / count
                shares.setdefault(int(share * most), []).append(place)
        best = [min(each, key=lambda p: (widths[p], self._depth(p), -p)) for each in shares.values()][:most]
        return [self._cut(place, (before[place], after[place])) for place in best]

    def _depth(self, place: int) -> int:
        """How many modules it cuts through."""
        return len(shared_module(module_of(self._nodes[place - 1]), module_of(self._nodes[place])))

    def _cut(self, place: int, weight_bytes: tuple[int, int]) -> Cut:
        def is_needed(value: Value) -> bool:
            return value in self._spans and self._spans[value][1] >= place

        values = {value.name: value.type for value, made in self._made.items() if made < place and is_needed(value)}
        early = [value.name for value in self._graph.outputs if self._made.get(value, place) < place]
        late = [value.name for value in self._graph.outputs if self._made.get(value, place) >= place]
        inputs = [value.name for value in self._graph.inputs if is_needed(value) and not value.is_initializer]
        return Cut(values, weight_bytes, tuple(dict.fromkeys([*values, *early])), (*values, *inputs), tuple(late))


def _branch_by_branch(nodes: list[Node]) -> list[Node]:
    places = {node: place for place, node in enumerate(nodes)}
    feeders = [[places[each] for each in producers(node) if each in places] for node in nodes]
    return [nodes[place] for place in depth_first(feeders)]


def _bodies(node: Node) -> list[Graph]:
    """Its subgraphs and the function that it calls, with theirs."""
    if not (node.operator.function or node.subgraphs):
        return []
    found: dict[Graph, None] = {}
    pending = [node]
    while pending:
        current = pending.pop()
        for graph in (*current.subgraphs, current.operator.function):
            if graph is not None and graph not in found:
                found[graph] = None
                pending += graph
    return list(found)
