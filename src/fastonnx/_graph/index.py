"""Which node makes a value and which nodes read it, kept current through edits."""

from bisect import bisect, insort
from collections.abc import Iterable
from functools import cached_property

from fastonnx._graph.arguments import expect, expect_body
from fastonnx._graph.describe import describe_node, quote
from fastonnx._graph.errors import GraphError
from fastonnx._graph.mentions import Mentions, declarations, outer_mentions, write
from fastonnx._graph.names import NODE_VALUES, NameSource, all_names, defined_names
from fastonnx._graph.rename import rename_in_node
from fastonnx._graph.scopes import data_flow, node_reads, producer_positions
from fastonnx._graph.string_fields import replace_strings
from fastonnx._graph.walk import Body, subgraphs, subgraphs_by_position, walk_bodies
from fastonnx._proto import GraphProto, NodeProto

# A node with more values than this, or with subgraphs, is searched only once, and the places of its names remembered.
_FEW = 16


class ValueIndex:
    """The producer and the consumers of each value of one graph or function, and edits that keep them current.

    A node consumes its inputs and whatever its subgraphs capture. Making the index reads the graph once; after that
    an edit costs as much as the uses that it changes. After adding or rewiring a node by hand, call `update`. After
    any other edit from outside, make a new index.
    """

    def __init__(self, graph: Body) -> None:
        self._body = expect_body(graph)
        # A node's number is its place in `_nodes`, which only grows.
        self._nodes: list[NodeProto] = list(graph.node)
        self._removed: list[int] = []
        self._flow = data_flow(graph)
        self._producers = producer_positions(self._flow)
        self._mentions: dict[int, Mentions] = {}
        self._vacated: set[str] = set()

    @cached_property
    def _consumers(self) -> dict[str, dict[int, None]]:
        consumers: dict[str, dict[int, None]] = {}
        for number, (reads, _) in enumerate(self._flow):
            for name in reads:
                if name in consumers:
                    consumers[name][number] = None
                elif name:
                    consumers[name] = {number: None}
        return consumers

    @cached_property
    def _numbers(self) -> dict[int, int]:
        return {id(node): number for number, node in enumerate(self._nodes)}

    @cached_property
    def _declarations(self) -> Mentions:
        found: Mentions = {}
        for name, place in declarations(self._body):
            found.setdefault(name, []).append(place)
        return found

    @cached_property
    def _inner(self) -> dict[str, set[int]]:
        """The nodes whose subgraphs define each name."""
        inner: dict[str, set[int]] = {}
        for position, graphs in subgraphs_by_position(self._body).items():
            if (number := self._numbers.get(id(self._body.node[position]))) is not None:
                for name in _defined_within(graphs):
                    inner.setdefault(name, set()).add(number)
        return inner

    @cached_property
    def _names(self) -> NameSource:
        return NameSource(all_names(self._body))

    def producer(self, name: str) -> NodeProto | None:
        """The node that makes the value. None for an input, an initializer, or a name the graph does not define."""
        number = self._producers.get(name)
        return None if number is None else self._nodes[number]

    def consumers(self, name: str) -> list[NodeProto]:
        """The nodes that read the value, themselves or in a subgraph: once each, in order, and added nodes last."""
        return [self._nodes[number] for number in sorted(self._consumers.get(name, ()))]

    def unique_name(self, hint: str) -> str:
        """Reserve and return a name that no value has, in subgraphs either: `hint`, or else `hint_1`, `hint_2`..."""
        return self._names.fresh(hint)

    def replace_uses(self, old: str, new: str, *, keep: Iterable[NodeProto] = ()) -> None:
        """Make the consumers of `old` read `new`.

        The producer of `new` and the nodes in `keep` go on reading `old`, and the graph's outputs stay as they are.
        """
        kept = {self._producers.get(new), *map(self._number_of, keep)}
        readers = self._consumers.get(old, {})
        for number in [] if old == new else [number for number in readers if number not in kept]:
            if number in self._inner.get(new, ()):
                self._unhide(number, new)
            self._rewrite(number, old, new)
            del readers[number]
            if new:
                self._consumers.setdefault(new, {})[number] = None

    def rename(self, old: str, new: str) -> None:
        """Give a value a new name, wherever the graph and its subgraphs refer to it.

        It can take over the name, and so the consumers, of an output of a removed node.

        Raises GraphError, and changes nothing, if `old` is unknown, or `new` is empty or in use.
        """
        expect(new, "a new name", str)
        if not self._has(old):
            raise GraphError(f"the graph has no value named {quote(old)}")
        if old == new:
            return
        if not new or (self._has(new) and new not in self._vacated):
            raise GraphError(f"the name {quote(new)} is in use" if new else "a value cannot have an empty name")
        self._vacated.discard(new)
        for number in sorted(self._inner.get(new, ())):
            self._unhide(number, new)
        numbers = self._consumers.pop(old, {})
        self._consumers.setdefault(new, {}).update(numbers)
        if old in self._producers:
            self._producers[new] = self._producers.pop(old)
            numbers[self._producers[new]] = None
        for number in numbers:
            self._rewrite(number, old, new)
        _move(self._declarations, old, new)
        self._reserve([new])

    def add_node(self, node: NodeProto) -> NodeProto:
        """Append a copy of the node to the graph, and return that copy. `sort_topologically` later puts it in place.

        Raises GraphError, and changes nothing, if another node makes one of its outputs.
        """
        self._require_free_outputs(expect(node, "node", NodeProto), None)
        self._body.node.append(node)
        added = self._body.node[-1]
        self.update(added)
        return added

    def remove_node(self, node: NodeProto) -> None:
        """Take a node out of the graph. Its consumers go on naming its outputs."""
        number = self._number_of(node)
        self._forget(number)
        nodes = self._body.node
        position = number - bisect(self._removed, number)
        if position >= len(nodes) or nodes[position] is not node:  # nodes were inserted or sorted from outside
            position = next((place for place, other in enumerate(nodes) if other is node), len(nodes))
        del nodes[position : position + 1]
        insort(self._removed, number)
        del self._numbers[id(node)]

    def update(self, node: NodeProto) -> None:
        """Take note of a node of the graph that is new, or whose inputs, outputs or subgraphs were changed by hand.

        Raises GraphError if another node makes one of its outputs.
        """
        consumers, number = self._consumers, self._numbers.get(id(expect(node, "node", NodeProto)))
        self._require_free_outputs(node, number)
        if number is None:
            number = self._numbers[id(node)] = len(self._nodes)
            self._nodes.append(node)
            self._flow.append(((), ()))
        self._forget(number)
        reads, writes = self._flow[number] = tuple(node_reads(node)), tuple(filter(None, node.output))
        for name in reads:
            consumers.setdefault(name, {})[number] = None
        self._producers.update(dict.fromkeys(writes, number))
        self._vacated.difference_update(writes)
        inner = _defined_within(subgraphs(node))
        for name in inner:
            self._inner.setdefault(name, set()).add(number)
        self._reserve([*reads, *writes, *inner])

    def _has(self, name: str) -> bool:
        return bool(name in self._producers or self._consumers.get(name) or name in self._declarations)

    def _reserve(self, names: list[str]) -> None:
        if "_names" in vars(self):
            self._names.reserve(names)

    def _number_of(self, node: NodeProto) -> int:
        if id(expect(node, "node", NodeProto)) not in self._numbers:
            raise GraphError(f"{describe_node(node)} is not one of the graph's own nodes; append() and the like copy")
        return self._numbers[id(node)]

    def _require_free_outputs(self, node: NodeProto, number: int | None) -> None:
        for name in node.output:
            if (other := self._producers.get(name, number)) is not None and other != number:
                raise GraphError(f"{quote(name)} is already made by {describe_node(self._nodes[other])}")

    def _forget(self, number: int) -> None:
        # A node that has mentions is edited through those, which leaves its `_flow` behind.
        reads, writes = self._flow[number]
        for name in (*reads, *writes, *self._mentions.pop(number, ())):
            self._consumers.get(name, {}).pop(number, None)
            if self._producers.get(name) == number:
                del self._producers[name]
                self._vacated.add(name)

    def _rewrite(self, number: int, old: str, new: str) -> None:
        """Write `new` for `old` in one node."""
        node = self._nodes[number]
        if number not in self._mentions:
            reads, writes = self._flow[number]
            if len(reads) + len(writes) <= _FEW and not subgraphs(node) and not node.device_configurations:
                replace_strings([node], {"input": {old: new}, "output": {old: new}})
                self._flow[number] = NODE_VALUES(node)
                return
            self._mentions[number] = outer_mentions(node)
        _move(self._mentions[number], old, new)

    def _unhide(self, number: int, name: str) -> None:
        """Give another name to the values in a node's subgraphs that would hide `name`."""
        self._names.reserve([name])
        other = self.unique_name(name)
        rename_in_node(self._nodes[number], {}, lambda inner: other if inner == name else inner)
        self._inner[name].remove(number)
        self._inner[other] = {number}


def _defined_within(graphs: list[GraphProto]) -> list[str]:
    return [name for graph in graphs for body in walk_bodies(graph) for name in defined_names(body)]


def _move(mentions: Mentions, old: str, new: str) -> None:
    for place in mentions.get(old, ()):
        write(place, new)
    if old in mentions:
        mentions.setdefault(new, []).extend(mentions.pop(old))
