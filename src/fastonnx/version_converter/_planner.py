"""Decides what happens to each node, once for all the nodes that are alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from fastonnx._graph import Body, subgraphs
from fastonnx._proto import NodeProto, Projection
from fastonnx.defs import find_schema, operator_versions
from fastonnx.version_converter._facts import Facts, Place, Situation, shared_situation
from fastonnx.version_converter._rewrite import Recipe, Rewrite
from fastonnx.version_converter._signatures import changes_between, check_types, differ_only_in_types
from fastonnx.version_converter._steps import DOWNGRADES, UPGRADES, is_understood, replacement_between

Row: TypeAlias = tuple[str, str, tuple[str, ...], tuple[str, ...], bytes | None]
NODE_ROW = Projection(NodeProto, "op_type", "domain", "input", "output", "attribute")

Route: TypeAlias = Literal["keep", "check types", "rewrite"]


class _AsksAboutSurroundings(Exception):
    """A step cannot decide from the node alone."""


def _unavailable() -> Situation:
    raise _AsksAboutSurroundings


class Planner:
    """For the nodes of one source opset."""

    def __init__(
        self, source: int, target: int, always_bound: frozenset[str], facts: Facts, fresh_name: Callable[[str], str]
    ) -> None:
        self._source, self._target = source, target
        self._always_bound = always_bound
        self._facts = facts
        self._fresh_name = fresh_name
        self._routes: dict[str, Route] = {}
        self._recipes: dict[Any, Recipe | None] = {}
        self._situational: set[Any] = set()
        self._well_typed: set[Any] = set()

    def route(self, op_type: str) -> Route:
        if op_type not in self._routes:
            self._routes[op_type] = self._find_route(op_type)
        return self._routes[op_type]

    def _start(self, op_type: str) -> int:
        """Runtimes had some operators before the standard did. On the way up, those count as its first version."""
        if replacement_between(op_type, self._source, self._target):
            return self._source
        return max(self._source, operator_versions(op_type)[0])

    def _find_route(self, op_type: str) -> Route:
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

    def check_types(self, place: Place, row: Row) -> None:
        """Raises Refusal if the target's version of the operator does not take the node's types."""
        op_type, _, inputs, outputs, _ = row
        names = inputs + outputs
        for scope in self._facts.visits(place):
            if scope is not None and (key := (op_type, len(inputs), *map(scope.lookup, names))) not in self._well_typed:
                situation = self._facts.situation(scope, inputs, outputs)
                check_types(op_type, self._target, situation.inputs, situation.outputs)
                self._well_typed.add(key)

    def recipe(self, place: Place, body: Body, position: int, row: Row) -> Recipe | None:
        """None if the node stays as it is. Raises Refusal."""
        op_type, _, inputs, outputs, attributes = row
        key: Any = (op_type, attributes, *map(bool, inputs), None, *map(bool, outputs))
        situations: tuple[Situation, ...] = ()
        if key in self._situational:
            situations = self._facts.situations(place, inputs, outputs)
        if (key, situations) in self._recipes:
            return self._recipes[key, situations]
        node = body.node[position]
        try:
            recipe = self._for_all(node, situations)
        except _AsksAboutSurroundings:
            self._situational.add(key)
            situations = self._facts.situations(place, inputs, outputs)
            recipe = self._for_all(node, situations)
        if attributes is not None and not (recipe and subgraphs(node)):
            self._recipes[key, situations] = recipe
        return recipe

    def _for_all(self, node: NodeProto, situations: tuple[Situation, ...]) -> Recipe | None:
        """A function has one body, however it is called."""
        if not situations:
            return self._attempt(node, _unavailable)
        first, *others = (self._attempt(node, lambda each=each: each) for each in situations)  # type: ignore[misc]
        if all(other == first for other in others):
            return first
        shared = shared_situation(situations)
        return self._attempt(node, lambda: shared)

    def _attempt(self, node: NodeProto, situation: Callable[[], Situation]) -> Recipe | None:
        source = self._start(node.op_type)
        return Rewrite(node, source, self._target, self._always_bound, situation, self._fresh_name).recipe()
