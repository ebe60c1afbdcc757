"""The function bodies of the standard's operators, written on demand for the opset that is asked for.

Each family's module defines its operators with `@defines`. `schemas.txt` says which versions have a body, and whether
it is fixed or depends on the node.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastonnx._bodies import (  # noqa: F401 - importing a family registers it
    activations,
    attention,
    elementwise,
    generators,
    layout,
    losses,
    normalization,
    packing,
    products,
    recurrent,
    reductions,
    sequences,
)
from fastonnx._bodies.definitions import DEFINITIONS
from fastonnx._bodies.writer import BodyWriter, Unwritable, known_element, require
from fastonnx._graph import captures, subgraphs
from fastonnx._proto import TypeProto
from fastonnx.defs import OpSchema, onnx_opset_version, plain_value, string_to_type
from fastonnx.graph import OpsetError, Reference, Value

if TYPE_CHECKING:
    from collections.abc import Sequence

    from fastonnx._proto import FunctionProto, NodeProto

# The opset of `ai.onnx` that the bodies of other domains import: their own version says nothing about it.
_OPSET_FOR_OTHER_DOMAINS = 26


def fixed_body(schema: OpSchema, opset_version: int) -> FunctionProto:
    """The body that serves every node: it refers to the node's attributes, and works for any element type."""
    op = BodyWriter(_standard_opset(schema, opset_version), schema.since_version, len(schema.outputs))
    inputs = [op.input(parameter.name, _only_type(parameter)) for parameter in schema.inputs]
    references = {name: Reference(name, attribute.type.value) for name, attribute in schema.attributes.items()}
    return _written(schema, op, inputs, references)


def context_body(
    schema: OpSchema, opset_version: int, node: NodeProto, types: Sequence[TypeProto]
) -> FunctionProto | None:
    """The body for one node, with as many inputs and outputs as it has, or None if it is invalid or too vague."""
    captured = dict.fromkeys(name for graph in subgraphs(node) for name in captures(graph))
    op = BodyWriter(_standard_opset(schema, opset_version), schema.since_version, len(node.output), captured)
    try:
        require(schema.min_output <= len(node.output) <= schema.max_output)
        return _written(schema, op, _inputs(schema, op, node, types), _attribute_values(schema, node))
    except (Unwritable, OpsetError):
        return None


def _standard_opset(schema: OpSchema, opset_version: int) -> int:
    domain, _ = schema.standard_key
    return _OPSET_FOR_OTHER_DOMAINS if domain else min(opset_version, onnx_opset_version())


def _written(
    schema: OpSchema, op: BodyWriter, inputs: Sequence[Value | None], attributes: dict[str, Any]
) -> FunctionProto:
    _, name = schema.standard_key
    with op:
        result = DEFINITIONS[name](op, *inputs, **attributes)
    results = [result] if isinstance(result, Value) else result[: op.output_count]
    body = op.function(results, [parameter.name for parameter in _formals(schema.outputs, op.output_count)])
    body.attribute.extend(schema.attributes)
    return body


def _formals(parameters: Sequence[OpSchema.FormalParameter], count: int) -> list[OpSchema.FormalParameter]:
    """The parameter of each of a node's inputs or outputs. A variadic one, which is last, repeats."""
    return [parameters[min(position, len(parameters) - 1)] for position in range(count)]


def _only_type(parameter: OpSchema.FormalParameter) -> TypeProto:
    return string_to_type(*parameter.types) if len(parameter.types) == 1 else TypeProto()


def _inputs(schema: OpSchema, op: BodyWriter, node: NodeProto, types: Sequence[TypeProto]) -> list[Value | None]:
    require(schema.min_input <= len(node.input) <= schema.max_input)
    values: list[Value | None] = []
    for position, parameter in enumerate(_formals(schema.inputs, len(node.input))):
        given = position < len(types) and types[position].WhichOneof("value")
        value = op.input(parameter.name, types[position] if given else _only_type(parameter))
        require(node.input[position] or parameter.option is OpSchema.FormalParameterOption.Optional)
        element = known_element(value)
        require(element is None or f"tensor({element.text_name})" in parameter.types)
        values.append(value if node.input[position] else None)
    return values


def _attribute_values(schema: OpSchema, node: NodeProto) -> dict[str, Any]:
    """Every attribute of the schema: the node's value, or else the default, or else None. Strings are bytes."""
    values = {name: attribute.plain_default for name, attribute in schema.attributes.items()}
    for given in node.attribute:
        if (declared := schema.attributes.get(given.name)) is not None:
            require(given.type == declared.type and not given.ref_attr_name)
            values[given.name] = given.g if given.type == given.GRAPH else plain_value(given)
    require(all(values[name] is not None for name, attribute in schema.attributes.items() if attribute.required))
    return values
