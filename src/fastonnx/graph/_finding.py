"""Finding the value that a user names, or saying what they may have meant."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._graph import GraphError, quote, quote_all
from fastonnx.graph._body import Graph
from fastonnx.graph._value import Value


def value_named(graph: Graph, name: str) -> Value:
    value = graph.find(name)
    if value is not None and value.is_defined:
        return value
    problem = f"the main graph has no value named {quote(name)}"
    if any(inner.find(name) for inner in graph.walk() if inner is not graph):
        raise GraphError(f"{problem}; {quote(name)} is inside a subgraph")
    if outputs := [each.name for node in graph if node.name == name for each in node.outputs if each]:
        raise GraphError(f"{problem}; {quote(name)} is a node, whose outputs are {quote_all(outputs)}")
    from fastonnx.checker import Speller, did_you_mean

    near = did_you_mean(Speller([each.name for each in graph.values]).nearest(name))
    raise GraphError(f"{problem}. {near}" if near else problem)


def one_of(values: Sequence[Value], name: str, role: str) -> Value:
    """`role` is "input" or "output"."""
    for value in values:
        if value.name == name:
            return value
    raise GraphError(f"the model has no {role} {quote(name)}; it has {quote_all([v.name for v in values]) or 'none'}")
