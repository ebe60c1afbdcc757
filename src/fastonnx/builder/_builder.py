"""`GraphBuilder`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._errors import InferenceError
from fastonnx._graph import FIRST_IR_WITH_DEFAULTS, canonical_domain, expect, keep_only, quote, quote_all
from fastonnx._proto import IR_VERSION, GraphProto, ModelProto, TensorProto, TypeProto
from fastonnx._symbolic import UNKNOWN, UNTYPED, Contradiction, Dim, Formula, Type, merge, read_type
from fastonnx.builder._calls import OperatorCalls
from fastonnx.builder._operators import Operators
from fastonnx.builder._writer import CheckingWriter, Ledger
from fastonnx.checker import CLOSED_DOMAINS
from fastonnx.defs import schema_version_map
from fastonnx.graph import (
    Data,
    ElementLike,
    Graph,
    Model,
    Value,
    ancestors,
    correct_declarations,
    element_of,
    erase_unused,
    replace_uses,
    tensor_of,
)
from fastonnx.helper import find_min_ir_version_for, make_tensor_type_proto
from fastonnx.shape_inference import type_string

Shape = Sequence[Dim | str | None]
Operand: TypeAlias = "Value | Data"
"""Arrays and tensors keep their element type. Python's numbers, and lists of them, get one from the operator."""


class GraphBuilder(Operators):
    """Builds a graph. Each operator is a method that adds a node and returns its output, with the shape known.

    A method takes the inputs by position or name, with None for an omitted one, and the attributes by name. `name`
    names the node. `outputs` is a name for the one output, or a count or list of names to get a tuple.

    A call that fails changes nothing. It raises ValidationError if the node breaks its schema, InferenceError if it
    cannot run on these types and shapes, and TypeError or ValueError for an argument that cannot be converted.
    """

    def __init__(self, opset: int = 21, name: str = "main") -> None:
        main = Model(ModelProto(producer_name="fastonnx", graph=GraphProto(name=_graph_name(name)))).graph
        self._start(main, Ledger(main))
        self.domain("", opset)

    @classmethod
    def from_model(cls, model: ModelProto) -> Self:
        """A builder that goes on with a copy of the model: before its inputs with `feed`, or after its `outputs`."""
        builder, main = cls.__new__(cls), Model(model).graph
        builder._start(main, Ledger(main))
        return builder

    def _start(self, graph: Graph, ledger: Ledger) -> None:
        self._graph, self._ledger = graph, ledger
        self._writer = CheckingWriter(graph, ledger)
        self._calls = OperatorCalls(self._writer, ledger)

    @property
    def inputs(self) -> list[Value]:
        return self._graph.inputs

    @property
    def outputs(self) -> list[Value]:
        return self._graph.outputs

    def value(self, name: str) -> Value:
        """The value of that name, here or in a graph around this one. Raises KeyError."""
        return self._graph.value(name)

    def input(self, name: str, dtype: ElementLike | TypeProto, shape: Shape | None = None) -> Value:
        """Adds an input. A size is a number, a name, a formula or None. A TypeProto describes one that is no tensor.

        In a subgraph, whose inputs go by position, a name that is taken gets a suffix.
        """
        proto = _type_proto(dtype, shape)
        if self._graph.outer is not None and isinstance(name, str):
            name = self._graph.fresh_name(name or "input")
        else:
            self._ledger.check_free([name])
            if proto.HasField("tensor_type") and not proto.tensor_type.HasField("shape"):
                raise ValueError(f"the input {quote(name)} needs a shape: [] for a scalar, None for each unknown size")
        self._ledger.value_names.add(name)
        return self._graph.add_input(name, proto)

    def feed(self, name: str | Value, value: Operand) -> None:
        """Makes whatever reads an input read `value`. The input stays only if `value` is computed from it.

        Raises:
            InferenceError: the value does not have the input's type and shape.
        """
        old = self._among(name, self.inputs, "input")
        new = value if isinstance(value, Value) else self._writer.constant(value, old.elem_type)
        self._calls.check_visible(new)
        _merged(new, old.type, f"and cannot feed {quote(old.name)}, which is")
        replace_uses(old, new, skip=set(ancestors([new])))
        if not old.is_used:
            self._graph.remove_input(old)
            if old.is_initializer:
                self._graph.remove_initializer(old)
            self._ledger.value_names.remove(old.name)

    def constant(self, value: Operand, name: str | None = None, dtype: ElementLike | None = None) -> Value:
        """An initializer of its own, with a name or an element type of your choice. A tensor's data is not copied."""
        if name is not None:
            self._ledger.check_free([name])
        if isinstance(value, Value) or (isinstance(value, TensorProto) and dtype is not None):
            raise TypeError("constant() takes an array, Python values, or a TensorProto without a dtype")
        tensor = tensor_of(value, None if dtype is None else element_of(dtype))
        return self._calls.named(self._writer.own_constant(tensor, name or tensor.name or "constant"), name)

    def declare(self, value: Value, dtype: ElementLike | TypeProto, shape: Shape | None = None) -> Value:
        """Tells what inference cannot know, such as the output of a custom operator. Returns `value`.

        Raises:
            InferenceError: it contradicts what is known.
        """
        self._calls.check_visible(expect(value, "value", Value))
        known = _merged(value, read_type(_type_proto(dtype, shape)), "and cannot be declared as")
        if not value.is_initializer:
            value.declare(known)
        return value

    def output(self, value: Operand, name: str | None = None) -> Value:
        """Adds an output, and returns it. A node's output takes the name; any other value goes through Identity."""
        graph, result = self._graph, None
        if isinstance(value, Value):
            self._calls.check_visible(value)
            if graph.outer is None and type_string(value.type) is None:
                raise ValueError(f"the type of the output {quote(value.name)} is unknown: give it with declare()")
            if value.graph is graph and value.producer is not None and not value.is_output:
                result = value
        if result is not None and name == result.name:
            name = None
        if name is not None and graph.outer is None:
            self._ledger.check_free([name])
        elif name is not None:
            name = graph.fresh_name(name)
        result = self._calls.named(result or self._calls.call("", "Identity", value), name)
        graph.add_output(result, result.type if type_string(result.type) else UNTYPED)
        return result

    def remove_output(self, name: str | Value) -> Value:
        """Takes a value out of the outputs, and returns it. `model` leaves out what only that output needed."""
        value = self._graph.remove_output(self.outputs.index(self._among(name, self.outputs, "output")))
        self._ledger.former_outputs.append(value)
        return value

    def subgraph(self, name: str = "body") -> GraphBuilder:
        """A builder for a branch or a loop's body. It can use this graph's values; pass it as the attribute."""
        inner = object.__new__(type(self))
        inner._start(self._graph.new_subgraph(_graph_name(name)), self._ledger)
        return inner

    def domain(self, name: str, version: int | None = None) -> Domain:
        """The operators of another domain. The first use imports it, by default at version 1."""
        name = canonical_domain(expect(name, "name", str))
        imported, label = self._graph.opset(name), quote(name or "ai.onnx")
        version = imported or 1 if version is None else version
        if isinstance(version, bool) or not isinstance(version, int):
            raise TypeError(f"an opset must be an int, not {type(version).__name__}")
        first, last = schema_version_map()[name] if name in CLOSED_DOMAINS else (1, max(1, version))
        if not first <= version <= last:
            raise ValueError(f"there is no opset {version} of {label}: the known ones are {first} to {last}")
        if imported not in (0, version):
            raise ValueError(f"{label} is already imported at version {imported}")
        self._graph.set_opset(name, version)
        return Domain(self, name)

    def model(self) -> ModelProto:
        """The model so far, with the lowest IR version that fits it. The builder can go on afterwards."""
        graph, opened = self._graph, self._graph.model
        if graph.outer is not None:
            raise ValueError("a subgraph is no model: pass it as an attribute, and call model() on the main builder")
        if not graph.outputs:
            raise ValueError("the graph has no outputs: add them with output()")
        if opened.message.graph.output:
            correct_declarations(opened)
        opened.ir_version = IR_VERSION  # So that no initializer is listed as an input.
        model = opened.to_proto()
        unread = {value.name for value in self._ledger.constants.values() if not _is_read(value)}
        keep_only(model.graph.initializer, [i for i, each in enumerate(graph.initializers) if each.name not in unread])
        if dropped := [value.name for value in self._ledger.former_outputs if not _is_read(value)]:
            pruned = Model(model)
            erase_unused(map(pruned.graph.find, dropped))
            model = pruned.to_proto()
        model.ir_version = max(opened.message.ir_version, _lowest_ir_version(model))
        return model

    def _method(self, domain: str, op_type: str) -> Callable[..., Any]:
        return self._calls.method(domain, op_type)

    def _among(self, wanted: str | Value, values: list[Value], role: str) -> Value:
        name = wanted.name if isinstance(wanted, Value) else wanted
        for value in values:
            if value is wanted or value.name == wanted:
                return value
        raise ValueError(f"the graph has no {role} {quote(name)}; it has {quote_all([v.name for v in values])}")


