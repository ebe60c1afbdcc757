"""Softmax attention and the rotary embedding that goes with it."""

import math
from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    END,
    dim,
    element_of,
    float_type,
    positions,
    reshaped,
    vector,
)
from fastonnx._bodies.writer import BodyWriter, Unwritable, known_element, require
from fastonnx._element_types import (
    BFLOAT16,
    BOOL,
    DOUBLE,
    FLOAT,
    FLOAT16,
)
from fastonnx._proto import GraphProto
from fastonnx.graph import Value


@defines("Attention")
def attention(
    op: BodyWriter,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    key_counts: Value | None = None,
    *,
    is_causal: int,
    kv_num_heads: int | None,
    q_num_heads: int | None,
    qk_matmul_output_mode: int,
    scale: float | None,
    softcap: float,
    softmax_precision: int | None,
    left_window_size: int = -1,
    right_window_size: int = -1,
) -> Sequence[Value]:
    require(0 <= qk_matmul_output_mode <= 3 and (past_key is None) == (past_value is None))
    queries = _heads_first(op, query, q_num_heads)
    keys, values = _heads_first(op, key, kv_num_heads), _heads_first(op, value, kv_num_heads)
    query_positions = op.Unsqueeze(positions(op, dim(op, queries, 2)), [1])
    if key_counts is not None:
        key_counts = op.Unsqueeze(key_counts, [1, 2, 3])
    if past_key is not None:
        keys, values = op.Concat(past_key, keys, axis=2), op.Concat(past_value, values, axis=2)
        query_positions += dim(op, past_key, 2)
    elif key_counts is not None:
        query_positions += key_counts - dim(op, queries, 2)

    key_count = dim(op, keys, 2)
    key_positions = positions(op, key_count)
    visible = [] if key_counts is None else [key_positions < key_counts]
    if is_causal:
        visible.append(key_positions <= query_positions)
    if left_window_size >= 0:
        visible.append(query_positions - key_positions <= left_window_size)
    if right_window_size >= 0:
        visible.append(key_positions - query_positions <= right_window_size)
    bias = None if mask is None else _mask_bias(op, mask, query, key_count)
    for condition in visible:
        bias = op.Where(condition, bias or op.like(0, query), -math.inf)

    raw = _scores(op, queries, keys, scale)
    capped = op.Tanh(raw / softcap) * softcap if softcap else raw
    biased = capped if bias is None else capped + bias
    if softmax_precision is None:
        weights = op.Softmax(biased, axis=-1)
    else:
        weights = op.like(op.Softmax(op.cast(biased, float_type(softmax_precision)), axis=-1), query)
    if bias is not None:
        weights = op.Where(op.Equal(op.ReduceMax(bias, [-1]), -math.inf), 0, weights)
    output = _heads_restored(op, op.MatMul(weights, _shared(op, op.like(values, query), queries)), query, q_num_heads)
    return output, keys, values, (raw, capped, biased, weights)[qk_matmul_output_mode]


def _mask_bias(op: BodyWriter, mask: Value, query: Value, key_count: Value) -> Value:
    """What the mask adds to the scores."""
    bias = op.Where(mask, op.like(0, query), -math.inf) if element_of(mask) is BOOL else op.like(mask, query)
    if op.since_version < 24 or mask.rank == 0:
        return bias
    return op.Pad(bias, vector(op, 0, key_count - dim(op, mask, -1)), -math.inf, [-1])


@defines("FlexAttention")
def flex_attention(
    op: BodyWriter,
    query: Value,
    key: Value,
    value: Value,
    *,
    prob_mod: GraphProto | None,
    scale: float | None,
    score_mod: GraphProto | None,
    softmax_precision: int | None,
) -> Value:
    if softmax_precision is None:
        working = DOUBLE if element_of(query) is DOUBLE else FLOAT
    else:
        working = float_type(softmax_precision)
    scores = _scores(op, op.cast(query, working), op.cast(key, working), scale)
    weights = _modified(op, op.Softmax(_modified(op, scores, score_mod), axis=-1), prob_mod)
    return op.like(op.MatMul(weights, _shared(op, op.cast(value, working), query)), query)


def _modified(op: BodyWriter, x: Value, modifier: GraphProto | None) -> Value:
    if modifier is None:
        return x
    require(len(modifier.output) == 1)
    return op.inline(modifier, [x])[0]


