"""Infers the type and shape of every value, with formulas for sizes that vary."""

from typing import TYPE_CHECKING

from fastonnx._errors import InferenceError
from fastonnx._lazy import lazy_exports
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Dim,
    Formula,
    MapOf,
    Opaque,
    OptionalOf,
    SequenceOf,
    SparseTensor,
    Tensor,
    Type,
    broadcast,
    fresh,
    maximum,
    minimum,
    normalize_axis,
    parse_dim,
    product,
)
from fastonnx.shape_inference import _rules  # noqa: F401 (registers them)
from fastonnx.shape_inference._compat.nodes import infer_function_output_types, infer_node_outputs
from fastonnx.shape_inference._compat.type_algebra import (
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
from fastonnx.shape_inference._engine.context import GraphInferencer, InferenceContext
from fastonnx.shape_inference._models import infer, infer_shapes, infer_shapes_path
from fastonnx.shape_inference._results.faults import Fault
from fastonnx.shape_inference._results.query import Shapes
from fastonnx.shape_inference._results.why import Loss
from fastonnx.shape_inference._rules._registry import rule, value_rule
from fastonnx.shape_inference._sizes import fix_input_sizes

# isort: split
# For fastonnx's own packages, and no promise to users.
from fastonnx.shape_inference._engine.constraints import check_constraints as check_constraints
from fastonnx.shape_inference._engine.constraints import formal_parameters as formal_parameters
from fastonnx.shape_inference._engine.constraints import type_string as type_string
from fastonnx.shape_inference._engine.declared import declared_in as declared_in
from fastonnx.shape_inference._engine.scope import InferredBody as InferredBody
from fastonnx.shape_inference._engine.state import with_input_names as with_input_names
from fastonnx.shape_inference._nodes import NodeInferencer as NodeInferencer
from fastonnx.shape_inference._results.faults import DECLARED_CODES as DECLARED_CODES
from fastonnx.shape_inference._sizes import input_symbols as input_symbols

if TYPE_CHECKING:
    from fastonnx.shape_inference._report import Report as Report
    from fastonnx.shape_inference._report import UnknownValueError as UnknownValueError
    from fastonnx.shape_inference._report import ValueReport as ValueReport
    from fastonnx.shape_inference._report import report_shapes as report_shapes
else:
    __getattr__ = lazy_exports(__name__, _report="Report UnknownValueError ValueReport report_shapes")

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
