"""A graph or a function, with all its subgraphs, as vertices to pair, with labels in which names play no part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from fastonnx._graph import printable
from fastonnx._proto import GraphProto, ValueInfoProto
from fastonnx.diff._attributes import Attributes
from fastonnx.diff._tensors import StoredTensor
from fastonnx.graph import Graph, Node, Value, decoded, sorted_nodes

Role: TypeAlias = Literal["body", "input", "output", "node", "undefined"]

_NO_ATTRIBUTES = Attributes({}, None)


@dataclass(eq=False, slots=True, repr=False)
class Vertex:
    """A node, an input, an output, a whole body, or a name that nothing defines. Weights are operands, not vertices."""

    structure: Structure
    role: Role
    parent: Vertex | None
    """The body that it is in; for a subgraph's body, the node that holds it."""
    subject: Any
    """A `Node`; for a body its title, and for any other its `Value`."""
    kind: int
    """Stands for the operator and the kinds of the parents. Only vertices of one kind are the same vertex."""
    attributes: Attributes = _NO_ATTRIBUTES
    label: int = 0
    """Stands for the kind, the attributes, the weights and the ports that it reads."""
    reads: tuple[Value | None, ...] = ()
    sources: tuple[Vertex | None, ...] = ()
    """What makes each of `reads`. None for a weight or an omitted input."""
    parts: dict[tuple[str, ...], list[Vertex]] | None = None
    """What is identified by position: the inputs and outputs of a body, and the bodies in each attribute."""
    members: Sequence[Vertex] = ()
    """The nodes of a body, or the bodies of a node."""
    users: list[tuple[Vertex, int]] = field(init=False)
    """Each vertex that reads it, with the slot. Only `Pairing.link_users` sets this and `level`."""
    level: int = field(init=False)
    """The length of the longest path that leads to it."""

    @property
    def name(self) -> str:
        return str(self.subject if self.role == "body" else self.subject.name)

    @property
    def outputs(self) -> tuple[Value | None, ...]:
        return _trimmed(self.subject.outputs) if self.role == "node" else ()

    @property
    def weights(self) -> list[StoredTensor]:
        stored = self.structure.stored
        return [stored[value] for value, source in zip(self.reads, self.sources) if value and not source]  # noqa: B905

    def operands(self, most: int | None = None) -> list[Operand]:
        stored, marks = self.structure.stored, self.structure.marks
        pairs = zip(self.reads[:most], self.sources, strict=False)
        return [Port(source, marks.get(value, 0)) if source else stored.get(value) for value, source in pairs]


class Port(NamedTuple):
    """An output of a vertex."""

    source: Vertex
    number: int


Operand: TypeAlias = Port | StoredTensor | None
Labels: TypeAlias = defaultdict[Hashable, int]
"""Numbers for the descriptions of both models' vertices. A new description gets the next one."""


