"""Renaming values and redirecting their uses, through subgraphs and with regard to scope."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from fastonnx._graph.names import NameSource, all_names, declared_names, defined_names
from fastonnx._graph.walk import Body, deeper, subgraphs, subgraphs_by_position
from fastonnx._proto import FunctionProto, GraphProto, NodeProto, Projection

_NAMING_FIELDS = Projection(NodeProto, "input", "output", "device_configurations")


def rename_values(body: Body, mapping: Mapping[str, str], *, inner: Callable[[str], str] | None = None) -> None:
    """Rename, all at once and in place, values that the body defines or captures.

    A subgraph's own values are other values, even if they have the same name. `inner` gives each of those its new
    name. By default they keep theirs, unless it is one of the new names and would hide that: then it gets a suffix.
    Nothing checks that the new names are free in the body itself.
    """
    if mapping or inner:
        _Renamer(mapping, inner or Unhider(body, mapping.values())).rename_body(body, 0)


def replace_uses(body: Body, mapping: Mapping[str, str], *, skip: Collection[int] = ()) -> None:
    """Make the nodes, and their subgraphs, read other values, all at once and in place.

    Definitions and the body's own outputs stay as they are, and so do the nodes at the positions in `skip`.
    """
    renamer = _Renamer(mapping, Unhider(body, mapping.values()))
    nested = subgraphs_by_position(body)
    skipped = set(skip)
    for position, (inputs, _, _) in enumerate(list(_NAMING_FIELDS.rows(body, "node"))):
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
        inputs = list(node.input)
        if self.changes(inputs):
            node.input[:] = self._renamed(inputs)
            self._rename_shards(node, set(inputs))
        for graph in subgraphs(node):
            self._rename_subgraph(graph, 1)

    def rename_body(self, body: Body, depth: int) -> None:
        for graphs in subgraphs_by_position(body).values():
            for graph in graphs:
                self._rename_subgraph(graph, deeper(depth))
        if self._visible:
            self._rename_nodes(body)
            self._rename_declarations(body, "value_info")
            if isinstance(body, FunctionProto):
                body.input[:] = self._renamed(body.input)
                body.output[:] = self._renamed(body.output)
            else:
                self._rename_declarations(body, "input")
                self._rename_declarations(body, "output")
                self._rename_tensors(body)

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

    def _renamed(self, names: Iterable[str]) -> list[str]:
        new_name = self._visible.get
        return [new_name(name, name) for name in names]

    def _rename_nodes(self, body: Body) -> None:
        nodes, untouched = body.node, self._visible.keys().isdisjoint
        for position, (inputs, outputs, devices) in enumerate(list(_NAMING_FIELDS.rows(body, "node"))):
            if not untouched(inputs):
                nodes[position].input[:] = self._renamed(inputs)
            if not untouched(outputs):
                nodes[position].output[:] = self._renamed(outputs)
            if devices != b"":
                self._rename_shards(nodes[position], {*inputs, *outputs})

    def _rename_shards(self, node: NodeProto, among: set[str]) -> None:
        for configuration in node.device_configurations:
            for spec in configuration.sharding_spec:
                if spec.tensor_name in among and spec.tensor_name in self._visible:
                    spec.tensor_name = self._visible[spec.tensor_name]

    def _rename_declarations(self, body: Body, field: str) -> None:
        values = getattr(body, field)
        for position, name in enumerate(declared_names(body, field)):
            if name in self._visible:
                values[position].name = self._visible[name]

    def _rename_tensors(self, graph: GraphProto) -> None:
        visible = self._visible
        for tensor in (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)):
            if tensor.name in visible:
                tensor.name = visible[tensor.name]
        for annotation in graph.quantization_annotation:
            if annotation.tensor_name in visible:
                annotation.tensor_name = visible[annotation.tensor_name]
            for parameter in annotation.quant_parameter_tensor_names:
                if parameter.value in visible:
                    parameter.value = visible[parameter.value]
