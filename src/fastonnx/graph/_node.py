"""A node: its operator, its values and its attributes, and the edits that concern it alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from fastonnx._graph import GraphError, copy_of, describe_node_by, quote
from fastonnx._proto import AttributeProto, GraphProto, NodeProto, Projection, SparseTensorProto, TensorProto
from fastonnx._symbolic import UNTYPED, Type
from fastonnx._values import PLAIN_CONSTANTS, plain_tensor
from fastonnx.graph import _links as links
from fastonnx.graph._attributes import attribute_value, make_attribute
from fastonnx.graph._state import NodeLinks
from fastonnx.graph._text import as_stored, decoded, set_text, set_texts
from fastonnx.graph._value import Value

if TYPE_CHECKING:
    from fastonnx.graph._body import Graph

_DESCRIPTION = Projection(NodeProto, "doc_string", "metadata_props")
_PLAIN = frozenset((int, bool, float, str, type(None)))
_ATTRIBUTES = Projection(NodeProto, "attribute")


class Node(NodeLinks):
    """It is made by reading a model, by `Graph.add_node` or by a `NodeWriter`. Nodes are equal only to themselves."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<{self}>"

    def __str__(self) -> str:
        """As errors name it: `node "/stem/Conv" (Conv)`."""
        output = "" if self._name else next((value._name for value in self._outputs if value is not None), "")
        return describe_node_by(self._name, output, self._operator._description)

    @property
    def graph(self) -> Graph:
        """The graph that it is in. Raises GraphError once it is erased."""
        if self._graph is None:
            raise GraphError(f"{self} has been erased")
        return self._graph

    @property
    def is_needed(self) -> bool:
        """Whether any of its outputs is used."""
        return links.is_needed(self)

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name
        links.note_node_change(self)

    @property
    def next(self) -> Node | None:
        """The node after it in its graph."""
        return None if self._next is self.graph._end else self._next

    # The operator

    @property
    def op_type(self) -> str:
        return self._operator.op_type

    @property
    def domain(self) -> str:
        """Empty for the default domain, however the model spells it."""
        return self._operator.domain

    def set_operator(self, op_type: str, domain: str = "", overload: str = "") -> None:
        """Makes it another operator, with the same inputs, outputs and attributes."""
        self._operator = self.graph._operators[domain, op_type, overload]
        self._message = message = copy_of(self._message)
        for field, text in (("op_type", op_type), ("domain", domain), ("overload", overload)):
            if text:
                set_text(message, field, text)
            elif getattr(message, field):
                message.ClearField(field)
        links.note_edit(self, False)

    # Values

    def input(self, slot: int) -> Value | None:
        """None if it is omitted, or the node has fewer."""
        return self._inputs[slot] if slot < len(self._inputs) else None

    def required_input(self, slot: int) -> Value:
        """Raises GraphError, naming the node, if it has no such input."""
        value = self.input(slot)
        if value is None:
            raise GraphError(f"{self}: input number {slot} is missing")
        return value

    @property
    def output(self) -> Value:
        """The first output. Raises GraphError, naming the node, if it has none."""
        value = self._outputs[0] if self._outputs else None
        if value is None:
            raise GraphError(f"{self}: its first output is missing")
        return value

    @property
    def reads(self) -> list[Value]:
        """Once each, the values that it needs: its inputs, then what its subgraphs capture."""
        captured = [value for graph in self.subgraphs for value in graph.captures] if self._graphs else ()
        return list(dict.fromkeys(filter(None, (*self._inputs, *captured))))

    def set_input(self, slot: int, value: Value | None) -> None:
        """None omits the input. Raises GraphError for a value that is not visible in the node's graph."""
        self.graph._check_visible(value)
        if slot >= len(self._inputs):
            self._inputs += (None,) * (slot + 1 - len(self._inputs))
        links.redirect(self, range(len(self._inputs))[slot], value)
        links.note_edit(self, False)

    def set_inputs(self, values: Iterable[Value | None]) -> None:
        inputs, graph = tuple(values), self.graph
        for value in inputs:
            graph._check_visible(value)
        links.release_inputs(self)
        links.read(self, inputs)
        links.note_new_edges(graph)
        links.note_edit(self, False)

    def set_outputs(self, values: Iterable[Value | str | None]) -> None:
        """Each is one of its own outputs, a hint for the name of a new one, or None to omit one.

        Raises GraphError if an output that is left out is still used.
        """
        wanted, graph = list(values), self.graph
        kept = [value for value in wanted if isinstance(value, Value)]
        if len(set(kept)) < len(kept) or any(value._producer is not self for value in kept):
            raise GraphError(f"{self} can only be given its own outputs, once each, or names for new ones")
        dropped = set(filter(None, self._outputs)).difference(kept)
        self._check_unused(dropped)
        for value in dropped:
            links.forget(graph, value)
        self._outputs = tuple([links.define(graph, each, self) if isinstance(each, str) else each for each in wanted])
        links.note_edit(self, False)

    # Attributes

    @property
    def attributes(self) -> Mapping[str, Any]:
        """By name, read-only, with the defaults of the schema or function.

        Each is a number, a `str`, a `TensorProto`, a `Graph` or another message, a tuple of one kind, or a `Reference`.
        """
        cache = self._operator._attributes
        found = cache.get(self._attribute_key)
        if found is None:
            found = cache[self._attribute_key] = MappingProxyType({**self._operator.defaults, **self.given_attributes})
        return found

    @property
    def given_attributes(self) -> dict[str, Any]:
        """A new dictionary of the attributes that the node itself has."""
        if self._attribute_key == b"":
            return {}
        given = {decoded(attribute.name): attribute_value(attribute) for attribute in self._message.attribute}
        return given | {name: _one_or_all(given[name], graphs) for name, graphs in self._graphs.items()}

    @property
    def form(self) -> tuple[object, ...]:
        """Hashable, and equal for nodes of one operator and `attribute_key` that give and omit the same values."""
        return links.form_of(self)

    def set_attributes(self, **values: Any) -> None:
        """Each is as in `attributes`, an array, an `AttributeProto`, or None to remove it.

        A graph is one that `Graph.new_subgraph` made, or a `GraphProto`, whose free names are looked up here.
        """
        self._store_attributes(values)
        links.note_edit(self, False)

    @property
    def subgraphs(self) -> list[Graph]:
        """The graphs in its attributes, but not those nested in them."""
        return [graph for graphs in self._graphs.values() for graph in graphs]

    @property
    def metadata(self) -> dict[str, str]:
        """A new dictionary of its `metadata_props`."""
        return {decoded(entry.key): decoded(entry.value) for entry in self._message.metadata_props}

    def take_description(self, other: Node) -> None:
        """Gives it the name, the documentation and the metadata of a node that it stands for."""
        source = other._message
        if _DESCRIPTION(source) != ("", b""):
            self._message = message = copy_of(self._message)
            if source.doc_string:
                set_text(message, "doc_string", decoded(source.doc_string))
            message.ClearField("metadata_props")
            message.metadata_props.extend(source.metadata_props)
        self.name = other._name

    @property
    def signatures(self) -> tuple[tuple[Type | None, ...], ...]:
        """The types of its inputs and then its outputs, with None for an omitted one.

        In a function that is called with different types, there is one for each kind of call, until it is edited.
        """
        graph = self.graph
        if graph.model._types.stale:
            graph.model._types.update()
        if not graph._calls or graph.root._changed:
            return (links.types_of(self),)
        values = self._inputs + self._outputs
        return tuple({tuple([_type_in(call, value) for value in values]): None for call in graph._calls})

    def check_types(self) -> None:
        """Raises InferenceError if it cannot run on the types and shapes of its inputs."""
        self.graph.model._types.check(self)

    def to_proto(self) -> NodeProto:
        """A new message with the node as it is now. It shares the weights."""
        return self.graph.model._encode_node(self)

    # Place

    def move(self, *, before: Node | None) -> None:
        """Within its graph. None moves it to the end."""
        graph = self.graph
        follower = graph._position(before)
        if follower is not self:
            links.unlink(self)
            links.link(graph, self, follower)

    def erase(self) -> None:
        """Removes it. Raises GraphError if an output is still used."""
        self._check_unused(filter(None, self._outputs))
        links.erase(self)

    # The rest of the package

    def _check_unused(self, values: Iterable[Value]) -> None:
        for value in values:
            if value.is_used:
                user = f"{value.readers[0]} reads" if value.readers else "the graph returns"
                raise GraphError(f"{self} is still needed: {user} its output {quote(value._name)}")

    def _start_with(self, attributes: Mapping[str, Any]) -> None:
        """New nodes with the same numbers and words share a message."""
        if not _PLAIN.issuperset(map(type, attributes.values())):
            return self._store_attributes(attributes)
        made, key = self._operator._messages, repr(attributes)
        if key not in made:
            self._store_attributes(attributes)
            made[key] = NodeProto.FromString(self._message.SerializeToString()), self._attribute_key
        self._message, self._attribute_key = made[key]

    def _store_attributes(self, values: Mapping[str, Any]) -> None:
        graph, schema = self.graph, self._operator.schema
        made: dict[str, AttributeProto] = {}
        held: dict[str, tuple[Graph, ...]] = {}
        for name, value in values.items():
            if value is None:
                continue
            if isinstance(value, Value):
                raise TypeError(f"the attribute {quote(name)} is fixed when the graph is built, and cannot be a Value")
            if graphs := graph._adoptable(value, self):
                held[name] = graphs
                value = [GraphProto()] * len(graphs) if isinstance(value, Sequence) else GraphProto()
            declared = schema.attribute(name) if schema else None
            made[name] = make_attribute(name, value, None if declared is None else declared.type.value)
        for name, attribute in made.items():
            if name not in held and (graphs := graph.model._open_attribute(attribute, graph, {})):
                held[name] = graphs
        message = copy_of(self._message)
        attributes = [(decoded(each.name), each) for each in message.attribute]
        kept = [made.pop(name, each) for name, each in attributes if name in made or name not in values]
        message.ClearField("attribute")
        message.attribute.extend([*kept, *made.values()])
        self._adopt(message, {name: graphs for name, graphs in self._graphs.items() if name not in values} | held)

    def _adopt(self, message: NodeProto, held: Mapping[str, tuple[Graph, ...]]) -> None:
        """Takes a new message, and the graphs of its attributes."""
        former = self.subgraphs
        self._message, self._graphs = message, held or links.NO_GRAPHS
        key = None if held else _ATTRIBUTES(message)[0]
        self._attribute_key = object() if key is None else key
        for subgraph in self.subgraphs:
            subgraph._holder, subgraph._changed = self, True
        for subgraph in former:
            if subgraph not in self.subgraphs:
                subgraph._dissolve()

    def _constant_tensor(self) -> TensorProto | SparseTensorProto | None:
        for attribute in self._message.attribute:
            if attribute.ref_attr_name:
                continue
            if attribute.name in ("value", "sparse_value"):
                return attribute.t if attribute.name == "value" else attribute.sparse_tensor
            if attribute.name in PLAIN_CONSTANTS:
                return plain_tensor(attribute, PLAIN_CONSTANTS[attribute.name])
        return None

    def _wired(self, message: NodeProto) -> NodeProto:
        """The message, given this node's names."""
        set_texts(message, "input", links.names_of(self._inputs))
        set_texts(message, "output", links.names_of(self._outputs))
        if self._name or message.name:
            set_text(message, "name", self._name)
        return message


def _type_in(call: Mapping[Any, Type | None], value: Value | None) -> Type | None:
    return None if value is None else call.get(as_stored(value._name)) or UNTYPED


def _one_or_all(stored: Any, graphs: tuple[Graph, ...]) -> Any:
    return graphs if isinstance(stored, tuple) else graphs[0]
