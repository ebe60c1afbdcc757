"""What an operator's schema says about types: which it allows, and which its outputs must have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fastonnx._element_types import type_name
from fastonnx._graph import quote
from fastonnx._symbolic import (
    UNTYPED,
    Contradiction,
    MapOf,
    Opaque,
    OptionalOf,
    SequenceOf,
    Shaped,
    Tensor,
    Type,
    read_type,
    without_shapes,
)
from fastonnx.defs import OpSchema, string_to_type
from fastonnx.shape_inference._rules._registry import Inputs, Outputs

_MOST_LISTED = 16


def type_string(known: Type) -> str | None:
    """The type as schemas spell it, or None if a part of it is unknown."""
    if isinstance(known, Shaped):
        kind = "tensor" if isinstance(known, Tensor) else "sparse_tensor"
        return f"{kind}({type_name(known.elem_type)})" if known.elem_type else None
    if isinstance(known, Opaque):
        return f"opaque({known.domain},{known.name})" if known.domain else f"opaque({known.name})"
    if not isinstance(known, SequenceOf | OptionalOf | MapOf) or (inner := type_string(known.element)) is None:
        return None
    if isinstance(known, MapOf):
        return f"map({type_name(known.key_type)},{inner})" if known.key_type else None
    return f"{'seq' if isinstance(known, SequenceOf) else 'optional'}({inner})"


def formal_parameters(formal: Sequence[OpSchema.FormalParameter], count: int) -> list[OpSchema.FormalParameter]:
    """The formal parameter for each of `count` actual ones, as far as there are any."""
    variadic = formal and formal[-1].option is OpSchema.FormalParameterOption.Variadic
    return [*formal[:count], *[formal[-1]] * (count - len(formal))] if variadic else list(formal[:count])


def implied_outputs(schema: OpSchema | None, inputs: Inputs, count: int) -> Outputs:
    """The kinds and element types that follow from the type variables alone."""
    if schema is None:
        return (UNTYPED,) * count
    bound = {
        parameter.type_str: known
        for parameter, known in reversed(list(zip(formal_parameters(schema.inputs, len(inputs)), inputs, strict=False)))
        if known is not None and parameter.is_homogeneous and type_string(known)
    }
    outputs = []
    for parameter in formal_parameters(schema.outputs, count):
        if parameter.is_homogeneous and parameter.type_str in bound:
            outputs.append(without_shapes(bound[parameter.type_str]))
        elif len(parameter.allowed_types) == 1:
            outputs.append(without_shapes(read_type(string_to_type(*parameter.allowed_types))))
        else:
            outputs.append(UNTYPED)
    return (*outputs, *[UNTYPED] * (count - len(outputs)))


def check_constraints(schema: OpSchema, inputs: Inputs, outputs: Outputs) -> None:
    """Raises Contradiction if a type is not allowed, or if one type variable stands for two types."""
    bound: dict[str, tuple[str, str]] = {}
    for subject, parameter, spelled in _typed_parameters(schema, inputs, outputs):
        if spelled not in parameter.allowed_types:
            allowed = sorted(parameter.allowed_types)
            choices = ", ".join(allowed[:_MOST_LISTED]) + (", ..." if len(allowed) > _MOST_LISTED else "")
            operator = f"{schema.name} version {schema.since_version}"
            raise Contradiction("type-constraint", f"{subject} has type {spelled}, but {operator} allows {choices}")
        if parameter.is_homogeneous:
            first, first_type = bound.setdefault(parameter.type_str, (subject, spelled))
            if first_type != spelled:
                cause = f"{first} has type {first_type} and {subject} has type {spelled}, but they must be the same"
                raise Contradiction("type-constraint", cause)


def _typed_parameters(
    schema: OpSchema, inputs: Inputs, outputs: Outputs
) -> Iterator[tuple[str, OpSchema.FormalParameter, str]]:
    for index, (parameter, known) in enumerate(
        zip(formal_parameters(schema.inputs, len(inputs)), inputs, strict=False)
    ):
        if known is not None and (spelled := type_string(known)):
            yield f"input {{{index}}}", parameter, spelled
    for parameter, known in zip(formal_parameters(schema.outputs, len(outputs)), outputs, strict=False):
        if spelled := type_string(known):
            yield f"the output {quote(parameter.name)}", parameter, spelled
