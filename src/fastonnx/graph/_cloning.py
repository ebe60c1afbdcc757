"""Copying nodes into a graph, from the same model or another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fastonnx._graph import GraphError, copy_of, expect, is_bare_node, quote, resolve_attributes
from fastonnx._proto import AttributeProto, GraphProto, NodeProto, TensorProto, find_messages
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
    for attribute in (attributes or {}).values():
        expect(attribute, "each of attributes", AttributeProto)
    follower = target._position(before)
    copies = []
    for node in list(nodes):
        for value in node.reads if node._graphs else node._inputs:
            if value is not None and value not in values:
                values[value] = _stand_in(value, target, prefix)
        copies.append(links.clone(node, target, values, {}, follower, prefix))
        if node._graphs or (attributes is not None and _has_references(node)):
            _copy_attributes(node, copies[-1], values, attributes)
    return copies


def _stand_in(value: Value, target: Graph, prefix: str) -> Value:
    if target.sees(value):
        return value
    if value._stored is None:
        raise GraphError(f"the copied nodes read {quote(value._name)}, and nothing is given in its place")
    return target.add_initializer(value._stored, prefix + value._name)


def _copy_attributes(
    node: Node, copy: Node, values: Mapping[Value, Value | None], bound: Mapping[str, AttributeProto] | None
) -> None:
    message = node.to_proto()
    if bound is not None:
        resolve_attributes(message, bound)
    captured = {value._name: values[value] for graph in node.subgraphs for value in graph.captures}
    copy._adopt(message, Reader(copy.graph, captured).graphs_in(message.attribute, copy.graph))


class Stencil:
    """New nodes, in an order in which they can run, whose copies take the place of many single nodes.

    Args:
        results: For each output of a node that is replaced, the value that stands for it, or None if it is unused.
        heir: The one whose copy keeps the name and the description of the node that is replaced.
    """

    def __init__(self, nodes: Iterable[Node], results: Iterable[Value | None], heir: Node) -> None:
        self._nodes, self._results = list(nodes), list(results)
        self._heir = self._nodes.index(heir)
        self._holders = [position for position, node in enumerate(self._nodes) if node._graphs]
        for node in self._nodes:
            if isinstance(node._attribute_key, bytes) and not find_messages(node._message, TensorProto):
                node._message = NodeProto.FromString(node._message.SerializeToString())  # It is then quick to write.

    def replace(self, node: Node, values: dict[Value, Value | None], prefix: str) -> None:
        """`values` and `prefix` are as for `clone_nodes`, but `values` must have all that the nodes read."""
        copies = links.replace_by_clones(node, self._nodes, values, self._results, prefix)
        for position in self._holders:
            _copy_attributes(self._nodes[position], copies[position], values, None)
        heir = copies[self._heir]
        heir._name = node._name
        if not is_bare_node(node._message):
            message = copy_of(node._message)
            for field in ("input", "output", "attribute"):
                message.ClearField(field)
            message.MergeFrom(heir._message)
            heir._message = message


def add_message(
    target: Graph, message: NodeProto, values: dict[str, Value | None], *, before: Node | None = None
) -> Node:
    """Adds a node from its message. Names are sought in `values`, then in `target`; `values` gains the outputs.

    Raises:
        KeyError: an input is in neither.
    """
    expect(message, "message", NodeProto)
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
