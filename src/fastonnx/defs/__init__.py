"""What each operator is: the schemas of the standard domains, and a registry for your own."""

from typing import TYPE_CHECKING

from fastonnx._lazy import lazy_exports
from fastonnx.defs import C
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

# isort: split
# For fastonnx's own packages, and no promise to users.
from fastonnx.defs._parameters import plain_value as plain_value
from fastonnx.defs._registry import find_schema as find_schema
from fastonnx.defs._registry import generation as generation
from fastonnx.defs._registry import operator_names as operator_names
from fastonnx.defs._registry import operator_versions as operator_versions
from fastonnx.defs._registry import schema_version_map as schema_version_map

if TYPE_CHECKING:
    from fastonnx.defs._arguments import Readers as Readers
    from fastonnx.defs._arguments import attribute_argument as attribute_argument
    from fastonnx.defs._binding import InputParameter as InputParameter
    from fastonnx.defs._binding import Signature as Signature
    from fastonnx.defs._by_version import ByVersion as ByVersion
    from fastonnx.defs._choices import choices_of as choices_of
    from fastonnx.defs._choices import unknown_word as unknown_word
    from fastonnx.defs._expanding import bound_body as bound_body
    from fastonnx.defs._expanding import with_defaults as with_defaults
    from fastonnx.defs._resolving import callable_functions as callable_functions
    from fastonnx.defs._resolving import called_function as called_function
    from fastonnx.defs._traits import NO_TRAITS as NO_TRAITS
    from fastonnx.defs._traits import Traits as Traits
    from fastonnx.defs._traits import traits_of as traits_of
else:
    __getattr__ = lazy_exports(
        __name__,
        _arguments="Readers attribute_argument",
        _binding="InputParameter Signature",
        _by_version="ByVersion",
        _choices="choices_of unknown_word",
        _expanding="bound_body with_defaults",
        _resolving="callable_functions called_function",
        _traits="NO_TRAITS Traits traits_of",
    )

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
