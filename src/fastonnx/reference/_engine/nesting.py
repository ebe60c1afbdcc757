"""Steps that run other graphs: subgraphs, calls of functions, and the definitions of operators that have no kernel.

Each graph is planned when a run first enters it, so a branch that is never taken costs nothing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from fastonnx._element_types import element_type_of
from fastonnx._graph import bound_function, printable
from fastonnx._proto import AttributeProto, FunctionProto, find_messages
from fastonnx._symbolic import UNKNOWN, UNTYPED, Contradiction, Tensor, Type, type_proto, without_shapes
from fastonnx.defs import bound_body
from fastonnx.graph import Graph, Model, Node, Value, as_stored
from fastonnx.reference._engine.failures import explained
from fastonnx.reference._engine.observing import Trace
from fastonnx.reference._engine.steps import Plan
from fastonnx.reference._errors import EvaluationError
from fastonnx.reference._kernels._value_types import type_of

_CONVERSION_OPSET = 13  # The first that has a form for every use of the operators before opset 7.
_MOST_EXPANSIONS = 32


class Planning(Protocol):
    def __call__(self, given: Sequence[Value], wanted: Sequence[Value | None], constants: Mapping[Value, Any]) -> Plan:
        """A plan for values of one graph, made as the plan around it was."""


class HeldGraph:
    """A subgraph. Of what it captures, `variables` come with each run of its node, and `constants` never change."""

    def __init__(
        self, graph: Graph, attribute: str, variables: Sequence[Value], constants: Mapping[Value, Any], plan: Planning
    ) -> None:
        self.graph, self.attribute, self.variables, self.constants = graph, attribute, variables, constants
        self._make_plan = plan
        self._plan: Plan | None = None

    def plan(self, input_count: int) -> Plan:
        if self._plan is None:
            formal = self.graph.inputs
            if input_count > len(formal) or not all(value.is_initializer for value in formal[input_count:]):
                cause = f"its subgraph takes {len(formal)} inputs, but is given {input_count}"
                raise Contradiction("subgraph-inputs", cause)
            self._plan = self._make_plan([*formal[:input_count], *self.variables], self.graph.outputs, self.constants)
        return self._plan


class EnteredGraph:
    """The `Subgraph` that a kernel gets for one run of its node."""

    def __init__(self, node: Node, held: HeldGraph, captured: Sequence[Any], trace: Trace | None) -> None:
        self._node, self._held, self._captured, self._trace = node, held, captured, trace
        self._trips = 0
        self.is_running = False  # Stays true if it fails.

    def __call__(self, *inputs: Any) -> list[Any]:
        held, trip = self._held, self._trips
        self._trips += 1
        self.is_running = True
        try:
            trace = self._trace and self._trace.enter(self._node, held.attribute, trip)
            outputs = held.plan(len(inputs)).run((*inputs, *self._captured), trace)
        except EvaluationError as error:
            error.add_place(f"{f'trip {trip} of ' if trip else ''}{printable(held.attribute)} of {self._node}")
            raise
        self.is_running = False
        return outputs

    def output_types(self, *inputs: Type) -> Sequence[Type]:
        from fastonnx.shape_inference import NodeInferencer

        held, graph = self._held, self._held.graph
        known = {**held.constants, **dict(zip(held.variables, self._captured, strict=True))}
        types = {value: type_of(known[value]) if value in known else value.type for value in graph.captures}
        functions = [each.message for each in self._node.graph.model.functions.values()]
        inferencer = NodeInferencer(graph.opsets, functions, check_type=False)  # type: ignore[arg-type]
        captured: Any = {as_stored(value.name): each for value, each in types.items()}
        return inferencer.subgraph_outputs(graph.to_proto(), inputs, captured)  # type: ignore[arg-type]


class ControlFlow:
    """Calls a kernel that takes subgraphs. After the node's inputs it gets the variables of each subgraph in turn."""

    def __init__(self, node: Node, kernel: Any, keywords: Mapping[str, Any], graphs: Sequence[HeldGraph]) -> None:
        self._node, self._kernel, self._keywords, self._graphs = node, kernel, keywords, graphs

    def __call__(self, trace: Trace | None, *values: Any) -> Any:
        keywords = dict(self._keywords)
        start = count = len(self._node.inputs)
        for held in self._graphs:
            stop = start + len(held.variables)
            keywords[held.attribute] = EnteredGraph(self._node, held, values[start:stop], trace)
            start = stop
        try:
            return self._kernel(*values[:count], **keywords)
        except Exception as error:
            if any(keywords[held.attribute].is_running for held in self._graphs):
                raise
            raise explained(error, self._node, values) from error


