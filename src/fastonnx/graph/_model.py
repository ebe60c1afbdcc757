"""A model as graphs: opening it, and making a message of it again."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from types import MappingProxyType
from typing import TYPE_CHECKING, Protocol

from fastonnx._graph import (
    FIRST_IR_WITH_OPSETS,
    Body,
    FunctionKey,
    GraphError,
    copy_of,
    declared_names,
    expect,
    opset_versions,
)
from fastonnx._proto import IR_VERSION, AttributeProto, FunctionProto, GraphProto, ModelProto
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._encoding import encode_graph, encode_node, write_opsets
from fastonnx.graph._links import TRAINED
from fastonnx.graph._node import Node
from fastonnx.graph._operator import Operators, canonical_key
from fastonnx.graph._reading import Reader
from fastonnx.graph._text import decoded, set_text
from fastonnx.graph._typing import Types, correct_declarations
from fastonnx.graph._value import Value

if TYPE_CHECKING:
    from fastonnx.graph._writer import NodeWriter

_TRAINING = (("initialization", "initialization_binding"), ("algorithm", "update_binding"))


class Watcher(Protocol):
    """Hears of each edit as it happens. It must not edit in turn."""

    def edited(self, node: Node) -> None:
        """The node is new, or its operator, inputs, outputs or attributes have changed."""

    def lost_use(self, value: Value) -> None:
        """Something has stopped reading or returning the value."""


class Model:
    """The graphs and functions of a `ModelProto`, as objects that know each other.

    It works on a copy that shares the weights, so the message is never changed: `to_proto` gives the result. Any
    model opens, valid or not. One thread at a time may use it.

    Args:
        trust_declared: Whether inference fills its gaps from the shapes in `value_info` and in outputs. Those may be
            stale.
        exact: Whether types must hold in every run that succeeds, as a rewrite needs. Then no declared shape is
            trusted, and a size is unknown where its usual formula would be wrong for an empty axis.
    """

    def __init__(self, message: ModelProto, *, trust_declared: bool = True, exact: bool = False) -> None:
        self._message = message = copy_of(expect(message, "model", ModelProto))
        self.ir_version = message.ir_version
        """It may be set. Initializers stay constants, whether or not the new version lists them as inputs."""
        self._watcher: Watcher | None = None
        self._writer: NodeWriter | None = None
        self._types = Types(self, trust_declared, exact)
        self._functions: dict[FunctionKey, Graph] = {}
        self.functions: Mapping[FunctionKey, Graph] = MappingProxyType(self._functions)
        """By domain, name and overload. Of two with the same key, the later one counts."""
        self._implied_opsets = {"": 1} if 0 < message.ir_version < FIRST_IR_WITH_OPSETS else {}
        self._operators = Operators(opset_versions(message) or dict(self._implied_opsets), self._functions)
        self.graph = Graph(self, message.graph, self._operators, None)
        """The main graph."""
        self._listed_functions = [self._empty_function(function) for function in message.functions]
        self._training: dict[tuple[int, str], Graph] = {}
        self.training: Mapping[tuple[int, str], Graph] = MappingProxyType(self._training)
        """The graphs of `training_info`, by position and `"initialization"` or `"algorithm"`."""
        self._bound: dict[tuple[int, str], Value] = {}  # What the training bindings name.
        with collector_paused():
            for graph in (self.graph, *self._listed_functions):
                Reader().fill(graph)
            self._read_training()

    @classmethod
    def around(cls, body: Body, opsets: Mapping[str, int]) -> Model:
        """A new model that has only this graph or function."""
        message = ModelProto(ir_version=IR_VERSION)
        write_opsets(message, opsets)
        if isinstance(expect(body, "graph", GraphProto, FunctionProto), FunctionProto):
            message.functions.append(body)  # type: ignore[arg-type]
        else:
            message.graph.CopyFrom(body)  # type: ignore[arg-type]
        return cls(message)

    def __repr__(self) -> str:
        return f"<Model of {self.graph!r}>"

    @property
    def message(self) -> ModelProto:
        """As it was read, for the fields that the graphs do not model. Do not change it."""
        return self._message

    @property
    def roots(self) -> list[Graph]:
        """The graphs that no node holds: the main one, those for training, and the functions."""
        return [self.graph, *self._training.values(), *self._listed_functions]

    def graphs(self) -> Iterator[Graph]:
        """Every graph and function, at any depth."""
        return (graph for root in self.roots for graph in root.walk())

    def all_nodes(self) -> Iterator[Node]:
        return chain.from_iterable(self.graphs())

    def add_function(self, function: FunctionProto) -> Graph:
        """Raises GraphError if the model has one with its domain, name and overload."""
        key = canonical_key(function.domain, function.name, function.overload)
        if key in self._functions:
            raise GraphError(f"the model already has a {self._functions[key]}")
        graph = self._empty_function(copy_of(function))
        self._listed_functions.append(graph)
        if any(key in root._operators for root in self.roots):
            self._resolve_operators()
        self._types.forget()
        return Reader().fill(graph)

    def remove_functions(self, functions: Iterable[Graph]) -> None:
        """Nothing checks that no node calls them."""
        gone = set(functions)
        if gone:
            self._listed_functions = [graph for graph in self._listed_functions if graph not in gone]
            for key in [key for key, graph in self._functions.items() if graph in gone]:
                del self._functions[key]
            self._resolve_operators()

    def infer_again(self) -> None:
        """Makes the next question about a type infer the whole model, which may know more after many edits."""
        self._types.forget()

    @contextmanager
    def watched_by(self, watcher: Watcher) -> Iterator[None]:
        """Inside the block, the watcher hears of every edit in place of any other."""
        former, self._watcher = self._watcher, watcher
        try:
            yield
        finally:
            self._watcher = former

    def close(self) -> None:
        """Frees the nodes and values now, which is faster than leaving them to the collector. Do not use it again."""
        for graph in list(self.graphs()):
            links.cut(graph)
            graph._initializers, graph._inputs, graph._outputs, graph._other_descriptions = {}, [], [], []
            vars(graph).pop("_names", None)
        vars(self._types).clear()

    def close_with(self, owner: object) -> None:
        """Closes it when `owner` is freed, and spares the collector its passes over the nodes until then."""
        for graph in self.graphs():
            links.untrack(graph)
        weakref.finalize(owner, self.close).atexit = False

    def to_proto(self) -> ModelProto:
        """A new message with every edit, sharing the weights. What no edit touched has the bytes that it had.

        An edited graph is sorted if it needs to be. Raises CycleError if it cannot be.
        """
        result = copy_of(self._message)
        if self.ir_version != result.ir_version:  # It decides whether initializers are listed as inputs.
            self.graph._changed = True
        with collector_paused():
            if self.graph._changed:
                result.graph.CopyFrom(encode_graph(self.graph))  # type: ignore[arg-type]
            functions = self._listed_functions
            as_read = [id(graph._message) for graph in functions] == list(map(id, self._message.functions))
            if not as_read or any(graph._changed for graph in functions):
                result.ClearField("functions")
                result.functions.extend(map(encode_graph, functions))  # type: ignore[arg-type]
            self._write_training(result)
        if self._operators.opsets != self._implied_opsets:
            write_opsets(result, self._operators.opsets)
        if self.ir_version != result.ir_version:
            result.ir_version = self.ir_version
        return result

    def _empty_function(self, function: FunctionProto) -> Graph:
        graph = Graph(self, function, Operators(opset_versions(function), self._functions, self._operators), None)
        self._functions[canonical_key(function.domain, function.name, function.overload)] = graph
        return graph

    def _read_training(self) -> None:
        for index, training in enumerate(self._message.training_info):
            for field, _ in _TRAINING:
                if training.HasField(field):
                    outer = self.graph if field == "algorithm" else None
                    graph = Graph(self, getattr(training, field), self._operators, outer)
                    self._training[index, field] = Reader().fill(graph)
            scope = self._training.get((index, "algorithm"), self.graph)
            for binding in (*training.initialization_binding, *training.update_binding):
                if value := scope.find(decoded(binding.key)):
                    value._role |= TRAINED
                    self._bound[index, binding.key] = value

    def _write_training(self, result: ModelProto) -> None:
        for index, training in enumerate(result.training_info):
            for field, bindings in _TRAINING:
                graph = self._training.get((index, field))
                renamed = {}
                if graph is not None and graph._changed:
                    getattr(training, field).CopyFrom(encode_graph(graph))
                    renamed = dict(zip(declared_names(graph._message, "output"), graph._outputs, strict=False))
                for binding in getattr(training, bindings):
                    named = {"key": self._bound.get((index, binding.key)), "value": renamed.get(binding.value)}
                    for side, value in named.items():
                        if value is not None and value._name != decoded(getattr(binding, side)):
                            set_text(binding, side, value._name)

    def _resolve_operators(self) -> None:
        for root in self.roots:
            root._operators.resolve_again()
        self._types.forget()

    def _graphs_under(self, root: Graph) -> Iterator[Graph]:
        for top in [root, *(graph for graph in self._training.values() if graph.outer is root)]:
            yield from top.walk()

    # Nodes and graphs reach the modules above them through these.

    _encode_graph, _encode_node = staticmethod(encode_graph), staticmethod(encode_node)

    @staticmethod
    def _open_attribute(
        attribute: AttributeProto, outer: Graph, given: Mapping[str, Value | None]
    ) -> tuple[Graph, ...]:
        return Reader(outer, given).open_attribute(attribute, outer)


@contextmanager
def edit(message: ModelProto) -> Iterator[Graph]:
    """The main graph, to edit. The message takes the edits when the block ends, and none if it raises.

    An output or a `value_info` whose type the edits have changed is declared anew.
    """
    model = Model(message)
    yield model.graph
    correct_declarations(model)
    message.CopyFrom(model.to_proto())


@contextmanager
def collector_paused() -> Iterator[None]:
    """All that is made here stays alive, so the collector's passes over it would only double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
