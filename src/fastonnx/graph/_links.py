"""The steps that keep the links between values, nodes and graphs true. Nothing here checks an argument."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from fastonnx._proto import GraphProto, NodeProto, Projection, ValueInfoProto, find_messages
from fastonnx._symbolic import UNTYPED
from fastonnx._wire import primitives
from fastonnx.graph._text import as_stored, decoded

if TYPE_CHECKING:
    from fastonnx._symbolic import Type
    from fastonnx.graph._body import Graph
    from fastonnx.graph._node import Node
    from fastonnx.graph._operator import Operator
    from fastonnx.graph._value import Value

# The bits of a value's `_role`.
INPUT = 1
TRAINED = 2
UNDEFINED = 4

NO_GRAPHS: Mapping[str, tuple[Graph, ...]] = MappingProxyType({})

_NODE = Projection(NodeProto, "input", "output", "name", "attribute", "domain", "op_type", "overload")
_VALUE_INFO = Projection(ValueInfoProto, "name")


# Making


def new_value(graph: Graph, name: str, producer: Node | None, was: str | None) -> Value:
    cls = graph._value_class
    value = cls.__new__(cls)
    value._graph, value._name, value._was, value._producer = graph, name, was, producer
    value._reader = value._more_uses = value._stored = value._info = value._type = None
    value._returned, value._role = (), 0
    return value


def new_node(graph: Graph, operator: Operator, message: NodeProto, name: str, attribute_key: object) -> Node:
    cls = graph._node_class
    node = cls.__new__(cls)
    node._graph, node._operator, node._message, node._name = graph, operator, message, name
    node._attribute_key, node._graphs, node._changed, node._pass = attribute_key, NO_GRAPHS, False, 0
    return node


def define(graph: Graph, hint: str, producer: Node | None) -> Value:
    name = graph.root._names.fresh(hint)
    value = graph._values[name] = new_value(graph, name, producer, None)
    return value


def clone(node: Node, graph: Graph, values: dict[Any, Any], kept: dict[Any, Any], follower: Node, prefix: str) -> Node:
    """A copy without subgraphs. It reads, and adds to, `values`, and becomes the producer of the values in `kept`."""
    name = prefix + node._name if node._name else ""
    copy = new_node(graph, graph._operators[node._operator.key], node._message, name, node._attribute_key)
    inputs = []
    for value in node._inputs:
        inputs.append(None if value is None else values[value])
    read(copy, tuple(inputs))
    outputs = []
    for value in node._outputs:
        made = kept.get(value)
        if made is not None:
            made._producer = copy
        elif value is not None:
            made = define(graph, prefix + value._name, copy)
        if value is not None:
            values[value] = made
        outputs.append(made)
    copy._outputs = tuple(outputs)
    link(graph, copy, follower)
    note_edit(copy, False)
    return copy


def replace_by_clones(
    node: Node, nodes: list[Node], values: dict[Any, Any], results: list[Value | None], prefix: str
) -> list[Node]:
    """The copies of the `results` are the node's own outputs, so nothing that reads those changes."""
    graph = _graph_of(node)
    kept, left, copies = {}, [], []
    for position, value in enumerate(node._outputs):
        if results[position] is None:
            left.append(value)
        else:
            kept[results[position]] = value
    for template in nodes:
        copies.append(clone(template, graph, values, kept, node, prefix))
    node._outputs = tuple(left)
    erase(node)
    return copies


