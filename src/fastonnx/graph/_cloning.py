"""Copying nodes into a graph, from the same model or another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fastonnx._graph import GraphError, quote, resolve_attributes
from fastonnx._proto import AttributeProto, GraphProto, NodeProto, find_messages
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._operator import canonical_key
from fastonnx.graph._reading import Reader
from fastonnx.graph._text import decoded
from fastonnx.graph._value import Value


def clone_nodes(
    nodes: Iterable[Node],
    target: Graph,
    values: dict[Value, Value | None],
    *,
    before: Node | None = None,
    prefix: str = "",
    attributes: Mapping[str, AttributeProto] | None = None,
) -> list[Node]:
    """Adds a copy of each node to `target`, subgraphs included. The nodes must be in an order in which they can run.

    Args:
        values: What the copies read in place of each value, with None to omit it. It gains each output and its copy.
            Any other value is read as it is if `target` sees it, and copied if it is an initializer.
        before: The node that the copies precede. By default they come last.
        prefix: It goes before the names of nodes and outputs. A name that is taken also gets a suffix.
        attributes: The values of references to a function's attributes. A reference to any other is then dropped.

    Raises:
        GraphError: a node reads a value that is none of these.
    """
    follower = target._position(before)

    def counterpart(value: Value | None) -> Value | None:
        if value is None or value in values:
            return value and values[value]
        if target.sees(value):
            return value
        if value._stored is None:
            raise GraphError(f"the copied nodes read {quote(value._name)}, and nothing is given in its place")
        values[value] = target.add_initializer(value._stored, prefix + value._name)
        return values[value]

    copies = []
    for node in list(nodes):
        inputs = tuple(map(counterpart, node._inputs))
        name = node._name and prefix + node._name
        copy = links.new_node(target, target._operators[node._operator.key], node._message, name, node._attribute_key)
        if node._graphs or (attributes is not None and _has_references(node)):
            message = node.to_proto()
            if attributes is not None:
                resolve_attributes(message, attributes)
            captured = {value._name: counterpart(value) for graph in node.subgraphs for value in graph.captures}
            copy._adopt(message, Reader(target, captured).graphs_in(message.attribute, target))
        hints = [None if value is None else prefix + value._name for value in node._outputs]
        links.insert(target, copy, inputs, hints, follower)
        values.update([(old, new) for old, new in zip(node._outputs, copy._outputs, strict=True) if old])
        copies.append(copy)
    return copies


def add_message(
    target: Graph, message: NodeProto, values: dict[str, Value | None], *, before: Node | None = None
) -> Node:
    """Adds a node from its message. Names are sought in `values`, then in `target`; `values` gains the outputs.

    Raises:
        KeyError: an input is in neither.
    """
    follower, message = target._position(before), message.__copy__()
    names = map(decoded, message.input)
    inputs = tuple([values[name] if name in values else target.value(name) if name else None for name in names])
    operator = target._operators[canonical_key(message.domain, message.op_type, message.overload)]
    node = links.new_node(target, operator, message, decoded(message.name), b"")
    has_graphs = find_messages(message, GraphProto)
    node._adopt(message, Reader(target, values).graphs_in(message.attribute, target) if has_graphs else {})
    hints = [decoded(name) or None for name in message.output]
    links.insert(target, node, inputs, hints, follower)
    values.update([(hint, value) for hint, value in zip(hints, node._outputs, strict=True) if hint])
    return node


def _has_references(node: Node) -> bool:
    return node._attribute_key != b"" and bool(find_messages(node._message, AttributeProto, having="ref_attr_name"))
