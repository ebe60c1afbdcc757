"""Queries and edits on an existing graph or function. All of them see into subgraphs, and edit in place."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from fastonnx import _graph
from fastonnx._graph import GraphError, ValueIndex
from fastonnx._proto import FunctionProto, GraphProto, NodeProto


def subgraphs(node: NodeProto) -> list[GraphProto]:
    """The graphs in a node's attributes, such as the branches of an If."""
    return _graph.subgraphs(_graph.expect(node, "node", NodeProto))


def walk_nodes(graph: GraphProto | FunctionProto) -> Iterator[NodeProto]:
    """The graph's own nodes, then those of its subgraphs, at any depth."""
    return _graph.walk_nodes(_graph.expect_body(graph))


def value_names(graph: GraphProto | FunctionProto) -> set[str]:
    """Every value name in the graph and its subgraphs. A name outside this set is safe to give to a new value."""
    return _graph.all_names(_graph.expect_body(graph))


def captured_values(graph: GraphProto | FunctionProto) -> list[str]:
    """The values that the graph, or a subgraph of it, reads from the graphs around it."""
    return _graph.captures(_graph.expect_body(graph))


def replace_uses(graph: GraphProto | FunctionProto, old: str, new: str, *, keep: Iterable[NodeProto] = ()) -> None:
    """Make the nodes that read `old`, themselves or in a subgraph, read `new`.

    The producer of `new` and the nodes in `keep` go on reading `old`, and the graph's outputs stay as they are.
    This reads the whole graph: for many replacements, use `ValueIndex.replace_uses`.
    """
    ValueIndex(graph).replace_uses(old, new, keep=keep)


def rename_values(graph: GraphProto | FunctionProto, names: Mapping[str, str]) -> None:
    """Give values new names, all at once, wherever the graph and its subgraphs refer to them.

    A subgraph's own value that has an old name keeps it, and one that has a new name gets a suffix.

    Raises GraphError, and changes nothing, if an old name is unknown or a new one is empty or would name two values.
    """
    present = _values_including(_graph.expect_body(graph), names)
    for new in names.values():
        _graph.expect(new, "a new name", str)
    counts = Counter(names.get(name, name) for name in present)
    if "" in counts:
        raise GraphError("a value cannot have an empty name")
    if shared := [name for name, count in counts.items() if count > 1]:
        raise GraphError(f"more than one value would be named {_graph.quote_all(shared)}")
    _graph.rename_values(graph, names)


def sort_topologically(graph: GraphProto | FunctionProto) -> None:
    """Put each node after those it depends on, in subgraphs too. A node moves only to precede one that needs it.

    Raises CycleError, naming the nodes, and then changes nothing.
    """
    _graph.sort_topologically(_graph.expect_body(graph))


def remove_dead_nodes(graph: GraphProto | FunctionProto, *, keep: Iterable[str] = ()) -> int:
    """Remove the nodes that no output and no value in `keep` depends on, in subgraphs too. Returns how many.

    Unused initializers go too, and the value_info and quantisation annotations of all that is gone. Inputs stay.

    Raises GraphError, and changes nothing, if a name in `keep` is unknown.
    """
    _graph.expect_body(graph)
    if keep := _graph.expect_names(keep, "keep"):
        _values_including(graph, keep)
    return _graph.remove_dead_nodes(graph, keep)


def _values_including(graph: GraphProto | FunctionProto, names: Iterable[str]) -> set[str]:
    """The values that the graph defines or captures. Raises GraphError unless `names` are among them."""
    present = {*_graph.defined_names(graph), *_graph.captures(graph)}
    if unknown := [name for name in names if name not in present]:
        raise GraphError(f"the graph has no value named {_graph.quote_all(unknown)}")
    return present
