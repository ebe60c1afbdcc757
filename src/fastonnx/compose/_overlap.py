"""The names that two graphs share."""

from fastonnx._graph import data_flow, declared_names, expect, initializer_names, input_names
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

    first, second = _names_by_kind(g1), _names_by_kind(g2)

    def shared(kind: str) -> list[str]:
        both = set(second[kind]).intersection(first[kind]) - ignored
        return [name for name in dict.fromkeys(first[kind]) if name in both] if both else []

    found = {kind: shared(kind) for kind in ("edge", "value_info", "initializer", "sparse_initializer")}
    # A value that no node touches is no edge, but would be defined twice all the same.
    reported = {*found["edge"], *found["initializer"], *found["sparse_initializer"]}
    found["edge"] += [name for name in shared("any") if name not in reported]
    return [(kind, names) for kind, names in found.items() if names]


def _names_by_kind(graph: GraphProto) -> dict[str, list[str]]:
    edges, stored = [name for reads, writes in data_flow(graph) for name in reads + writes], initializer_names(graph)
    dense = len(graph.initializer)
    return {
        "edge": edges,
        "value_info": declared_names(graph, "value_info"),
        "initializer": stored[:dense],
        "sparse_initializer": stored[dense:] + [sparse.indices.name for sparse in graph.sparse_initializer],
        "any": input_names(graph) + stored + edges,
    }
