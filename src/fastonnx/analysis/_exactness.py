"""Finding the values that are wanted for their digits, where a small change is no small error."""

from __future__ import annotations

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx.graph import Flow, Model, Node, Weight

_STEPPED = frozenset(("Ceil", "Floor", "Mod", "NonMaxSuppression", "OneHot", "Range", "Round"))
_PERIODIC = frozenset(("Cos", "Sin", "Tan"))
_STEEP = frozenset(("Acos", "Acosh", "Asin", "Atanh", "Exp", "Log", "LogSoftmax", "Reciprocal", "Softmax", "Sqrt"))
_MOST_COORDINATES = 15


class Exactness:
    """What rounding a weight would ruin, as far as the graph shows it."""

    def __init__(self, model: Model, flow: Flow) -> None:
        nodes = list(model.all_nodes())
        counted = flow.upstream((value for node in nodes if _counts(node) for value in node.inputs), _is_light)
        compared = flow.upstream((value for node in nodes if _compares(node) for value in node.inputs), _is_light)
        angles = flow.upstream((node.input(0) for node in nodes if node.op in _PERIODIC), _is_light)
        # A frequency that is summed into a phase of thousands of turns needs every digit, however it was computed.
        rates = (node.input(0) for node in nodes if node.op == "CumSum" and not angles.isdisjoint(node.outputs))
        self.values = counted | compared | flow.upstream(rates, _reads_elements)
        """What is compared, made whole, used as an angle or given to a classical model, and the light work before."""

        steep = (node.input(int(node.op == "Div")) for node in nodes if node.op in _STEEP or node.op == "Div")
        amplified = flow.upstream(steep, lambda node, slot: _is_light(node, slot) and not node.traits.reduces)
        products = [node for node in nodes if node.traits.multiplies or node.traits.recurrent]
        results = (value for node in products for value in node.outputs)
        hidden = flow.downstream(results, _reads_elements)
        self.nodes = {node for node in nodes if node.traits.indexes and not amplified.isdisjoint(node.outputs)}
        """Look-ups of such as logits or divisors, and products that make angles or ids from the model's input."""
        self.nodes.update(
            node for node in products if hidden.isdisjoint(node.inputs) and not counted.isdisjoint(node.outputs)
        )


def is_thin(weight: Weight) -> bool:
    """Whether it maps to or from a few coordinates, such as times, and is no layer between wide hidden values."""
    return weight.elements <= _MOST_COORDINATES * max(weight.shape, default=1)


def _reads_elements(node: Node, _: int) -> bool:
    return not node.traits.reads_type_only


def _is_light(node: Node, slot: int) -> bool:
    """Whether an error in this input reaches the output without being averaged with many others."""
    traits = node.traits
    if traits.moves or traits.casts:
        return traits.moves_input(slot) or (traits.casts and slot == 0)
    if node.op in ("Resize", "Upsample"):
        return slot == 0
    return traits.elementwise or traits.sweeps or (traits.reduces and node.op.startswith("Reduce"))


def _counts(node: Node) -> bool:
    """Whether it takes whole units or turns of its input, so that the larger that is, the more digits it needs."""
    if node.op == "Cast":
        target = ELEMENT_TYPES.get(node.attributes.get("to", 0))
        return target is not None and target.kind != "float"
    return node.op in _STEPPED or node.op in _PERIODIC


def _compares(node: Node) -> bool:
    return (node.traits.compares and len(node.inputs) > 1) or node.domain == "ai.onnx.ml"
