"""Converts every graph and function of a model."""

from __future__ import annotations

import operator
from collections import defaultdict
from contextlib import closing
from functools import cache

from fastonnx._graph import (
    FIRST_IR_WITH_DEFAULTS,
    FIRST_IR_WITH_OPSETS,
    FunctionKey,
    GraphError,
    copy_of,
    expect,
    function_key,
    initializer_names,
    input_names,
    keep_only,
    model_bodies,
    opset_version,
    set_opset_version,
    walk_bodies,
)
from fastonnx._proto import FunctionProto, ModelProto, NodeProto, OperatorSetIdProto, Projection, TensorProto
from fastonnx.defs import callable_functions, onnx_opset_version
from fastonnx.graph import Graph, Model, Node, Operator, Reference, Value, collector_paused, erase_unused, replace_node
from fastonnx.helper import find_min_ir_version_for
from fastonnx.shape_inference import with_input_names
from fastonnx.version_converter._errors import ConvertError, Refusal
from fastonnx.version_converter._planner import Planner, situations_of
from fastonnx.version_converter._signatures import ANY_CONSTANT_SINCE
from fastonnx.version_converter._sketch import Situation, Sketch
from fastonnx.version_converter._specialize import references, specialized

_OP_TYPE = Projection(NodeProto, "op_type")
_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)


def convert_version(model: ModelProto, target_version: int) -> ModelProto:
    """A copy of the model, sharing its weights, that gives the same results in another opset of the default domain.

    Subgraphs and local functions are converted too. Names, metadata and other domains stay as they are, and an upgrade
    raises the IR version to the lowest that has the opset.

    Raises:
        ConvertError: a node cannot be expressed in that opset, or there is no such opset. It is a RuntimeError.
    """
    expect(model, "model", ModelProto)
    try:
        target = operator.index(target_version)
    except TypeError:
        raise TypeError(f"target_version must be an int, not {type(target_version).__name__}") from None
    _check_known(target, "cannot convert to")
    source = 1 if 0 < model.ir_version < FIRST_IR_WITH_OPSETS else opset_version(model)
    if source is not None:
        _check_known(source, "cannot convert from")
    try:
        with collector_paused():
            result = copy_of(model) if _needs_no_edit(model, source, target) else _converted(model, target)
    except GraphError as error:
        raise ConvertError(f"cannot convert the model to opset {target}: {error}") from None
    _set_versions(result, model.ir_version, source or 0, target)
    return result


def _check_known(opset: int, subject: str) -> None:
    if not 1 <= opset <= onnx_opset_version():
        raise ConvertError(f"{subject} opset {opset}: the known opsets are 1 to {onnx_opset_version()}")


def _needs_no_edit(model: ModelProto, source: int | None, target: int) -> bool:
    """Between most opsets only element types are added, and then the graph is not even opened."""
    if source is None or model.functions or target < ANY_CONSTANT_SINCE:
        return False
    route = Planner(source, target).route
    return all(route(name) == "keep" for body in model_bodies(model) for (name,) in set(_OP_TYPE.rows(body, "node")))


def _converted(message: ModelProto, target: int) -> ModelProto:
    written: dict[FunctionKey, set[str]] = defaultdict(set)
    while True:
        with closing(Model(message)) as model:
            if not (needed := _Conversion(model, target, written).run()):
                return model.to_proto()
        message = specialized(message, needed)
        for key, names in needed.items():
            written[key] |= names


def _set_versions(result: ModelProto, former_ir_version: int, source: int, target: int) -> None:
    set_opset_version(result, "", target)
    for function in result.functions:
        if opset_version(function) is not None:
            set_opset_version(function, "", target)
    needed = find_min_ir_version_for([OperatorSetIdProto(version=target)], True) if source < target else 0
    result.ir_version = max(result.ir_version, needed, FIRST_IR_WITH_OPSETS)
    if former_ir_version < FIRST_IR_WITH_DEFAULTS <= result.ir_version:
        # A subgraph's initializers had to be among its inputs, and now must not be.
        for graph in list(walk_bodies(result.graph))[1:]:
            stored = set(initializer_names(graph))
            keep_only(graph.input, [index for index, name in enumerate(input_names(graph)) if name not in stored])


