"""The checker's problems, a diff's changes and a comparison's drift, each tied to the nodes that it is about."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from fastonnx._graph import printable, quote
from fastonnx.analysis import Trace, label
from fastonnx.checker import Problem
from fastonnx.graph import Graph, Model, Node

if TYPE_CHECKING:
    from fastonnx.compare import Comparison, Difference
    from fastonnx.diff import Change, Diff

_STEP = re.compile(r"(functions|node|attribute)\[(\d+)\]")


class Finding(NamedTuple):
    tone: str
    """error, warning, good, added, removed, changed or note."""
    text: str
    rows: Sequence[int] = ()
    """Positions in the trace."""


@dataclass(frozen=True)
class Overlay:
    """What a second model adds to the page."""

    heading: str
    verdict: str
    tone: str
    findings: list[Finding]
    errors: dict[int, float] = field(default_factory=dict)
    """The relative error of each row's result."""


def problems(found: Sequence[Problem], model: Model, trace: Trace) -> list[Finding]:
    rows: dict[Node, list[int]] = defaultdict(list)
    for row, execution in enumerate(trace.executions if found else ()):
        rows[execution.node].append(row)
    nodes: dict[Graph, list[Node]] = {}

    def rows_at(place: str) -> list[int]:
        graph: object = model.graph if place.startswith(("graph.", "functions")) else None
        node = None
        result: list[int] = []
        for kind, number in _STEP.findall(place):
            index = int(number)
            if kind == "functions":
                graph = next((f for f in model.functions.values() if f.message == model.message.functions[index]), None)
            elif kind == "attribute" and node is not None:
                graph = next(islice(node.given_attributes.values(), index, None), None)
            elif kind == "node" and isinstance(graph, Graph):
                node = (nodes.get(graph) or nodes.setdefault(graph, list(graph)))[index]
                result = rows[node] or result
        return result

    return [Finding(problem.severity, printable(str(problem)), rows_at(problem.field)) for problem in found]


def changes(result: Diff, old: Model, trace: Trace) -> Overlay:
    """`trace` is of the new model. What was removed is shown at the next node that is still there."""
    by_node: dict[str, list[int]] = defaultdict(list)
    by_value: dict[str, list[int]] = defaultdict(list)
    for row, execution in enumerate(trace.executions):
        by_node[label(execution.node)].append(row)
        for buffer in execution.reads:
            by_value[printable(buffer.value.name)].append(row)
    old_nodes = {label(node): node for node in old.all_nodes()}
    survivors: dict[Node, list[int]] = {}

    def after(node: Node | None) -> list[int]:
        passed: dict[Node, None] = {}
        while node is not None and not (node in survivors or node in passed or by_node.get(label(node))):
            passed[node] = None
            node = next((reader for value in node.outputs if value for reader in value.readers), None)
        rows = [] if node is None else survivors.get(node) or by_node.get(label(node), [])
        survivors.update(dict.fromkeys(passed, rows))
        return rows

    def rows_of(change: Change) -> list[int]:
        if change.kind in ("weight", "input"):
            rows = by_value.get(change.name_b or "", [])
        elif change.kind not in ("node", "wiring", "attribute"):
            return []
        elif change.name_b is None:
            rows = after(old_nodes.get(change.name_a or ""))
        else:
            rows = by_node.get(change.name_b, [])
        return [row for row in rows if _is_in(change.scope, trace.executions[row].node.graph)]

    findings = [Finding(_tone(change), str(change), rows_of(change)) for change in result]
    findings += [Finding("note", f"note: {note}") for note in result.notes]
    return Overlay("Changes", result.summary, "good" if result.equal else "changed", findings)


def _tone(change: Change) -> str:
    return change.action if change.kind != "attribute" else "changed"


def _is_in(scope: tuple[str, ...], graph: Graph) -> bool:
    """Names are unique only within the main graph or a function."""
    in_function = bool(scope) and scope[0].startswith("function ")
    return graph.root.is_function == in_function and (not in_function or str(graph.root) == scope[0])


def drift(result: Comparison, trace: Trace) -> Overlay:
    """`trace` is of the first model."""
    if result.located is None:
        raise ValueError("the page needs a comparison that was made with locate=True")
    makers = {
        buffer.value.name: row
        for row, execution in enumerate(trace.executions)
        for buffer in execution.writes
        if len(execution.cost.path) == 1
    }
    by_node = {execution.node.name: row for row, execution in enumerate(trace.executions) if execution.node.name}

    def rows_of(value: str, node: str = "") -> list[int]:
        row = by_node.get(node, makers.get(value))
        return [] if row is None else [row]

    findings = []
    for each in result.located.drifts:
        subject = f"{'the inserted ' if each.inserted else ''}node {quote(each.node or each.difference.name)}"
        place = f" in {printable(each.inside)}" if each.inside else ""
        text = f"{subject} ({printable(each.op_type)}){place} {_error_text(each.difference)}"
        rows = rows_of(each.difference.name, each.node)
        findings.append(Finding("warning", f"{text}; upstream it is {each.incoming_error:.2g}", rows))
    for output in result.outputs:
        objection = result.tolerance.objection(output)
        text = f"output {quote(output.name)} {printable(objection or _error_text(output))}"
        findings.append(Finding("error" if objection else "good", text, rows_of(output.name)))
    findings += [Finding("note", printable(note)) for note in result.notes]
    verdict = (
        "within the tolerance" if result.passes() else "beyond the tolerance" if result.conclusive else "inconclusive"
    )
    errors = _errors([*result.outputs, *result.located.differences], makers)
    return Overlay("Drift", verdict, "good" if result.passes() else "error", findings, errors)


def _error_text(difference: Difference) -> str:
    if difference.problem:
        return f"differs: {printable(difference.problem)}"
    return f"has a relative error of {difference.relative_error or 0:.2g}"


def _errors(differences: Iterable[Difference], makers: dict[str, int]) -> dict[int, float]:
    errors: dict[int, float] = {}
    for difference in differences:
        if (row := makers.get(difference.name)) is not None:
            errors[row] = max(errors.get(row, 0.0), 1.0 if difference.problem else difference.relative_error or 0.0)
    return errors