def read_nodes(graph: Graph, messages: Iterable[NodeProto], holders: list[Node]) -> list[tuple[Node, tuple[Any, ...]]]:
    """Appends a node for each message. Returns those that read a name not yet defined here, and what they read.

    `holders` gains those that have graphs among their attributes.
    """
    waiting = []
    values = graph._values
    operators: dict[object, Operator] = {}
    keys = {b"": b""}  # Of attributes without graphs. Equal ones share their memory and their hash.
    for message in messages:
        row = _NODE(message)
        spelled = row[4:] if row[4] or row[6] else row[5]
        operator = operators.get(spelled)
        if operator is None:
            operator = operators[spelled] = graph._operators[row[4:]]
        node = new_node(graph, operator, message, _text(row[2]), keys.get(row[3]))
        if node._attribute_key is None:
            if find_messages(message, GraphProto):
                holders.append(node)
            elif row[3] is not None:
                node._attribute_key = keys[row[3]] = row[3]
            if node._attribute_key is None:
                node._attribute_key = object()
        inputs, names = [], row[0]
        for name in names:
            value = values.get(name) if name else None
            if value is None and name:
                waiting.append((node, names))
                break
            inputs.append(value)
        else:
            read(node, tuple(inputs))
        outputs: list[Value | None] = []
        names = row[1]
        for stored in names:
            name = _text(stored)
            value = new_value(graph, name, node, name) if name else None
            if value is not None:
                values[name] = value
            outputs.append(value)
        node._outputs = tuple(outputs)
        _place(graph, node, graph._end)
    return waiting


def read_initializers(graph: Graph, names: list[Any], tensors: list[Any], are_defaults: bool) -> None:
    """An initializer that has the name of an input is its default, or else the input was only listed."""
    for position, tensor in enumerate(tensors):
        name = _text(names[position])
        value = graph._values.get(name)
        if value is None or value._stored is not None:
            value = graph._values[name] = new_value(graph, name, None, name)
        elif not are_defaults:
            value._role = 0
        value._stored = tensor
        graph._initializers[value] = None


def attach_descriptions(graph: Graph, infos: Iterable[ValueInfoProto]) -> list[ValueInfoProto]:
    """Gives each value its `value_info`. Returns those that describe none of the graph's own, or one a second time."""
    others = []
    for info in infos:
        value = graph._values.get(_text(_VALUE_INFO(info)[0]))
        if value is None or value._info is not None:
            others.append(info)
        else:
            value._info = info
    return others


def _text(stored: Any) -> str:
    return stored if type(stored) is str else decoded(stored)


# Uses


def uses_of(value: Value) -> list[tuple[Node, int]]:
    uses = [] if value._reader is None else [(value._reader, value._slot)]
    if value._more_uses:
        uses.extend(value._more_uses)
    return uses


def readers_of(value: Value) -> list[Node]:
    if not value._more_uses:
        return [] if value._reader is None else [value._reader]
    return list({use[0]: None for use in uses_of(value)})


def only_reader_of(value: Value) -> Node | None:
    if value._returned or value._role & TRAINED:
        return None
    if not value._more_uses:
        return value._reader
    # To start iterating costs as much as was removed from the front, but this takes constant time.
    last = value._more_uses.popitem()[0]
    value._more_uses[last] = None
    return last[0] if len(value._more_uses) <= len(last[0]._inputs) and len(readers_of(value)) == 1 else None


def is_used(value: Value) -> bool:
    return value._reader is not None or bool(value._more_uses) or bool(value._returned) or value._role & TRAINED != 0


def is_needed(node: Node) -> bool:
    """Whether anything uses an output."""
    for value in node._outputs:  # noqa: SIM110 - a generator would be a closure in C
        if value is not None and is_used(value):
            return True
    return False


def read(node: Node, inputs: tuple[Value | None, ...]) -> None:
    node._inputs = inputs
    for slot, value in enumerate(inputs):
        if value is not None:
            _add_use(value, node, slot)


def release_inputs(node: Node) -> None:
    for slot, value in enumerate(node._inputs):
        if value is not None:
            _remove_use(value, node, slot)


def redirect(node: Node, slot: int, value: Value | None) -> None:
    inputs = list(node._inputs)
    old = inputs[slot]
    inputs[slot] = value
    node._inputs = tuple(inputs)
    if old is not None:
        _remove_use(old, node, slot)
    if value is not None:
        _add_use(value, node, slot)
    note_new_edges(_graph_of(node))


def _add_use(value: Value, node: Node, slot: int) -> None:
    if value._reader is None and not value._more_uses:
        value._reader, value._slot = node, slot
    elif value._more_uses is None:
        value._more_uses = {(node, slot): None}
    else:
        value._more_uses[node, slot] = None


def _remove_use(value: Value, node: Node, slot: int) -> None:
    if value._more_uses is None or (value._reader is node and value._slot == slot):
        value._reader = None
    else:
        del value._more_uses[node, slot]
    watcher = _graph_of(node).model._watcher
    if watcher is not None:
        watcher.lost_use(value)


