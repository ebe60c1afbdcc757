import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize("seed", range(40))
def test_attention_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    batch, shared, repeats, steps, past, size, value_size = rng.integers(1, 4, 7).tolist()
    past *= seed % 2
    inputs = [normal(rng, batch, shared * repeats, steps, size)]
    inputs += [normal(rng, batch, shared, steps, width) for width in (size, value_size)]
    attributes = {"is_causal": seed // 2 % 2, "softcap": float(rng.choice([0, 1.5])), "scale": 0.7}
    if seed % 3:
        inputs = [each.swapaxes(1, 2).reshape(batch, steps, -1) for each in inputs]
        attributes |= {"q_num_heads": shared * repeats, "kv_num_heads": shared}
    mask = normal(rng, *(batch, 1, steps, past + steps)[rng.choice([0, 2]) :])
    mask[..., 0] = 1
    inputs.append([None, mask, mask > 0][rng.integers(3)])
    inputs += [normal(rng, batch, shared, past, width) for width in (size, value_size) if past]
    assert_like_onnxruntime("Attention", *inputs, opset=23, outputs=3 if past else 1, **attributes)


def test_a_query_that_sees_no_key_gives_zeros():
    x = np.ones((1, 1, 2, 4), np.float32)
    [y] = run_node("Attention", x, x, x, np.array([[False, False], [True, False]]), opset=24)
    assert y[0, 0].tolist() == [[0] * 4, [1] * 4]


@pytest.mark.parametrize("shape", [(0, 2, 3, 4), (1, 2, 0, 4)])
def test_attention_takes_empty_axes(shape):
    x = np.ones(shape, np.float16)
    [y] = run_node("Attention", x, x, x, opset=24, is_causal=1)
    assert (y.dtype, y.shape) == (x.dtype, shape)


@pytest.mark.parametrize("seed", range(16))
def test_rotary_embedding_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    turned = 4 * (seed // 2 % 2)
    x = normal(rng, 2, 3, 5, 8) if seed & 4 else normal(rng, 2, 5, 24)
    positions = rng.integers(0, 9, (2, 5)) if seed & 8 else None
    cos, sin = normal(rng, 2, *((2, 5) if positions is None else (9,)), turned // 2 or 4)
    attributes = {"interleaved": seed % 2, "num_heads": 3, "rotary_embedding_dim": turned}
    assert_like_onnxruntime("RotaryEmbedding", x, cos, sin, positions, opset=23, **attributes)


@pytest.mark.parametrize("position", [-4, 3])
def test_a_position_without_an_angle_is_refused(position):
    angles = np.ones((3, 2), np.float32)
    with pytest.raises(EvaluationError, match=f"position.* {position}"):
        run_node("RotaryEmbedding", np.ones((1, 1, 1, 4), np.float32), angles, angles, [[position]], opset=23)


def test_long_sequences_with_hidden_rows_are_onnxruntimes():
    rng = np.random.default_rng(0)
    mask = rng.random((130, 130)) < 0.5
    mask[7] = False
    assert_like_onnxruntime("Attention", *normal(rng, 3, 2, 3, 130, 8), mask, opset=24, is_causal=1)
