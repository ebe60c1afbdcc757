"""Adding many nodes that are like earlier ones, as a builder does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastonnx._wire import primitives
from fastonnx.graph import _links as links

if TYPE_CHECKING:
    from fastonnx.graph._body import Graph
    from fastonnx.graph._node import Node
    from fastonnx.graph._value import Value


class Repeater:
    """The collector's passes over a growing graph would double the time, so what it adds is hidden while it lives."""

    def __init__(self, names: set[str]) -> None:
        """`names` gains the name of each new value."""
        self._names = names
        self._hidden: list[Any] = primitives.empty_slots(0)

    def __del__(self) -> None:
        for container in self._hidden:
            primitives.track(container)

    def add(self, graph: Graph, like: Node, operands: tuple[Any, ...], as_value: Any) -> Value | None:
        """Appends a node with the operator and attributes of another that has one output, and returns its output.

        `as_value` gives the value that an operand of another class stands for, or None. Nothing is added unless the
        inputs' types have passed `check_types` before.
        """
        known = graph.model._types
        if known.stale or graph._operators is not like._operator._table:
            return None
        values = []
        for operand in operands:
            value = operand if type(operand) is graph._value_class else as_value(operand)
            if value is None or (value._graph is not graph and not graph.sees(value)):
                return None
            values.append(value)
        inputs = tuple(values)
        types = known._memo.get(links.inference_key(like, inputs, True))
        if types is None:
            return None
        node = links.new_node(graph, like._operator, like._message, "", like._attribute_key)
        links.read(node, inputs)
        value = links.define(graph, like._operator.op_type, node)
        node._outputs, value._type = (value,), types[0]
        links.link(graph, node, graph._end)
        links.note_edit(node, True)
        self._names.add(value._name)
        if inputs:  # The empty tuple is Python's own.
            self._hide((node, value, node._outputs, inputs))
        for source in inputs:
            if source._more_uses:
                self._hide((source._more_uses, next(reversed(source._more_uses))))
        return value

    def _hide(self, containers: tuple[Any, ...]) -> None:
        for container in containers:
            primitives.untrack(container)
        self._hidden.extend(containers)
