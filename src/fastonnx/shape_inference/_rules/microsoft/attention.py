"""The attention family, with its caches."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import INT32
from fastonnx._symbolic import (
    UNKNOWN,
    Dim,
    Shape,
    Tensor,
    divide_evenly,
    expect_at_least,
    expect_min_rank,
    expect_shape,
    maximum,
    per_axis,
    shape_of_rank,
    unknown_dims,
)
from fastonnx.shape_inference._rules.attention import appended, expect_compatible, split_heads
from fastonnx.shape_inference._rules.linear_algebra import multiplied
from fastonnx.shape_inference._rules.microsoft._domain import rule


def _projected(x: Shape, weights: Tensor, num_heads: int, qkv_hidden_sizes: Sequence[int] = ()) -> Shape:
    """The shape of the values that the merged weights make of the input."""
    expect_at_least(1, num_heads=num_heads)
    *tokens, merged = multiplied(x, shape_of_rank(weights, 2, "weights {1}"))
    if qkv_hidden_sizes:
        return (*tokens, per_axis("qkv_hidden_sizes", qkv_hidden_sizes, 3, 1)[2])
    return (*tokens, divide_evenly(merged, 3, "attention-shape", "the width of the merged weights {1}"))


def _self_attention(
    like: Tensor, values: Shape, past: Tensor | None, num_heads: int, shares_buffer: int
) -> tuple[Tensor, Tensor]:
    """The output, and the one cache that holds both keys and values."""
    batch, steps, hidden = values
    new = (2, batch, num_heads, steps, divide_evenly(hidden, num_heads, "attention-heads", "the hidden size"))
    return like.with_shape(*values), _cache(like, past, new, shares_buffer, "the past state")


def _cache(like: Tensor, past: Tensor | None, new: Shape, shares_buffer: int, what: str) -> Tensor:
    return past.without_value() if past is not None and shares_buffer else like.with_shape(*appended(past, new, what))


@rule("Attention", "DecoderMaskedSelfAttention")
def attention(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    *rest: Tensor | None,
    num_heads: int,
    past_present_share_buffer: int = 0,
    qkv_hidden_sizes: Sequence[int] = (),
) -> tuple[Tensor, Tensor]:
    values = _projected(shape_of_rank(x, 3, "input {0}"), weights, num_heads, qkv_hidden_sizes)
    expect_shape(bias, shape_of_rank(weights, 2, "weights {1}")[1:], "matmul-bias", "bias {2}")
    return _self_attention(x, values, past, num_heads, past_present_share_buffer)


@rule("QAttention")
def quantized_attention(
    x: Tensor, weights: Tensor, bias: Tensor, *rest: Tensor | None, num_heads: int, past_present_share_buffer: int = 0
) -> tuple[Tensor, Tensor]:
    values = _projected(shape_of_rank(x, 3, "input {0}"), weights, num_heads)
    expect_shape(bias, (3 * values[-1],), "matmul-bias", "bias {2}")
    return _self_attention(bias, values, rest[5] if len(rest) > 5 else None, num_heads, past_present_share_buffer)


@rule("PackedAttention")
def packed_attention(
    x: Tensor, weights: Tensor, *rest: Tensor | None, num_heads: int, qkv_hidden_sizes: Sequence[int] = ()
) -> Tensor:
    return x.with_shape(*_projected(shape_of_rank(x, 2, "input {0}"), weights, num_heads, qkv_hidden_sizes))


def _unpacked(packed: Tensor, count: int, num_heads: int, what: str) -> Shape:
    """The heads of each of `count` tensors that are packed together."""
    if packed.dims is None:
        return unknown_dims(4)
    if packed.rank == 5:
        wanted = (UNKNOWN, UNKNOWN, num_heads, count, UNKNOWN)
        batch, steps, _, _, size = expect_shape(packed, wanted, "attention-shape", what)
    else:
        batch, steps, width = shape_of_rank(packed, 3, what)
        size = divide_evenly(width, count * num_heads, "attention-heads", f"the hidden size of {what}")
    return batch, num_heads, steps, size


def _multi_head(
    q: Tensor, k: Tensor | None, v: Tensor | None, pasts: Sequence[Tensor | None], num_heads: int, shares_buffer: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    expect_at_least(1, num_heads=num_heads)
    if k is None:
        query = key = value = _unpacked(q, 3, num_heads, "packed query {0}")
    else:
        query = split_heads(q, num_heads, "num_heads", "query {0}")
        if v is None:
            key = value = _unpacked(k, 2, num_heads, "packed key {1}")
        else:
            key = split_heads(k, num_heads, "num_heads", "key {1}")
            value = split_heads(v, num_heads, "num_heads", "value {2}")
    if not shares_buffer:  # Beams that share a buffer may also share their keys.
        expect_compatible(query, key, value)
    batch, _, steps, _ = query
    past_key, past_value, *_ = (*pasts, None, None)
    keys = _cache(q, past_key, key, shares_buffer, "the past key")
    values = _cache(q, past_value, value, shares_buffer, "the past value")
    total = UNKNOWN if past_key is not None and shares_buffer else keys.shape[2]
    return q.with_shape(batch, steps, num_heads * value[3]), keys, values, q.with_shape(batch, num_heads, steps, total)


@rule("MultiHeadAttention")
def multi_head_attention(
    q: Tensor, k: Tensor | None = None, v: Tensor | None = None, *rest: Tensor | None, num_heads: int
) -> tuple[Tensor, ...]:
    states_past_length = len(rest) > 5 and rest[5] is not None
    return _multi_head(q, k, v, rest[3:5], num_heads, states_past_length)


@rule("DecoderMaskedMultiHeadAttention")
def decoder_multi_head_attention(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    *rest: Tensor | None,
    num_heads: int,
    past_present_share_buffer: int = 0,
) -> tuple[Tensor, ...]:
    return _multi_head(q, k, v, rest[2:4], num_heads, past_present_share_buffer)


@rule("PackedMultiHeadAttention", elem_from=0)
def packed_multi_head_attention(
    q: Tensor, k: Tensor | None = None, v: Tensor | None = None, *rest: Tensor | None
) -> Tensor:
    if v is not None:
        return q.with_shape(*shape_of_rank(v, 2, "value {2}"))
    tokens, heads, _, size = shape_of_rank(q, 4, "packed query {0}")
    return q.with_shape(tokens, heads * size)


def _grouped_head_size(width: Dim, key: Tensor | None, num_heads: int, kv_num_heads: int) -> Dim:
    """Without a key, the query holds the keys and the values too."""
    expect_at_least(1, num_heads=num_heads, kv_num_heads=kv_num_heads)
    divide_evenly(num_heads, kv_num_heads, "attention-heads", "num_heads")
    heads = num_heads + (2 * kv_num_heads if key is None else 0)
    return divide_evenly(width, heads, "attention-heads", "the hidden size of query {0}")


@rule("GroupQueryAttention")
def group_query_attention(
    q: Tensor,
    k: Tensor | None,
    v: Tensor | None,
    past_key: Tensor | None,
    past_value: Tensor | None,
    lengths: Tensor,
    total_length: Tensor,
    *rest: Tensor | None,
    kv_num_heads: int,
    num_heads: int,
    sliding_window_cache: int = 0,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    batch, steps, width = shape_of_rank(q, 3, "query {0}")
    size = _grouped_head_size(width, k, num_heads, kv_num_heads)
    _, new, _ = expect_shape(k, (batch, UNKNOWN, kv_num_heads * size), "attention-shape", "key {1}")
    expect_shape(v, (batch, new, UNKNOWN), "attention-shape", "value {2}")
    total = total_length.scalar

    def present(past: Tensor | None, what: str) -> Tensor:
        if past is None:
            return q.with_shape(batch, kv_num_heads, total, size)
        # A quantised cache has its own head size, and one allocated in advance is longer than the total.
        *outer, length, stored = expect_shape(past, (batch, kv_num_heads, UNKNOWN, UNKNOWN), "cache-shape", what)
        return past.with_shape(*outer, length if sliding_window_cache else maximum(length, total), stored)

    y, scores = q.with_shape(batch, steps, num_heads * size), q.with_shape(batch, num_heads, steps, total)
    return y, present(past_key, "past key {3}"), present(past_value, "past value {4}"), scores


@rule("SparseAttention")
def sparse_attention(
    q: Tensor,
    k: Tensor | None,
    v: Tensor | None,
    past_key: Tensor,
    past_value: Tensor,
    *rest: Tensor | None,
    kv_num_heads: int,
    num_heads: int,
) -> tuple[Tensor, Tensor, Tensor]:
    batch, steps, width = shape_of_rank(q, 3, "query {0}")
    y = q.with_shape(batch, steps, num_heads * _grouped_head_size(width, k, num_heads, kv_num_heads))
    return y, past_key.without_value(), past_value.without_value()


@rule("PagedAttention")
def paged_attention(
    q: Tensor,
    k: Tensor | None,
    v: Tensor | None,
    key_cache: Tensor,
    value_cache: Tensor | None,
    *rest: Tensor | None,
    kv_num_heads: int,
    num_heads: int,
    v_head_size: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    tokens, width = shape_of_rank(q, 2, "query {0}")
    y = q.with_shape(tokens, num_heads * (v_head_size or _grouped_head_size(width, k, num_heads, kv_num_heads)))
    return y, key_cache.without_value(), (value_cache or Tensor()).without_value()


@rule("DecoderAttention")
def decoder_attention(q: Tensor, *rest: Tensor | None, num_heads: int) -> tuple[Tensor, Tensor, Tensor]:
    expect_at_least(1, num_heads=num_heads)
    steps, batch, hidden = shape_of_rank(q, 3, "query {0}")
    cache = q.with_shape(batch, num_heads, UNKNOWN, hidden // num_heads)
    return q.with_shape(steps, batch, hidden), cache, cache


@rule("RotaryEmbedding")
def rotary_embedding(x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    expect_min_rank(x, 3, "input {0}")
    expect_shape(sin, shape_of_rank(cos, 2, "cosines {2}"), "rotary-cache", "sines {3}")
    return x.without_value()


@rule("GemmaRotaryEmbedding")
def gemma_rotary_embedding(angles: Tensor, q: Tensor, q_rotated: Tensor, k: Tensor, k_rotated: Tensor) -> list[Tensor]:
    return [q.without_value(), k.without_value()]


@rule("RelativePositionBias")
def relative_position_bias(table: Tensor, query_length: Tensor, key_length: Tensor) -> Tensor:
    return table.with_shape(1, shape_of_rank(table, 2, "table {0}")[1], query_length.scalar, key_length.scalar)


@rule("GatedRelativePositionBias", elem_from=0)
def gated_relative_position_bias(q: Tensor, *rest: Tensor | None, num_heads: int) -> Tensor:
    offsets = rest[5] if len(rest) > 5 else None
    batch, steps, *_ = shape_of_rank(q, 3, "query {0}") if offsets is None else shape_of_rank(offsets, 2, "offsets {6}")
    return q.with_shape(batch, num_heads, steps, steps)


@rule("RemovePadding")
def remove_padding(x: Tensor, token_counts: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    batch, steps, hidden = shape_of_rank(x, 3, "input {0}")
    offsets = Tensor(INT32.number, (batch, steps))
    return x.with_shape(UNKNOWN, hidden), offsets, offsets.with_shape(batch + 1), offsets.with_shape(1)


@rule("RestorePadding")
def restore_padding(x: Tensor, offsets: Tensor) -> Tensor:
    return x.with_shape(*shape_of_rank(offsets, 2, "offsets {1}"), shape_of_rank(x, 2, "input {0}")[1])
