"""Takes one node through every change of its operator between two opsets."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from typing import NamedTuple

from fastonnx._errors import InferenceError
from fastonnx._graph import copy_of
from fastonnx._proto import NodeProto
from fastonnx.defs import OpSchema, operator_versions
from fastonnx.shape_inference import UNTYPED, NodeInferencer, Type
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import Refusal, require
from fastonnx.version_converter._facts import Situation
from fastonnx.version_converter._signatures import (
    changes_between,
    check_signature,
    check_types,
    drop_newer_attributes,
    schema_at,
)
from fastonnx.version_converter._steps import DOWNGRADES, UPGRADES, is_understood, replacement_between


class Recipe(NamedTuple):
    """The nodes that replace one, with stand-in names: `i0`... for its inputs and `o0`... for its outputs."""

    nodes: list[NodeProto]
    main: int
    """Which of them is the node itself, and keeps its name and metadata."""
    hints: dict[str, str]
    """A word for the name of each new value."""
    released: list[str]
    """The inputs that are no longer read, and the outputs that are no longer made."""


def stand_ins(prefix: str, names: Iterable[object]) -> list[str]:
    return [f"{prefix}{index}" if name else "" for index, name in enumerate(names)]


class Rewrite:
    """One attempt on one node. `situation` is called only if a step asks about the node's surroundings."""

    def __init__(
        self,
        node: NodeProto,
        source: int,
        target: int,
        always_bound: Container[str],
        situation: Callable[[], Situation],
        fresh_name: Callable[[str], str],
    ) -> None:
        self._source, self.target = source, target
        self.always_bound = always_bound
        """The attributes of the enclosing function that have a value in every call."""
        self.fresh_name = fresh_name
        """Makes real names, for the values inside a new subgraph."""
        self._node = node
        self._inputs, self._outputs = stand_ins("i", node.input), stand_ins("o", node.output)
        self._situation = situation
        self._hints: dict[str, str] = {}
        self._finished: list[Draft] = []
        self._inferred: dict[str, Type] = {}

    def recipe(self) -> Recipe | None:
        """None if the node can stay as it is. Raises Refusal."""
        main = Draft(self, self._node.op_type, self._inputs, self._outputs, self._source)
        main.attributes = {attribute.name: copy_of(attribute) for attribute in self._node.attribute}
        original = NodeProto(
            op_type=main.op_type, input=main.inputs, output=main.outputs, attribute=main.attributes.values()
        )
        if replacement := replacement_between(main.op_type, self._source, self.target):
            main.next_opset, step = replacement
            require(any(main.outputs[:1]), "it needs an output")
            require(main.input(0) or main.op_type == "ConstantFill", "it needs an input")
            step(main)
            main.opset = main.next_opset
        check_signature(main, schema_at(main.op_type, main.opset), f"in opset {main.opset}")
        self._carry(main)
        if main.proto() == original:
            return None
        # A constant that one step made may have become an attribute in the next.
        needed, kept = set(self._outputs), []
        for draft in reversed(self._finished):
            if draft is main or not needed.isdisjoint(draft.outputs):
                kept.append(draft)
                needed.update(draft.inputs)
        kept.reverse()
        used = {name for draft in kept for name in (*draft.inputs, *draft.outputs)}
        released = [name for name in (*self._inputs, *self._outputs) if name and name not in used]
        hints = {name: hint for name, hint in self._hints.items() if name in used}
        return Recipe([draft.proto() for draft in kept], kept.index(main), hints, released)

    def _carry(self, node: Draft) -> None:
        later: list[Draft] = []
        while True:
            earlier, later = node.earlier, node.later + later
            node.earlier, node.later = [], []
            for added in earlier:
                self._carry(added)
            if not (changes := changes_between(node.op_type, node.opset, self.target)):
                break
            self._cross(node, changes[0])
        self._finished.append(node)
        if self.target < self._source:
            self._check_types(node)
        for added in later:
            self._carry(added)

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

    def _check_types(self, node: Draft) -> None:
        inputs = [self.type_of(name) if name else None for name in node.inputs]
        try:
            check_types(node.op_type, self.target, inputs, [self.type_of(name) for name in node.outputs])
        except Refusal as refusal:
            raise Refusal(
                re.sub(r"input \{(\d+)\}", lambda found: node.describe(int(found[1])), str(refusal))
            ) from None

    def new_value(self, hint: str) -> str:
        name = f"t{len(self._hints)}"
        self._hints[name] = hint
        return name

    def describe(self, name: str) -> str:
        return f"input {{{name[1:]}}}" if name.startswith("i") else "a value that replaces one of its inputs"

    def is_read(self, name: str) -> bool:
        return bool(name) and (name in self._hints or self._situation().read[int(name[1:])])

    def type_of(self, name: str) -> Type:
        if not name:
            return UNTYPED
        if name not in self._hints:
            situation = self._situation()
            return (situation.inputs if name.startswith("i") else situation.outputs)[int(name[1:])]
        if name not in self._inferred:
            self._infer(next(draft for draft in self._finished if name in draft.outputs))
        return self._inferred.get(name, UNTYPED)

    def _infer(self, producer: Draft) -> None:
        inputs = {name: self.type_of(name) for name in producer.inputs if name}
        try:
            self._inferred.update(zip(producer.outputs, self._inferencer.infer(producer.proto(), inputs), strict=False))
        except InferenceError:
            self._inferred.update(dict.fromkeys(producer.outputs, UNTYPED))

    @cached_property
    def _inferencer(self) -> NodeInferencer:
        return NodeInferencer({"": self.target}, check_type=False)


def _too_new(schema: OpSchema) -> str:
    reason = f"{schema.name} exists only from opset {schema.since_version}"
    if schema.all_function_opset_versions:
        reason += "; inliner.inline_selected_functions(..., inline_schema_functions=True) can expand it first"
    return reason
