"""Giving a new node the names of existing values."""

from collections.abc import Iterable

from fastonnx._graph.string_fields import replace_strings
from fastonnx._proto import NodeProto


def wired(node: NodeProto, inputs: Iterable[str], outputs: Iterable[str]) -> NodeProto:
    """`node`, with these inputs and outputs. Unlike assignment, this takes names of invalid UTF-8."""
    for field, names in (("input", inputs), ("output", outputs)):
        placeholders = {str(position): name for position, name in enumerate(names)}
        getattr(node, field)[:] = list(placeholders)
        replace_strings([node], {field: placeholders})
    return node