class Call:
    """Runs a function's body. Calls with equal attributes share the plans in `memo`."""

    def __init__(self, node: Node, function: Graph, plan: Planning, memo: dict[object, Plan]) -> None:
        self._node, self._function, self._make_plan, self._memo = node, function, plan, memo
        self._key = (function, node.attribute_key, len(node.inputs), tuple(map(bool, node.outputs)))

    def __call__(self, trace: Trace | None, *inputs: Any) -> Any:
        try:
            plan = self._memo.get(self._key) or self._memo.setdefault(self._key, self._plan())
            return tuple(plan.run(inputs, trace and trace.enter(self._node, "", 0)))
        except EvaluationError as error:
            error.add_place(f"{self._function}, called by {self._node}")
            raise

    def _plan(self) -> Plan:
        body, message = self._function, self._function.message
        if find_messages(message, AttributeProto, having="ref_attr_name"):
            body = opened(bound_function(body.to_proto(), self._node.to_proto()), body.opsets)  # type: ignore[arg-type]
        return _function_plan(body, self._node, self._make_plan)


class Expansion:
    """Runs what the standard or the opset converter puts in a node's place. That depends on the types of its inputs."""

    def __init__(self, node: Node, plan: Planning, *, converts: bool) -> None:
        self._node, self._make_plan, self._converts = node, plan, converts
        self._plans: dict[object, Plan] = {}

    def __call__(self, *inputs: Any) -> Any:
        types = tuple([UNTYPED if each is None else self._relevant(each) for each in inputs])
        try:
            plan = self._plans.get(types)
            if plan is None:
                if len(self._plans) >= _MOST_EXPANSIONS:
                    self._plans.clear()
                body = opened(self._body(types), self._node.graph.opsets)
                plan = self._plans[types] = _function_plan(body, self._node, self._make_plan)
            return tuple(plan.run(inputs, None))
        except EvaluationError as error:
            raise Contradiction("definition", f"the nodes that define it fail at {error}") from error

    def _relevant(self, value: Any) -> Type:
        """No function body needs sizes, but a conversion may need even contents."""
        if self._converts or not isinstance(value, np.ndarray):
            return type_of(value) if self._converts else without_shapes(type_of(value))
        return Tensor(element_type_of(value.dtype).number, [UNKNOWN] * value.ndim)

    def _body(self, types: Sequence[Type]) -> FunctionProto:
        node, operator = self._node.to_proto(), self._node.operator
        if self._converts:
            from fastonnx.version_converter import ConvertError, convert_node

            try:
                return convert_node(node, min(operator.opset, 8), _CONVERSION_OPSET, types)
            except ConvertError as error:
                raise NotImplementedError(str(error)) from error
        body = operator.schema and bound_body(operator.schema, operator.opset, node, list(map(type_proto, types)))
        if not body:
            raise NotImplementedError("the standard gives no definition for these attributes and types")
        return body


def opened(function: FunctionProto, opsets: Mapping[str, int]) -> Graph:
    """The function in a model of its own. `opsets` hold for the domains that it does not import."""
    [graph] = Model.around(function, opsets).functions.values()
    return graph


def _function_plan(body: Graph, call: Node, plan: Planning) -> Plan:
    formal, count = body.inputs, len(call.inputs)
    if count > len(formal):
        raise Contradiction("input-count", f"it has {count} inputs, but the function takes {len(formal)}")
    wanted = [output if named else None for output, named in zip(body.outputs, call.outputs, strict=False)]
    return plan(formal[:count], wanted, dict.fromkeys(formal[count:]))
