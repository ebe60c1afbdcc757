"""A graph or a function, with all its subgraphs, as one graph of vertices in which names play no part."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from fastonnx._graph import (
    Body,
    FunctionTable,
    attribute_graphs,
    canonical_domain,
    deeper,
    input_names,
    opset_versions,
    output_names,
    topological_order,
)
from fastonnx._graph.describe import printable
from fastonnx._graph.opsets import FIRST_IR_WITH_DEFAULTS
from fastonnx._proto import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, Projection
from fastonnx.defs import find_schema
from fastonnx.diff._attributes import Attribute, Attributes
from fastonnx.diff._tensors import Tensor

Role: TypeAlias = Literal["body", "input", "output", "node", "undefined"]

_NODE = Projection(NodeProto, "input", "output", "name", "domain", "op_type", "overload", "attribute")
_NO_ATTRIBUTES = Attributes((), None)


class Value(NamedTuple):
    source: Vertex
    port: int


Operand: TypeAlias = Value | Tensor | None


class Vertex:
    """A node, an input, an output, a whole body, or a name that nothing defines. Weights are operands, not vertices."""

    __slots__ = (
        "attributes",
        "body",
        "kind",
        "label",
        "level",
        "members",
        "name",
        "operands",
        "outputs",
        "parent",
        "parts",
        "position",
        "role",
        "sources",
        "users",
    )

    def __init__(self, role: Role, parent: Vertex | None, body: Body, position: int, name: str) -> None:
        self.role, self.body, self.position, self.name = role, body, position, name
        self.parent = parent
        """The body that it is in; for a subgraph's body, the node that holds it."""
        self.kind = 0
        """Stands for the operator and the kinds of the parents. Only vertices of one kind are the same vertex."""
        self.label = 0
        """Stands for the kind, the attributes, the weights and the ports that it reads."""
        self.level = 0
        """The length of the longest path that leads to it."""
        self.operands: Sequence[Operand] = ()
        self.sources: Sequence[Vertex | None] = ()
        self.outputs: Sequence[str] = (name,)
        self.users: list[tuple[Vertex, int]] = []
        """Each vertex that reads it, with the slot."""
        self.attributes = _NO_ATTRIBUTES
        self.parts: dict[tuple[str, ...], list[Vertex]] | None = None
        """What is identified by position: the inputs and outputs of a body, and the bodies in each attribute."""
        self.members: Sequence[Vertex] = ()
        """The nodes of a body, or the bodies of a node."""


class Labels(dict[Hashable, int]):
    """Numbers for the descriptions of both models' vertices."""

    def __missing__(self, description: Hashable) -> int:
        self[description] = number = len(self)
        return number


