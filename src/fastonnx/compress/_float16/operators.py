"""The operators that are known to be safe in float16. Any other stays in float32."""

from __future__ import annotations

from fastonnx._element_types import FLOAT
from fastonnx.graph import Node, Value


def _names(standard: str, microsoft: str = "") -> frozenset[str]:
    return frozenset(standard.split()) | {f"com.microsoft.{name}" for name in microsoft.split()}


PRODUCTS = _names(
    "Attention Conv ConvTranspose Einsum Gemm GRU LSTM MatMul RNN",
    "Attention EmbedLayerNormalization FusedConv FusedGemm FusedMatMul GroupQueryAttention MultiHeadAttention",
)
"""They read the weights and do the work, so converting them is the point."""

SQUASHING = _names("Atan Cos Erf HardSigmoid Log Sigmoid Sign Sin Softsign Tanh")
"""Their results are small whatever they are given."""

_STABLE = _names(
    """
    Abs Add AveragePool BatchNormalization Celu Clip Dropout Elu Erf Gelu GlobalAveragePool GlobalMaxPool
    GroupNormalization HardSigmoid HardSwish InstanceNormalization LayerNormalization LeakyRelu Max MaxPool Mean Min
    Mish Mul Neg Pad PRelu Relu Resize RMSNormalization Selu Sigmoid SimplifiedLayerNormalization Softmax Softsign Sub
    Sum Swish Tanh Upsample""",
    "BiasGelu FastGelu Gelu QuickGelu RotaryEmbedding SkipLayerNormalization SkipSimplifiedLayerNormalization",
)
_WITH_SETTINGS = _names("Dropout Resize Upsample")  # Only their first input is data.


def is_stable(node: Node) -> bool:
    """Whether a small error in its inputs stays small, and its results are about as large as they are."""
    if node.op == "Div":
        return (divisor := node.input(1)) is not None and divisor.stored is not None
    is_square = node.op == "Mul" and node.input(0) is node.input(1)
    return (node.op in _STABLE and not is_square) or (
        node.traits.moves and not node.traits.sequences and not node.domain
    )


def data_slots(node: Node) -> list[int]:
    """The inputs that are not indices, sizes, conditions or settings."""
    traits = node.traits
    slots = range(min(1, len(node.inputs)) if node.op in _WITH_SETTINGS or traits.casts else len(node.inputs))
    return [slot for slot in slots if node.inputs[slot] and (not traits.moves or traits.moves_input(slot))]


def operands(node: Node) -> dict[int, Value]:
    """By position, the inputs that are float16 if the node is."""
    values = {slot: node.required_input(slot) for slot in data_slots(node)}
    return {slot: value for slot, value in values.items() if value.elem_type == FLOAT.number}


def can_be_float16(node: Node) -> bool:
    """Its types must be known, and it must not give statistics, which some operators keep in float32."""
    outputs = list(filter(None, node.outputs))
    values = [*map(node.required_input, data_slots(node)), *outputs]
    gives_statistics = node.traits.normalizes and len(outputs) > 1
    return (node.op in PRODUCTS or is_stable(node)) and all(each.elem_type for each in values) and not gives_statistics


def relays(node: Node, slot: int) -> bool:
    """Whether the outputs are this input alone, rearranged or cast."""
    return (node.traits.moves or node.traits.casts) and not node.traits.sequences and data_slots(node) == [slot]


def looks_up(node: Node) -> bool:
    return node.traits.indexes and node.traits.moves


def copies(node: Node, slot: int) -> bool:
    """Whether it relays this input without choosing from it by another, so that a constant stays one."""
    return relays(node, slot) and not looks_up(node)
