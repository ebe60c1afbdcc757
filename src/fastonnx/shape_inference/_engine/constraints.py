"""What an operator's schema says about types: which it allows, and which its outputs must have."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import ELEMENT_TYPES, type_name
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
_TENSOR_STRINGS = {number: f"tensor({type_name(number)})" for number in ELEMENT_TYPES if number}


def type_string(known: Type) -> str | None:
    """The type as schemas spell it, or None if a part of it is unknown."""
    if type(known) is Tensor and known.elem_type in _TENSOR_STRINGS:
        return _TENSOR_STRINGS[known.elem_type]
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
    formal = formal_parameters(schema.inputs, len(inputs))
    actual = (*inputs[: len(formal)], *outputs)
    count = len(formal)
    formal += formal_parameters(schema.outputs, len(outputs))

    def subject(position: int) -> str:
        return f"input {{{position}}}" if position < count else f"the output {quote(formal[position].name)}"

    bound: dict[str, tuple[int, str]] = {}
    for position, parameter in enumerate(formal):
        known = actual[position]
        if known is None or not (spelled := type_string(known)):
            continue
        if spelled not in parameter.allowed_types:
            allowed = sorted(parameter.allowed_types)
            choices = ", ".join(allowed[:_MOST_LISTED]) + (", ..." if len(allowed) > _MOST_LISTED else "")
            verdict = f"{schema.name} version {schema.since_version} allows {choices}"
            raise Contradiction("type-constraint", f"{subject(position)} has type {spelled}, but {verdict}")
        if parameter.is_homogeneous:
            first, first_type = bound.setdefault(parameter.type_str, (position, spelled))
            if first_type != spelled:
                both = f"{subject(first)} has type {first_type} and {subject(position)} has type {spelled}"
                raise Contradiction("type-constraint", f"{both}, but they must be the same")
