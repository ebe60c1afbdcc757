"""Putting nodes in an order in which they can run."""

from __future__ import annotations

from collections.abc import Container, Iterable

from fastonnx._graph import dependency_order, listed
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._value import Value


def producers(node: Node) -> list[Node]:
    """The nodes of its own graph that make what it, or a subgraph of it, reads."""
    graph = node._graph
    values = node.reads if node._graphs else node._inputs
    return [value._producer for value in values if value and value._producer and value._graph is graph]


def ancestors(values: Iterable[Value], given: Container[Value] = ()) -> list[Node]:
    """The nodes that compute the values from those that are `given`, each after those that it needs.

    It does not follow a captured value out of its graph. Raises CycleError.
    """

    def needs(node: Node) -> list[Node]:
        return [
            each._producer for each in node.reads if each._producer and each._graph is node._graph and each not in given
        ]

    return dependency_order(
        [each._producer for each in values if each._producer and each not in given], needs, _explain
    )


def sorted_nodes(graph: Graph) -> list[Node]:
    """The graph's own nodes, each after those that it needs. A node moves only to precede one that needs it.

    Raises CycleError.
    """
    nodes = links.nodes_of(graph)
    return nodes if links.is_sorted(graph) else dependency_order(nodes, producers, _explain)


def sort(graph: Graph) -> None:
    """Puts the graph's own nodes in the order of `sorted_nodes`. Raises CycleError, and then changes nothing."""
    if not links.is_sorted(graph):
        for node in dependency_order(links.nodes_of(graph), producers, _explain):
            node.move(before=None)


def written_order(graph: Graph) -> list[Node]:
    """The order of the nodes in the graph's message: as they stand, unless an edit may have unsorted them."""
    if graph._has_new_edges and not links.is_sorted(graph):
        return dependency_order(links.nodes_of(graph), producers, _explain)
    graph._has_new_edges = False
    return links.nodes_of(graph)


def _explain(cycle: list[Node]) -> str:
    return f"the graph has a cycle through {listed(cycle, str)}"
