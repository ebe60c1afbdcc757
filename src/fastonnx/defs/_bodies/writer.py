"""Writing the nodes of a body as Python calls: `op.Where(x < 0, x * alpha, x)`."""

from __future__ import annotations

from collections import ChainMap
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastonnx._element_types import BY_TEXT_NAME, DOUBLE, ELEMENT_TYPES, FLOAT, INT64, ElementType
from fastonnx._graph import NameSource, copy_of, defined_names, remove_dead_nodes, rename_values
from fastonnx._proto import FunctionProto, GraphProto, NodeProto, TypeProto, ValueInfoProto
from fastonnx.defs._bodies.values import Operand, Reference, Unwritable, Value, require
from fastonnx.defs._parameters import AttrType
from fastonnx.defs._registry import find_schema
from fastonnx.helper import make_attribute, make_attribute_ref, make_opsetid, make_tensor, make_tensor_value_info

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from fastonnx.defs._parameters import FormalParameter


class Writer:
    """One body in the making. `op.Name(*inputs, **keywords)` adds a node and returns its output.

    The operator's schema at `opset` decides the rest, so that one definition serves many opsets. A keyword is an
    attribute or an input, whichever it is in that version, and None omits it. A Python number or a `Reference` given as
    an input becomes a constant: of the type of another input where the schema ties the two, or else of its own.
    """

    def __init__(self, opset: int, since_version: int, output_count: int, taken: Iterable[str] = ()) -> None:
        self.opset = opset
        self.since_version = since_version
        """The version of the operator being defined."""
        self.output_count = output_count
        self._names = NameSource(taken)
        self._inputs: list[str] = []
        self._nodes: list[NodeProto] = []
        self._constants: ChainMap[tuple[str, ElementType | Value], Value] = ChainMap()

    def has(self, op_type: str) -> bool:
        return find_schema(op_type, self.opset) is not None

    def input(self, name: str, declared: TypeProto) -> Value:
        """Adds the body's next input."""
        tensor = declared.tensor_type
        element = ELEMENT_TYPES.get(tensor.elem_type) if tensor.elem_type else None
        rank = len(tensor.shape.dim) if tensor.HasField("shape") else None
        self._inputs.append(self._names.fresh(name))
        return Value(self, self._inputs[-1], element, rank, declared.WhichOneof("value"))

    def __getattr__(self, op_type: str) -> Callable[..., Value]:
        return partial(self._call, op_type)

    def _call(self, op_type: str, *operands: Operand | None, **keywords: Any) -> Value:
        schema = find_schema(op_type, self.opset)
        if schema is None:
            raise Unwritable
        formals = [schema._inputs[min(position, len(schema._inputs) - 1)] for position in range(len(operands))]
        formals += schema._inputs[len(operands) :]
        operands += tuple(keywords.pop(formal.name, None) for formal in formals[len(operands) :])
        pairs = list(zip(formals, operands, strict=True))
        models = {formal.type_str: operand for formal, operand in pairs[::-1] if isinstance(operand, Value)}
        inputs = [self._as_value(operand, models.get(formal.type_str)) for formal, operand in pairs]
        model = models.get(schema._outputs[0].type_str)
        element = _only_element(schema._outputs[0]) if model is None else model.element
        return self.node(op_type, inputs, [element], **keywords)[0]

    def _as_value(self, operand: Operand | None, model: Value | None) -> Value | None:
        if operand is None or isinstance(operand, Value):
            return operand
        return self.constant(operand) if model is None else self.like(operand, model)

    def node(
        self, op_type: str, inputs: Sequence[Value | None], elements: Sequence[ElementType | None], **attributes: Any
    ) -> list[Value]:
        """Adds a node that has one output for each of `elements`."""
        outputs = [Value(self, self._names.fresh(op_type.lower()), element) for element in elements]
        names = ["" if value is None else value.name for value in inputs]
        while names and not names[-1]:
            names.pop()
        node = NodeProto(op_type=op_type, input=names, output=[value.name for value in outputs])
        for name, value in attributes.items():
            if isinstance(value, Reference):
                node.attribute.append(make_attribute_ref(name, value.type.value, ref_attr_name=value.name))
            elif value is not None:
                node.attribute.append(make_attribute(name, value))
        self._nodes.append(node)
        return outputs

    def constant(self, literal: Any, element: ElementType | None = None) -> Value:
        """A number, a list of numbers or a reference to a number, by default in the narrowest exact type."""
        element = element or _own_element(literal)
        key = (repr(literal), element)
        if key not in self._constants:
            if isinstance(literal, Reference):
                field = {f"value_{literal.type.name.lower()}": literal}
                value = self.cast(self.node("Constant", [], [_own_element(literal)], **field)[0], element)
            else:
                tensor = make_tensor("", element.number, np.shape(literal), np.ravel(literal).tolist())
                [value] = self.node("Constant", [], [element], value=tensor)
            self._constants[key] = value
        return self._constants[key]

    def cast(self, x: Value, element: ElementType) -> Value:
        return x if x.element is element else self.node("Cast", [x], [element], to=element.number)[0]

    def like(self, operand: Operand, model: Value) -> Value:
        """`operand` in the element type of `model`, whether or not that is known."""
        if isinstance(operand, Value):
            return self.CastLike(operand, model) if model.element is None else self.cast(operand, model.element)
        if model.element is not None:
            return self.constant(operand, model.element)
        key = (repr(operand), model)
        if key not in self._constants:
            self._constants[key] = self.CastLike(self.constant(operand), model)
        return self._constants[key]

    def graph(
        self, name: str, inputs: Sequence[tuple[ElementType | None, int | None]], write: Callable[..., Sequence[Value]]
    ) -> GraphProto:
        """A subgraph whose inputs have these element types and ranks. `write` takes them and returns its outputs."""
        outer_nodes, self._nodes, self._constants = self._nodes, [], self._constants.new_child()
        formals = [Value(self, self._names.fresh(f"{name}_input"), element, rank) for element, rank in inputs]
        results = self._made_here(write(*formals))
        graph = GraphProto(name=name, node=self._nodes, input=map(_declared, formals), output=map(_declared, results))
        self._nodes, self._constants = outer_nodes, self._constants.parents
        return graph

    def inline(self, graph: GraphProto, arguments: Sequence[Value]) -> list[Value]:
        """Adds the nodes of a graph that the caller passed as an attribute, and returns its outputs."""
        require(len(graph.input) == len(arguments))
        graph = copy_of(graph)
        names = {name: self._names.fresh(name) for name in defined_names(graph)}
        rename_values(
            graph, names | {info.name: value.name for info, value in zip(graph.input, arguments, strict=True)}
        )
        given = {value.name for value in arguments}
        stored: list[tuple[str, str, object]] = [("value", tensor.name, tensor) for tensor in graph.initializer]
        stored += [("sparse_value", sparse.values.name, sparse) for sparse in graph.sparse_initializer]
        self._nodes += [
            NodeProto(op_type="Constant", output=[name], attribute=[make_attribute(field, tensor)])
            for field, name, tensor in stored
            if name not in given
        ]
        self._nodes += graph.node
        return [Value(self, info.name) for info in graph.output]

    def function(self, results: Sequence[Value], names: Sequence[str]) -> FunctionProto:
        """The finished body, whose outputs are `results` under these names."""
        outputs = [value.name for value in self._made_here(results)]
        body = FunctionProto(input=self._inputs, output=outputs, node=self._nodes)
        body.opset_import.append(make_opsetid("", self.opset))
        remove_dead_nodes(body)
        rename_values(body, {old: self._names.fresh(new) for old, new in zip(outputs, names, strict=True)})
        return body

    def _made_here(self, results: Sequence[Value]) -> list[Value]:
        """Each output of a graph must be a different output of one of its own nodes."""
        unused = {name for node in self._nodes for name in node.output}
        distinct = []
        for value in results:
            distinct.append(value if value.name in unused else self.Identity(value))
            unused.discard(value.name)
        return distinct


def _only_element(parameter: FormalParameter) -> ElementType | None:
    if len(parameter._types) > 1:
        return None
    [spelled] = parameter._types
    return BY_TEXT_NAME[spelled.removeprefix("tensor(").removesuffix(")")]


def _own_element(literal: Any) -> ElementType:
    if isinstance(literal, Reference):
        return FLOAT if literal.type is AttrType.FLOAT else INT64
    if not isinstance(literal, float):
        return INT64
    return FLOAT if float(np.float32(literal)) == literal else DOUBLE


def _declared(value: Value) -> ValueInfoProto:
    if value.element is None:
        return ValueInfoProto(name=value.name)
    return make_tensor_value_info(value.name, value.element.number, None if value.rank is None else [None] * value.rank)
