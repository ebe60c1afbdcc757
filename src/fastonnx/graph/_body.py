"""A graph or a function: its nodes in order, its interface and its initializers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from fastonnx._graph import Body, GraphError, NameSource, copy_of, deeper, describe_function, quote
from fastonnx._proto import FunctionProto, GraphProto, SparseTensorProto, TensorProto, TypeProto
from fastonnx._proto import ValueInfoProto as Info
from fastonnx._symbolic import UNTYPED, Type
from fastonnx.graph import _links as links
from fastonnx.graph._attributes import attribute_value
from fastonnx.graph._constants import Data, ElementLike, element_of, tensor_of
from fastonnx.graph._links import INPUT
from fastonnx.graph._node import Node
from fastonnx.graph._operator import Operator, Operators
from fastonnx.graph._state import GraphLinks
from fastonnx.graph._text import decoded
from fastonnx.graph._value import Value, with_type

if TYPE_CHECKING:
    from fastonnx.graph._model import Model

_LARGEST_SHARED = 1024  # Bytes in a constant that is looked for among those that were added before it.


class Graph(GraphLinks):
    """The main graph, a subgraph or a function of a `Model`. Iterating gives its nodes, and survives edits."""

    def __init__(self, model: Model, message: Body, operators: Operators, outer: Graph | None) -> None:
        self.model = model
        self.outer = outer
        """The graph around it, whose values it may read."""
        self.root = self if outer is None else outer.root
        """The main graph or the function that it is in."""
        self._depth: int = 0 if outer is None else deeper(outer._depth)
        self._message, self._operators = message, operators
        self._holder = None
        self._changed = self._has_new_edges = self._has_inner = False
        if outer is not None:
            outer._has_inner = True
        self._value_class, self._node_class = Value, Node
        self._end = links.new_node(self, None, None, "", b"")  # type: ignore[arg-type]
        self._end._next = self._end._previous = self._end
        self._length = self._passes = 0
        self._values = {}
        # A function's interface has no descriptions.
        self._inputs: list[tuple[Value, Info | None]] = []
        self._outputs: list[Value] = []
        self._output_infos: list[Info | None] = []
        self._initializers: dict[Value, None] = {}
        self._other_descriptions: list[Info] = []  # Each `value_info` that is for none of its own values.
        self._annotated: dict[str, Value] = {}  # The values that quantisation annotations name, by those names.
        self._default_graphs: dict[str, tuple[Graph, ...]] = {}  # In the defaults of a function's attributes.
        self._calls: Sequence[Mapping[Any, Type | None]] = ()  # The types that it sees, if calls differ in them.
        self._shared_constants: dict[bytes, Value] = {}

    def __repr__(self) -> str:
        return f"<{self} of {self._length:,} nodes>"

    def __str__(self) -> str:
        message = self._message
        return describe_function(message) if isinstance(message, FunctionProto) else f"graph {quote(message.name)}"

    def __iter__(self) -> Iterator[Node]:
        """A node that is erased before its turn is skipped, and one that is added further on is visited."""
        return links.nodes_after(self._end, False)

    def __reversed__(self) -> Iterator[Node]:
        return links.nodes_after(self._end, True)

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return decoded(self._message.name)

    @property
    def is_function(self) -> bool:
        return isinstance(self._message, FunctionProto)

    @property
    def holder(self) -> Node | None:
        """The node whose attribute it is."""
        return self._holder

    @property
    def message(self) -> Body:
        """As it was read, for the fields that the graph does not model. Do not change it."""
        return self._message

    @property
    def attribute_defaults(self) -> dict[str, Any]:
        """Of a function's attributes."""
        defaults = self._message.attribute_proto if isinstance(self._message, FunctionProto) else ()
        return {decoded(attribute.name): attribute_value(attribute) for attribute in defaults}

    @property
    def default_graphs(self) -> Mapping[str, tuple[Graph, ...]]:
        """The graphs among `attribute_defaults`, which has their messages."""
        return self._default_graphs

    def to_proto(self) -> Body:
        """A new message with the graph as it is now. It shares the weights."""
        return self.model._encode_graph(self)

    # Opsets

    @property
    def opsets(self) -> dict[str, int]:
        """The version of each domain that its nodes may use."""
        return self._operators.versions()

    def opset(self, domain: str = "") -> int:
        """0 if the domain is not imported."""
        return self._operators.version(domain)

    def operator(self, op_type: str, domain: str = "") -> Operator:
        """What a node of that name would be here."""
        return self._operators[domain, op_type, ""]

    def set_opset(self, domain: str, version: int) -> None:
        """Changes the import of the model or function. No node is converted."""
        if self._operators.opsets.get(domain) != version:
            self._operators.opsets[domain] = version
            links.note_change(self.root)
            self.model._resolve_operators()

    def require_opset(self, domain: str, version: int = 1) -> None:
        """Imports the domain, here and in the model, unless it is. Raises GraphError if its version is lower."""
        if self._operators.opsets.get(domain, 0) >= version and domain in self.model._operators.opsets:
            return
        for graph in (self.model.graph, self):
            if domain not in graph._operators.opsets:
                graph.set_opset(domain, graph.opset(domain) or version)
        if self.opset(domain) < version:
            needed = f"opset {version} of {quote(domain or 'ai.onnx')} is needed"
            raise GraphError(f"{needed}, but {self} has {self.opset(domain)}: convert the model first")

    # Finding

    def walk(self) -> Iterator[Graph]:
        """It and every graph nested in it, each before those that it holds. It survives edits."""
        yield self
        for graph in [graph for graphs in self._default_graphs.values() for graph in graphs]:
            yield from graph.walk()
        for node in links.holders_in(self):
            for graph in node.subgraphs if node._graph is not None else ():
                yield from graph.walk()

    def all_nodes(self) -> Iterator[Node]:
        """The nodes of `walk`."""
        return chain.from_iterable(self.walk())

    def nodes_where(self, wanted: Callable[[Operator], object]) -> list[Node]:
        """Its own nodes whose operators are `wanted`, which is asked once about each."""
        return links.nodes_where(self, wanted)

    def value(self, name: str) -> Value:
        """The value of that name, here or in a graph around it. Raises KeyError."""
        found = self.find(name)
        if found is None:
            raise KeyError(f"{self} has no value {quote(name)}")
        return found

    def find(self, name: str) -> Value | None:
        found = self._values.get(name)
        return found if found is not None or self.outer is None else self.outer.find(name)

    @property
    def values(self) -> list[Value]:
        """Those that it defines itself."""
        return list(self._values.values())

    @property
    def captures(self) -> list[Value]:
        """Once each, the values of the graphs around it that it, or a graph in it, reads or returns."""
        read = [value for node in self for value in (node.reads if node._graphs else node._inputs)]
        return [value for value in dict.fromkeys(read + self._outputs) if value and value._graph is not self]

    def sees(self, value: Value) -> bool:
        """Whether its nodes may read the value."""
        return value._graph is self or (self.outer is not None and self.outer.sees(value))

    # The interface

    @property
    def inputs(self) -> list[Value]:
        """With those that have a default. Before IR version 4 an initializer was only listed, and is not among them."""
        return [value for value, _ in self._inputs if value._role & INPUT]

    @property
    def outputs(self) -> list[Value]:
        return list(self._outputs)

    def add_input(self, name: str, known: Type | TypeProto = UNTYPED, *, position: int | None = None) -> Value:
        """Raises GraphError if the name is taken. `position` counts as in `inputs`, and is the end by default."""
        self._claim(name)
        value = self._values[name] = links.new_value(self, name, None, None)
        value._role = INPUT
        inputs = self.inputs[position:] if position is not None else ()
        place = [each for each, _ in self._inputs].index(inputs[0]) if inputs else len(self._inputs)
        self._inputs.insert(place, (value, None if self.is_function else Info()))
        value.declare(known)
        return value

    def remove_input(self, value: Value) -> None:
        """One that has a default becomes a constant. Any other must be unused, or GraphError is raised."""
        if value._graph is not self or not value.is_input:
            raise GraphError(f"{quote(value._name)} is not an input of {self}")
        if value._stored is None and value.is_used:
            raise GraphError(f"the input {quote(value._name)} is still used")
        self._inputs = [entry for entry in self._inputs if entry[0] is not value]
        value._role &= ~INPUT
        links.note_change(self)
        self.model._types.redeclared(value)
        if value._stored is None:
            links.forget(self, value)

    def add_output(self, value: Value, known: Type | None = None, *, position: int | None = None) -> None:
        """It is declared as `known`, by default with its inferred type."""
        self._check_visible(value)
        info = None if self.is_function else with_type(value._info, known or value.type)
        place = len(self._outputs) if position is None else position
        self._outputs.insert(place, value)
        self._output_infos.insert(place, info)
        value._returned += (self,)
        if value._graph is self and not self.is_function:
            value._info = None
        self._note_interface_change()

    def set_output(self, position: int, value: Value) -> None:
        """The output takes the value's name and inferred type. `replace_uses` keeps both as they are."""
        position = range(len(self._outputs))[position]
        self.add_output(value, position=position)
        self.remove_output(position + 1)

    def remove_output(self, position: int) -> Value:
        """What made it stays, until `remove_dead`."""
        value = self._outputs.pop(position)
        del self._output_infos[position]
        self._stop_returning(value)
        self._note_interface_change()
        return value

    # Constants

    @property
    def initializers(self) -> list[Value]:
        return list(self._initializers)

    def add_initializer(self, tensor: TensorProto | SparseTensorProto, hint: str = "constant") -> Value:
        """A new constant, named after the hint. A function has no initializers, and gets a Constant node instead."""
        if self.is_function:
            field = "value" if isinstance(tensor, TensorProto) else "sparse_value"
            self.require_opset("", self.opset() or 1)
            return self.add_node("Constant", [], {field: tensor}, outputs=[hint], before=next(iter(self), None)).output
        value = links.define(self, hint, None)
        self._store(value, tensor)
        return value

    def constant(self, data: Data, dtype: ElementLike | None = None, hint: str = "constant") -> Value:
        """A constant that every graph of this root can read. Equal small ones that are added so are stored once."""
        tensor, root = tensor_of(data, None if dtype is None else element_of(dtype)), self.root
        if tensor.ByteSize() > _LARGEST_SHARED or tensor.data_location:
            return root.add_initializer(tensor, hint)
        key = tensor.SerializeToString()
        found = root._shared_constants.get(key)
        if found is None or found._graph is None or found._returned or found.tensor != tensor:
            found = root._shared_constants[key] = root.add_initializer(tensor, hint)
        return found

    def set_initializer(self, value: Value, data: Data | SparseTensorProto) -> None:
        """Gives other contents to an initializer or the output of a Constant node, or a default to an input."""
        tensor = data if isinstance(data, SparseTensorProto) else tensor_of(data)
        producer = value._producer
        if value._graph is not self or (self.is_function if producer is None else producer.op != "Constant"):
            raise GraphError(f"{quote(value._name)} is no input, initializer or constant of {self}")
        value._info = None
        if producer is None:
            self._store(value, tensor)
            self.model._types.redeclared(value)
        else:
            field = "value" if isinstance(tensor, TensorProto) else "sparse_value"
            producer.set_attributes(**dict.fromkeys(producer.given_attributes) | {field: tensor})

    def remove_initializer(self, value: Value) -> None:
        """An input loses its default. Any other must be unused, or GraphError is raised."""
        if value not in self._initializers:
            raise GraphError(f"{quote(value._name)} is not an initializer of {self}")
        if value.is_used and not value.is_input:
            raise GraphError(f"the initializer {quote(value._name)} is still used")
        del self._initializers[value]
        value._stored = None
        links.note_change(self)
        if not value.is_input:
            links.forget(self, value)

    # Nodes

    def add_node(
        self,
        op_type: str,
        inputs: Iterable[Value | None],
        attributes: Mapping[str, Any] | None = None,
        *,
        outputs: int | Sequence[str | None] = 1,
        domain: str = "",
        overload: str = "",
        name: str = "",
        before: Node | None = None,
    ) -> Node:
        """Adds a node exactly as it is given, at the end or ahead of `before`. A `NodeWriter` does more.

        `outputs` is their number, or a hint for the name of each, with None to omit one.
        """
        follower, values = self._position(before), tuple(inputs)
        for value in values:
            if type(value) is not Value or value._graph is not self:
                self._check_visible(value)
        operator = self._operators[domain, op_type, overload]
        node = links.new_node(self, operator, operator._blank, name, b"")
        if attributes:
            node._start_with(attributes)
        links.insert(self, node, values, [op_type.lower()] * outputs if isinstance(outputs, int) else outputs, follower)
        return node

    def new_subgraph(self, name: str) -> Graph:
        """An empty graph that may read this one's values. Give it to one of this graph's nodes as an attribute."""
        return Graph(self.model, GraphProto(name=name), self._operators, self)

    def fresh_name(self, hint: str) -> str:
        """A name that no value has anywhere in its root, and that will not be handed out again."""
        return self.root._names.fresh(hint)

    # The rest of the package

    @cached_property
    def _names(self) -> NameSource:
        names = NameSource()
        for graph in self.model._graphs_under(self):
            names.reserve(graph._values)
            names.reserve([decoded(info.name) for info in graph._other_descriptions])
        return names

    def _claim(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise GraphError(f"a value's name must be a string that is not empty, not {name!r}")
        if name in self._values:
            raise GraphError(f"{self} already has a value named {quote(name)}")
        self.root._names.reserve((name,))

    def _store(self, value: Value, tensor: TensorProto | SparseTensorProto) -> None:
        value._stored = copy_of(tensor)
        self._initializers[value] = None
        links.note_change(self)
        self.model._types.stored(value)

    def _position(self, before: Node | None) -> Node:
        if before is not None and before.graph is not self:
            raise GraphError(f"{before} is not in {self}")
        return self._end if before is None else before

    def _check_visible(self, value: Value | None) -> None:
        if value is not None and not isinstance(value, Value):
            raise TypeError(f"an input must be a Value or None, not {type(value).__name__}")
        if value is not None and not self.sees(value):
            raise GraphError(f"{self} cannot read {quote(value._name)}, which belongs to {value.graph}")

    def _adoptable(self, attribute: object, holder: Node) -> tuple[Graph, ...]:
        """The graphs that the value of an attribute is, if it is any."""
        graphs = attribute if isinstance(attribute, list | tuple) else (attribute,)
        if not graphs or not isinstance(graphs[0], Graph):
            return ()
        for graph in graphs:
            if graph.outer is not self or (graph._holder not in (None, holder)) or graph._message is _DISSOLVED:
                raise GraphError(f"{graph} is not a free subgraph of {self}: pass its to_proto(), or clone its node")
        return tuple(graphs)

    def _dissolve(self) -> None:
        """A subgraph that is gone reads nothing."""
        for node in reversed(self):
            links.erase(node)
        for value in self._outputs:
            self._stop_returning(value)
        for value in self.values:
            links.forget(self, value)
        self._outputs, self._message = [], _DISSOLVED

    def _stop_returning(self, value: Value) -> None:
        place = value._returned.index(self)
        value._returned = value._returned[:place] + value._returned[place + 1 :]
        if self.model._watcher is not None:
            self.model._watcher.lost_use(value)

    def _interface_infos(self, value: Value) -> list[Info | None]:
        infos = [info for each, info in self._inputs if each is value] if value._role & INPUT else []
        if value._returned:
            infos += [info for each, info in zip(self._outputs, self._output_infos, strict=True) if each is value]
        return infos

    def _redeclare(self, value: Value, known: Type | TypeProto) -> bool:
        """Changes the type of the inputs and outputs that the value is. False if it is none that has a description."""
        if self.is_function or not (value._role & INPUT or self in value._returned):
            return False
        self._inputs = [(each, with_type(info, known) if each is value else info) for each, info in self._inputs]
        pairs = zip(self._outputs, self._output_infos, strict=True)
        self._output_infos = [with_type(info, known) if each is value else info for each, info in pairs]
        return True

    def _note_interface_change(self) -> None:
        links.note_new_edges(self)
        if self.is_function:
            self.model._types.forget()
        elif self._holder is not None:
            self.model._types.edited(self._holder)


_DISSOLVED = GraphProto(name="erased")
