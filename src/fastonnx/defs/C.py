"""`defs.C`: the names of onnx's compiled `defs` module, which onnx exports and converters call."""

from fastonnx.defs._parameters import SchemaError
from fastonnx.defs._registry import (
    deregister_schema,
    get_all_schemas,
    get_all_schemas_with_history,
    get_schema,
    register_schema,
    schema_version_map,
    set_domain_to_version,
)
from fastonnx.defs._registry import has as has_schema
from fastonnx.defs._schema import OpSchema

__all__ = [
    "OpSchema",
    "SchemaError",
    "deregister_schema",
    "get_all_schemas",
    "get_all_schemas_with_history",
    "get_schema",
    "has_schema",
    "register_schema",
    "schema_version_map",
    "set_domain_to_version",
]