def _scores(op: BodyWriter, queries: Value, keys: Value, scale: float | None) -> Value:
    """The scaled products. Each side takes the root of the scale beforehand, so that 16-bit floats do not overflow."""
    if scale is None:
        head_size = op.cast(
            dim(op, queries, 3), FLOAT if known_element(queries) in (FLOAT, FLOAT16, BFLOAT16) else DOUBLE
        )
        query_factor = key_factor = op.like(op.Sqrt(op.Reciprocal(op.Sqrt(head_size))), queries)
    else:
        root = math.sqrt(abs(scale))
        query_factor, key_factor = op.like(math.copysign(root, scale), queries), op.like(root, queries)
    return op.MatMul(queries * query_factor, op.Transpose(_shared(op, keys * key_factor, queries), perm=[0, 1, 3, 2]))


def _shared(op: BodyWriter, x: Value, queries: Value) -> Value:
    """Keys or values with each head repeated for the group of query heads that shares it."""
    query_heads = dim(op, queries, 1)
    return op.Gather(x, positions(op, query_heads) / (query_heads / dim(op, x, 1)), axis=1)


@defines("RotaryEmbedding")
def rotary_embedding(
    op: BodyWriter,
    x: Value,
    cos: Value,
    sin: Value,
    position_ids: Value | None = None,
    *,
    interleaved: int,
    num_heads: int | None,
    rotary_embedding_dim: int,
) -> Value:
    require(rotary_embedding_dim >= 0)
    heads = _heads_first(op, x, num_heads)
    if position_ids is not None:
        cos, sin = op.Gather(cos, position_ids), op.Gather(sin, position_ids)
    cos, sin = op.Unsqueeze(cos, [1]), op.Unsqueeze(sin, [1])
    width = op.constant([rotary_embedding_dim]) if rotary_embedding_dim else dim(op, heads, 3)
    if interleaved:
        first, second = op.Slice(heads, [0], width, [3], [2]), op.Slice(heads, [1], width, [3], [2])
    else:
        half = width / 2
        first, second = op.Slice(heads, [0], half, [3]), op.Slice(heads, half, width, [3])
    parts = [cos * first - sin * second, sin * first + cos * second]
    if interleaved:
        pairs = op.Concat(*(op.Unsqueeze(part, [4]) for part in parts), axis=4)
        parts = [reshaped(op, pairs, op.Shape(heads, end=3), width)]
    if rotary_embedding_dim:
        parts.append(op.Slice(heads, width, [END], [3]))
    return _heads_restored(op, op.Concat(*parts, axis=3), x, num_heads)


def _is_heads_first(x: Value, heads: int | None) -> bool:
    """Whether `x` is known to be (batch, heads, length, size). The other form is (batch, length, heads * size)."""
    return x.rank == 4 or (x.rank is None and not heads)


def _heads_first(op: BodyWriter, x: Value, heads: int | None) -> Value:
    """Either form as (batch, heads, length, size)."""
    if _is_heads_first(x, heads):
        return x
    if heads is None or heads <= 0 or x.rank not in (3, None):
        raise Unwritable
    if x.rank == 3:
        return op.Transpose(reshaped(op, x, op.Shape(x, end=2), heads, dim(op, x, 2) / heads), perm=[0, 2, 1, 3])
    # Both forms are (batch, outer, length, inner, size), where one of outer and inner is the heads and the other is 1.
    batch, length = dim(op, x, 0), dim(op, x, -2)
    outer, inner = _outer_and_inner_heads(op, x, heads)
    size = dim(op, x, -1) / inner
    moved = op.Transpose(reshaped(op, x, batch, outer, length, inner, size), perm=[0, 1, 3, 2, 4])
    return reshaped(op, moved, batch, outer * inner, length, size)


def _heads_restored(op: BodyWriter, result: Value, original: Value, heads: int | None) -> Value:
    """`result`, which has its heads first, in the form of `original`."""
    if heads is None or _is_heads_first(original, heads):
        return result
    if original.rank == 3:
        moved = op.Transpose(result, perm=[0, 2, 1, 3])
        return reshaped(op, moved, op.Shape(original, end=2), dim(op, result, 3) * heads)
    outer, inner = _outer_and_inner_heads(op, original, heads)
    unfolded = reshaped(op, result, dim(op, result, 0), outer, inner, op.Shape(result, start=2))
    moved = op.Transpose(unfolded, perm=[0, 1, 3, 2, 4])
    return reshaped(op, moved, op.Shape(original, end=-1), inner * dim(op, result, 3))


def _outer_and_inner_heads(op: BodyWriter, x: Value, heads: int) -> tuple[Value, Value]:
    outer = op.ReduceProd(op.Shape(x, start=1, end=-2))
    return outer, op.Where(op.Equal(op.Size(op.Shape(x)), 3), op.constant([heads]), 1)
