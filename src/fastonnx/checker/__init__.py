"""Whether a model is valid: `check_model` raises on the first error, and `diagnose` returns every problem."""

from fastonnx._errors import ValidationError
from fastonnx._limits import MAX_PROTOBUF_BYTES as MAXIMUM_PROTOBUF
from fastonnx._proto import IR_VERSION as IR_VERSION
from fastonnx.checker import C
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

# isort: split
# For fastonnx's own packages, and no promise to users.
from fastonnx.checker._operators import CLOSED_DOMAINS as CLOSED_DOMAINS
from fastonnx.checker._operators import EXPERIMENTAL_OPERATORS as EXPERIMENTAL_OPERATORS
from fastonnx.checker._operators import schema_problems as schema_problems
from fastonnx.checker._problems import counted as counted
from fastonnx.checker._problems import error as error
from fastonnx.checker._spelling import Speller as Speller
from fastonnx.checker._spelling import did_you_mean as did_you_mean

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
