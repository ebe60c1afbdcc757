"""The tables of what many nodes share, so that the page holds each once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

from fastonnx._element_types import type_name
from fastonnx._graph import printable, quote
from fastonnx._proto import TensorProto
from fastonnx._symbolic import UNKNOWN, Tensor, Type
from fastonnx.analysis import Amount, Uncountable, count_of
from fastonnx.graph import Graph, Node, Reference

_T = TypeVar("_T", bound=Hashable)

_MOST_ELEMENTS = 16
_LONGEST_TEXT = 300


class Numbering(dict[_T, int]):
    """Numbers things in order of first use."""

    def __missing__(self, key: _T) -> int:
        self[key] = len(self)
        return self[key]


def type_record(known: Type, figures: Numbering[Amount | None]) -> dict[str, Any]:
    record: dict[str, Any] = {"text": printable(str(known))}
    if isinstance(known, Tensor) and known.dims is not None:
        record["element"] = type_name(known.elem_type) if known.elem_type else "?"
        record["formulas"] = [printable(str(dim)) for dim in known.dims]
        try:
            record["dims"] = [figures[None if dim is UNKNOWN else count_of(dim)] for dim in known.dims]
        except Uncountable:
            record["dims"] = [figures[None]] * len(known.dims)
        if known.value:
            record["contents"] = _text(tuple(known.value)) if known.dims else _text(known.value[0])
    return record


def kind_record(node: Node, operator: str, category: str) -> dict[str, Any]:
    """What nodes of one operator and the same attributes have in common."""
    schema, given = node.operator.schema, node.given_attributes
    attributes: Mapping[str, object] = {} if node.op == "Constant" else node.attributes
    return {
        "operator": printable(operator),
        "category": category,
        "work": _work(node),
        "attributes": [[printable(name), _text(value), name in given] for name, value in attributes.items()],
        "inputs": [formal.name for formal in schema.inputs] if schema else [],
        "outputs": [formal.name for formal in schema.outputs] if schema else [],
    }


def _work(node: Node) -> str:
    """What gives the node its colour."""
    traits = node.traits
    if traits.attends or node.op in ("Softmax", "LogSoftmax"):
        return "softmax"
    if traits.multiplies or traits.recurrent:
        return "product"
    if traits.normalizes or traits.reduces or traits.pools:
        return "reduction"
    if traits.indexes:
        return "lookup"
    converts = traits.casts or traits.quantizes or traits.dequantizes
    if converts or traits.moves or traits.generates or traits.reads_type_only or traits.control_flow:
        return "move"
    return "pointwise" if traits.elementwise else "other"


def _text(value: object) -> str:
    if isinstance(value, tuple):
        rest = f", and {len(value) - _MOST_ELEMENTS:,} more" if len(value) > _MOST_ELEMENTS else ""
        return f"[{', '.join(map(_text, value[:_MOST_ELEMENTS]))}{rest}]"
    if isinstance(value, TensorProto):
        return f"{type_name(value.data_type)}{list(value.dims)}"
    if isinstance(value, Graph):
        return f"a graph of {len(value):,} nodes"
    if isinstance(value, Reference):
        return f"the call's {quote(value.name)}"
    text = f"{value:.7g}" if isinstance(value, float) else printable(value if isinstance(value, bytes) else str(value))
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}... ({len(text):,} characters)"
