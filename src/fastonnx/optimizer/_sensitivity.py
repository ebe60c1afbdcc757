"""Where a model would notice a change that is too small to matter elsewhere."""

from __future__ import annotations

from fastonnx._element_types import STRING, is_float
from fastonnx.graph import Flow, Model, Node, Value

_MOST_FOLLOWED = 64
# They give the same for 0 and -0.
_BLIND_TO_SIGN = frozenset(["Abs", "Cos", "Cosh", "Exp", "LogSoftmax", "Log", "Sigmoid", "Softmax", "Softplus"])
_SEEING_SIGN = frozenset(["BitCast", "Pow", "Reciprocal"])


def delicate_values(model: Model) -> set[Value]:
    """Those whose last bit can change a result, so that they must be computed exactly as they were.

    A quantiser turns it into a whole step for some elements. A running sum of angles, as in a vocoder's oscillator,
    turns it into a drift of phase.
    """
    quantized: list[Value | None] = []
    sums: list[Value | None] = []
    angles: list[Value | None] = []
    for node in model.all_nodes():
        if node.traits.quantizes and node.inputs and node.inputs[0] is not None and node.inputs[0].tensor is None:
            quantized.append(node.inputs[0])
        elif node.op == "CumSum":
            sums += node.outputs
        elif node.op in ("Sin", "Cos"):
            angles += node.inputs
    if not quantized and not (sums and angles):
        return set()
    flow = Flow(model)

    def carries_digits(node: Node, slot: int) -> bool:
        return not node.traits.reads_type_only

    def keeps_error(node: Node, slot: int) -> bool:
        return node.traits.elementwise or node.traits.moves_input(slot) or node.traits.pools

    float_sums = [value for value in sums if value is not None and is_float(value.elem_type)]
    phases = flow.downstream(float_sums, keeps_error).intersection(angles)
    return flow.upstream([*quantized, *phases], carries_digits)


def sign_of_zero_matters(value: Value) -> bool:
    """Whether 0 in place of -0 may give another number further on, as `1 / x` does."""
    values = [value]
    for current in values:
        if len(values) > _MOST_FOLLOWED or (current.is_output and current.graph is not current.graph.model.graph):
            return True
        for node, slot in current.uses:
            traits = node.traits
            if node.op in _SEEING_SIGN or (node.op == "Div" and slot) or not traits.known or node.subgraphs:
                return True
            if traits.casts and node.output.elem_type == STRING.number:
                return True
            if node.op not in _BLIND_TO_SIGN and not (traits.multiplies or traits.compares or traits.reads_type_only):
                values += [output for output in node.outputs if output is not None and output not in values]
    return False
