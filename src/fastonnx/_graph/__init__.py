"""The structure of graphs and functions: scopes, names, data flow and calls. Every tool shares this one copy."""

from fastonnx._graph.arguments import expect, expect_body, expect_names
from fastonnx._graph.boundary import declare_required_inputs, declared_types, tensor_info
from fastonnx._graph.copying import copy_of
from fastonnx._graph.describe import (
    describe_function,
    describe_node,
    describe_node_by,
    describe_operator,
    listed,
    printable,
    quote,
    quote_all,
)
from fastonnx._graph.errors import CycleError, GraphError
from fastonnx._graph.functions import (
    FunctionKey,
    FunctionTable,
    bind_attributes,
    bound_function,
    call_key,
    call_keys,
    function_key,
    resolve_attributes,
)
from fastonnx._graph.index import ValueIndex
from fastonnx._graph.mentions import sharding_specs
from fastonnx._graph.names import (
    NODE_VALUES,
    NameSource,
    all_names,
    declared_names,
    defined_names,
    initializer_names,
    input_names,
    node_names,
    output_names,
)
from fastonnx._graph.opsets import (
    FIRST_IR_WITH_DEFAULTS,
    FIRST_IR_WITH_OPSETS,
    canonical_domain,
    opset_version,
    opset_versions,
    set_opset_version,
)
from fastonnx._graph.order import dependency_order, reorder, sort_topologically
from fastonnx._graph.prune import Slice, backward_slice, keep_only, remove_dead_nodes
from fastonnx._graph.rename import Unhider, prefix_values, rename_values, replace_uses
from fastonnx._graph.scopes import captures, data_flow, node_reads
from fastonnx._graph.string_fields import is_bare_node, replace_strings, set_node_names
from fastonnx._graph.walk import (
    Body,
    attribute_graphs,
    deeper,
    model_bodies,
    root_bodies,
    subgraphs,
    subgraphs_by_position,
    walk_bodies,
    walk_nodes,
)
from fastonnx._graph.wiring import wired

__all__ = [
    "FIRST_IR_WITH_DEFAULTS",
    "FIRST_IR_WITH_OPSETS",
    "NODE_VALUES",
    "Body",
    "CycleError",
    "FunctionKey",
    "FunctionTable",
    "GraphError",
    "NameSource",
    "Slice",
    "Unhider",
    "ValueIndex",
    "all_names",
    "attribute_graphs",
    "backward_slice",
    "bind_attributes",
    "bound_function",
    "call_key",
    "call_keys",
    "canonical_domain",
    "captures",
    "copy_of",
    "data_flow",
    "declare_required_inputs",
    "declared_names",
    "declared_types",
    "deeper",
    "defined_names",
    "dependency_order",
    "describe_function",
    "describe_node",
    "describe_node_by",
    "describe_operator",
    "expect",
    "expect_body",
    "expect_names",
    "function_key",
    "initializer_names",
    "input_names",
    "is_bare_node",
    "keep_only",
    "listed",
    "model_bodies",
    "node_names",
    "node_reads",
    "opset_version",
    "opset_versions",
    "output_names",
    "prefix_values",
    "printable",
    "quote",
    "quote_all",
    "remove_dead_nodes",
    "rename_values",
    "reorder",
    "replace_strings",
    "replace_uses",
    "resolve_attributes",
    "root_bodies",
    "set_node_names",
    "set_opset_version",
    "sharding_specs",
    "sort_topologically",
    "subgraphs",
    "subgraphs_by_position",
    "tensor_info",
    "walk_bodies",
    "walk_nodes",
    "wired",
]
