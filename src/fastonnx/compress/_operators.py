"""What the float16 conversion knows about operators. Outside the default domain a name is `domain.op_type`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from fastonnx import op_types
from fastonnx._element_types import DOUBLE, ELEMENT_TYPES, FLOAT, FLOAT16, STRING
from fastonnx.defs import find_schema


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Steps that are not nodes, and the kinds of Cast. No operator's name has a space.
INPUT, OUTPUT, BOUNDARY, EXACT = "graph input", "graph output", "call or subgraph", "float32 parameter"
FLOAT_CAST, FROM_INTEGER, TO_INTEGER = "cast of floats", "cast from integers", "cast to integers"
FROM_FLOAT16 = "cast from float16"
CASTS = frozenset((FLOAT_CAST, FROM_FLOAT16, FROM_INTEGER, TO_INTEGER))

CONTROL_FLOW = _names("If Loop Scan SequenceMap")
CONSTANT_MAKERS = _names("Constant ConstantOfShape")
TYPE_ATTRIBUTES = _names("to type dtype output_dtype output_datatype")
READS_ANY_FLOAT = _names("Cast CastLike Shape Size")
KEEPS_CONSTANT = _names("Cast CastLike Expand Identity Reshape Squeeze Transpose Unsqueeze")
RELAYS = _names("Identity Transpose") | {FLOAT_CAST, BOUNDARY}
_OTHER_MOVES = _names("""
    Compress ConcatFromSequence ConstantOfShape Dropout Optional OptionalGetElement OptionalHasElement Pad SequenceAt
    SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength Shape Size SplitToSequence Trilu Where
""")
MASK_INPUT = {
    "Softmax": 0,
    "LogSoftmax": 0,
    "Attention": 3,
    "com.microsoft.Attention": 5,
    "com.microsoft.MultiHeadAttention": 5,
    "com.microsoft.GroupQueryAttention": 10,
}

# Their schemas allow float16, but they depend on the bits of a type or lack kernels for this one.
_FLOAT32_ONLY = _names("AffineGrid Constant DequantizeLinear OneHot Pack QLinearMatMul QuantizeLinear Range Unpack")
# Of the operators that take a type from an attribute, those for which runtimes accept float16.
_RETYPED = _names("Cast Optional SequenceEmpty")
_FLOAT32_INPUTS = {"Resize": (1, 2), "Dropout": (1,)}
# ONNX Runtime's own operators have no schema here. In these, all the floats have one type, which may be float16.
_UNIFORM_MICROSOFT = _names("""
    Attention BiasGelu EmbedLayerNormalization FastGelu FusedConv FusedGemm FusedMatMul Gelu GroupQueryAttention
    MultiHeadAttention QuickGelu RotaryEmbedding SkipLayerNormalization SkipSimplifiedLayerNormalization
""")


class Form(NamedTuple):
    """For each input and output, whether it is float16 when the node is. The last stands for any further ones."""

    inputs: Sequence[bool]
    outputs: Sequence[bool]

    def input_follows(self, slot: int) -> bool:
        return self.inputs[min(slot, len(self.inputs) - 1)]

    def output_follows(self, slot: int) -> bool:
        return self.outputs[min(slot, len(self.outputs) - 1)]


def has_schema(domain: str, op_type: str, opsets: Mapping[str, int]) -> bool:
    return find_schema(op_type, opsets.get(domain, 0), domain) is not None


@cache
def float16_form(domain: str, op_type: str, opset: int) -> Form | None:
    """None if the operator must stay in float32."""
    if (domain == "com.microsoft" and op_type in _UNIFORM_MICROSOFT) or op_type == "SimplifiedLayerNormalization":
        return Form([True], [True, op_type != "SimplifiedLayerNormalization"])
    schema = None if domain or op_type in _FLOAT32_ONLY else find_schema(op_type, opset)
    if schema is None or (op_type not in _RETYPED and not TYPE_ATTRIBUTES.isdisjoint(schema.attributes)):
        return None
    inputs, outputs = (
        [any("tensor(float16)" in name for name in parameter.types) for parameter in parameters] or [False]
        for parameters in (schema.inputs, schema.outputs)
    )
    inputs = [follows and slot not in _FLOAT32_INPUTS.get(op_type, ()) for slot, follows in enumerate(inputs)]
    return Form(inputs, outputs) if any(inputs + outputs) else None


def kind_of_cast(source: int, target: int) -> str:
    """Doubles and strings count as integers: like them, they are wanted for their digits."""
    if target != FLOAT.number:
        exact = target in (DOUBLE.number, STRING.number) or _integer_bits(target) > 0
        return TO_INTEGER if exact else FLOAT_CAST
    if source == FLOAT16.number:
        return FROM_FLOAT16
    return FROM_INTEGER if _integer_bits(source) > 8 else FLOAT_CAST


def _integer_bits(elem_type: int) -> int:
    element = ELEMENT_TYPES.get(elem_type)
    return element.bits if element and element.kind in ("int", "uint") else 0


def is_move(op: str) -> bool:
    """Whether it computes nothing, so that its precision matters only for what it is given."""
    return op in _OTHER_MOVES or op in RELAYS or op in CASTS or op_types.is_copy_op(op)


def is_light(op: str) -> bool:
    """Whether it costs about as much as a Cast does."""
    is_simple = op_types.is_pointwise_or_elementwise_op(op) or op_types.is_fusible_reduction_op(op)
    return is_move(op) or op in ("Resize", "Upsample") or (is_simple and not op_types.is_normalization_op(op))
