"""Joining models and graphs, and preparing them to be joined."""

from fastonnx.compose._expand import expand_out_dim, expand_out_dim_graph
from fastonnx.compose._merge import merge_graphs, merge_models
from fastonnx.compose._overlap import check_overlapping_names
from fastonnx.compose._prefix import add_prefix, add_prefix_graph

__all__ = [
    "add_prefix",
    "add_prefix_graph",
    "check_overlapping_names",
    "expand_out_dim",
    "expand_out_dim_graph",
    "merge_graphs",
    "merge_models",
]
