"""What each operator is: the schemas of the standard domains, and a registry for your own."""

from fastonnx.defs import _c as C
from fastonnx.defs._parameters import SchemaError
from fastonnx.defs._registry import (
    AI_ONNX_PREVIEW_DOMAIN,
    AI_ONNX_PREVIEW_TRAINING_DOMAIN,
    ONNX_DOMAIN,
    ONNX_ML_DOMAIN,
    deregister_schema,
    get_all_schemas,
    get_all_schemas_with_history,
    get_function_ops,
    get_schema,
    has,
    onnx_ml_opset_version,
    onnx_opset_version,
    register_schema,
)
from fastonnx.defs._schema import OpSchema
from fastonnx.defs._type_strings import string_to_type, type_to_string

__all__ = [
    "AI_ONNX_PREVIEW_DOMAIN",
    "AI_ONNX_PREVIEW_TRAINING_DOMAIN",
    "ONNX_DOMAIN",
    "ONNX_ML_DOMAIN",
    "C",
    "OpSchema",
    "SchemaError",
    "deregister_schema",
    "get_all_schemas",
    "get_all_schemas_with_history",
    "get_function_ops",
    "get_schema",
    "has",
    "onnx_ml_opset_version",
    "onnx_opset_version",
    "register_schema",
    "string_to_type",
    "type_to_string",
]
