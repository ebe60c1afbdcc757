"""Attention and rotary embeddings. Their function bodies run too, but copy the shared heads and every mask."""

from __future__ import annotations

from math import sqrt
from typing import Any

import numpy as np

from fastonnx._element_types import DOUBLE
from fastonnx._symbolic import Contradiction, check_broadcasts_to, divide_evenly, expect_choice
from fastonnx.reference._kernels._fusion import fused
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import softmax
from fastonnx.reference._kernels._widening import widened
from fastonnx.reference._kernels.linear_algebra import matmul


def split_heads(x: Array, heads: int | None) -> Array:
    """(batch, heads, sequence, head size) of a tensor that is so already, or is (batch, sequence, hidden)."""
    if x.ndim == 4:
        return x
    batch, steps, hidden = x.shape
    if not heads:
        raise Contradiction("attention-heads", "inputs of rank 3 need the number of heads")
    size: Any = divide_evenly(hidden, heads, "attention-heads", "the hidden size")
    return x.reshape(batch, steps, heads, size).swapaxes(1, 2)


def merged_heads(x: Array) -> Array:
    batch, heads, steps, size = x.shape
    return x.swapaxes(1, 2).reshape(batch, steps, heads * size)


def appended(past: Array | None, new: Array) -> Array:
    return new if past is None else np.concatenate([past, new], -2)


def grouped_product(a: Array, b: Array) -> Array:
    """Each head of `b` serves a run of the heads of `a`."""
    batch, heads, steps, size = a.shape
    if len(b) != batch:
        raise Contradiction("attention-shape", f"the batch is {batch} in the query, but {len(b)} in the key or value")
    stacked = a.reshape(batch, b.shape[1], heads // b.shape[1] * steps, size)
    return matmul(stacked, b).reshape(batch, heads, steps, b.shape[3])


def scaled_scores(query: Array, key: Array, scale: float | None) -> Array:
    return grouped_product(query * (1 / sqrt(query.shape[3] or 1) if scale is None else scale), key.swapaxes(2, 3))


def capped(scores: Array, softcap: float) -> Array:
    return softcap * np.tanh(scores / softcap) if softcap > 0 else scores


def in_window(positions: Array, keys: int, before: int, after: int) -> Array:
    """Which keys the queries at (batch, sequence) positions see, for all heads. A negative bound is none."""
    distances = np.arange(keys) - positions[:, None, :, None]
    return ((distances >= -before) | (before < 0)) & ((distances <= after) | (after < 0))


def barring(allowed: Array, dtype: np.dtype[np.generic], penalty: float = -np.inf) -> Array:
    """What to add to the scores."""
    return np.where(allowed, np.zeros((), dtype), np.array(penalty, dtype))


@fused
def _softmax_of_sum(scores: Array, *biases: Array) -> Array:
    return softmax(sum(biases, scores), -1)


def attention_weights(scores: Array, *biases: Array) -> Array:
    """A query that may see no key has weights of zero."""
    weights = _softmax_of_sum(scores, *biases)
    if np.isnan(weights[..., :1]).any():
        weights[np.isneginf(sum(biases, scores)).all(-1)] = 0
    return weights


def _mask_bias(mask: Array, scores: Array) -> Array:
    bias = barring(mask, scores.dtype) if mask.dtype == np.bool_ else widened(mask).astype(scores.dtype, copy=False)
    check_broadcasts_to(bias.shape[:-1], scores.shape[:3], "all but the last axis of mask {3}")
    missing = scores.shape[3] - bias.shape[-1] if bias.ndim else 0
    return np.pad(bias, [*[(0, 0)] * (bias.ndim - 1), (0, missing)], constant_values=-np.inf) if missing > 0 else bias


@kernel("Attention")
def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    lengths: Array | None = None,
    *,
    output_count: int,
    is_causal: bool = False,
    kv_num_heads: int | None = None,
    left_window_size: int = -1,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: int = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 0,
) -> tuple[Array | None, ...]:
    expect_choice("qk_matmul_output_mode", qk_matmul_output_mode, range(4))
    query = split_heads(widened(q), q_num_heads)
    key, value = appended(past_key, split_heads(k, kv_num_heads)), appended(past_value, split_heads(v, kv_num_heads))
    steps, keys = query.shape[2], key.shape[2]
    products = scaled_scores(query, widened(key), scale)
    limited = capped(products, softcap)
    biases = [] if mask is None else [_mask_bias(mask, limited)]
    after = 0 if is_causal else right_window_size
    if max(left_window_size, after) >= 0:
        earlier = [past_key.shape[2]] if past_key is not None else [0] if lengths is None else lengths - steps
        biases.append(
            barring(in_window(np.add.outer(earlier, np.arange(steps)), keys, left_window_size, after), query.dtype)
        )
    if lengths is not None:
        biases.append(barring(np.arange(keys) < lengths[:, None, None, None], query.dtype))
    weights = attention_weights(limited.astype(np.float64) if softmax_precision == DOUBLE.number else limited, *biases)
    y = grouped_product(weights.astype(query.dtype, copy=False), widened(value).astype(query.dtype, copy=False))
    shown = None
    if output_count > 3:
        shown = (products, limited, sum(biases, limited), weights)[qk_matmul_output_mode].astype(q.dtype)
    return (merged_heads(y) if q.ndim == 3 else y).astype(q.dtype, copy=False), key, value, shown


def rotated(x: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    """Turns pairs of each head's first elements. The angles are (batch, sequence, pairs)."""
    pairs = cos.shape[-1]
    real, imaginary = (
        (np.s_[0 : 2 * pairs : 2], np.s_[1 : 2 * pairs : 2]) if interleaved else np.s_[:pairs, pairs : 2 * pairs]
    )
    cos, sin, y = cos[:, None], sin[:, None], x.copy("K")
    y[..., real] = x[..., real] * cos - x[..., imaginary] * sin
    y[..., imaginary] = x[..., real] * sin + x[..., imaginary] * cos
    return y


def angles_at(positions: Array, cos: Array, sin: Array) -> tuple[Array, Array]:
    for position in (positions.min(), positions.max()) if positions.size else ():
        if not -len(cos) <= position < len(cos):
            raise Contradiction("index-range", f"a position is {position}, but the angles are for {len(cos)} positions")
    return cos[positions], sin[positions]


@kernel("RotaryEmbedding", widen=True)
def rotary_embedding(
    x: Array,
    cos: Array,
    sin: Array,
    positions: Array | None = None,
    *,
    interleaved: bool = False,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Array:
    heads = split_heads(x, num_heads)
    if cos.shape[-1] != (pairs := (rotary_embedding_dim or heads.shape[3]) // 2):
        raise Contradiction("rotary-cache", f"there are {pairs} pairs to turn, but {cos.shape[-1]} cosines for them")
    cos, sin = (cos, sin) if positions is None else angles_at(positions, cos, sin)
    y = rotated(heads, cos, sin, interleaved)
    return merged_heads(y) if x.ndim == 3 else y
