"""Edits in place: everyday ones on a model's interface, and queries and rewiring on a graph's own messages."""

from fastonnx._graph import CycleError, GraphError, ValueIndex
from fastonnx.editing._freezing import freeze_inputs
from fastonnx.editing._interface import add_outputs, fix_dims, remove_outputs, rename, set_metadata
from fastonnx.editing._messages import (
    captured_values,
    remove_dead_nodes,
    rename_values,
    replace_uses,
    sort_topologically,
    subgraphs,
    value_names,
    walk_nodes,
)
from fastonnx.editing._together import edited

__all__ = [
    "CycleError",
    "GraphError",
    "ValueIndex",
    "add_outputs",
    "captured_values",
    "edited",
    "fix_dims",
    "freeze_inputs",
    "remove_dead_nodes",
    "remove_outputs",
    "rename",
    "rename_values",
    "replace_uses",
    "set_metadata",
    "sort_topologically",
    "subgraphs",
    "value_names",
    "walk_nodes",
]
