"""The attention of encoders and of older decoders, and rotary embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from fastonnx._symbolic import Contradiction
from fastonnx.reference._kernels._operands import expect_within, single
from fastonnx.reference._kernels._quantizing import Factor
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.attention import (
    angles_at,
    appended,
    attention_weights,
    barring,
    grouped_product,
    in_window,
    merged_heads,
    rotated,
    scaled_scores,
    split_heads,
)
from fastonnx.reference._kernels.linear_algebra import matmul
from fastonnx.reference._kernels.microsoft._domain import kernel
from fastonnx.reference._kernels.microsoft.fused import biased
from fastonnx.reference._kernels.microsoft.quantized import scaled_product

_FILTER_VALUE = -10000.0


def _unmasked(mask: Array, batch: int, steps: int, keys: int) -> Array:
    """Which keys are seen. A vector has each sample's end, and then maybe its start."""
    if mask.ndim == 4:
        return mask[:, :, keys - steps : keys, :keys] > 0
    if mask.ndim > 1:
        return np.expand_dims(mask, (1, 2) if mask.ndim == 2 else 1) > 0
    ends, places = mask[:batch, None, None, None], np.arange(keys)
    return (places < ends) & (places >= (mask[batch:, None, None, None] if len(mask) == 2 * batch else 0))


def _attended(
    heads: Sequence[Array], mask: Array | None, bias: Array | None, causal: bool, scale: float, penalty: float
) -> tuple[Array, Array]:
    """The merged output of queries, keys and values, and the scores."""
    query, key, value = heads
    (batch, _, steps, _), keys = query.shape, key.shape[2]
    scores = scaled_scores(query, key, scale or None)
    padding = None if mask is None else barring(_unmasked(mask, batch, steps, keys), scores.dtype, penalty)
    expect_within(scores.shape, "the mask or the attention bias", padding, bias)
    for term in (bias, padding):
        if term is not None:
            scores += term
    if causal and steps > 1:
        seen = in_window(np.arange(max(keys - steps, 0), max(keys, steps))[None], keys, -1, 0)
        scores += barring(seen, scores.dtype)
    return merged_heads(grouped_product(attention_weights(scores), value)), scores


def _split(merged: Array, widths: Sequence[int]) -> list[Array]:
    return np.split(merged, list(accumulate(widths[:2])) or 3, -1)


def _with_past(projected: Sequence[Array], past: Array | None, heads: int) -> list[Array]:
    query, key, value = [split_heads(each, heads) for each in projected]
    return [query, key, value] if past is None else [query, appended(past[0], key), appended(past[1], value)]


def _refuse(**features: object) -> None:
    for name, is_used in features.items():
        if is_used:
            raise NotImplementedError(f"it uses {name}, which only ONNX Runtime's generation loops and GPU kernels do")


@kernel("Attention", widen=True)
def attention(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    mask: Array | None = None,
    past: Array | None = None,
    attention_bias: Array | None = None,
    past_length: Array | None = None,
    *,
    output_count: int,
    num_heads: int,
    do_rotary: bool = False,
    mask_filter_value: float = _FILTER_VALUE,
    past_present_share_buffer: bool = False,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float = 0.0,
    unidirectional: bool = False,
) -> tuple[Array, Array | None]:
    _refuse(do_rotary=do_rotary, past_present_share_buffer=past_present_share_buffer)
    heads = _with_past(_split(biased(matmul(x, weights), bias), qkv_hidden_sizes), past, num_heads)
    y, _ = _attended(heads, mask, attention_bias, unidirectional, scale, mask_filter_value)
    return y, np.stack(heads[1:]) if output_count > 1 else None


@kernel("QAttention", widen=(2, 2))
def quantized_attention(
    x: Array,
    weights: Array,
    bias: Array,
    x_scale: Array,
    weight_scale: Array,
    mask: Array | None = None,
    x_zero: Array | None = None,
    weight_zero: Array | None = None,
    past: Array | None = None,
    *,
    output_count: int,
    num_heads: int,
    do_rotary: bool = False,
    mask_filter_value: float = _FILTER_VALUE,
    past_present_share_buffer: bool = False,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> tuple[Array, Array | None]:
    _refuse(do_rotary=do_rotary, past_present_share_buffer=past_present_share_buffer)
    merged = scaled_product(Factor(weights, weight_zero), x, x_scale, x_zero, weight_scale, bias)
    heads = _with_past(_split(merged, ()), past, num_heads)
    y, _ = _attended(heads, mask, None, unidirectional, scale, mask_filter_value)
    return y, np.stack(heads[1:]) if output_count > 1 else None


def _unpacked(packed: Array, count: int, heads: int) -> list[Array]:
    """The heads of each of `count` tensors that are packed together."""
    if packed.ndim == 5:
        return list(packed.transpose(3, 0, 2, 1, 4))
    return [split_heads(each, heads) for each in np.split(packed, count, -1)]


@kernel("MultiHeadAttention", widen=True)
def multi_head_attention(
    q: Array,
    k: Array | None = None,
    v: Array | None = None,
    bias: Array | None = None,
    mask: Array | None = None,
    attention_bias: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    past_length: Array | None = None,
    cache_indirection: Array | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = _FILTER_VALUE,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> tuple[Array, ...]:
    _refuse(past_sequence_length=past_length is not None, cache_indirection=cache_indirection is not None)
    if k is None:
        heads = _unpacked(q, 3, num_heads)
    else:
        pair = _unpacked(k, 2, num_heads) if v is None else [split_heads(k, num_heads), split_heads(v, num_heads)]
        heads = [split_heads(q, num_heads), *pair]
    if bias is not None:
        biases = _split(bias, [num_heads * each.shape[3] for each in heads])
        count = 1 if k is not None and k.ndim == 4 else 3  # Keys and values from a cache have theirs already.
        heads[:count] = [each + biases[at].reshape(num_heads, 1, -1) for at, each in enumerate(heads[:count])]
    heads[1:] = appended(past_key, heads[1]), appended(past_value, heads[2])
    y, scores = _attended(heads, mask, attention_bias, unidirectional, scale, mask_filter_value)
    return y, heads[1], heads[2], scores


@kernel("RotaryEmbedding", widen=True)
def rotary_embedding(
    x: Array,
    positions: Array,
    cos: Array,
    sin: Array,
    *,
    interleaved: bool = False,
    is_packed_batching: bool = False,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Array:
    """One position alone is that of the first step."""
    _refuse(is_packed_batching=is_packed_batching)
    heads = split_heads(x, num_heads or x.shape[-1] // (2 * cos.shape[1]))
    pairs = (rotary_embedding_dim or heads.shape[3]) // 2
    if not pairs <= min(cos.shape[1], heads.shape[3] // 2):
        raise Contradiction(
            "rotary-cache", f"there are {pairs} pairs to turn, but fewer cosines {{2}} or pairs in a head"
        )
    positions = single(positions, "position {1}") + np.arange(heads.shape[2])[None] if positions.ndim < 2 else positions
    expect_within((len(x), heads.shape[2]), "positions {1}", positions)
    y = rotated(heads, *angles_at(positions, cos[:, :pairs], sin[:, :pairs]), interleaved)
    return merged_heads(y) if x.ndim == 3 else y
