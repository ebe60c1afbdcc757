"""The function bodies of the standard's operators, written on demand for the opset that is asked for.

Each family's module defines its operators with `@defines`. `schemas.txt` says which versions have a body, and whether
it is fixed or depends on the node.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastonnx._graph import all_names, subgraphs
from fastonnx._proto import TypeProto
from fastonnx.defs._bodies import (  # noqa: F401 - importing a family registers it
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
from fastonnx.defs._bodies.definitions import DEFINITIONS
from fastonnx.defs._bodies.values import Reference, Unwritable, Value, require
from fastonnx.defs._bodies.writer import Writer
from fastonnx.defs._parameters import FormalParameterOption, plain_value
from fastonnx.defs._registry import onnx_opset_version
from fastonnx.defs._type_strings import string_to_type

if TYPE_CHECKING:
    from collections.abc import Sequence

    from fastonnx._proto import FunctionProto, NodeProto
    from fastonnx.defs._parameters import FormalParameter
    from fastonnx.defs._schema import OpSchema

# The opset of `ai.onnx` that the bodies of other domains import: their own version says nothing about it.
_OPSET_FOR_OTHER_DOMAINS = 26


def fixed_body(schema: OpSchema, opset_version: int) -> FunctionProto:
    """The body that serves every node: it refers to the node's attributes, and works for any element type."""
    op = Writer(_standard_opset(schema, opset_version), schema.since_version, len(schema._outputs))
    inputs = [op.input(parameter.name, _only_type(parameter)) for parameter in schema._inputs]
    references = {name: Reference(name, attribute.type) for name, attribute in schema._attributes.items()}
    return _written(schema, op, inputs, references)


def context_body(
    schema: OpSchema, opset_version: int, node: NodeProto, types: Sequence[TypeProto]
) -> FunctionProto | None:
    """The body for one node, with as many inputs and outputs as it has, or None if it is invalid or too vague."""
    taken = {name for graph in subgraphs(node) for name in all_names(graph)}
    op = Writer(_standard_opset(schema, opset_version), schema.since_version, len(node.output), taken)
    try:
        require(schema.min_output <= len(node.output) <= schema.max_output)
        return _written(schema, op, _inputs(schema, op, node, types), _attribute_values(schema, node))
    except Unwritable:
        return None


def _standard_opset(schema: OpSchema, opset_version: int) -> int:
    assert schema._standard is not None
    domain, _ = schema._standard
    return _OPSET_FOR_OTHER_DOMAINS if domain else min(opset_version, onnx_opset_version())


def _written(schema: OpSchema, op: Writer, inputs: Sequence[Value | None], attributes: dict[str, Any]) -> FunctionProto:
    assert schema._standard is not None
    _, name = schema._standard
    result = DEFINITIONS[name](op, *inputs, **attributes)
    results = [result] if isinstance(result, Value) else result[: op.output_count]
    body = op.function(results, [parameter.name for parameter in _formals(schema._outputs, op.output_count)])
    body.attribute.extend(schema._attributes)
    return body


def _formals(parameters: Sequence[FormalParameter], count: int) -> list[FormalParameter]:
    """The parameter of each of a node's inputs or outputs. A variadic one, which is last, repeats."""
    return [parameters[min(position, len(parameters) - 1)] for position in range(count)]


def _only_type(parameter: FormalParameter) -> TypeProto:
    return string_to_type(*parameter._types) if len(parameter._types) == 1 else TypeProto()


def _inputs(schema: OpSchema, op: Writer, node: NodeProto, types: Sequence[TypeProto]) -> list[Value | None]:
    require(schema.min_input <= len(node.input) <= schema.max_input)
    values: list[Value | None] = []
    for position, parameter in enumerate(_formals(schema._inputs, len(node.input))):
        given = position < len(types) and types[position].WhichOneof("value")
        value = op.input(parameter.name, types[position] if given else _only_type(parameter))
        require(node.input[position] or parameter.option is FormalParameterOption.Optional)
        require(value.element is None or f"tensor({value.element.text_name})" in parameter._types)
        values.append(value if node.input[position] else None)
    return values


def _attribute_values(schema: OpSchema, node: NodeProto) -> dict[str, Any]:
    """Every attribute of the schema: the node's value, or else the default, or else None. Strings are bytes."""
    values = {name: attribute._plain_default for name, attribute in schema._attributes.items()}
    for given in node.attribute:
        if (declared := schema._attributes.get(given.name)) is not None:
            require(given.type == declared.type and not given.ref_attr_name)
            values[given.name] = given.g if given.type == given.GRAPH else plain_value(given)
    require(all(values[name] is not None for name, attribute in schema._attributes.items() if attribute.required))
    return values
