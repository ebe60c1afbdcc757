"""Putting values in the place of others, while the names that callers know stay."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from fastonnx._graph import GraphError, quote
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._value import Value


def replace_uses(old: Value, new: Value, *, skip: Collection[Node] = (), equal: bool = False) -> None:
    """Makes whatever reads or returns `old` take `new`, in subgraphs too. `new`'s own producer goes on reading `old`.

    An output keeps its name: `new` takes that name if it is free to, and else passes through an Identity.

    Args:
        skip: More nodes that go on reading `old`.
        equal: `new` is `old` in every run. Then no type is inferred again, and a value that was added since the model
            was opened takes over the name and the `value_info` too.

    Raises:
        GraphError: `new` is not visible at a use, or `old` is both an input and an output. Nothing is changed.
    """
    if old is new:
        return
    uses = [(node, slot) for node, slot in links.uses_of(old) if node is not new._producer and node not in skip]
    home = old.graph
    if not home.sees(new):
        for graph in sorted([*old._returned, *(node.graph for node, _ in uses)], key=lambda each: each._depth):
            graph._check_visible(new)
    if old._returned and old.is_input and home.outer is None and not home.is_function:
        raise GraphError(f"{quote(old._name)} is both an input and an output, so the output cannot keep its name")
    if equal:
        home.model._types.equate(old, new)
    for node, slot in uses:
        links.redirect(node, slot, new)
        links.note_edit(node, equal)
    if old._returned:
        for graph in dict.fromkeys(old._returned):
            _replace_output(graph, old, new, equal)
    elif equal and new._was is None and old._producer is not None and _may_be_named(new, home):
        _swap_names(old, new)


def replace_node(node: Node, values: Value | Sequence[Value | None], *, equal: bool = False) -> None:
    """Replaces each output by one of `values`, as `replace_uses` does, and erases the node.

    None is for an output that nothing uses. Raises GraphError, and then changes nothing.
    """
    news = [values] if isinstance(values, Value) else list(values)
    if any(news[len(node._outputs) :]):
        raise GraphError(f"{node} has {len(node._outputs)} outputs, but {len(news)} values are to replace them")
    pairs = [(old, new) for old, new in zip(node._outputs, news, strict=False) if old and new]
    node._check_unused(set(filter(None, node._outputs)).difference(old for old, _ in pairs))
    for _, new in pairs:
        node.graph._check_visible(new)
        if new._producer is node or (
            new._producer and not set(new._producer._inputs).isdisjoint(filter(None, node._outputs))
        ):
            raise GraphError(f"{node} cannot be replaced by {quote(new._name)}, which it helps to make")
    for old, new in pairs:
        replace_uses(old, new, equal=equal)
    node.erase()


def _may_be_named(value: Value, graph: Graph) -> bool:
    """Whether its name is the graph's own affair."""
    return value._graph is graph and value._producer is not None and not value._returned


def _replace_output(graph: Graph, old: Value, new: Value, equal: bool) -> None:
    if not _may_be_named(new, graph):
        graph.require_opset("", graph.opset() or 1)
        new = graph.add_node("Identity", [new], outputs=[new._name]).output
        if equal:
            graph.model._types.equate(old, new)
    for position, value in enumerate(graph._outputs):
        if value is old:
            graph._outputs[position] = new
            new._returned += (graph,)
            graph._stop_returning(old)
    if old._graph is graph and not old.is_input:
        _swap_names(old, new)
    links.note_new_edges(graph)
    if not equal:
        graph._note_interface_change()


def _swap_names(first: Value, second: Value) -> None:
    """A description stays with its name."""
    first._was, second._was = second._was, first._was
    first._info, second._info = second._info, first._info
    annotated = first.graph._annotated
    if second._was is not None and annotated.get(second._was) is first:
        annotated[second._was] = second
    names = second._name, first._name
    for value, name in zip((first, second), names, strict=True):
        links.take_name(value.graph, value, name)


def erase_unused(values: Iterable[Value | None]) -> list[Node]:
    """Erases what makes these values if nothing uses it, then what only that read, and so on. Returns the nodes."""
    return links.erase_unused(list(values), _drop_source)


def remove_dead(graph: Graph, keep: Iterable[Value] = ()) -> int:
    """Erases, at every depth, the nodes and initializers that no output and nothing in `keep` depends on.

    Inputs and their defaults stay, as do the tensors that a live value's quantisation annotation names. Returns the
    number of nodes erased.
    """
    kept, count = set(keep), 0
    # Inner graphs go first: what only their dead nodes captured is dead too.
    for current in reversed(list(graph.walk())):
        live = _live_nodes(current, kept)
        if len(live) < len(current):
            dead = [node for node in reversed(current) if node not in live]
            for node in dead:
                links.erase(node)
            count += len(dead)
        for value in current.initializers:
            if not value.is_used and value not in kept:
                _drop_source(value)
    return count


def _live_nodes(graph: Graph, kept: set[Value]) -> set[Node]:
    """Found from the outputs, so that a dead cycle goes too."""
    pending: list[Value | None] = [*graph._outputs, *kept]
    for (_, field), training in graph.model._training.items():
        pending += training.captures if field == "algorithm" and graph is graph.model.graph else ()
    for defaults in graph._default_graphs.values():
        pending += [value for default in defaults for value in default.captures]
    live = set()
    while pending:
        value = pending.pop()
        node = value._producer if value is not None and value._graph is graph else None
        if node is not None and node not in live:
            live.add(node)
            pending += node.reads if node._graphs else node._inputs
    return live


def _drop_source(value: Value) -> None:
    graph = value.graph
    if value._stored is not None and not value.is_input and not (graph._annotated and _describes_live_value(value)):
        graph.remove_initializer(value)


def _describes_live_value(parameter: Value) -> bool:
    graph = parameter.graph
    if graph._annotated.get(parameter._was or "") is not parameter:
        return False
    return any(
        (described := graph._annotated.get(annotation.tensor_name)) is not None
        and described.is_used
        and any(entry.value == parameter._was for entry in annotation.quant_parameter_tensor_names)
        for annotation in graph._message.quantization_annotation  # type: ignore[union-attr]
    )
