"""What follows from the schemas alone: where an operator changes, and whether a node fits a version of it."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._graph import printable, quote
from fastonnx.defs import OpSchema, find_schema, operator_versions
from fastonnx.shape_inference import Contradiction, Type, check_constraints
from fastonnx.version_converter._draft import Draft, default_of, without_trailing_gaps
from fastonnx.version_converter._errors import Refusal, require

ANY_CONSTANT_SINCE = 9


def schema_at(op_type: str, opset: int) -> OpSchema:
    schema = find_schema(op_type, opset)
    if schema is None:
        raise Refusal(f"it would take {op_type}, which exists only from opset {operator_versions(op_type)[0]}")
    return schema


def changes_between(op_type: str, source: int, target: int) -> list[int]:
    """The `since_version` of each schema that a node enters on the way up, or leaves on the way down, in that order."""
    crossed = [since for since in operator_versions(op_type) if min(source, target) < since <= max(source, target)]
    return crossed if source < target else crossed[::-1]


def differ_only_in_types(first: OpSchema, second: OpSchema) -> bool:
    def outline(schema: OpSchema) -> object:
        return (
            {name: (each.type, each.required, each.plain_default) for name, each in schema.attributes.items()},
            [parameter.option for parameter in schema.inputs],
            [parameter.option for parameter in schema.outputs],
            schema.deprecated,
        )

    return outline(first) == outline(second)


def check_signature(node: Draft, schema: OpSchema, when: str) -> None:
    """Raises Refusal unless the node has the inputs, outputs and attributes that the schema needs."""
    for noun, names, formals, least, most in (
        ("input", node.inputs, schema.inputs, schema.min_input, schema.max_input),
        ("output", node.outputs, schema.outputs, schema.min_output, schema.max_output),
    ):
        count = len(without_trailing_gaps(names))
        require(count <= most, f"it has {count} {noun}s, but {schema.name} has at most {most} {when}")
        for index, formal in enumerate(formals[:least]):
            is_optional = formal.option is OpSchema.FormalParameterOption.Optional
            is_given = index < count and (names[index] or formal.option is OpSchema.FormalParameterOption.Variadic)
            require(is_optional or is_given, f"the {noun} {quote(formal.name)} is required {when}")
    for name, declared in schema.attributes.items():
        given = node.attributes.get(name)
        require(given is not None or not declared.required, f"the attribute {quote(name)} is required {when}")
        fits = given is None or given.type == declared.type
        require(fits, f"the attribute {quote(name)} must be {declared.type.name} {when}")


def drop_newer_attributes(node: Draft, newer: OpSchema, older: OpSchema) -> None:
    """An attribute that the older version lacks can go only if it has its default value."""
    for name in [name for name in node.attributes if name in newer.attributes and name not in older.attributes]:
        value = node.pop(name)
        shown = "" if value is None else f" = {shown_value(value)}"
        is_default = value is not None and value == default_of(newer, name)
        require(is_default, f"the attribute {name}{shown} needs opset {newer.since_version}")


def shown_value(value: object) -> str:
    if isinstance(value, str):
        return quote(value)
    return printable(str(list(value) if isinstance(value, tuple) else value))


def check_types(op_type: str, opset: int, inputs: Sequence[Type | None], outputs: Sequence[Type]) -> None:
    # A Constant that is no float becomes an initializer in the end.
    schema = schema_at(op_type, max(opset, ANY_CONSTANT_SINCE) if op_type == "Constant" else opset)
    try:
        check_constraints(schema, tuple(inputs), tuple(outputs))
    except Contradiction as failure:
        raise Refusal(failure.cause) from None
