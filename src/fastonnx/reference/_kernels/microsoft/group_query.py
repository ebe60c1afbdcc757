"""GroupQueryAttention: a decoder's attention, with a cache that each sample fills to its own length."""

from __future__ import annotations

import numpy as np

from fastonnx._symbolic import Contradiction
from fastonnx.reference._kernels._operands import expect_within, single
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.attention import (
    angles_at,
    attention_weights,
    barring,
    capped,
    grouped_product,
    in_window,
    merged_heads,
    rotated,
    scaled_scores,
    split_heads,
)
from fastonnx.reference._kernels.microsoft._domain import kernel
from fastonnx.reference._kernels.normalization import rms_normalization


def _cache(past: Array | None, new: Array, starts: Array, counts: Array, total: int) -> Array:
    """Each sample's new steps follow its earlier ones. A cache that was allocated in advance keeps its length."""
    batch, heads, _, size = new.shape
    if past is not None and past.shape[3] != size:
        raise Contradiction("cache-shape", f"the heads have {size} elements, but {past.shape[3]} in the cache")
    present = np.zeros((batch, heads, total if past is None else max(total, past.shape[2]), size), new.dtype)
    for sample, (start, count) in enumerate(zip(starts.tolist(), counts.tolist(), strict=True)):
        if past is not None:
            present[sample, :, :start] = past[sample, :, :start]
        present[sample, :, start : start + count] = new[sample, :, :count]
    return present


def _weights_beside(scores: Array, sinks: Array) -> Array:
    """Each head has one more score, whose weight goes to no value."""
    expect_within(scores.shape[1:2], "the sinks {11}", sinks)
    column = np.broadcast_to(sinks.reshape(-1, 1, 1), (*scores.shape[:3], 1))
    return attention_weights(np.concatenate([scores, column], -1))[..., :-1]


@kernel("GroupQueryAttention", widen=True)
def group_query_attention(
    q: Array,
    k: Array | None,
    v: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    last_positions: Array,
    total_length: Array,
    cos: Array | None = None,
    sin: Array | None = None,
    position_ids: Array | None = None,
    bias: Array | None = None,
    sinks: Array | None = None,
    k_scale: Array | None = None,
    v_scale: Array | None = None,
    q_norm: Array | None = None,
    k_norm: Array | None = None,
    query_lengths: Array | None = None,
    *,
    kv_num_heads: int,
    num_heads: int,
    causal: bool = True,
    do_rotary: bool = False,
    k_norm_epsilon: float = 0.0,
    local_window_size: int = -1,
    q_norm_epsilon: float = 0.0,
    qk_norm_epsilon: float = 1e-6,
    qk_output: int = 0,
    rotary_interleaved: bool = False,
    scale: float = 0.0,
    sliding_window_cache: bool = False,
    smooth_softmax: int = 0,
    softcap: float = 0.0,
) -> tuple[Array, ...]:
    if sliding_window_cache or k_scale is not None or v_scale is not None:
        raise NotImplementedError("its cache is quantised, or holds only a window")
    if k is None or v is None:
        query, key, value = np.split(split_heads(q, num_heads + 2 * kv_num_heads), [num_heads, -kv_num_heads], 1)
    else:
        query, key, value = split_heads(q, num_heads), split_heads(k, kv_num_heads), split_heads(v, kv_num_heads)
    if q_norm is not None and k_norm is not None:
        [query] = rms_normalization(query, q_norm, output_count=1, epsilon=q_norm_epsilon or qk_norm_epsilon)
        [key] = rms_normalization(key, k_norm, output_count=1, epsilon=k_norm_epsilon or qk_norm_epsilon)

    if last_positions.size != len(q):
        raise Contradiction("input-length", f"there are {len(q)} samples, but {last_positions.size} lengths {{5}}")
    steps, total, lengths = query.shape[2], single(total_length, "total {6}").item(), last_positions.ravel() + 1
    counts = np.full(len(q), key.shape[2]) if query_lengths is None else query_lengths
    is_first = query_lengths is None and steps == total  # A first prompt may be padded on the right.
    starts = np.zeros_like(lengths) if is_first and counts.any() else lengths - counts
    stored = 0 if past_key is None else past_key.shape[2]
    if ((starts < 0) | (starts > stored) | (lengths > total) | (lengths < 1)).any():
        cause = f"the lengths {{5}} do not fit {stored} earlier steps, {key.shape[2]} new ones and a total of {total}"
        raise Contradiction("cache-shape", cause)
    positions = (starts if key.shape[2] else np.maximum(lengths - steps, 0))[:, None] + np.arange(steps)

    if do_rotary:
        if cos is None or sin is None:
            raise Contradiction("input-count", "do_rotary needs the cosines and the sines")
        turned = np.minimum(positions, total - 1) if position_ids is None else position_ids
        angles = angles_at(positions + turned.flat[0] if is_first and position_ids is not None else turned, cos, sin)
        query = rotated(query, *angles, rotary_interleaved)
        key = rotated(key, *angles, rotary_interleaved) if key.shape[2] else key
    keys, values = _cache(past_key, key, starts, counts, total), _cache(past_value, value, starts, counts, total)

    scores = capped(scaled_scores(query, keys[:, :, :total], scale or None), softcap)
    if bias is not None:
        expect_within(scores.shape, "bias {10}", bias[..., :total])
        scores += bias[..., :total]
    seen = in_window(positions, total, local_window_size - 1 if local_window_size > 0 else -1, 0 if causal else -1)
    scores += barring(seen & (np.arange(total) < lengths[:, None, None, None]), scores.dtype)
    sinks = np.zeros(1, scores.dtype) if sinks is None and smooth_softmax == 1 else sinks
    weights = attention_weights(scores) if sinks is None else _weights_beside(scores, sinks)
    y = merged_heads(grouped_product(weights, values[:, :, :total]))
    return (
        (y, keys, values, weights if qk_output == 2 else np.where(seen, scores, 0)) if qk_output else (y, keys, values)
    )