# Order


def nodes_of(graph: Graph) -> list[Node]:
    nodes = []
    node = graph._end._next
    while node is not graph._end:
        nodes.append(node)
        node = node._next
    return nodes


def nodes_where(graph: Graph, wanted: Any) -> list[Node]:
    nodes = []
    answers: dict[Operator, bool] = {}
    node = graph._end._next
    while node is not graph._end:
        if node._operator not in answers:
            answers[node._operator] = bool(wanted(node._operator))
        if answers[node._operator]:
            nodes.append(node)
        node = node._next
    return nodes


def nodes_after(end: Node, backwards: bool) -> Iterator[Node]:
    """Round a ring of nodes. Each step is taken after the caller's edits."""
    node = end._previous if backwards else end._next
    while node is not end:
        if node._graph is not None:
            yield node
        node = node._previous if backwards else node._next


def holders_in(graph: Graph) -> list[Node]:
    """The nodes that have subgraphs."""
    holders = []
    node = graph._end._next if graph._has_inner else graph._end
    while node is not graph._end:
        if node._graphs is not NO_GRAPHS:
            holders.append(node)
        node = node._next
    return holders


def is_sorted(graph: Graph) -> bool:
    graph._passes += 1
    node = graph._end._next
    while node is not graph._end:
        for value in node._inputs if node._graphs is NO_GRAPHS else tuple(node.reads):
            producer = value._producer if value is not None and value._graph is graph else None
            if producer is not None and producer._pass != graph._passes:
                return False
        node._pass = graph._passes
        node = node._next
    return True


def upstream(pending: list[Any], given: set[Value]) -> tuple[list[Node], list[Value]]:
    """The nodes that compute these values, and the values from which they start. It uses up the list."""
    nodes = []
    sources: dict[Value, None] = {}
    seen = set()
    while pending:
        value = pending.pop()
        node = None if value is None else value._producer
        if value is not None and (node is None or value in given):
            sources[value] = None
        elif node is not None and node not in seen:
            seen.add(node)
            nodes.append(node)
            pending.extend(node._inputs if node._graphs is NO_GRAPHS else node.reads)
    return nodes, list(sources)


def made_by(nodes: list[Node]) -> list[Value]:
    values = []
    for node in nodes:
        for value in node._outputs:
            if value is not None:
                values.append(value)
    return values


def insert(
    graph: Graph, node: Node, inputs: tuple[Value | None, ...], hints: Iterable[str | None], follower: Node
) -> None:
    read(node, inputs)
    node._outputs = tuple([None if hint is None else define(graph, hint, node) for hint in hints])
    link(graph, node, follower)
    note_edit(node, False)


def link(graph: Graph, node: Node, follower: Node) -> None:
    _place(graph, node, follower)
    note_new_edges(graph)


def _place(graph: Graph, node: Node, follower: Node) -> None:
    node._previous, node._next = follower._previous, follower
    node._previous._next = follower._previous = node
    graph._length += 1


def cut(graph: Graph) -> None:
    """Empties the graph and breaks every circle of references, so that counting them frees its nodes and values."""
    for node in nodes_of(graph):
        node._next = node._previous = graph._end
        node._graph, node._graphs, node._inputs, node._outputs = None, NO_GRAPHS, (), ()
    for value in graph._values.values():
        value._graph = None
    graph._end._next = graph._end._previous = graph._end
    graph._values, graph._length = {}, 0


def untrack(graph: Graph) -> None:
    """The collector no longer walks its nodes and values, and so cannot free them either."""
    for node in nodes_of(graph):
        primitives.untrack(node)
        primitives.untrack(node._inputs)
        primitives.untrack(node._outputs)
    for value in graph._values.values():
        primitives.untrack(value)


def unlink(node: Node) -> None:
    """Its own `_next` stays, so that a loop that stands on it can go on."""
    node._previous._next, node._next._previous = node._next, node._previous
    graph = _graph_of(node)
    graph._length -= 1


