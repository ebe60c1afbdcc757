"""Takes one node through every change of its operator between two opsets, in a small graph of its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fastonnx._errors import InferenceError
from fastonnx._graph import captures, subgraphs
from fastonnx._proto import GraphProto, NodeProto
from fastonnx.defs import OpSchema, operator_versions
from fastonnx.graph import Data, ElementLike, Graph, Model, Node, NodeWriter, Stencil, Value, clone_nodes, decoded
from fastonnx.shape_inference import UNTYPED, NodeInferencer, Type
from fastonnx.version_converter._draft import Draft, typed_tensor, without_trailing_gaps
from fastonnx.version_converter._errors import Refusal, require
from fastonnx.version_converter._signatures import (
    changes_between,
    check_signature,
    check_types,
    drop_newer_attributes,
    schema_at,
)
from fastonnx.version_converter._steps import DOWNGRADES, UPGRADES, is_understood, replacement_between


class Situation(NamedTuple):
    """The surroundings of a node."""

    inputs: tuple[Type | None, ...]
    outputs: tuple[Type | None, ...]
    read: tuple[bool, ...]
    """For each output, whether anything uses it."""


class Sketch:
    """The nodes of opset `target` that compute what one node does. They serve every node that is like it.

    Args:
        always_bound: The attributes of the enclosing function that have a value in every call.
        situation: It is called only if a step asks about the node's surroundings.

    Raises:
        Refusal: there are no such nodes.
    """

    def __init__(
        self,
        node: NodeProto,
        source: int,
        target: int,
        always_bound: Container[str],
        situation: Callable[[], Situation],
    ) -> None:
        self.target, self.always_bound, self.situation = target, always_bound, situation
        self.graph = graph = Model.around(GraphProto(), {"": target}).graph
        free = dict.fromkeys(decoded(name) for inner in subgraphs(node) for name in captures(inner))
        self._captures = [graph.add_input(name) for name in free]
        self.inputs = [graph.add_input(graph.fresh_name("input")) if name else None for name in node.input]
        self._types: dict[Value, Type] = {}
        self._draft = self._start(node, source)
        self._heir, results = self.write(self._draft)
        self.results = [results.get(index) if name else None for index, name in enumerate(node.output)]
        for each in reversed(graph):  # A constant that one step made may have become an attribute in the next.
            if each is not self._heir and not each.is_needed and each.output not in self.results:
                each.erase()
        self.changes_nothing = (
            len(graph) == 1
            and (self._heir.op_type, list(self._heir.inputs)) == (node.op_type, self.inputs)
            and list(map(bool, self._heir.outputs)) == list(map(bool, node.output))
            and list(self._draft.attributes.values()) == list(node.attribute)
        )

    # Using it

    def replace(self, node: Node, constants: dict[tuple[Graph, object], Value | None]) -> None:
        """`constants` has those that were written so far, so that a graph gets one of each."""
        graph, first = node.graph, next(filter(None, node.outputs), None)
        prefix = f"{first.name}_" if first else ""
        values: dict[Any, Value | None] = dict(zip(self.inputs, node.inputs, strict=True))
        for value in self._captures:
            values[value] = graph.find(value.name)
        for constant, (output, contents) in self._constants.items():
            if (key := (graph, contents)) not in constants:
                constants[key] = clone_nodes([constant], graph, {}, before=node, prefix=prefix)[0].output
            values[output] = constants[key]
        self._stencil.replace(node, values, prefix)

    @cached_property
    def _constants(self) -> dict[Node, tuple[Value, object]]:
        added = [node for node in self.graph if node.op == "Constant" and node is not self._heir]
        return {node: (node.output, node.attribute_key) for node in added}

    @cached_property
    def _stencil(self) -> Stencil:
        return Stencil([node for node in self.graph if node not in self._constants], self.results, self._heir)

    def nodes(self) -> list[NodeProto]:
        return [node.to_proto() for node in self.graph]

    # Drawing it

    def _start(self, node: NodeProto, source: int) -> Draft:
        draft = Draft(self, node.op_type, self.inputs, [node.op_type if name else "" for name in node.output], source)
        draft.attributes = {decoded(attribute.name): attribute for attribute in node.attribute}
        if replacement := replacement_between(draft.op_type, source, self.target):
            draft.next_opset, step = replacement
            require(any(draft.outputs[:1]), "it needs an output")
            require(draft.input(0) or draft.op_type == "ConstantFill", "it needs an input")
            step(draft)
            draft.opset = draft.next_opset
        check_signature(draft, schema_at(draft.op_type, draft.opset), f"in opset {draft.opset}")
        return draft

    def writer(self, opset: int) -> NodeWriter:
        return _ConvertingWriter(self, opset)

    def write(self, draft: Draft) -> tuple[Node, dict[int, Value | None]]:
        """The node that it becomes, and what stands for each output that it had."""
        while changes := changes_between(draft.op_type, draft.opset, self.target):
            self._cross(draft, changes[0])
        # Omitted inputs and outputs at the end are left out, unless their number has a meaning.
        schema = schema_at(draft.op_type, draft.opset)
        inputs = draft.inputs[: max(schema.min_input, len(without_trailing_gaps(draft.inputs)))]
        hints = draft.outputs if schema.is_infinite(schema.max_output) else without_trailing_gaps(draft.outputs)
        node = self.graph.add_node(draft.op_type, inputs, draft.attributes, outputs=[hint or None for hint in hints])
        results = dict(enumerate(node.outputs))
        for index, sequel in reversed(draft.sequels):
            results[index] = sequel(results.get(index))
        return node, results

    def _cross(self, node: Draft, since: int) -> None:
        op_type, is_upgrade = node.op_type, node.opset < self.target
        step = (UPGRADES if is_upgrade else DOWNGRADES).get((op_type, since))
        if step is None and since == operator_versions(op_type)[0]:
            raise Refusal(_too_new(schema_at(op_type, since)))
        require(is_understood(op_type, since), f"{op_type} changed in opset {since}, and it is not known how")
        node.next_opset = since if is_upgrade else since - 1
        if step is not None:
            step(node)
        if not is_upgrade:
            older = schema_at(node.op_type, node.next_opset)
            require(not older.deprecated, f"the version of {op_type} before opset {since} is deprecated")
            drop_newer_attributes(node, schema_at(op_type, since), older)
            check_signature(node, older, f"before opset {since}")
        node.opset = node.next_opset

    def check_types(self, situation: Situation) -> None:
        """Raises Refusal unless its nodes take these types. An older version of an operator may take fewer."""
        known = zip((*self.inputs, *self.results), situation.inputs + situation.outputs, strict=True)
        self._types = {value: each or UNTYPED for value, each in known if value}
        for node in self.graph:
            inputs = [None if value is None else self.type_of(value) for value in node.inputs]
            try:
                check_types(node.op_type, self.target, inputs, list(map(self.type_of, node.outputs)))
            except Refusal as refusal:
                raise Refusal(self._about_own_inputs(str(refusal), node)) from None

    def _about_own_inputs(self, text: str, node: Node) -> str:
        return re.sub(r"input \{(\d+)\}", lambda found: self.describe(node.input(int(found[1]))), text)

    # What steps ask

    def describe(self, value: Value | None) -> str:
        if value is not None and value in self.inputs:
            return f"input {{{self.inputs.index(value)}}}"
        return "a value that replaces one of its inputs"

    def is_read(self, draft: Draft, output: int) -> bool:
        return draft is not self._draft or any(self.situation().read[output : output + 1])

    def type_of(self, value: Value | None) -> Type:
        """Not `value.type`, since the contents of an input cannot be declared."""
        if value is None or value in self._types:
            return UNTYPED if value is None else self._types[value]
        if value.producer is None:
            return self.situation().inputs[self.inputs.index(value)] or UNTYPED
        node, inferencer = value.producer, NodeInferencer({"": self.target}, check_type=False)
        try:
            found = inferencer.infer(node.to_proto(), {x.name: self.type_of(x) for x in node.inputs if x})
        except InferenceError:
            return UNTYPED
        return self._types.setdefault(value, found[node.outputs.index(value)])


class _ConvertingWriter(NodeWriter):
    """It takes nodes of one opset, each with one output, and writes those that they become in the sketch's."""

    def __init__(self, sketch: Sketch, opset: int) -> None:
        super().__init__(sketch.graph)
        self._sketch, self._opset = sketch, opset

    def schema(self, op_type: str, domain: str = "") -> OpSchema:
        return schema_at(op_type, self._opset)

    def constant(self, data: Data, dtype: ElementLike | None = None, hint: str = "constant") -> Value:
        return self.add_node("Constant", [], {"value": typed_tensor(data, dtype)}, [hint], "", "").output

    def add_node(
        self, op_type: str, inputs: Sequence[Value | None], attributes: dict[str, Any], outputs: Any, *_: str
    ) -> Node:
        draft = Draft(self._sketch, op_type, inputs, [op_type] if outputs == 1 else outputs, self._opset)
        draft.set(**attributes)
        node, results = self._sketch.write(draft)
        return (results[0] and results[0].producer) or node


def _too_new(schema: OpSchema) -> str:
    reason = f"{schema.name} exists only from opset {schema.since_version}"
    if schema.all_function_opset_versions:
        reason += "; inliner.inline_selected_functions(..., inline_schema_functions=True) can expand it first"
    return reason
