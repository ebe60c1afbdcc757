"""Reads `schemas.txt`, the generated table of the standard's operators, one schema at a time.

Blank lines divide it into blocks. The first gives each domain's range of opsets. Every other is one operator:

    DOMAIN NAME
    since VERSION DETERMINISM [deprecated] [experimental] [inference] [propagation]
      type T tensor({float,double}) | seq(tensor({float}))
      input|output NAME TYPE [OPTION] [DIFFERENTIABILITY] [heterogeneous] [MIN_ARITY]
      attribute NAME TYPE [required | = VALUE...]
      function|context-function OPSET...
    since ...

It is not JSON because importing that parser takes longer than reading the operators of a model.
"""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from fastonnx.defs._parameters import (
    Attribute,
    AttrType,
    DifferentiationCategory,
    FormalParameter,
    FormalParameterOption,
    NodeDeterminism,
    SupportType,
    TypeConstraintParam,
)
from fastonnx.defs._schema import OpSchema, canonical_types

_PATH = os.path.join(os.path.dirname(__file__), "schemas.txt")
_PARAMETER_FLAGS: dict[str, dict[str, Any]] = {
    "Optional": {"param_option": FormalParameterOption.Optional},
    "Variadic": {"param_option": FormalParameterOption.Variadic},
    "Differentiable": {"differentiation_category": DifferentiationCategory.Differentiable},
    "NonDifferentiable": {"differentiation_category": DifferentiationCategory.NonDifferentiable},
    "heterogeneous": {"is_homogeneous": False},
}


def read_table() -> tuple[dict[str, tuple[int, int]], dict[tuple[str, str], str]]:
    """The first and last opset of each domain, and the unparsed block of each (domain, operator)."""
    with open(_PATH, encoding="utf-8") as file:
        header, *blocks = file.read().split("\n\n")
    ranges = {}
    for line in header.splitlines()[1:]:
        domain, first, last = line.split()
        ranges[_domain(domain)] = (int(first), int(last))
    operators = {}
    for block in blocks:
        domain, name = block[: block.index("\n")].split()
        operators[_domain(domain), name] = block
    return ranges, operators


def _domain(written: str) -> str:
    return "" if written == "ai.onnx" else written


def split_versions(block: str) -> dict[int, str]:
    """The unparsed text of each version of an operator."""
    return {int(text[: text.index(" ")]): text for text in block.split("\nsince ")[1:]}


def parse_schema(domain: str, name: str, text: str) -> OpSchema:
    """The schema that one text from `split_versions` describes."""
    heading, *lines = text.splitlines()
    version, determinism, *flags = heading.split()
    page = f"onnx_{domain.replace('.', '')}_{name}"
    schema = OpSchema(name, domain, int(version), f"https://onnx.ai/onnx/operators/{page}.html")
    schema._standard = (domain, name)
    schema._determinism = NodeDeterminism[determinism]
    schema.file = _PATH
    schema.deprecated = "deprecated" in flags
    schema.support_level = SupportType.EXPERIMENTAL if "experimental" in flags else SupportType.COMMON
    schema.has_type_and_shape_inference_function = "inference" in flags
    schema.has_data_propagation_function = "propagation" in flags

    parameters: dict[str, list[FormalParameter]] = {"input": [], "output": []}
    constraints, attributes = [], []
    allowed: dict[str, frozenset[str]] = {}
    for line in lines:
        kind, rest = line.split(maxsplit=1)
        if kind == "type":
            constraint, allowed[constraint.type_param_str] = _constraint(rest)
            constraints.append(constraint)
        elif kind == "attribute":
            attributes.append(_attribute(*rest.split()))
        elif kind == "function":
            schema._functions = dict.fromkeys(map(int, rest.split()))
        elif kind == "context-function":
            schema._function_builders = dict.fromkeys(map(int, rest.split()))
        else:
            parameters[kind].append(_parameter(allowed, *rest.split()))
    schema._set_signature(parameters["input"], parameters["output"], constraints, attributes)
    return schema


@cache
def _constraint(text: str) -> tuple[TypeConstraintParam, frozenset[str]]:
    variable, groups = text.split(maxsplit=1)
    types = []
    for group in groups.split(" | "):
        before, elements, after = group.replace("}", "{").split("{")
        types += [before + element + after for element in elements.split(",")]
    # Maps are the only types that the standard does not spell in canonical form.
    return TypeConstraintParam(variable, types), canonical_types(types) if "map(" in groups else frozenset(types)


def _parameter(allowed: dict[str, frozenset[str]], name: str, type_str: str, *flags: str) -> FormalParameter:
    options: dict[str, Any] = {}
    for flag in flags:
        options |= _PARAMETER_FLAGS.get(flag) or {"min_arity": int(flag)}
    return FormalParameter(name, type_str, **options)._allowing(allowed.get(type_str, frozenset([type_str])))


def _attribute(name: str, kind: str, mark: str = "", *literals: str) -> Attribute:
    attribute = Attribute(name, AttrType[kind], required=mark == "required")
    if mark == "=":
        values = tuple(_literal(kind, literal) for literal in literals)
        vars(attribute)["_plain_default"] = values if kind.endswith("S") else values[0]
    return attribute


def _literal(kind: str, text: str) -> int | float | bytes:
    if kind.startswith("STRING"):
        return text[1:-1].encode()
    return float(text) if kind.startswith("FLOAT") else int(text)
