"""Finding the values that are wanted for their digits, where a small change is no small error."""

from __future__ import annotations

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx.graph import Flow, Model, Node, Value, Weight

_STEPPED = frozenset(("Ceil", "Floor", "Mod", "NonMaxSuppression", "OneHot", "Range", "Round"))
_PERIODIC = frozenset(("Cos", "Sin", "Tan"))
_MOST_COORDINATES = 15


def exact_values(model: Model, flow: Flow) -> set[Value]:
    """What is compared, made whole, used as an angle or given to a classical model, and the light work before that."""
    starts = (value for node in model.all_nodes() if _needs_digits(node) for value in node.inputs)
    return flow.upstream(starts, is_light)


def is_light(node: Node, slot: int) -> bool:
    """Whether an error in this input reaches the output without being averaged with many others."""
    traits = node.traits
    if traits.moves or traits.casts:
        return traits.moves_input(slot) or (traits.casts and slot == 0)
    return traits.elementwise or traits.sweeps or (traits.reduces and node.op.startswith("Reduce"))


def is_thin(weight: Weight) -> bool:
    """Whether it maps to or from a few coordinates, such as times, and is no layer between wide hidden values."""
    return weight.elements <= _MOST_COORDINATES * max(weight.shape, default=1)


def _needs_digits(node: Node) -> bool:
    if node.op == "Cast":
        target = ELEMENT_TYPES.get(node.attributes.get("to", 0))
        return target is not None and target.kind != "float"
    is_comparison = node.traits.compares and len(node.inputs) > 1
    return is_comparison or node.op in _STEPPED or node.op in _PERIODIC or node.domain == "ai.onnx.ml"
