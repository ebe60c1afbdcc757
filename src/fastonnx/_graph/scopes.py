"""What subgraphs read from the graphs around them.

A name that a graph defines anywhere is that graph's own, and hides an outer value of the same name. The order of the
nodes plays no part, so all of this holds for graphs that are not sorted yet.
"""

from collections.abc import Iterable
from typing import TypeAlias

from fastonnx._graph.names import NODE_VALUES, initializer_names, input_names, output_names
from fastonnx._graph.walk import Body, deeper, subgraphs, subgraphs_by_position
from fastonnx._proto import GraphProto, NodeProto

Flow: TypeAlias = list[tuple[tuple[str, ...], tuple[str, ...]]]


def captures(body: Body) -> list[str]:
    """The values that a body, or a graph nested in it, reads from outside the body, in order of first use."""
    return _captures(body, 0)


def node_reads(node: NodeProto) -> list[str]:
    """Once each, the values that a node needs: its inputs, then what its subgraphs capture."""
    return list(dict.fromkeys(filter(None, (*node.input, *_captured_by(subgraphs(node), 0)))))


def data_flow(body: Body) -> Flow:
    """For each node, its inputs followed by what its subgraphs capture, and its outputs. "" marks an omitted one."""
    return _data_flow(body, 0)


def producer_positions(flow: Flow) -> dict[str, int]:
    """The position of the node that makes each value."""
    return {name: position for position, (_, writes) in enumerate(flow) for name in writes if name}


def _data_flow(body: Body, depth: int) -> Flow:
    flow: Flow = NODE_VALUES.rows(body, "node")
    for position, graphs in subgraphs_by_position(body).items():
        inputs, outputs = flow[position]
        flow[position] = (*inputs, *_captured_by(graphs, depth)), outputs
    return flow


def _captured_by(graphs: Iterable[GraphProto], depth: int) -> list[str]:
    return [name for graph in graphs for name in _captures(graph, deeper(depth))]


def _captures(body: Body, depth: int) -> list[str]:
    own = {"", *input_names(body), *initializer_names(body)}
    read: list[str] = []
    for reads, writes in _data_flow(body, depth):
        read += reads
        own.update(writes)
    return [name for name in dict.fromkeys(read + output_names(body)) if name not in own]
