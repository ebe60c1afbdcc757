"""Which nodes and tensors the user wants kept as they are."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from fastonnx._graph import printable
from fastonnx.graph import Model, Node, Value

EXCLUDED = "excluded on request"


class Exclusion:
    """Names or shell patterns, applied to one model.

    A node takes its subgraphs with it, and the function that it calls, for all its calls.
    """

    def __init__(self, model: Model, patterns: Iterable[str]) -> None:
        self._patterns = [patterns] if isinstance(patterns, str) else list(patterns)
        self.unmatched = list(self._patterns)
        self.nodes: set[Node] = set()
        self.tensors: set[Value] = set()
        """The stored ones that are named, or that an excluded node holds."""
        for graph in model.graphs() if self._patterns else ():
            self.tensors.update(value for value in graph.initializers if self._names(printable(value.name)))
            for node in graph:
                if self._names(label(node)):
                    self._add(node)

    def _names(self, text: str) -> bool:
        matching = [pattern for pattern in self._patterns if text == pattern or fnmatchcase(text, pattern)]
        self.unmatched = [pattern for pattern in self.unmatched if pattern not in matching]
        return bool(matching)

    def _add(self, first: Node) -> None:
        pending = [first]
        while pending:
            if (node := pending.pop()) not in self.nodes:
                self.nodes.add(node)
                self.tensors.update(filter(None, node.outputs) if node.op == "Constant" else ())
                for graph in filter(None, [*node.subgraphs, node.operator.function]):
                    self.tensors.update(graph.initializers)
                    pending += graph


def label(node: Node) -> str:
    """What a node goes by in patterns and reports."""
    return printable(node.name or next((value.name for value in node.outputs if value), ""))
