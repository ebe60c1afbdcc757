"""The multiply-accumulates of the operators that have any. docs/analysis.md states each rule."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from fastonnx._symbolic import UNKNOWN, Dim, Tensor
from fastonnx.analysis._figures import Amount, Uncountable, count_of
from fastonnx.analysis._operands import Operands

SOFTMAX_STEPS = 5  # maximum, subtract, exponential, sum, divide


class Work(NamedTuple):
    macs: Amount
    other_flops: Amount
    """Beyond the two of each multiply-accumulate."""


_Rule: TypeAlias = Callable[[Operands], Work]

PRODUCT_RULES: dict[str, _Rule] = {}
"""By operator; where com.microsoft has one of a standard name, its key starts with `com.microsoft.`."""

_BIAS_INPUTS = {
    **dict.fromkeys(("Conv", "ConvTranspose", "CausalConvWithState", "NhwcConv"), (2,)),
    **dict.fromkeys(("Gemm", "FusedGemm", "GemmFloat8", "GemmFastGelu"), (2,)),
    **dict.fromkeys(("FusedConv", "NhwcFusedConv"), (2, 3)),
    **dict.fromkeys(("DeformConv", "GroupedMatMul"), (3,)),
    **dict.fromkeys(("QGemm", "MatMulIntegerToFloat"), (6,)),
    "DynamicQuantizeMatMul": (4,),
    "MatMulNBits": (5,),
    "QLinearConv": (8,),
}


def _counts(*op_types: str) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        PRODUCT_RULES.update(dict.fromkeys(op_types, rule))
        return rule

    return register


def _with_tail(node: Operands, macs: Amount) -> Work:
    """A bias, an added input and a fused activation each cost one step an element."""
    steps = sum(map(node.has, _BIAS_INPUTS.get(node.op_type, ())))
    steps += node.op_type == "GemmFastGelu" or str(node.attributes.get("activation", "")).lower() not in ("", "none")
    return Work(macs, node.result_size * steps)


@_counts("MatMul", "MatMulInteger", "MatMulInteger16", "MatMulIntegerToFloat", "DynamicQuantizeMatMul", "QLinearMatMul")
@_counts("Gemm", "FusedGemm", "GemmFloat8", "GemmFastGelu", "QGemm", "GroupedMatMul")
@_counts("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul")
def _matrix_product(node: Operands) -> Work:
    right = 3 if node.op_type in ("QGemm", "QLinearMatMul") else 1
    inner = _inner_size(node, right, "B", along_rows=not node.attributes.get("transB"))
    if not isinstance(inner, int):  # A weight's size is a number even where the activation's is not.
        inner = _inner_size(node, 0, "A", along_rows=bool(node.attributes.get("transA")))
    return _with_tail(node, count_of(*node.result_shape, inner))


def _inner_size(node: Operands, index: int, letter: str, *, along_rows: bool) -> Dim:
    operand = node.inputs[index] if node.has(index) else None
    if not isinstance(operand, Tensor) or not operand.dims:
        return UNKNOWN
    rows = 0 if node.attributes.get(f"transBatch{letter}") or len(operand.dims) == 1 else -2
    return operand.dims[rows if along_rows else -1]


@_counts("MatMulNBits", "MatMulBnb4")
def _packed_matrix_product(node: Operands) -> Work:
    return _with_tail(node, count_of(*node.result_shape, node.dim(0, -1)))


@_counts("Conv", "ConvInteger", "QLinearConv", "DeformConv", "CausalConvWithState")
@_counts("FusedConv", "NhwcConv", "NhwcFusedConv")
def _convolution(node: Operands) -> Work:
    kernel = node.shape(3 if node.op_type == "QLinearConv" else 1)
    return _with_tail(node, count_of(*node.result_shape, *kernel[1:]))


@_counts("ConvTranspose")
def _transposed_convolution(node: Operands) -> Work:
    return _with_tail(node, count_of(*node.shape(0), *node.shape(1)[1:]))


@_counts("LinearRegressor", "LinearClassifier")
def _linear_model(node: Operands) -> Work:
    rows = count_of(*node.shape(0)[:-1])
    return Work(rows * len(node.listed("coefficients", float)), rows * len(node.listed("intercepts", float, ())))


@_counts("RNN", "GRU", "LSTM", "DynamicQuantizeLSTM")
def _recurrence(node: Operands) -> Work:
    steps = count_of(node.dim(0, 0), node.dim(0, 1))
    gate_units = count_of(node.dim(2, 0), node.dim(2, 2 if node.op_type == "DynamicQuantizeLSTM" else 1))
    return Work(steps * (node.size(1) + node.size(2)), steps * gate_units * 3)


@_counts("Einsum")
def _einsum(node: Operands) -> Work:
    """The operands are contracted in pairs, from left to right."""
    left, arrow, right = str(node.attributes.get("equation", "")).replace(" ", "").partition("->")
    subscripts = left.split(",")
    if len(subscripts) != len(node.inputs):
        raise Uncountable("its equation does not fit its inputs")
    sizes: dict[str | int, Dim] = {}
    operands = [_einsum_labels(text, node.shape(index), sizes) for index, text in enumerate(subscripts)]
    kept = {label for label in sizes if isinstance(label, int) and ("..." in right or not arrow)}
    result = kept | (set(right) if arrow else {letter for letter in set(left) if left.count(letter) == 1})
    last_use = {label: index for index, labels in enumerate(operands) for label in labels}

    def size(labels: set[str | int]) -> Amount:
        return count_of(*(sizes[label] for label in sizes if label in labels))

    macs: Amount = 0
    other: Amount = 0
    held: set[str | int] = set()
    for index, labels in enumerate(operands):
        later = result | {label for label, last in last_use.items() if last > index}
        if labels - later - held:  # An axis that no other operand has is summed first.
            other += size(labels)
            labels &= later | held
        if index and (held & labels) - later:
            macs += size(held | labels)
        elif index:
            other += size(held | labels)
        held = (held | labels) & later
    return Work(macs, other)


def _einsum_labels(subscript: str, shape: tuple[Dim, ...], sizes: dict[str | int, Dim]) -> set[str | int]:
    """The labels of one operand, whose sizes it adds to `sizes`. The axes of an ellipsis count from the right."""
    before, dots, after = subscript.partition("...")
    spare = len(shape) - len(before) - len(after)
    if spare < 0 or (spare and not dots):
        raise Uncountable("its equation does not fit its inputs")
    labels: list[str | int] = [*before, *range(-spare, 0), *after]
    for label, dim in zip(labels, shape, strict=True):
        if sizes.get(label, 1) == 1:
            sizes[label] = dim
    return set(labels)


def _attend(node: Operands, queries: Amount, heads: Dim, keys: Dim) -> Work:
    """Scores and their weighted sum, with no discount for a mask. `queries` counts the elements of all heads."""
    shape = node.result_shape
    rows = count_of(*shape[:-1], heads if len(shape) == 3 else 1)
    return Work(count_of(keys) * (queries + node.result_size), rows * count_of(keys) * SOFTMAX_STEPS)


def _past_length(node: Operands, index: int) -> Dim:
    return node.dim(index, -2) if node.has(index) else 0


@_counts("Attention", "FlexAttention")
def _attention(node: Operands) -> Work:
    heads = node.integer("q_num_heads") if len(node.shape(0)) == 3 else 1
    return _attend(node, node.size(0), heads, node.dim(1, -2) + _past_length(node, 4))


@_counts("com.microsoft.Attention", "QAttention")
def _projected_attention(node: Operands) -> Work:
    tokens, width = count_of(*node.shape(0)[:-1]), node.dim(1, 1)
    query_width = node.listed("qkv_hidden_sizes", int)[0] if "qkv_hidden_sizes" in node.attributes else width // 3
    past = _past_length(node, 8 if node.op_type == "QAttention" else 4)
    keys = past if node.attributes.get("past_present_share_buffer") else past + node.dim(0, 1)
    macs, other = _attend(node, tokens * count_of(query_width), node.integer("num_heads"), keys)
    return Work(macs + tokens * node.size(1), other + tokens * count_of(width) * node.has(2))


@_counts("MultiHeadAttention")
def _multi_head_attention(node: Operands) -> Work:
    if not node.has(1):  # The query holds the keys and the values too.
        return _attend(node, node.result_size, node.integer("num_heads"), node.dim(0, 1))
    new = 0 if node.has(8) else node.dim(1, 2 if len(node.shape(1)) == 4 else 1)
    return _attend(node, node.size(0), node.integer("num_heads"), new + _past_length(node, 6))


@_counts("GroupQueryAttention")
def _group_query_attention(node: Operands) -> Work:
    stated = node.inputs[6] if node.has(6) else None
    keys = stated.scalar if isinstance(stated, Tensor) else UNKNOWN
    if keys is UNKNOWN:
        keys = node.dim(0, 1) + _past_length(node, 3)
    return _attend(node, node.result_size, node.integer("num_heads"), keys)


@_counts("LinearAttention")
def _linear_attention(node: Operands) -> Work:
    """Each token writes to the state and reads from it; a delta rule reads it once more."""
    key_width = count_of(node.dim(0, -1) // max(node.integer("q_num_heads"), 1))
    passes = 1 + ("delta" in str(node.attributes.get("update_rule", "gated_delta")))
    return Work(key_width * (node.size(2) * passes + node.result_size), key_width * node.size(2) * node.has(4))


@_counts("MoE")
def _mixture_of_experts(node: Operands) -> Work:
    visits = count_of(*node.shape(0)[:-1], node.integer("k", 1))
    macs: Amount = 0
    for index in filter(node.has, (2, 4, 6)):
        macs += visits * count_of(*node.shape(index)[1:])
    return Work(macs, 0)
