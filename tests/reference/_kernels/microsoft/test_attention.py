from functools import partial

import numpy as np
import pytest

from support import evaluating
from support.quantizing import codes, scales, weights

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="com.microsoft", atol=1e-4)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def masks(rng, steps, keys):
    raw = rng.integers(0, 2, (2, steps, keys), np.int32) | (np.arange(keys) == 0)
    return [None, np.int32([keys, 2]), raw[:, 0], raw, np.int32([keys, keys - 1, 0, 0])]


@pytest.mark.parametrize("seed", range(30))
def test_attention_with_merged_weights_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    past = normal(rng, 2, 2, 2, 3, 4) if seed % 2 else None
    keys, widths = (4, [8, 8, 6]) if past is None else (7, [8, 8, 8])
    inputs = normal(rng, 2, 4, 5), normal(rng, 5, sum(widths)), normal(rng, sum(widths)), masks(rng, 4, keys)[seed % 5]
    bias = normal(rng, 1, 2, 4, keys) if past is None and seed & 2 else None
    attributes = {"num_heads": 2, "unidirectional": int(seed % 3 == 0), "qkv_hidden_sizes": widths}
    assert_like_onnxruntime("Attention", *inputs, past, bias, outputs=1 if past is None else 2, **attributes)


@pytest.mark.parametrize("seed", range(4))
def test_quantized_attention_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    columns = (24,) if seed % 2 else ()
    inputs = codes(rng, (2, 4, 8)), weights(rng, (8, 24)), normal(rng, 24), scales(rng), scales(rng, columns, 0.005)
    optional = np.int32([4, 2]), codes(rng, ()), weights(rng, columns)
    assert_like_onnxruntime("QAttention", *inputs, *optional, num_heads=2, unidirectional=seed // 2)


@pytest.mark.parametrize("seed", range(32))
def test_multi_head_attention_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    causal, cached = seed // 4 % 2, seed // 8 % 2
    new = 3 if causal or cached else 5
    keys = new + 2 * cached
    inputs = [normal(rng, 2, 3, 8), normal(rng, 2, new, 8), normal(rng, 2, new, 8)]
    inputs += [normal(rng, 24) if seed & 16 else None, masks(rng, 3, keys)[seed % 4]]
    inputs += [normal(rng, 2, 1, 3, keys) if seed % 3 else None, *normal(rng, 2 * cached, 2, 2, 2, 4)]
    assert_like_onnxruntime("MultiHeadAttention", *inputs, num_heads=2, unidirectional=causal, outputs=1 + 2 * cached)


def test_cross_attention_takes_its_keys_as_heads():
    rng = np.random.default_rng(0)
    inputs = normal(rng, 2, 3, 8), *normal(rng, 2, 2, 2, 5, 4), normal(rng, 24)
    assert_like_onnxruntime("MultiHeadAttention", *inputs, num_heads=2, scale=0.3)


def test_packed_inputs_are_the_separate_ones():
    packed = normal(np.random.default_rng(0), 2, 3, 2, 3, 4)
    q, k, v = [packed[..., at, :].reshape(2, 3, 8) for at in range(3)]
    run = partial(evaluating.run_node, "MultiHeadAttention", domain="com.microsoft", num_heads=2)
    evaluating.assert_close(run(packed), run(q, k, v))
    evaluating.assert_close(run(q, packed[..., 1:, :]), run(q, k, v))


@pytest.mark.parametrize("seed", range(16))
def test_rotary_embedding_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    x = normal(rng, 2, 3, 5, 8) if seed & 2 else normal(rng, 2, 5, 24)
    positions = rng.integers(0, 9, (2, 5)) if seed & 4 else np.int64([2])
    partly = {"num_heads": 3, "rotary_embedding_dim": 4} if seed & 8 else {}
    angles = normal(rng, 2, 9, 2 if partly else 4)
    assert_like_onnxruntime("RotaryEmbedding", x, positions, *angles, interleaved=seed % 2, **partly)