def erase(node: Node) -> None:
    graph = _graph_of(node)
    unlink(node)
    release_inputs(node)
    if node._graphs is not NO_GRAPHS:
        for subgraph in node.subgraphs:
            subgraph._dissolve()
    for value in node._outputs:
        if value is not None:
            forget(graph, value)
            value._producer = None  # So that counting references frees both.
    note_change(graph)
    node._graph = None


def erase_unused(pending: list[Value | None], drop_source: Any) -> list[Node]:
    """Uses up the list. `drop_source(value)` is called for each unused value that no node makes."""
    erased = []
    while pending:
        value = pending.pop()
        if value is None or value._graph is None or is_used(value):
            continue
        node = value._producer
        if node is None:
            drop_source(value)
        elif not is_needed(node):
            pending.extend(node._inputs if node._graphs is NO_GRAPHS else node.reads)
            erase(node)
            erased.append(node)
    return erased


# Names


def forget(graph: Graph, value: Value) -> None:
    if graph._values.get(value._name) is value:
        del graph._values[value._name]
    value._graph = None


def take_name(graph: Graph, value: Value, name: str) -> None:
    value._name = name
    graph._values[name] = value
    note_change(graph)
    for returning in value._returned:
        note_change(returning)
    if value._producer is not None:
        note_node_change(value._producer)
    for node in readers_of(value):
        note_node_change(node)


def messages_of(nodes: list[Node]) -> tuple[list[NodeProto], list[Any], list[int]]:
    """The nodes' messages; a row for `set_node_names` for each that has changed; the positions of changed holders."""
    messages, rows, holders = [], [], []
    for position, node in enumerate(nodes):
        messages.append(node._message)
        if node._changed and node._graphs is NO_GRAPHS:
            rows.append((position, _stored_names(node._inputs), _stored_names(node._outputs), _stored(node._name)))
        elif node._changed:
            holders.append(position)
    return messages, rows, holders


def _stored_names(values: tuple[Value | None, ...]) -> list[Any]:
    names = []
    for value in values:
        names.append("" if value is None else _stored(value._name))
    return names


def _stored(name: str) -> Any:
    return name if name.isascii() else as_stored(name)


def names_of(values: tuple[Value | None, ...]) -> list[str]:
    names = []
    for value in values:
        names.append("" if value is None else value._name)
    return names


# Kinds of nodes


def form_of(node: Node) -> tuple[object, ...]:
    form = [node._operator, node._attribute_key, len(node._inputs)]
    for value in node._inputs + node._outputs:
        form.append(value is None)
    return tuple(form)


def inference_key(node: Node, inputs: tuple[Value | None, ...], strict: bool) -> tuple[object, ...]:
    """All that decides the types of its outputs, if it has these inputs."""
    key = [node._operator, node._attribute_key, strict, len(node._outputs)]
    for value in inputs:
        key.append(None if value is None else UNTYPED if value._type is None else value._type)
    return tuple(key)


def set_types(graph: Graph, types: Mapping[Any, Type | None]) -> None:
    for name, value in graph._values.items():
        known = types.get(name)
        if known is None:
            known = types.get(_stored(name))
        value._type = UNTYPED if known is None else known


def types_of(node: Node) -> tuple[Type | None, ...]:
    types = []
    for value in node._inputs + node._outputs:
        types.append(None if value is None else value._type)
    return tuple(types)


# Changes


def note_change(graph: Graph) -> None:
    if not graph._changed:
        graph._changed = True
        if graph._holder is not None:
            graph._holder._changed = True
        if graph.outer is not None:
            note_change(graph.outer)


def note_new_edges(graph: Graph) -> None:
    graph._has_new_edges = True
    note_change(graph)
    if graph.outer is not None:
        note_new_edges(graph.outer)


def note_node_change(node: Node) -> None:
    node._changed = True
    note_change(_graph_of(node))


def note_edit(node: Node, keeps_types: bool) -> None:
    """A change that inference and a watcher must hear of."""
    note_node_change(node)
    model = _graph_of(node).model
    if not keeps_types:
        model._types.edited(node)
    if model._watcher is not None:
        model._watcher.edited(node)


def _graph_of(node: Node) -> Graph:
    return node.graph if node._graph is None else node._graph  # The property raises the error.
