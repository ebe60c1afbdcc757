"""Infers the type and shape of every value, with formulas for sizes that vary."""

from fastonnx._errors import InferenceError
from fastonnx.shape_inference import _rules  # noqa: F401 (registers them)
from fastonnx.shape_inference._algebra import UNKNOWN, Dim, Formula, fresh, maximum, minimum, parse_dim, product
from fastonnx.shape_inference._context import GraphInferencer, InferenceContext
from fastonnx.shape_inference._failures import Contradiction
from fastonnx.shape_inference._faults import Fault
from fastonnx.shape_inference._models import infer, infer_shapes, infer_shapes_path
from fastonnx.shape_inference._nodes import infer_function_output_types, infer_node_outputs
from fastonnx.shape_inference._query import Shapes
from fastonnx.shape_inference._registry import rule, value_rule
from fastonnx.shape_inference._sizes import fix_input_sizes
from fastonnx.shape_inference._toolkit import broadcast, normalize_axis
from fastonnx.shape_inference._type_algebra import (
    SymbolTable,
    check_shapes_and_types,
    get_elem_type,
    has_shape,
    materialize_symbolic_shape,
    merge_shapes_and_types,
    mutable_shape,
    propagate_elem_type,
    propagate_shape,
    remove_dimension,
    remove_dimensions,
    set_elem_type,
    union_type_info,
)
from fastonnx.shape_inference._types import UNTYPED, MapOf, Opaque, OptionalOf, SequenceOf, SparseTensor, Tensor, Type
from fastonnx.shape_inference._why import Loss

__all__ = [
    "UNKNOWN",
    "UNTYPED",
    "Contradiction",
    "Dim",
    "Fault",
    "Formula",
    "GraphInferencer",
    "InferenceContext",
    "InferenceError",
    "Loss",
    "MapOf",
    "Opaque",
    "OptionalOf",
    "SequenceOf",
    "Shapes",
    "SparseTensor",
    "SymbolTable",
    "Tensor",
    "Type",
    "broadcast",
    "check_shapes_and_types",
    "fix_input_sizes",
    "fresh",
    "get_elem_type",
    "has_shape",
    "infer",
    "infer_function_output_types",
    "infer_node_outputs",
    "infer_shapes",
    "infer_shapes_path",
    "materialize_symbolic_shape",
    "maximum",
    "merge_shapes_and_types",
    "minimum",
    "mutable_shape",
    "normalize_axis",
    "parse_dim",
    "product",
    "propagate_elem_type",
    "propagate_shape",
    "remove_dimension",
    "remove_dimensions",
    "rule",
    "set_elem_type",
    "union_type_info",
    "value_rule",
]
