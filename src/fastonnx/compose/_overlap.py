"""The names that two graphs share."""

from collections.abc import Callable

from fastonnx._graph import data_flow, declared_names, defined_names, expect, initializer_names
from fastonnx._proto import GraphProto


def check_overlapping_names(
    g1: GraphProto, g2: GraphProto, io_map: list[tuple[str, str]] | None = None
) -> list[tuple[str, list[str]]]:
    """The names in both graphs, as (kind, names) for "edge", "value_info", "initializer" and "sparse_initializer".

    The inputs of `g2` that `io_map` connects do not count. Nor do the names of nodes and of the values inside
    subgraphs: merging makes those distinct.
    """
    expect(g1, "g1", GraphProto)
    expect(g2, "g2", GraphProto)
    ignored = {"", *(target for _, target in io_map or ())}

    def shared(names_of: Callable[[GraphProto], list[str]]) -> list[str]:
        second = set(names_of(g2)) - ignored
        return [name for name in dict.fromkeys(names_of(g1)) if name in second]

    edges, dense, sparse = shared(_edges), shared(_dense_names), shared(_sparse_names)
    # A value that no node touches is no edge, but would be defined twice all the same.
    reported = {*edges, *dense, *sparse}
    edges += [name for name in shared(defined_names) if name not in reported]
    described = shared(lambda graph: declared_names(graph, "value_info"))
    kinds = {"edge": edges, "value_info": described, "initializer": dense, "sparse_initializer": sparse}
    return [(kind, names) for kind, names in kinds.items() if names]


def _edges(graph: GraphProto) -> list[str]:
    return [name for reads, writes in data_flow(graph) for name in reads + writes]


def _dense_names(graph: GraphProto) -> list[str]:
    return initializer_names(graph)[: len(graph.initializer)]


def _sparse_names(graph: GraphProto) -> list[str]:
    tensors = graph.sparse_initializer
    return [sparse.values.name for sparse in tensors] + [sparse.indices.name for sparse in tensors]