class _Conversion:
    """Every node is planned before any is changed: inference cannot follow a graph that is in two opsets."""

    def __init__(self, model: Model, target: int, written: dict[FunctionKey, set[str]]) -> None:
        """`written` has the attributes whose values were written into their functions for earlier attempts."""
        self._model, self._target, self._written = model, target, written
        self._needed: dict[FunctionKey, set[str]] = defaultdict(set)
        self._given: dict[Graph, set[str]] = {}  # The attributes to which every call of a function gives a value.
        self._sketches: dict[Node, Sketch | None] = {}
        self._holders: dict[Node, tuple[Planner, list[Situation]]] = {}  # They wait for their subgraphs.

    def run(self) -> dict[FunctionKey, set[str]]:
        """Returns the attributes whose values must be written into their functions before another attempt."""
        model = self._model
        by_message = {id(root.message): root for root in model.roots}
        callers_first = [by_message.pop(id(each)) for each in callable_functions(model.message).call_order()][::-1]
        for root in (*by_message.values(), *callers_first):
            self._plan(root)
        if not self._needed:
            self._edit()
        return self._needed

    def _plan(self, root: Graph) -> None:
        declared = frozenset(root.message.attribute if isinstance(root.message, FunctionProto) else ())
        bound = declared.intersection(self._given.get(root, declared)).union(root.attribute_defaults)
        if source := root.opset():
            _check_known(source, "cannot convert from")
        planner = Planner(source, self._target, bound)

        @cache
        def route_of(kind: Operator) -> str | None:
            route = "call" if kind.function else "keep" if kind.domain else planner.route(kind.op_type)
            return None if route == "keep" and (source or kind.domain) else route

        for graph in reversed(list(root.walk())):  # Subgraphs come before the nodes that hold them.
            for node in graph.nodes_where(route_of):
                route = route_of(kind := node.operator)
                try:
                    if kind.function is not None:
                        self._note_call(node, kind.function, bound)
                    elif not source:
                        raise Refusal("the default domain is not imported, so its opset is unknown")
                    elif route == "check types":
                        planner.check_types(node)
                    elif type(node.attribute_key) is not bytes and node.subgraphs:
                        self._sketches[node], self._holders[node] = None, (planner, situations_of(node))
                    elif sketch := planner.sketch(node):
                        self._sketches[node] = sketch
                except Refusal as refusal:
                    self._refuse(node, str(refusal))

    def _note_call(self, call: Node, function: Graph, bound: frozenset[str]) -> None:
        given = call.given_attributes.items()
        sure = {name for name, value in given if not isinstance(value, Reference) or value.name in bound}
        self._given[function] = self._given.get(function, sure) & sure

    def _edit(self) -> None:
        self._model.infer_again()
        constants: dict[tuple[Graph, object], Value | None] = {}
        released: list[Value | None] = []
        for node, sketch in self._sketches.items():
            if node in self._holders:
                planner, situations = self._holders[node]
                try:
                    sketch = planner.sketch_of_holder(node, situations)
                except Refusal as refusal:
                    self._refuse(node, str(refusal))
            if sketch is not None:
                released += node.inputs
                sketch.replace(node, constants)
        erase_unused(released)
        if self._target < ANY_CONSTANT_SINCE and (constants or self._model.graph.opset() >= ANY_CONSTANT_SINCE):
            self._store_constants()

    def _store_constants(self) -> None:
        """Constant makes only floats before opset 9."""
        for node in self._model.all_nodes():
            tensor = node.output.tensor if node.op == "Constant" else None
            if tensor is None or tensor.data_type in _FLOATS:
                continue
            if node.graph.root.is_function:
                raise self._error(node, f"Constant makes only floats before opset {ANY_CONSTANT_SINCE}")
            name, is_returned = node.output.name, node.output.is_output
            stored = node.graph.add_initializer(tensor, name)
            replace_node(node, stored, equal=True)
            if not is_returned:
                stored.name = name
            self._model.ir_version = max(self._model.ir_version, FIRST_IR_WITH_DEFAULTS)

    def _refuse(self, node: Node, reason: str) -> None:
        """In a function, the values that its calls give to its attributes may yet settle the matter."""
        function = node.graph.root.message
        if isinstance(function, FunctionProto) and node.graph.root in self._given:
            key = function_key(function)
            found = references(node.to_proto()) or self._needed.get(key) or references(function)
            if untried := found - self._written[key]:
                self._needed[key] |= untried
        if not self._needed:
            raise self._error(node, reason) from None

    def _error(self, node: Node, reason: str) -> ConvertError:
        where = [node]
        while holder := where[-1].graph.holder:
            where.append(holder)
        path = " in ".join(map(str, [*where, node.graph.root] if node.graph.root.is_function else where))
        reason = with_input_names(reason, [value.name if value else "" for value in node.inputs])
        return ConvertError(f"cannot convert {path} to opset {self._target}: {reason}")