class Domain:
    """The operators of one domain, as methods that add nodes to the builder that it came from."""

    def __init__(self, builder: GraphBuilder, name: str) -> None:
        self._builder, self._name = builder, name

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        if op_type.startswith("_"):
            raise AttributeError(op_type)
        return self._builder._method(self._name, op_type)


def _type_proto(dtype: ElementLike | TypeProto, shape: Shape | None) -> TypeProto:
    if isinstance(dtype, TypeProto):
        if shape is not None:
            raise TypeError("a TypeProto has its own shape")
        return dtype
    if isinstance(shape, str | int):
        raise TypeError(f"a shape is a list of sizes, not {shape!r}")
    if any(isinstance(size, int | np.integer) and size < 0 for size in shape or ()):
        raise ValueError(f"the shape {shape} has a negative size: use a name, or None, for one that varies")
    return make_tensor_type_proto(element_of(dtype).number, None if shape is None else list(map(_spelled, shape)))


def _spelled(size: Dim | str | None) -> int | str | None:
    if isinstance(size, Formula):
        return None if size is UNKNOWN else str(size)
    return size


def _graph_name(name: str) -> str:
    if not isinstance(name, str) or not name:
        raise ValueError(f"a graph's name must be a string that is not empty, not {name!r}")
    return name


def _merged(value: Value, other: Type, verdict: str) -> Type:
    try:
        return merge(value.type, other)
    except Contradiction:
        raise InferenceError(f"{quote(value.name)} is {value.type}, {verdict} {other}") from None


def _is_read(value: Value) -> bool:
    """By the model, which has only copies of the graphs that `subgraph` made."""

    def is_in_model(graph: Graph) -> bool:
        return graph.outer is None or (graph.holder is not None and is_in_model(graph.outer))

    return value.is_output or any(is_in_model(node.graph) for node in value.readers)


def _lowest_ir_version(model: ModelProto) -> int:
    graph = model.graph
    used = {tensor.data_type for tensor in graph.initializer} | {
        each.type.tensor_type.elem_type for each in graph.input
    }
    for_types = [ELEMENT_TYPES[number].ir_version for number in used if number in ELEMENT_TYPES]
    for_opsets = find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    return max(for_opsets, *for_types, FIRST_IR_WITH_DEFAULTS if graph.initializer else 0)
