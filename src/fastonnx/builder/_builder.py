"""`GraphBuilder`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastonnx._errors import InferenceError
from fastonnx._graph import canonical_domain, expect, quote, rename_values
from fastonnx._proto import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, ValueInfoProto
from fastonnx._symbolic import merge, read_type, type_proto
from fastonnx.builder._arguments import attribute_of, blamed, default_outputs, take_named_inputs, type_plain_operands
from fastonnx.builder._operands import ElementLike, Operand, Value, converted, element_of, is_typed, plain_array
from fastonnx.builder._operators import Operators
from fastonnx.builder._workspace import Workspace
from fastonnx.defs import OpSchema
from fastonnx.helper import make_node, make_tensor_type_proto
from fastonnx.numpy_helper import from_array
from fastonnx.shape_inference import UNKNOWN, Contradiction, Dim, Formula, type_string

Shape = Sequence[Dim | str | None]


class GraphBuilder(Operators):
    """Builds a graph. Each operator is a method that adds a node and returns its output, with the shape known.

    A method takes the inputs by position or name, with None for an omitted one, and the attributes by name. `name`
    names the node. `outputs` is a name for the one output, or a count or list of names to get a tuple.

    A call that fails changes nothing. It raises ValidationError if the node breaks its schema, InferenceError if it
    cannot run on these types and shapes, and TypeError or ValueError for an argument that cannot be converted.
    """

    def __init__(self, opset: int = 21, name: str = "main") -> None:
        self._start(Workspace(opset), name, frozenset())

    def _start(self, workspace: Workspace, name: str, around: frozenset[object]) -> None:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a graph's name must be a string that is not empty, not {name!r}")
        self._workspace = workspace
        self._name = name
        self._scope = object()
        self._around = around
        self._nodes: list[NodeProto] = []
        self._inputs: dict[str, ValueInfoProto] = {}
        self._outputs: dict[str, Value] = {}
        self._declared: dict[str, Value] = {}
        self._stored: dict[str, TensorProto] = {}

    def input(self, name: str, dtype: ElementLike | TypeProto, shape: Shape | None = None) -> Value:
        """Adds an input. A size is a number, a name, a formula or None. A TypeProto describes one that is no tensor.

        In a subgraph, whose inputs go by position, a name that is taken gets a suffix.
        """
        proto = _type_proto(dtype, shape)
        if self._around and isinstance(name, str):
            name = self._workspace.names.fresh(name or "input")
        else:
            self._workspace.check_free([name])
            if proto.HasField("tensor_type") and not proto.tensor_type.HasField("shape"):
                raise ValueError(f"the input {quote(name)} needs a shape: [] for a scalar, None for each unknown size")
        self._inputs[name] = ValueInfoProto(name=name, type=proto)
        self._workspace.note_element_type(proto.tensor_type.elem_type)
        return self._workspace.value(name, read_type(proto), self._scope)

    def constant(self, value: Operand, name: str | None = None, dtype: ElementLike | None = None) -> Value:
        """An initializer of its own, with a name or an element type of your choice. A tensor's data is not copied."""
        if name is not None:
            self._workspace.check_free([name])
        if isinstance(value, Value) or (isinstance(value, TensorProto) and dtype is not None):
            raise TypeError("constant() takes an array, Python values, or a TensorProto without a dtype")
        operands: list[Any] = [value]
        if dtype is None:
            type_plain_operands("constant", None, operands)
        else:
            operands = [converted(np.asarray(value) if is_typed(value) else plain_array(value), element_of(dtype))]
        return self._workspace.constant(value if isinstance(value, TensorProto) else from_array(operands[0]), name)

    def declare(self, value: Value, dtype: ElementLike | TypeProto, shape: Shape | None = None) -> Value:
        """Tells what inference cannot know, such as the output of a custom operator. Returns `value`.

        Raises:
            InferenceError: it contradicts what is known.
        """
        self._check_visible(expect(value, "value", Value))
        declared = read_type(_type_proto(dtype, shape))
        try:
            known = merge(value.type, declared)
        except Contradiction:
            raise InferenceError(f"{quote(value.name)} is {value.type}, and cannot be declared as {declared}") from None
        value.type = self._workspace.types[value._key] = known
        if value._tensor is None:
            self._declared[value._key] = value
        return value

    def output(self, value: Operand, name: str | None = None) -> Value:
        """Adds an output, and returns it. A node's output takes the name; any other value goes through Identity."""
        result = None
        if isinstance(value, Value):
            if not self._around and type_string(value.type) is None:
                raise ValueError(f"the type of the output {quote(value.name)} is unknown: give it with declare()")
            if value._scope is self._scope and value._key not in self._inputs and value._key not in self._outputs:
                result = value
        if result is not None and name == result.name:
            name = None
        if name is not None and not self._around:
            self._workspace.check_free([name])
        result = result or self._call("", "Identity", value)
        if name is not None:
            result.name = self._workspace.names.fresh(name)
        self._outputs[result._key] = result
        return result

    def subgraph(self, name: str = "body") -> GraphBuilder:
        """A builder for a branch or a loop's body. It can use this graph's values; pass it as the attribute."""
        inner = object.__new__(type(self))
        inner._start(self._workspace, name, self._around | {self._scope})
        return inner

    def domain(self, name: str, version: int | None = None) -> Domain:
        """The operators of another domain. The first use imports it, by default at version 1."""
        name = canonical_domain(expect(name, "name", str))
        self._workspace.import_domain(name, self._workspace.opsets.get(name, 1) if version is None else version)
        return Domain(self, name)

    def model(self) -> ModelProto:
        """The model so far, with the lowest IR version that fits it. The builder can go on afterwards."""
        if self._around:
            raise ValueError("a subgraph is no model: pass it as an attribute, and call model() on the main builder")
        if not self._outputs:
            raise ValueError("the graph has no outputs: add them with output()")
        stored = list(self._stored.values())
        model = ModelProto(ir_version=self._workspace.ir_version(stored), producer_name="fastonnx")
        model.opset_import.extend(self._workspace.opset_imports())
        model.graph.initializer.extend(stored)
        self._write(model.graph)
        return model

    def _write(self, graph: GraphProto) -> GraphProto:
        graph.name = self._name
        graph.node.extend(self._nodes)
        graph.input.extend(self._inputs.values())
        graph.output.extend(map(_value_info, self._outputs.values()))
        graph.value_info.extend(_value_info(value) for key, value in self._declared.items() if key not in self._outputs)
        if renamed := {key: value.name for key, value in self._outputs.items() if key != value.name}:
            rename_values(graph, renamed)
        return graph

    def _method(self, domain: str, op_type: str) -> Callable[..., Any]:
        self._workspace.schema(domain, op_type)
        return partial(self._call, domain, op_type)

    def _call(
        self,
        domain: str,
        op_type: str,
        /,
        *operands: Any,
        name: str | None = None,
        outputs: str | int | Sequence[str] | None = None,
        **keywords: Any,
    ) -> Any:
        workspace = self._workspace
        schema = workspace.schema(domain, op_type)
        if name and name in workspace.node_names:
            raise ValueError(f"there is already a node named {quote(name)}")
        inputs = self._values(op_type, schema, list(operands), keywords)
        attributes = self._attributes(op_type, schema, keywords) if keywords else {}
        if outputs is None:
            outputs = default_outputs(schema, inputs, attributes)
        output_names = self._output_names(op_type, outputs)
        if op_type == "Split" and schema and "num_outputs" in schema._attributes and len(inputs) < 2:
            attributes.setdefault("num_outputs", attribute_of("num_outputs", len(output_names), None))
        input_names = [value._key if value else "" for value in inputs]
        node = make_node(op_type, input_names, output_names, name, domain=domain or None)
        nested = False
        for attribute in attributes.values():
            node.attribute.append(attribute)
            nested |= attribute.type == AttributeProto.GRAPH
        types = workspace.judge(node, schema, input_names, output_names, nested)

        self._nodes.append(node)
        if name:
            workspace.node_names.add(name)
        for value in inputs:
            if value is not None and value._tensor is not None:
                self._stored[value._key] = value._tensor
        for inner in keywords.values():
            if isinstance(inner, GraphBuilder):
                self._stored |= inner._stored
        made = [workspace.value(*each, self._scope) for each in zip(output_names, types, strict=True)]
        return made[0] if outputs is None or isinstance(outputs, str) else tuple(made)

    def _values(
        self, op_type: str, schema: OpSchema | None, operands: list[Any], keywords: dict[str, Any]
    ) -> list[Value | None]:
        if schema is not None and keywords:
            take_named_inputs(schema, operands, keywords)
        while len(operands) > (schema.min_input if schema else 0) and operands[-1] is None:
            operands.pop()
        type_plain_operands(op_type, schema, operands)
        for index, operand in enumerate(operands):
            if isinstance(operand, Value):
                self._check_visible(operand)
            elif isinstance(operand, TensorProto):
                operands[index] = self._workspace.constant(operand)
            elif operand is not None:
                operands[index] = self._workspace.shared_constant(operand)
        return operands

    def _check_visible(self, value: Value) -> None:
        if value._scope is self._scope or value._scope in self._around or value._scope is self._workspace.everywhere:
            return
        raise ValueError(f"the value {quote(value.name)} belongs to another graph, and not to one around this one")

    def _attributes(self, op_type: str, schema: OpSchema | None, keywords: dict[str, Any]) -> dict[str, AttributeProto]:
        attributes = {}
        for key, value in keywords.items():
            if value is not None:
                declared = schema._attributes.get(key) if schema else None
                try:
                    given = self._graph_of(value) if isinstance(value, GraphBuilder) else value
                    attributes[key] = attribute_of(key, given, declared.type if declared else None)
                except (TypeError, ValueError) as error:
                    raise blamed(error, f"{op_type}, attribute {quote(key)}") from None
        return attributes

    def _graph_of(self, inner: GraphBuilder) -> GraphProto:
        lineage = self._around | {self._scope}
        if not inner._around or not inner._around <= lineage or inner._scope in lineage:
            raise ValueError("the builder must come from subgraph() of this graph, or of one around it")
        if not inner._outputs:
            raise ValueError("the subgraph has no outputs: add them with output()")
        return inner._write(GraphProto())

    def _output_names(self, op_type: str, outputs: str | int | Sequence[str] | None) -> list[str]:
        if outputs is None:
            return [self._workspace.names.fresh(op_type)]
        if isinstance(outputs, int):
            names = [self._workspace.names.fresh(op_type) for _ in range(outputs)]
        else:
            names = [outputs] if isinstance(outputs, str) else list(outputs)
            self._workspace.check_free(names)
        if not names:
            raise ValueError(f"{op_type}: a node needs at least one output")
        return names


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


def _value_info(value: Value) -> ValueInfoProto:
    info = ValueInfoProto(name=value._key)
    if type_string(value.type) is not None:
        info.type.CopyFrom(type_proto(value.type))
    return info