class Structure:
    """Raises `ValueError` for a cycle and for a tensor that cannot be read."""

    def __init__(self, graph: Graph, labels: Labels) -> None:
        self.graph = graph
        self.vertices: list[Vertex] = []
        """Each after its sources, and before its parent."""
        self.stored: dict[Value | None, StoredTensor] = {}
        """The initializers and the values of Constant nodes."""
        self.weights: dict[StoredTensor, Vertex] = {}
        """The same, with the body that has each."""
        self.declared: dict[Vertex, ValueInfoProto] = {}
        """For the inputs and outputs of a graph."""
        self.undefined: dict[str, Vertex] = {}
        self.marks: dict[Value | None, Any] = {None: "omitted"}
        """What a reader's label says of a value: its port if that is not the first, or a weight's sample."""
        self._labels = labels
        self._sources: dict[Value | None, Vertex | None] = {None: None}
        self._described: dict[Hashable, tuple[int, Attributes, int]] = {}
        defaults = {**graph.attribute_defaults, **graph.default_graphs}
        self.root = Vertex(self, "body", None, "", labels["root"], Attributes(defaults, None))
        self._add_body(self.root, graph, 0)

    def close(self) -> None:
        """Breaks the circles of references, which spares the collector its slow search for them."""
        for vertex in self.vertices:
            vertex.parent, vertex.sources = None, ()
        vars(self).clear()

    @cached_property
    def unread_weights(self) -> set[StoredTensor]:
        return {weight for value, weight in self.stored.items() if value and not (value.is_used or value.is_input)}

    def still_has(self, weight: StoredTensor) -> bool:
        """Whether a weight of the other model is here too, under its own name or unread."""
        return (weight.name, weight.sample) in self._inventory or (None, weight.sample) in self._inventory

    @cached_property
    def _inventory(self) -> set[tuple[str | None, Hashable]]:
        return {(None if weight in self.unread_weights else weight.name, weight.sample) for weight in self.weights}

    def _add_body(self, body: Vertex, graph: Graph, index: int) -> None:
        for value in graph.initializers:
            self._add_weight(body, value)
        inputs = []
        for position, value in enumerate(graph.inputs):
            inputs.append(self._add_port("input", body, value, position))
            self._sources[value] = inputs[-1]
            self.marks.pop(value, None)
        body.members = self._add_nodes(body, graph)
        outputs = [self._add_port("output", body, value, position) for position, value in enumerate(graph.outputs)]
        body.parts = {("input",): inputs, ("output",): outputs}
        if isinstance(message := graph.message, GraphProto):
            by_name = {decoded(info.name): info for info in message.input}
            self.declared.update({port: by_name[port.name] for port in inputs})
            self.declared.update(zip(outputs, message.output, strict=True))
        self._add_subgraphs(body, graph.default_graphs)
        self._add(body, index, ())

    def _add_weight(self, body: Vertex, value: Value) -> bool:
        if (stored := value.stored) is not None:
            self.stored[value] = weight = StoredTensor(value.name, stored)
            self.weights[weight], self._sources[value], self.marks[value] = body, None, weight.sample
        return stored is not None

    def _add_port(self, role: Role, body: Vertex, value: Value, position: int) -> Vertex:
        port = Vertex(self, role, body, value, self._labels[body.kind, role])
        return self._add(port, position, (value,) if role == "output" or value.is_initializer else ())

    def _add_nodes(self, body: Vertex, graph: Graph) -> list[Vertex]:
        members, sources, described = [], self._sources, self._described
        for node in sorted_nodes(graph):
            outputs, operator = node.outputs, node.operator
            if operator.name == "Constant" and _is_plain_constant(node) and self._add_weight(body, node.output):
                continue
            key = (body.kind, operator, node.attribute_key)
            kind, attributes, description = described.get(key) or self._describe(key, body, node)
            vertex = Vertex(self, "node", body, node, kind, attributes)
            if attributes.has_graphs:
                self._add_subgraphs(vertex, node.given_attributes)
            if len(outputs) != 1 or outputs[0] is None:
                outputs = _trimmed(outputs)
                self.marks.update({value: port for port, value in enumerate(outputs) if port and value})
                if len(outputs) != 1:
                    description = self._labels[description, *map(bool, outputs), "outputs"]
            members.append(self._add(vertex, description, node.inputs))
            for value in outputs:
                if value is not None:
                    sources[value] = vertex
        return members

    def _describe(self, key: Hashable, body: Vertex, node: Node) -> tuple[int, Attributes, int]:
        try:
            attributes = Attributes(node.given_attributes, node.operator)
        except ValueError as error:
            raise ValueError(f"{node}: {error}") from error
        self._described[key] = self._labels[body.kind, node.operator.key], attributes, self._labels[attributes.label()]
        return self._described[key]

    def _add_subgraphs(self, owner: Vertex, attributes: Mapping[str, Any]) -> None:
        for name, value in attributes.items():
            graphs = [each for each in (value if isinstance(value, tuple) else (value,)) if isinstance(each, Graph)]
            bodies = []
            for index, graph in enumerate(graphs):
                title = printable(name) + (f"[{index}]" if len(graphs) > 1 else "")
                bodies.append(Vertex(self, "body", owner, title, self._labels[owner.kind, "body", name]))
                self._add_body(bodies[-1], graph, index)
            if bodies:
                owner.parts = (owner.parts or {}) | {("attribute", name): bodies}
                owner.members = [*owner.members, *bodies]

    def _add(self, vertex: Vertex, description: int, reads: tuple[Value | None, ...]) -> Vertex:
        vertex.reads = reads = reads if not reads or reads[-1] is not None else _trimmed(reads)
        known, marks, sources = self._sources, self.marks, []
        label: list[Hashable] = [vertex.kind, description]
        for value in reads:
            sources.append(self._free(value) if value and value not in known else known[value])
            label.append(marks.get(value))
        vertex.sources, vertex.label = tuple(sources), self._labels[tuple(label)]
        self.vertices.append(vertex)
        return vertex

    def _free(self, value: Value) -> Vertex:
        """For a name that nothing defines, or one of the main graph's in a graph for training."""
        if value.name not in self.undefined:
            vertex = Vertex(self, "undefined", self.root, value, self._labels["undefined", value.name])
            self.undefined[value.name] = self._add(vertex, 0, ())
        return self.undefined[value.name]


def _trimmed(values: tuple[Value | None, ...]) -> tuple[Value | None, ...]:
    """Omitted inputs and outputs at the end of a list need not be written."""
    length = len(values)
    while length and values[length - 1] is None:
        length -= 1
    return values[:length]


def _is_plain_constant(node: Node) -> bool:
    return not any(node.inputs) and len(_trimmed(node.outputs)) == len(node.given_attributes) == 1
