"""Making a graph of the part of another that lies between some of its values."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from fastonnx._graph.boundary import tensor_info
from fastonnx._graph.copying import copy_of
from fastonnx._graph.describe import quote_all
from fastonnx._graph.errors import GraphError
from fastonnx._graph.mentions import sharding_specs
from fastonnx._graph.names import NameSource, all_names, declared_names, initializer_names
from fastonnx._graph.prune import Dependencies
from fastonnx._graph.string_fields import replace_strings
from fastonnx._proto import GraphProto, NodeProto, ValueInfoProto

_DIVIDED = ("node", "input", "output", "value_info", "initializer", "sparse_initializer", "quantization_annotation")


class Cutter:
    """Reads a graph once. Each part then costs only its own size, and shares the graph's weights."""

    def __init__(self, graph: GraphProto) -> None:
        self._graph = graph = copy_of(graph)  # positions must hold, whatever becomes of the original
        self.dependencies = Dependencies(graph)
        stored, dense = initializer_names(graph), len(graph.initializer)
        self._inputs = _Named(graph.input, declared_names(graph, "input"))
        self._outputs = _Named(graph.output, declared_names(graph, "output"))
        self._described = _Named(graph.value_info, declared_names(graph, "value_info"))
        self._dense = _Named(graph.initializer, stored[:dense])
        self._sparse = _Named(graph.sparse_initializer, stored[dense:])
        annotations = graph.quantization_annotation
        self._annotations = _Named(annotations, [annotation.tensor_name for annotation in annotations])

    def defines(self, name: str) -> bool:
        """Whether the name is that of an input, an initializer or a node's output."""
        return name in self.dependencies.producers or name in self._inputs or self._is_stored(name)

    def declared_type(self, name: str) -> ValueInfoProto | None:
        """What the graph says about the value's type, as `declared_types` gives it."""
        for declared in (self._inputs, self._outputs, self._described):
            for info in declared.among([name]):
                if info.type.WhichOneof("value"):
                    return info  # type: ignore[no-any-return]
        for tensor in self._dense.among([name]):
            return tensor_info(name, tensor.data_type, tensor.dims)
        for sparse in self._sparse.among([name]):
            return tensor_info(name, sparse.values.data_type, sparse.dims)
        return None

    def part(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> GraphProto:
        """The graph that computes `outputs` from `inputs`. Raises GraphError, naming the inputs that are missing."""
        given = {value.name for value in inputs}
        wanted = [value.name for value in outputs]
        needed = self.dependencies.slice([*wanted, *given], given)
        if missing := [name for name in needed.sources if name not in given and not self._is_stored(name)]:
            listing = quote_all(sorted(missing, key=str))
            raise GraphError(f"the outputs also depend on {listing}, which must be among the inputs")

        graph, values = self._graph, needed.made.union(needed.sources)
        part = copy_of(self._shell)
        part.input.extend(inputs)
        part.output.extend(outputs)
        part.node.extend(map(graph.node.__getitem__, needed.positions))
        part.initializer.extend(self._dense.among(needed.sources))
        part.sparse_initializer.extend(self._sparse.among(needed.sources))
        part.value_info.extend(self._described.among(values.difference(given, wanted)))
        part.quantization_annotation.extend(self._annotations.among(values))
        if not given.isdisjoint(needed.made):
            for node, position in zip(part.node, needed.positions, strict=True):
                if not given.isdisjoint(self.dependencies.flow[position][1]):
                    self._give_way(node, given)
        return part

    def _is_stored(self, name: str) -> bool:
        return name in self._dense or name in self._sparse

    def _give_way(self, node: NodeProto, inputs: set[str]) -> None:
        """A node can be needed for one output while another of its outputs has become an input."""
        renamed = {name: self._names.fresh(name) for name in node.output if name in inputs}
        replace_strings([node], {"output": renamed})
        replace_strings(sharding_specs(node), {"tensor_name": renamed})

    @cached_property
    def _shell(self) -> GraphProto:
        """What every part has: the graph's name, documentation and metadata."""
        shell = copy_of(self._graph)
        for field in _DIVIDED:
            shell.ClearField(field)
        return GraphProto.FromString(shell.SerializeToString())

    @cached_property
    def _names(self) -> NameSource:
        return NameSource(all_names(self._graph))


class _Named:
    """A repeated field of messages, by name. Of two with one name, the later one counts."""

    def __init__(self, field: Any, names: list[str]) -> None:
        self._field = field
        self._positions = dict(zip(names, range(len(names)), strict=True))

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def among(self, names: Iterable[str]) -> list[Any]:
        """The messages that have these names, in the field's order."""
        positions = self._positions
        return list(map(self._field.__getitem__, sorted([positions[name] for name in names if name in positions])))
