"""Which nodes the user wants kept: those that a pattern names, and all in their subgraphs and functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from fastonnx._graph import Body, FunctionTable, model_bodies, subgraphs, walk_bodies
from fastonnx._graph.describe import printable
from fastonnx._proto import FunctionProto, ModelProto, NodeProto, Projection

EXCLUDED = "excluded on request"

_LABELS = Projection(NodeProto, "name", "output")
_MARK = "__excluded_"


class Exclusion:
    """The patterns, applied to one model. A function that an excluded node calls is kept for all its calls."""

    def __init__(self, model: ModelProto, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        functions = FunctionTable(model.functions)
        roots: list[Body] = []
        for body in model_bodies(model) if patterns else ():
            for position, text in enumerate(_labels(body)):
                if self.names(text):
                    roots += subgraphs(node := body.node[position])
                    if (callee := functions.called_by(node)) is not None:
                        roots.append(callee)
        roots += functions.call_order(roots)
        self._bodies = {id(body): body for root in roots for body in walk_bodies(root)}

    def names(self, text: str) -> bool:
        """Whether the node with this label is excluded in its own right."""
        return any(_MARK in text or _matches(text, pattern) for pattern in self._patterns)

    def holds(self, body: Body) -> bool:
        """Whether the graph or function belongs to an excluded node."""
        return id(body) in self._bodies

    def covers(self, body: Body, node: NodeProto) -> bool:
        return self.holds(body) or self.names(label(node.name, node.output))

    def mark(self, function: FunctionProto) -> None:
        """Name the function's excluded nodes so that they are still known as such once inlining has renamed them."""
        for body in walk_bodies(function):
            for position, text in enumerate(list(_labels(body))):
                if self.holds(body) or self.names(text):
                    body.node[position].name = f"{text}{_MARK}{position}"


def unmatched(model: ModelProto, patterns: Sequence[str]) -> list[str]:
    """The patterns that name no node."""
    labels = [text for body in model_bodies(model) for text in _labels(body)] if patterns else []
    return [pattern for pattern in patterns if not any(_matches(text, pattern) for text in labels)]


def label(name: str, outputs: Sequence[str]) -> str:
    """What a node goes by in patterns and reports."""
    return printable(name or next(iter(outputs), ""))


def _labels(body: Body) -> Iterator[str]:
    return (label(*row) for row in _LABELS.rows(body, "node"))


def _matches(text: str, pattern: str) -> bool:
    return text == pattern or fnmatchcase(text, pattern)
