"""Making a graph of the part of another that lies between some of its values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import count

from fastonnx._graph import GraphError, copy_of, quote_all, replace_strings, sharding_specs
from fastonnx._proto import GraphProto, SparseTensorProto, TensorProto, ValueInfoProto
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._text import as_stored, decoded, set_text
from fastonnx.graph._value import Value


class Cutter:
    """For a main graph that is not edited. Each part costs only its own size, and shares the graph's weights."""

    def __init__(self, graph: Graph) -> None:
        assert isinstance(graph._message, GraphProto)
        self._graph, self._message = graph, graph._message
        self._places: dict[object, int] = dict(zip([*graph._initializers, *links.nodes_of(graph)], count()))
        self._notes: dict[Value | None, list[int]] = {}
        for place, annotation in enumerate(self._message.quantization_annotation):
            self._notes.setdefault(graph.find(decoded(annotation.tensor_name)), []).append(place)

    def sources(self, outputs: Iterable[Value]) -> list[Value]:
        """The inputs, initializers and undefined names that the outputs depend on."""
        return links.upstream(list(outputs), set())[1]

    def part(
        self, inputs: Mapping[Value, ValueInfoProto], outputs: Collection[tuple[Value, ValueInfoProto]]
    ) -> GraphProto:
        """The graph that computes `outputs` from `inputs`. Raises GraphError, naming the inputs that are missing."""
        nodes, sources = links.upstream([*(value for value, _ in outputs), *inputs], set(inputs))
        if missing := sorted(value._name for value in sources if value not in inputs and value._stored is None):
            raise GraphError(f"the outputs also depend on {quote_all(missing)}, which must be among the inputs")
        nodes.sort(key=self._places.__getitem__)
        made = links.made_by(nodes)
        part = copy_of(self._shell)
        part.input.extend(inputs.values())
        part.output.extend(info for _, info in outputs)
        part.node.extend([node._message for node in nodes])
        if self._notes:
            sources = self._annotate(part, sources, made)
        stored = sorted((value for value in sources if value._stored is not None), key=self._places.__getitem__)
        part.initializer.extend(each._stored for each in stored if isinstance(each._stored, TensorProto))
        part.sparse_initializer.extend(each._stored for each in stored if isinstance(each._stored, SparseTensorProto))
        boundary = {*inputs, *(value for value, _ in outputs)}
        part.value_info.extend(
            [value._info for value in (*stored, *made) if value._info is not None and value not in boundary]
        )
        self._give_way(part, nodes, inputs)
        return part

    def _annotate(self, part: GraphProto, sources: list[Value], made: list[Value]) -> list[Value]:
        """Adds the quantisation annotations of the values. Returns the sources, with the tensors that those name."""
        annotations = self._message.quantization_annotation
        places = sorted(place for value in {*sources, *made} for place in self._notes.get(value, ()))
        part.quantization_annotation.extend(annotations[place] for place in places)
        names = [entry.value for place in places for entry in annotations[place].quant_parameter_tensor_names]
        return list({*sources, *filter(None, map(self._graph.find, map(decoded, names)))})

    def _give_way(self, part: GraphProto, nodes: list[Node], inputs: Collection[Value]) -> None:
        """A node can be needed for one output while another of its outputs has become an input."""
        for value in inputs:
            if value._producer is not None and len(value._producer._outputs) > 1 and value._producer in nodes:
                node = part.node[nodes.index(value._producer)]
                renamed = {as_stored(value._name): as_stored(self._graph.fresh_name(value._name))}
                replace_strings([node], {"output": renamed})
                replace_strings(sharding_specs(node), {"tensor_name": renamed})

    @cached_property
    def _shell(self) -> GraphProto:
        """What every part has: the graph's name, documentation and metadata."""
        shell = GraphProto(metadata_props=self._message.metadata_props)
        for field in filter(self._message.HasField, ("name", "doc_string")):
            set_text(shell, field, decoded(getattr(self._message, field)))
        return shell
