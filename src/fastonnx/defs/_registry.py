"""The schemas in force: the standard's, parsed when first asked for, and those that users register."""

from __future__ import annotations

from functools import cache
from typing import overload

from fastonnx.defs._parameters import SchemaError
from fastonnx.defs._schema import OpSchema, newest_up_to
from fastonnx.defs._table import parse_schema, read_table, split_versions

ONNX_DOMAIN = ""
ONNX_ML_DOMAIN = "ai.onnx.ml"
AI_ONNX_PREVIEW_DOMAIN = "ai.onnx.preview"
AI_ONNX_PREVIEW_TRAINING_DOMAIN = "ai.onnx.preview.training"

_NEWEST = 2**63 - 1


class _Registry:
    """An operator is text until it is looked up, and so is each of its versions."""

    changes = 0  # On the class, so that to ask does not read the table.

    def __init__(self) -> None:
        self.ranges, blocks = read_table()
        self.operators: dict[tuple[str, str], str | dict[int, str | OpSchema]] = {**blocks}

    def versions(self, op_type: str, domain: str) -> dict[int, str | OpSchema]:
        entry = self.operators.get((domain, op_type), {})
        if isinstance(entry, str):
            entry = self.operators[domain, op_type] = {**split_versions(entry)}
        return entry


_registry = cache(_Registry)


def generation() -> int:
    """A number that changes whenever the registry does, for those who memoise look-ups. It starts at 0."""
    return _Registry.changes


def find_schema(op_type: str, opset: int = _NEWEST, domain: str = ONNX_DOMAIN) -> OpSchema | None:
    """The schema in force at an opset, if any. It is the registry's own object, which callers must not change."""
    versions = _registry().versions(op_type, domain)
    since = newest_up_to(versions, opset)
    if since is None:
        return None
    schema = versions[since]
    if isinstance(schema, str):
        schema = versions[since] = parse_schema(domain, op_type, schema)
    return schema


def operator_versions(op_type: str, domain: str = ONNX_DOMAIN) -> list[int]:
    """The `since_version` of each of an operator's schemas, oldest first."""
    return sorted(_registry().versions(op_type, domain))


def operator_names(domain: str = ONNX_DOMAIN) -> list[str]:
    """The operators of a domain at any opset, sorted."""
    return sorted(name for owner, name in _registry().operators if owner == domain)


def _version_and_domain(second: int | str | None, domain: str) -> tuple[int, str]:
    """In onnx, the argument after the operator is either the version or the domain."""
    if isinstance(second, str):
        return _NEWEST, second
    return _NEWEST if second is None else second, domain


@overload
def has(op_type: str, domain: str = "") -> bool: ...
@overload
def has(op_type: str, max_inclusive_version: int, domain: str = "") -> bool: ...
def has(op_type: str, max_inclusive_version: int | str | None = None, domain: str = "") -> bool:  # type: ignore[misc]
    """Whether the operator has a schema: at any opset, or at `max_inclusive_version`."""
    opset, domain = _version_and_domain(max_inclusive_version, domain)
    return newest_up_to(_registry().versions(op_type, domain), opset) is not None


@overload
def get_schema(op_type: str, max_inclusive_version: int, domain: str = "") -> OpSchema: ...
@overload
def get_schema(op_type: str, domain: str = "") -> OpSchema: ...
def get_schema(  # type: ignore[misc]
    op_type: str, max_inclusive_version: int | str | None = None, domain: str = ""
) -> OpSchema:
    """A copy of the operator's newest schema, or of the one in force at opset `max_inclusive_version`.

    Raises:
        SchemaError: there is none.
    """
    opset, domain = _version_and_domain(max_inclusive_version, domain)
    schema = find_schema(op_type, opset, domain)
    if schema is None:
        version = "" if opset == _NEWEST else f" version '{opset}'"
        raise SchemaError(f"No schema registered for '{op_type}'{version} and domain '{domain}'!")
    return schema.__copy__()


def get_all_schemas() -> list[OpSchema]:
    """The newest schema of every operator, by domain and name."""
    return [get_schema(name, domain) for domain, name in sorted(_registry().operators)]


def get_all_schemas_with_history() -> list[OpSchema]:
    """Every schema of every operator, by domain, name and version."""
    return [
        get_schema(name, version, domain)
        for domain, name in sorted(_registry().operators)
        for version in operator_versions(name, domain)
    ]


def get_function_ops() -> list[OpSchema]:
    """The newest schemas that have a function body, fixed or context-dependent."""
    return [schema for schema in get_all_schemas() if schema.all_function_opset_versions]


def schema_version_map() -> dict[str, tuple[int, int]]:
    """The first and last opset of each known domain."""
    return dict(_registry().ranges)


def set_domain_to_version(domain: str, min_version: int, max_version: int, last_release_version: int = -1) -> None:
    """Sets the first and last opset of a domain. Nothing here tells released opsets from others."""
    registry = _registry()
    registry.ranges[domain] = (min_version, max_version)
    _Registry.changes += 1


def onnx_opset_version() -> int:
    """The newest opset of `ai.onnx`."""
    return _registry().ranges[ONNX_DOMAIN][1]


def onnx_ml_opset_version() -> int:
    """The newest opset of `ai.onnx.ml`."""
    return _registry().ranges[ONNX_ML_DOMAIN][1]


def register_schema(schema: OpSchema) -> None:
    """Adds a copy of the schema, and widens its domain's range of opsets to include it.

    Raises:
        SchemaError: that version of the operator is already registered.
    """
    if not isinstance(schema, OpSchema):
        raise TypeError(f"expected an OpSchema, not {type(schema).__name__}")
    registry = _registry()
    name, domain, version = schema.name, schema.domain, schema.since_version
    versions = registry.versions(name, domain)
    if version in versions:
        raise SchemaError(
            f"Trying to register schema with name {name} (domain: {domain} version: {version}), "
            "but it is already registered. Call deregister_schema first to replace it."
        )
    registry.operators[domain, name] = {**versions, version: schema.__copy__()}
    first, last = registry.ranges.get(domain, (version, version))
    set_domain_to_version(domain, min(first, version), max(last, version))


def deregister_schema(op_type: str, version: int, domain: str) -> None:
    """Removes the schema whose `since_version` is `version`.

    Raises:
        SchemaError: there is none.
    """
    registry = _registry()
    versions = registry.versions(op_type, domain)
    if version not in versions:
        raise SchemaError(
            f"Attempting to deregister an unregistered schema with name: {op_type} domain: {domain} version: {version}"
        )
    del versions[version]
    if not versions:
        del registry.operators[domain, op_type]
    _Registry.changes += 1
