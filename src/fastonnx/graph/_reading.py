"""From messages to nodes and values. Nothing is refused: a name that nothing defines gets a value too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fastonnx._graph import FIRST_IR_WITH_DEFAULTS, attribute_graphs, initializer_names, input_names
from fastonnx._graph import output_names as read_output_names
from fastonnx._proto import AttributeProto, FunctionProto, GraphProto
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._links import INPUT, NO_GRAPHS, UNDEFINED
from fastonnx.graph._node import Node
from fastonnx.graph._text import decoded
from fastonnx.graph._value import Value


class Reader:
    """Fills empty graphs from their messages.

    As everywhere, a name that a graph defines is its own wherever the definition stands, and hides an outer one.
    """

    def __init__(self, surroundings: Graph | None = None, given: Mapping[str, Value | None] | None = None) -> None:
        """With `surroundings`, it reads new subgraphs of that graph. Their free names are first sought in `given`."""
        self._surroundings, self._given = surroundings, given or {}

    def fill(self, graph: Graph) -> Graph:
        message = graph._message
        self._read_sources(graph)
        self._read_nodes(graph)
        if isinstance(message, FunctionProto):
            graph._default_graphs = self.graphs_in(message.attribute_proto, graph)
        graph._outputs = [self._find(graph, decoded(name), required=True) for name in read_output_names(message)]
        graph._output_infos = [None] * len(message.output) if graph.is_function else list(message.output)  # type: ignore[arg-type]
        for value in graph._outputs:
            value._returned += (graph,)
        self._read_descriptions(graph)
        if self._surroundings is not None:  # What it captures may have other names than in the message.
            graph.root._names.reserve(graph._values)
            graph._changed = graph._has_new_edges = True
            for node in graph:
                node._changed = True
            for value in graph._values.values():
                value._was = None
        return graph

    def graphs_in(self, attributes: Any, outer: Graph) -> dict[str, tuple[Graph, ...]]:
        found = {decoded(attribute.name): attribute for attribute in attributes}
        return {name: graphs for name, attribute in found.items() if (graphs := self.open_attribute(attribute, outer))}

    def open_attribute(self, attribute: AttributeProto, outer: Graph) -> tuple[Graph, ...]:
        graphs = [Graph(outer.model, message, outer._operators, outer) for message in attribute_graphs(attribute)]
        return tuple(map(self.fill, graphs))

    def _read_sources(self, graph: Graph) -> None:
        message, values = graph._message, graph._values
        infos = message.input if isinstance(message, GraphProto) else [None] * len(message.input)
        for name, info in zip(map(decoded, input_names(message)), infos, strict=True):
            value = links.new_value(graph, name, None, name)
            value._role = INPUT
            values[name] = value
            graph._inputs.append((value, info))
        if isinstance(message, FunctionProto):
            return
        only_listed = graph.outer is None and 0 < graph.model._message.ir_version < FIRST_IR_WITH_DEFAULTS
        stored: list[Any] = [*message.initializer, *message.sparse_initializer]
        links.read_initializers(graph, initializer_names(message), stored, not only_listed)

    def _read_nodes(self, graph: Graph) -> None:
        holders: list[Node] = []
        for node, names in links.read_nodes(graph, graph._message.node, holders):
            links.read(node, tuple([self._find(graph, decoded(name)) for name in names]))
        for node in holders:
            node._graphs = self.graphs_in(node._message.attribute, graph) or NO_GRAPHS
            for subgraph in node.subgraphs:
                subgraph._holder = node

    def _find(self, graph: Graph, name: str, *, required: bool = False) -> Any:
        """None for an omitted value, unless one is `required`."""
        scope: Graph | None = graph if name else None
        while scope is not None:
            if scope is self._surroundings and name in self._given:
                if self._given[name] is not None or not required:
                    return self._given[name]
                break
            if name in scope._values:
                return scope._values[name]
            scope = scope.outer
        if not name and not required:
            return None
        root = graph.root
        value = root._values.setdefault(name, links.new_value(root, name, None, name))
        if value._producer is None and value._stored is None and not value._role:
            value._role = UNDEFINED
        return value

    def _read_descriptions(self, graph: Graph) -> None:
        message = graph._message
        others = links.attach_descriptions(graph, message.value_info)
        graph._other_descriptions = others if self._surroundings is None else []
        for annotation in message.quantization_annotation if isinstance(message, GraphProto) else ():
            names = map(decoded, [annotation.tensor_name, *(e.value for e in annotation.quant_parameter_tensor_names)])
            graph._annotated.update({name: value for name in names if (value := graph.find(name))})
