"""The node writer for a function's body: constants are nodes, and the result is a `FunctionProto`."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from fastonnx._element_types import ELEMENT_TYPES, ElementType
from fastonnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TypeProto
from fastonnx._symbolic import UNKNOWN, UNTYPED, Tensor
from fastonnx.graph import (
    ElementLike,
    Graph,
    Model,
    NodeWriter,
    Reference,
    Value,
    clone_nodes,
    element_of,
    remove_dead,
    sorted_nodes,
    tensor_of,
)

Scalar: TypeAlias = float | Reference


class Unwritable(Exception):
    """The node is invalid, or too little is known of it or of its inputs to write its body."""


def require(condition: object) -> None:
    if not condition:
        raise Unwritable


def known_element(x: Value) -> ElementType | None:
    return ELEMENT_TYPES.get(x.elem_type) if x.elem_type else None


class BodyWriter(NodeWriter):
    """It writes a main graph, whose inputs have types, and makes a function of that.

    Args:
        since_version: The version of the operator that is being defined.
        captured: The names that the caller's subgraphs read from around the call.
    """

    if TYPE_CHECKING:

        def __getattr__(self, op_type: str) -> Callable[..., Value]: ...

    def __init__(self, opset: int, since_version: int, output_count: int, captured: Iterable[str] = ()) -> None:
        self._imports = [OperatorSetIdProto(domain="", version=opset)]
        super().__init__(Model(ModelProto(opset_import=self._imports)).graph)
        self.since_version, self.output_count = since_version, output_count
        self._captured = {name: self.graph.add_input(name) for name in captured}
        self._inputs: list[Value] = []
        self._shared: ChainMap[tuple[str, object], Value] = ChainMap()

    def input(self, name: str, declared: TypeProto) -> Value:
        """Adds the body's next input."""
        self._inputs.append(self.graph.add_input(self.graph.fresh_name(name), declared))
        return self._inputs[-1]

    def constant(self, data: Any, dtype: ElementLike | None = None, hint: str = "constant") -> Value:
        """Also of a reference to a number."""
        element = None if dtype is None else element_of(dtype)
        key = (repr(data), element)
        if key not in self._shared:
            is_reference = isinstance(data, Reference)
            self._shared[key] = self.referenced(data) if is_reference else self.Constant(value=tensor_of(data, element))
        return self._shared[key]

    def like(self, operand: Any, model: Value) -> Value:
        if isinstance(operand, Value):
            return super().like(operand, model)
        key = (repr(operand), model.elem_type or model)
        if key not in self._shared:
            self._shared[key] = super().like(operand, model)
        return self._shared[key]

    def subgraph(
        self, name: str, inputs: Sequence[tuple[ElementType | None, int | None]], write: Callable[..., Sequence[Value]]
    ) -> Graph:
        """One whose inputs have these element types and ranks. `write` takes them and returns its outputs."""
        outer, inner = self.graph, self.graph.new_subgraph(name)
        self.graph, self._shared = inner, self._shared.new_child()
        types = [Tensor(e.number, None if rank is None else [UNKNOWN] * rank) if e else UNTYPED for e, rank in inputs]
        self._give(write(*[inner.add_input(inner.fresh_name(f"{name}_input"), known) for known in types]))
        self.graph, self._shared = outer, self._shared.parents
        return inner

    def inline(self, graph: GraphProto, arguments: Sequence[Value]) -> list[Value]:
        """Adds the nodes of a graph that the caller passed as an attribute, and returns its outputs."""
        source = Model.around(graph, self.graph.opsets).graph
        require(len(source.inputs) == len(arguments))
        values: dict[Value, Any] = {each: self._captured[each.name] for each in source.values if not each.is_defined}
        values.update(zip(source.inputs, arguments, strict=True))
        for value in source.initializers:
            if value not in values:
                field = "sparse_value" if value.tensor is None else "value"
                values[value] = self.Constant(**{field: value.stored})
        clone_nodes(sorted_nodes(source), self.graph, values)
        return [values[output] for output in source.outputs]

    def function(self, results: Sequence[Value], names: Sequence[str]) -> FunctionProto:
        """The finished body, whose outputs are `results` under these names."""
        graph = self.graph
        self._give(results)
        remove_dead(graph)
        for value, name in zip(graph.outputs, names, strict=True):
            value.name = graph.fresh_name(name)
        nodes: Iterable[NodeProto] = graph.to_proto().node
        inputs, outputs = ([value.name for value in values] for values in (self._inputs, graph.outputs))
        return FunctionProto(input=inputs, output=outputs, node=nodes, opset_import=self._imports)

    def _give(self, results: Sequence[Value]) -> None:
        """Each output of a graph must be a different output of one of its own nodes. Sizes are the call's affair."""
        for value in results:
            is_own = value.graph is self.graph and value.producer is not None and not value.is_output
            output = value if is_own else self.Identity(value)
            self.graph.add_output(output, Tensor(output.elem_type) if output.elem_type else UNTYPED)
