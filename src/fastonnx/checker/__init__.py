"""Whether a model is valid: `check_model` raises on the first error, and `diagnose` returns every problem."""

from fastonnx._errors import ValidationError
from fastonnx._limits import MAX_PROTOBUF_BYTES as MAXIMUM_PROTOBUF
from fastonnx._proto import IR_VERSION as IR_VERSION
from fastonnx.checker import _c as C
from fastonnx.checker._api import (
    check_attribute,
    check_function,
    check_graph,
    check_model,
    check_node,
    check_sparse_tensor,
    check_tensor,
    check_value_info,
    diagnose,
)
from fastonnx.checker._contexts import DEFAULT_CONTEXT, LEXICAL_SCOPE_CONTEXT
from fastonnx.checker._problems import Problem

__all__ = [
    "DEFAULT_CONTEXT",
    "LEXICAL_SCOPE_CONTEXT",
    "MAXIMUM_PROTOBUF",
    "C",
    "Problem",
    "ValidationError",
    "check_attribute",
    "check_function",
    "check_graph",
    "check_model",
    "check_node",
    "check_sparse_tensor",
    "check_tensor",
    "check_value_info",
    "diagnose",
]
