"""Finding the graphs inside nodes, graphs, functions and models. All that is found is live: edit it in place."""

from collections.abc import Iterator
from typing import TypeAlias

from fastonnx._graph.errors import GraphError
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    find_messages,
)

Body: TypeAlias = GraphProto | FunctionProto


def attribute_graphs(attribute: AttributeProto) -> list[GraphProto]:
    """The graphs that an attribute holds, whatever its `type` claims."""
    return [attribute.g, *attribute.graphs] if attribute.HasField("g") else list(attribute.graphs)


def subgraphs(node: NodeProto) -> list[GraphProto]:
    """The graphs in a node's attributes, such as the branches of an If, but not those nested in them."""
    return [graph for attribute in node.attribute for graph in attribute_graphs(attribute)]


def subgraphs_by_position(body: Body) -> dict[int, list[GraphProto]]:
    """The subgraphs of each node that has any, by the node's position. The other nodes stay undecoded."""
    if not find_messages(body, GraphProto):
        return {}
    return {position: subgraphs(node) for position, node in enumerate(body.node) if find_messages(node, GraphProto)}


def walk_bodies(body: Body) -> Iterator[Body]:
    """The body and every graph nested in it, each before those it holds.

    A body is searched for subgraphs after it is yielded, so the caller may replace its nodes.
    """
    pending = [body]
    while pending:
        current = pending.pop()
        yield current
        nested = [graph for graphs in subgraphs_by_position(current).values() for graph in graphs]
        if isinstance(current, FunctionProto):
            nested += [graph for default in current.attribute_proto for graph in attribute_graphs(default)]
        pending += reversed(nested)


def walk_nodes(body: Body) -> Iterator[NodeProto]:
    """The body's own nodes, then those of every graph nested in it."""
    for current in walk_bodies(body):
        yield from current.node


def root_bodies(model: ModelProto) -> list[Body]:
    """The bodies that are not nested in a node: the main graph, the training graphs and the functions."""
    roots: list[Body] = [model.graph]
    for training in model.training_info:
        roots += [getattr(training, name) for name in ("initialization", "algorithm") if training.HasField(name)]
    return [*roots, *model.functions]


def model_bodies(model: ModelProto) -> Iterator[Body]:
    """Every graph and function of a model, at any depth."""
    for root in root_bodies(model):
        yield from walk_bodies(root)


def deeper(depth: int) -> int:
    """The depth of the next subgraph. Whatever recurses into subgraphs counts with this, to stay within the stack."""
    if depth >= MAX_NESTING:
        raise GraphError(f"subgraphs are nested more than {MAX_NESTING} deep")
    return depth + 1