class Flow:
    """Raises `ValueError` for a cycle and for a tensor that cannot be read."""

    def __init__(self, body: Body, model: ModelProto, functions: FunctionTable, labels: Labels) -> None:
        self.vertices: list[Vertex] = []
        """Each after its sources, and before its parent."""
        self.weights: dict[Tensor, Vertex] = {}
        """The initializers and the values of Constant nodes, with the body that has each."""
        self._labels, self._functions = labels, functions
        self._opsets = opset_versions(model) | (opset_versions(body) if isinstance(body, FunctionProto) else {})
        self._has_defaults = not 0 < model.ir_version < FIRST_IR_WITH_DEFAULTS
        self._known: dict[Hashable, tuple[Attributes, int, int]] = {}
        self.undefined: dict[str, Value] = {}
        self.root = Vertex("body", None, body, 0, "")
        self.root.kind = self.root.label = labels["root"]
        self._add_body(self.root, ChainMap({"": None}), 0)

    @cached_property
    def unread_weights(self) -> set[Tensor]:
        read = {operand for vertex in self.vertices for operand in vertex.operands if isinstance(operand, Tensor)}
        return self.weights.keys() - read

    def still_has(self, weight: Tensor) -> bool:
        """Whether a weight of the other model is here too, under its own name or unread."""
        return (weight.name, weight.sample) in self._inventory or (None, weight.sample) in self._inventory

    @cached_property
    def _inventory(self) -> set[tuple[str | None, Hashable]]:
        return {(None if weight in self.unread_weights else weight.name, weight.sample) for weight in self.weights}

    def _add_body(self, vertex: Vertex, outer: ChainMap[str, Operand], depth: int) -> None:
        body = vertex.body
        values: dict[str, Operand] = {}
        scope = outer.new_child(values)
        if isinstance(body, GraphProto):
            stored = [Tensor(tensor.name, tensor) for tensor in body.initializer]
            stored += [Tensor(sparse.values.name, sparse) for sparse in body.sparse_initializer]
            self.weights.update(dict.fromkeys(stored, vertex))
            values.update((tensor.name, tensor) for tensor in stored)

        inputs: list[Vertex] = []
        for position, name in enumerate(input_names(body)):
            if self._has_defaults or name not in values:
                default = [values[name]] if name in values else []
                inputs.append(self._add_port(Vertex("input", vertex, body, position, name), len(inputs), default))
                values[name] = Value(inputs[-1], 0)
        values[""] = None

        rows = _NODE.rows(body, "node")
        nodes = (self._add_node(vertex, position, rows[position], scope, depth) for position in topological_order(body))
        vertex.members = [node for node in nodes if node]
        outputs = [
            self._add_port(Vertex("output", vertex, body, position, name), position, self._find([name], scope))
            for position, name in enumerate(output_names(body))
        ]
        vertex.parts = {("input",): inputs, ("output",): outputs}
        if isinstance(body, FunctionProto):
            vertex.attributes = Attributes(body.attribute_proto, None)
            self._add_subgraphs(vertex, scope, depth)
        self.vertices.append(vertex)

    def _add_port(self, vertex: Vertex, index: int, operands: list[Operand]) -> Vertex:
        assert vertex.parent is not None
        vertex.kind = self._labels[vertex.parent.kind, vertex.role]
        return self._add(vertex, index, operands)

    def _add_node(
        self, parent: Vertex, position: int, row: tuple[Any, ...], scope: ChainMap[str, Operand], depth: int
    ) -> Vertex | None:
        inputs, outputs, name, domain, op_type, overload, encoded = row
        body, values = parent.body, scope.maps[0]
        key = (parent.kind, domain, op_type, overload, encoded)
        known = self._known.get(key)
        if known is None:
            operator = (canonical_domain(domain), op_type, overload)
            messages = body.node[position].attribute
            is_constant = operator == ("", "Constant", "") and not inputs and len(outputs) == len(messages) == 1
            if is_constant and outputs[0] and (weight := _constant(outputs[0], messages[0])):
                values[outputs[0]], self.weights[weight] = weight, parent
                return None
            known = self._read_attributes(parent, operator, messages)

        vertex = Vertex("node", parent, body, position, name)
        vertex.attributes, vertex.kind, description = known
        if key not in self._known:
            self._add_subgraphs(vertex, scope, depth)
            if encoded is not None and vertex.parts is None:
                self._known[key] = known
        operands = self._find(inputs, scope)
        while operands and operands[-1] is None:
            operands.pop()
        vertex.outputs = outputs
        self._add(vertex, (description, *map(bool, outputs)), operands)
        for port, output in enumerate(outputs):
            if output:
                values[output] = Value(vertex, port)
        return vertex

    def _read_attributes(
        self, parent: Vertex, operator: tuple[str, str, str], messages: Iterable[AttributeProto]
    ) -> tuple[Attributes, int, int]:
        domain, op_type, _ = operator
        is_standard = operator not in self._functions and domain in self._opsets
        attributes = Attributes(messages, find_schema(op_type, self._opsets[domain], domain) if is_standard else None)
        return attributes, self._labels[parent.kind, operator], self._labels[attributes.label()]

    def _add_subgraphs(self, owner: Vertex, scope: ChainMap[str, Operand], depth: int) -> None:
        parts: dict[tuple[str, ...], list[Vertex]] = {}
        for name, attribute in owner.attributes.given.items():
            graphs, bodies = attribute_graphs(attribute.message), []
            for index, graph in enumerate(graphs):
                body = Vertex("body", owner, graph, index, printable(name) + (f"[{index}]" if len(graphs) > 1 else ""))
                body.kind = self._labels[owner.kind, "body", name]
                body.label = self._labels[body.kind, index]
                self._add_body(body, scope, deeper(depth))
                bodies.append(body)
            if bodies:
                parts["attribute", name] = bodies
        if parts:
            owner.parts = (owner.parts or {}) | parts
            owner.members = [*owner.members, *(body for bodies in parts.values() for body in bodies)]

    def _find(self, names: Sequence[str], scope: ChainMap[str, Operand]) -> list[Operand]:
        own = scope.maps[0]
        return [own[name] if name in own else scope[name] if name in scope else self._free(name) for name in names]

    def _free(self, name: str) -> Operand:
        if name not in self.undefined:
            vertex = Vertex("undefined", self.root, self.root.body, 0, name)
            vertex.kind = self._labels["undefined", name]
            self.undefined[name] = Value(self._add(vertex, 0, []), 0)
        return self.undefined[name]

    def _add(self, vertex: Vertex, description: Hashable, operands: list[Operand]) -> Vertex:
        label = [vertex.kind, description]
        sources: list[Vertex | None] = []
        for operand in operands:
            if type(operand) is Value:
                source, port = operand
                source.users.append((vertex, len(sources)))
                if source.level >= vertex.level:
                    vertex.level = source.level + 1
                sources.append(source)
                label.append(port)
            else:
                sources.append(None)
                label.append(operand.sample if isinstance(operand, Tensor) else None)
        vertex.operands, vertex.sources = tuple(operands), tuple(sources)
        vertex.label = self._labels[tuple(label)]
        self.vertices.append(vertex)
        return vertex


def _constant(name: str, message: AttributeProto) -> Tensor | None:
    if message.type == AttributeProto.TENSOR and not message.ref_attr_name:
        return Tensor(name, message.t)
    weight = Attribute(message).as_tensor()
    if weight is not None:
        weight.name = name
    return weight
