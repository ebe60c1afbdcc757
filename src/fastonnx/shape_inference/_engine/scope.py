"""What inference learnt on one visit to a graph or a function's body."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

from fastonnx._graph import Body, output_names, quote
from fastonnx._proto import NodeProto, Projection
from fastonnx._symbolic import UNTYPED, Dim, Type
from fastonnx.shape_inference._engine.operations import Operation, Operators, Row
from fastonnx.shape_inference._rules._registry import Outputs

_NODE_ROW = Projection(NodeProto, "input", "output", "op_type", "attribute", "domain", "overload")

Entries: TypeAlias = list[tuple[str, bytes]]
"""The names and serialised types in a repeated field of ValueInfoProto."""


class Finding(NamedTuple):
    """A contradiction at a node, or, with no position, in what the body declares."""

    position: int | None
    code: str
    cause: str


class InferredBody:
    """It refers to the scopes inside it and never to those around it, so no cycle keeps a model alive."""

    # Those of a graph, from when its inputs are set.
    declared_inputs: Entries
    declared_outputs: Entries
    value_info: Entries

    def __init__(self, body: Body, operators: Operators, outer: tuple[Mapping[str, Type | None], ...] = ()) -> None:
        self.body = body
        self.operators = operators
        self.outer = outer  # The types in each enclosing graph, innermost first.
        self.rows: list[Row] = _NODE_ROW.rows(body, "node")
        self.types: dict[str, Type | None] = {"": None}
        self.given = 0  # How many of `types` were set before the first node.
        self.declared: dict[str, Type] = {}
        self.findings: list[Finding] = []
        self.children: dict[int, dict[str, InferredBody]] = {}  # By node, then by attribute; "" for a function's body.
        self.calls: tuple[object, ...] = ()  # The functions being called, outermost first.
        self.loops = 0  # How many loops are around it.
        self.reachable = True
        self.trips: Dim = 1

    @cached_property
    def outputs(self) -> Outputs:
        """Once the scope is finished."""
        return tuple([self.lookup(name) or UNTYPED for name in output_names(self.body)])

    @cached_property
    def producers(self) -> dict[str, int]:
        """The position of the node that makes each value."""
        return {output: position for position, row in enumerate(self.rows) for output in row[1]}

    @cached_property
    def first_findings(self) -> dict[int | None, Finding]:
        """By position, once the scope is finished."""
        return {finding.position: finding for finding in reversed(self.findings)}

    def operation(self, position: int) -> Operation:
        return self.operators.operation(self.body, self.rows[position], position)

    def lookup(self, name: str) -> Type | None:
        """The type of a value that is visible here. None for an omitted one."""
        if name in self.types:
            return self.types[name]
        for types in self.outer:
            if name in types:
                return types[name]
        return self.declared.get(name, UNTYPED)

    def read(self, name: str, position: int) -> Type | None:
        """`lookup` for a node's input, with a finding if nothing defines or declares it."""
        known = self.lookup(name)
        # A graph that is passed to a function may capture values of the caller's.
        tables: list[Mapping[str, Type | None]] = [self.types, self.declared, *self.outer]
        if known is UNTYPED and not self.calls and not any(name in table for table in tables):
            self.findings.append(
                Finding(position, "input-not-defined", f"no earlier node makes its input {quote(name)}")
            )
        return known

    def subgraph(self, position: int, attribute: str, graph: Body) -> InferredBody:
        """A new scope for a graph that a node holds. It replaces that of an earlier visit."""
        child = InferredBody(graph, self.operators, (self.types, *self.outer))
        child.calls, child.loops = self.calls, self.loops
        self.children.setdefault(position, {})[attribute] = child
        return child

    def drop_unentered(self, position: int) -> None:
        """Forgets the bodies of a failed node whose inputs could not be set, and which therefore have no types."""
        entered = {name: child for name, child in self.children.pop(position, {}).items() if child.given}
        if entered:
            self.children[position] = entered


class Visit(NamedTuple):
    """A scope, and the way to it: through `attribute` of node `position` of `parent`."""

    scope: InferredBody
    reachable: bool = True
    parent: Visit | None = None
    position: int = 0
    attribute: str = ""

    def child(self, position: int, attribute: str) -> Visit:
        scope = self.scope.children[position][attribute]
        return Visit(scope, self.reachable and scope.reachable, self, position, attribute)


def visits(root: Visit) -> Iterator[Visit]:
    """The scope and all inside it, outer ones first. Calls that share a scope give it once, or twice if one is dead."""
    seen = set()
    pending = [root]
    while pending:
        visit = pending.pop()
        if (visit.scope, visit.reachable) not in seen:
            seen.add((visit.scope, visit.reachable))
            yield visit
            children = visit.scope.children
            pending += reversed([visit.child(position, name) for position in children for name in children[position]])
