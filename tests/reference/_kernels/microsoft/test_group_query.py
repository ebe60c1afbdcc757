import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_close, assert_like_onnxruntime, evaluate, node_model, run_node
from support.operands import numbers
from support.oracle import run
from support.rules import problems

HEADS = {"domain": "com.microsoft", "num_heads": 4, "kv_num_heads": 2, "outputs": 3}


@pytest.mark.parametrize("seed", range(60))
def test_group_query_attention_is_onnxruntimes(seed):
    def normal(*shape):
        return rng.standard_normal(shape, np.float32)

    def sometimes(value, otherwise=None):
        return value if rng.random() < 0.4 else otherwise

    rng = np.random.default_rng(seed)
    # A first prompt with padding, one step of samples of different lengths, and a later prompt.
    steps, lengths = [(5, [5, 3]), (1, [6, 4]), (3, [7])][seed % 3]
    batch, total = len(lengths), max(lengths)
    merged = normal(batch, steps, 128)
    inputs = sometimes([merged, None, None], np.split(merged, [64, 96], -1))
    inputs += [*normal(2, batch, 2, sometimes(9, total - steps), 16), np.int32(lengths) - 1, np.int32(total)]
    inputs += [*normal(2, 12, 8), sometimes(rng.integers(0, 4, (batch, steps)))] if seed % 2 else [None] * 3
    inputs += [sometimes(normal(batch, 1, steps, total)), sometimes(normal(4))]
    attributes = {"do_rotary": seed % 2, "rotary_interleaved": sometimes(1), "local_window_size": sometimes(3)}
    attributes |= {"softcap": sometimes(2.0), "smooth_softmax": sometimes(1), "scale": sometimes(0.1)}
    model, feeds = node_model("GroupQueryAttention", inputs, **HEADS, **attributes)
    actual, expected = evaluate(model, feeds), run(model, feeds)
    assert problems(model, actual) == []
    assert [each.shape for each in actual] == [each.shape for each in expected]
    for sample, length in enumerate(lengths):  # What is past a sample's length is not specified.
        assert_close(*[[each[sample, ..., :length, :] for each in side] for side in (actual, expected)], atol=1e-4)


def test_lengths_beyond_the_cache_are_refused():
    q, past = np.ones((1, 1, 64), np.float32), np.ones((1, 2, 2, 8), np.float32)
    with pytest.raises(EvaluationError, match="2 earlier steps"):
        run_node("GroupQueryAttention", q, None, None, past, past, np.int32([6]), np.int32(7), **HEADS)


def step(steps=3, length=7):
    """The first seven inputs, for one sample whose cache then holds `length` steps."""
    merged = numbers((1, steps, 128))
    return [*np.split(merged, [64, 96], -1), *numbers((2, 1, 2, 7, 16)), np.int32([length - 1]), np.int32(length)]


@pytest.mark.parametrize("options", [{"causal": 0}, {"qk_output": 1, "outputs": 4}, {"qk_output": 2, "outputs": 4}])
def test_seeing_later_keys_and_showing_scores_are_onnxruntimes(options):
    assert_like_onnxruntime("GroupQueryAttention", *step(), **HEADS | options)


def test_a_padded_chunk_gives_what_its_valid_steps_do():
    padded = step()
    y, *caches = run_node("GroupQueryAttention", *padded, *[None] * 9, np.int32([2]), **HEADS)
    assert_close(
        [y[:, :2], *caches], run_node("GroupQueryAttention", *[x[:, :2] for x in padded[:3]], *padded[3:], **HEADS)
    )


def test_queries_and_keys_are_normalized_head_by_head():
    inputs, scales = step(), numbers((2, 16))
    normalized = [
        run_node("RMSNormalization", x.reshape(-1, 16), scale, epsilon=1e-6, opset=23)[0].reshape(x.shape)
        for x, scale in zip(inputs, scales, strict=False)
    ]
    expected = run_node("GroupQueryAttention", *normalized, *inputs[2:], **HEADS)
    assert_close(run_node("GroupQueryAttention", *inputs, *[None] * 7, *scales, **HEADS), expected)
