"""Decides what happens to each node, once for all the nodes that are alike."""

from __future__ import annotations

from functools import reduce
from typing import Any, Literal, TypeAlias

from fastonnx._symbolic import UNTYPED, in_common
from fastonnx.defs import find_schema, operator_versions
from fastonnx.graph import Node
from fastonnx.version_converter._signatures import changes_between, check_types, differ_only_in_types
from fastonnx.version_converter._sketch import Situation, Sketch
from fastonnx.version_converter._steps import DOWNGRADES, UPGRADES, is_understood, replacement_between

Route: TypeAlias = Literal["keep", "check types", "rewrite"]


class _AsksAboutSurroundings(Exception):
    """A step cannot decide from the node alone."""


def _unavailable() -> Situation:
    raise _AsksAboutSurroundings


class Planner:
    """For the nodes of one source opset."""

    def __init__(self, source: int, target: int, always_bound: frozenset[str] = frozenset()) -> None:
        self._source, self._target, self._always_bound = source, target, always_bound
        self._sketches: dict[Any, Sketch] = {}
        self._situational: set[Any] = set()
        self._well_typed: set[Any] = set()

    def _start(self, op_type: str) -> int:
        """Runtimes had some operators before the standard did. On the way up, those count as its first version."""
        if replacement_between(op_type, self._source, self._target):
            return self._source
        return max(self._source, operator_versions(op_type)[0])

    def route(self, op_type: str) -> Route:
        if replacement_between(op_type, self._source, self._target):
            return "rewrite"
        if not operator_versions(op_type) or find_schema(op_type, max(self._source, self._target)) is None:
            return "keep"
        is_upgrade = self._source < self._target
        changes = changes_between(op_type, self._start(op_type), self._target)
        steps = UPGRADES if is_upgrade else DOWNGRADES
        if any((op_type, since) in steps or not is_understood(op_type, since) for since in changes):
            return "rewrite"
        if is_upgrade or not changes:
            return "keep"
        newer, older = find_schema(op_type, self._source), find_schema(op_type, self._target)
        return "check types" if newer and older and differ_only_in_types(newer, older) else "rewrite"

    def check_types(self, node: Node) -> None:
        """Raises Refusal if the target's version of the operator does not take the node's types."""
        if (key := (node.operator, node.signatures)) not in self._well_typed:
            for inputs, outputs, _ in situations_of(node):
                check_types(node.op_type, self._target, inputs, [each or UNTYPED for each in outputs])
            self._well_typed.add(key)

    def sketch(self, node: Node) -> Sketch | None:
        """None if the node stays as it is. Raises Refusal."""
        key = node.form
        if is_situational := key in self._situational:
            key = (key, node.signatures, len(node.outputs) > 1 and _read(node))
        if key not in self._sketches:
            try:
                self._sketches[key] = self._draw(node, situations_of(node) if is_situational else [])
            except _AsksAboutSurroundings:
                self._situational.add(key)
                return self.sketch(node)
        sketch = self._sketches[key]
        if self._target < self._source and (checked := (sketch, node.signatures)) not in self._well_typed:
            for situation in situations_of(node):
                sketch.check_types(situation)
            self._well_typed.add(checked)
        return None if sketch.changes_nothing else sketch

    def sketch_of_holder(self, node: Node, situations: list[Situation]) -> Sketch | None:
        """For a node whose subgraphs have been converted, and its situations before that."""
        sketch = self._draw(node, situations)
        for situation in situations if self._target < self._source else ():
            sketch.check_types(situation)
        return None if sketch.changes_nothing else sketch

    def _draw(self, node: Node, situations: list[Situation]) -> Sketch:
        """A function has one body, however it is called."""
        message, source = node.to_proto(), self._start(node.op_type)

        def attempt(situation: Situation | None) -> Sketch:
            asked = _unavailable if situation is None else lambda: situation
            return Sketch(message, source, self._target, self._always_bound, asked)

        sketch, *others = list(map(attempt, situations)) or [attempt(None)]
        if any(other.nodes() != sketch.nodes() for other in others):
            inputs, outputs, read = zip(*situations, strict=True)
            sketch = attempt(Situation(_shared(inputs), _shared(outputs), read[0]))
        return sketch


def situations_of(node: Node) -> list[Situation]:
    count = len(node.inputs)
    return [Situation(types[:count], types[count:], _read(node)) for types in node.signatures]


def _read(node: Node) -> tuple[bool, ...]:
    """Only a node with several outputs can have one to spare."""
    return tuple([value is not None and (value.is_used or len(node.outputs) == 1) for value in node.outputs])


def _shared(rows: tuple[Any, ...]) -> tuple[Any, ...]:
    """What is true in them all."""
    return tuple([column[0] and reduce(in_common, column) for column in zip(*rows, strict=True)])
