"""What inference learnt on one visit to a graph or a function's body."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from fastonnx._graph import Body, output_names, quote
from fastonnx._proto import NodeProto, Projection
from fastonnx._symbolic import UNTYPED, Dim, Type, decode_type, decode_types, encoded_types, plain_type
from fastonnx.shape_inference._engine.declared import Finding, believed, completed
from fastonnx.shape_inference._engine.operations import Operation, Operators

if TYPE_CHECKING:
    from fastonnx.shape_inference._engine.operations import Row
    from fastonnx.shape_inference._rules._registry import Outputs

_NODE_ROW = Projection(NodeProto, "input", "output", "op_type", "attribute", "domain", "overload")

Entries: TypeAlias = list[tuple[str, bytes]]
"""The names and serialised types in a repeated field of ValueInfoProto."""


class InferredBody:
    """It refers to the scopes inside it and never to those around it, so no cycle keeps a model alive."""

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
        self._outputs: Outputs | None = None
        self._producers: dict[str, int] | None = None
        self._first_findings: dict[int | None, Finding] | None = None

    @property
    def outputs(self) -> Outputs:
        """Once the scope is finished."""
        if self._outputs is None:
            self._outputs = tuple([self.lookup(name) or UNTYPED for name in output_names(self.body)])
        return self._outputs

    @property
    def producers(self) -> dict[str, int]:
        """The position of the node that makes each value."""
        if self._producers is None:
            self._producers = {output: position for position, row in enumerate(self.rows) for output in row[1]}
        return self._producers

    @property
    def first_findings(self) -> dict[int | None, Finding]:
        """By position, once the scope is finished."""
        if self._first_findings is None:
            self._first_findings = {finding.position: finding for finding in reversed(self.findings)}
        return self._first_findings

    def read_declarations(self, trusted: bool) -> None:
        """Reads a graph's inputs, `value_info` and outputs."""
        self.declared_inputs: Entries = encoded_types(self.body, "input")
        self.value_info: Entries = encoded_types(self.body, "value_info")
        self.declared_outputs: Entries = encoded_types(self.body, "output")
        self.declare(self.value_info, trusted)
        self.declare(self.declared_outputs, trusted)

    def declare(self, entries: Entries, trusted: bool) -> None:
        """Adds to `declared`. Shapes count only if they are `trusted`."""
        if not entries:
            return
        found = decode_types(entries)
        if self.calls or self.loops or not trusted:
            found = believed(found, trusted, in_loop=self.loops > 0, in_call=bool(self.calls))
        self.declared.update(completed(found, self.declared) if self.declared else found)

    def set_declared_inputs(self, given: set[Type], review_all: bool) -> list[tuple[str, Type]]:
        """Gives each input its declared type, which also goes into `given`. Returns those that need more thought."""
        self.spelled_inputs: list[bytes] = []  # The types that are not plain.
        doubtful = []
        for name, encoded in self.declared_inputs:
            declared: Any = plain_type(encoded)
            if declared is None:
                self.spelled_inputs.append(encoded)
                declared = decode_type(encoded)
            given.add(declared)
            if review_all or declared.has_unnamed or name in self.types or name in self.declared:
                doubtful.append((name, declared))
            self.types.setdefault(name, declared)
        return doubtful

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
        if known is UNTYPED and not self.calls:
            tables: list[Mapping[str, Type | None]] = [self.types, self.declared, *self.outer]
            for table in tables:
                if name in table:
                    return known
            cause = f"no earlier node makes its input {quote(name)}"
            self.findings.append(Finding(position, "input-not-defined", cause))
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
