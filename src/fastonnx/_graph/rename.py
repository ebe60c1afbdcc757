"""Renaming values and redirecting their uses, through subgraphs and with regard to scope."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from fastonnx._graph.mentions import declaring_fields, sharding_specs
from fastonnx._graph.names import NameSource, all_names, defined_names
from fastonnx._graph.string_fields import replace_strings
from fastonnx._graph.walk import Body, deeper, subgraphs, subgraphs_by_position, walk_bodies
from fastonnx._proto import GraphProto, NodeProto, Projection, ShardingSpecProto, find_messages

_INPUTS = Projection(NodeProto, "input")


def rename_values(body: Body, mapping: Mapping[str, str], *, inner: Callable[[str], str] | None = None) -> None:
    """Rename, all at once and in place, values that the body defines or captures.

    A subgraph's own values are other values, even if they have the same name. `inner` gives each of those its new
    name. By default they keep theirs, unless it is one of the new names and would hide that: then it gets a suffix.
    Nothing checks that the new names are free in the body itself.
    """
    if mapping or inner:
        _Renamer(mapping, inner or Unhider(body, mapping.values())).rename_body(body, 0)


def prefix_values(body: Body, prefix: str, *, nodes: bool) -> None:
    """Put a prefix before every value's name, captured ones too, at any depth. With `nodes`, before theirs as well."""
    for current in list(walk_bodies(body)):
        _rewrite_names(current, prefix, prefix if nodes else None)


def _rewrite_names(body: Body, rule: dict[str, str] | str, node_rule: str | None = None) -> None:
    if find_messages(body, ShardingSpecProto):
        replace_strings([spec for node in body.node for spec in sharding_specs(node)], {"tensor_name": rule})
    replace_strings(body.node, {"input": rule, "output": rule, "name": node_rule})
    for messages, field in declaring_fields(body):
        replace_strings(messages, {field: rule})


def replace_uses(body: Body, mapping: Mapping[str, str], *, skip: Collection[int] = ()) -> None:
    """Make the nodes, and their subgraphs, read other values, all at once and in place.

    Definitions and the body's own outputs stay as they are, and so do the nodes at the positions in `skip`.
    """
    renamer = _Renamer(mapping, Unhider(body, mapping.values()))
    nested = subgraphs_by_position(body)
    skipped = set(skip)
    for position, (inputs,) in enumerate(_INPUTS.rows(body, "node")):
        if position not in skipped and (position in nested or renamer.changes(inputs)):
            renamer.redirect_node(body.node[position])


def rename_in_node(node: NodeProto, mapping: Mapping[str, str], inner: Callable[[str], str]) -> None:
    """Make one node and its subgraphs read other values. `inner` names the subgraphs' own values."""
    _Renamer(mapping, inner).redirect_node(node)


class Unhider:
    """Keeps the name of a subgraph's own value, unless that would hide one of the `exposed` names."""

    def __init__(self, body: Body, exposed: Iterable[str]) -> None:
        self._body = body
        self._exposed = set(exposed)

    @cached_property
    def _names(self) -> NameSource:
        return NameSource(all_names(self._body) | self._exposed)

    def __call__(self, name: str) -> str:
        return self._names.fresh(name) if name in self._exposed else name


class _Renamer:
    def __init__(self, mapping: Mapping[str, str], inner: Callable[[str], str]) -> None:
        # The new names in the scope being visited. Entering and leaving a subgraph costs only that subgraph's size.
        self._visible = {old: new for old, new in mapping.items() if old and old != new}
        self._inner = inner

    def changes(self, names: Iterable[str]) -> bool:
        return not self._visible.keys().isdisjoint(names)

    def redirect_node(self, node: NodeProto) -> None:
        inputs = set(node.input)
        if self.changes(inputs):
            replace_strings([node], {"input": self._visible})
            specs = [spec for spec in sharding_specs(node) if spec.tensor_name in inputs]
            replace_strings(specs, {"tensor_name": self._visible})
        for graph in subgraphs(node):
            self._rename_subgraph(graph, 1)

    def rename_body(self, body: Body, depth: int) -> None:
        for graphs in subgraphs_by_position(body).values():
            for graph in graphs:
                self._rename_subgraph(graph, deeper(depth))
        if self._visible:
            _rewrite_names(body, self._visible)

    def _rename_subgraph(self, graph: GraphProto, depth: int) -> None:
        visible = self._visible
        own = defined_names(graph)
        hidden = {name: visible.pop(name) for name in own if name in visible}
        renamed = {name: new for name in own if (new := self._inner(name)) != name}
        visible.update(renamed)
        self.rename_body(graph, depth)
        for name in renamed:
            del visible[name]
        visible.update(hidden)
