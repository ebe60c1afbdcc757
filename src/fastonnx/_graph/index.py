"""Which node makes a value, and which nodes read it."""

from collections.abc import Iterable
from functools import cached_property

from fastonnx._graph.arguments import expect_body
from fastonnx._graph.names import NameSource, all_names
from fastonnx._graph.rename import rename_in_node
from fastonnx._graph.scopes import Flow, data_flow
from fastonnx._graph.walk import Body
from fastonnx._proto import NodeProto


def producer_positions(flow: Flow) -> dict[str, int]:
    """The position of the node that makes each value."""
    return {name: position for position, (_, writes) in enumerate(flow) for name in writes if name}


class ValueIndex:
    """The producer and the consumers of each value of one graph or function.

    A node consumes its inputs and whatever its subgraphs capture. The index describes the body as it was when the
    index was made, and follows only the edits made through `replace_uses`.
    """

    def __init__(self, graph: Body) -> None:
        self._body = expect_body(graph)
        self._flow = data_flow(graph)
        self._producers = producer_positions(self._flow)

    @cached_property
    def _consumers(self) -> dict[str, set[int]]:
        consumers: dict[str, set[int]] = {}
        for position, (reads, _) in enumerate(self._flow):
            for name in reads:
                if name in consumers:
                    consumers[name].add(position)
                elif name:
                    consumers[name] = {position}
        return consumers

    @cached_property
    def _names(self) -> NameSource:
        return NameSource(all_names(self._body))

    def producer_position(self, name: str) -> int | None:
        """Where `producer(name)` is among the nodes."""
        return self._producers.get(name)

    def consumer_positions(self, name: str) -> list[int]:
        """Where `consumers(name)` are among the nodes."""
        return sorted(self._consumers.get(name, ()))

    def producer(self, name: str) -> NodeProto | None:
        """The node that makes the value. None for an input, an initializer, or a name the body does not define."""
        position = self._producers.get(name)
        return None if position is None else self._body.node[position]

    def consumers(self, name: str) -> list[NodeProto]:
        """The nodes that read the value, themselves or in a subgraph, once each and in the body's order."""
        return [self._body.node[position] for position in self.consumer_positions(name)]

    def replace_uses(self, old: str, new: str, *, keep: Iterable[NodeProto] = ()) -> None:
        """Make the consumers of `old` read `new`, in time that depends on those consumers alone.

        The producer of `new` and the nodes in `keep` go on reading `old`, and the body's outputs stay as they are.
        """

        def unhide(name: str) -> str:
            return self._names.fresh(name) if name == new else name

        kept = {id(node): node for node in (*keep, self.producer(new))}
        moved = {position for position in self._consumers.get(old, ()) if id(self._body.node[position]) not in kept}
        if old == new or not moved:
            return
        for position in sorted(moved):
            rename_in_node(self._body.node[position], {old: new}, unhide)
        self._consumers[old] -= moved
        if new:
            self._consumers.setdefault(new, set()).update(moved)
