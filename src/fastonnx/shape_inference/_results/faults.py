"""Contradictions as users and the checker see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._errors import InferenceError
from fastonnx._graph import describe_function, describe_node, listed, printable, quote
from fastonnx._proto import FunctionProto, NodeProto
from fastonnx.shape_inference._engine.declared import Finding
from fastonnx.shape_inference._engine.visits import Visit, visits

# A runtime checks these when it loads a model, and all else only in the branch that it takes.
_FOUND_AT_LOAD = (
    "declared-type",
    "type-",
    "attribute-type",
    "attribute-missing",
    "input-missing",
    "subgraph-",
    "opset-",
    "function-",
)
_MOST_REPORTED = 10

DECLARED_CODES = ("declared-type", "declared-shape")
"""Faults in what a model says of itself, which inference can mend."""


class Fault(NamedTuple):
    """A reason why the model cannot run, or a declared type that is not the real one."""

    code: str
    """A stable name for the kind of fault, such as `broadcast`."""
    cause: str
    where: str
    """The node, and the subgraphs and calls around it. Empty for a fault in what the main graph declares."""
    path: tuple[int | str, ...]
    """From the main graph: a node's position, the attribute that is entered ("" for a call), a position, and so on."""
    node: NodeProto | None
    inputs: str
    """The node's inputs with their types."""

    def __str__(self) -> str:
        text = f"{self.where}: {self.cause}" if self.where else self.cause
        return f"{text}; inputs: {self.inputs} [{self.code}]" if self.inputs else f"{text} [{self.code}]"


def locate(visit: Visit, position: int | None) -> tuple[str, tuple[int | str, ...]]:
    """The `where` and the `path` of a node."""
    words = [] if position is None else [describe_node(visit.scope.body.node[position])]
    path: list[int | str] = [] if position is None else [position]
    while visit.parent is not None:
        body, holder = visit.scope.body, describe_node(visit.parent.scope.body.node[visit.position])
        if isinstance(body, FunctionProto):
            words.append(f"{describe_function(body)}, called by {holder}")
        else:
            words.append(f"{printable(visit.attribute)} of {holder}")
        path += [visit.attribute, visit.position]
        visit = visit.parent
    return " in ".join(words), tuple(reversed(path))


def _fault(visit: Visit, finding: Finding) -> Fault:
    scope, position = visit.scope, finding.position
    node, inputs = None, ""
    if position is not None:
        node = scope.body.node[position]
        inputs = listed(
            list(filter(None, node.input)), lambda name: f"{quote(name)} {scope.lookup(name) or '(omitted)'}"
        )
    return Fault(finding.code, printable(finding.cause), *locate(visit, position), node, printable(inputs))


def faults_in(root: Visit) -> list[Fault]:
    """In the order of the nodes, with those inside a node before its own."""
    found = {
        (visit.scope, finding): _fault(visit, finding)
        for visit in visits(root)
        for finding in visit.scope.findings
        if visit.reachable or finding.code.startswith(_FOUND_AT_LOAD)
    }
    return sorted(
        found.values(), key=lambda fault: (*fault.path, "\U0010ffff") if fault.node is not None else fault.path
    )


def raise_faults(faults: Sequence[Fault]) -> None:
    """Raises InferenceError, with a line for each of the first few, if there are any."""
    if faults:
        lines = [str(fault) for fault in faults[:_MOST_REPORTED]]
        if len(faults) > _MOST_REPORTED:
            lines.append(f"and {len(faults) - _MOST_REPORTED:,} more")
        raise InferenceError("\n".join(lines))
