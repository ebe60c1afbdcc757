from functools import partial
from itertools import product

import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support import evaluating
from support.evaluating import assert_close

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="com.microsoft")
run_node = partial(evaluating.run_node, domain="com.microsoft")


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def test_activations_are_onnxruntimes():
    x, bias = normal((2, 3, 8), 8)
    for op_type, *inputs in [
        ("Gelu", x),
        ("BiasGelu", x, bias),
        ("FastGelu", x),
        ("FastGelu", x, bias),
        ("QuickGelu", x),
    ]:
        assert_like_onnxruntime(op_type, *inputs)


@pytest.mark.parametrize("skip", [(2, 3, 8), (1, 3, 8), (3, 8)])
@pytest.mark.parametrize(
    ("op_type", "count"),
    [*product(["SkipLayerNormalization"], [1, 2, 3]), *product(["SkipSimplifiedLayerNormalization"], [1, 2])],
)
def test_normalizing_a_sum_is_onnxruntimes(op_type, count, skip):
    assert_like_onnxruntime(op_type, *normal((2, 3, 8), skip, *[8] * count), outputs=4, epsilon=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_embedding_is_onnxruntimes(seed):
    ids, segments, positions = np.random.default_rng(seed).integers(0, 5, (3, 2, 4), np.int32)
    words, places, kinds, scale, shift = normal((5, 8), (6, 8), (5, 8), 8, 8)
    segments, kinds = (segments, kinds) if seed & 1 else (None, None)
    optional = np.int32([[1, 1, 0, 0], [1, 1, 1, 1]]) if seed & 2 else None, positions if seed & 4 else None
    assert_like_onnxruntime(
        "EmbedLayerNormalization", ids, segments, words, places, kinds, scale, shift, *optional, outputs=3
    )


def test_a_word_outside_its_table_is_refused():
    words, places, scale = normal((5, 8), (6, 8), 8)
    with pytest.raises(EvaluationError, match="words are from -1"):
        run_node("EmbedLayerNormalization", np.int32([[-1]]), None, words, places, None, scale, scale, outputs=2)


@pytest.mark.parametrize("flags", list(product([0, 1], repeat=4)))
def test_fused_matmul_is_onnxruntimes(flags):
    attributes = dict(zip(["transA", "transB", "transBatchA", "transBatchB"], flags, strict=True))
    assert_like_onnxruntime("FusedMatMul", *normal((3, 3, 3, 3), (3, 3, 3, 3)), alpha=0.5, **attributes)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Relu", []), ("Tanh", []), ("Sigmoid", []), ("LeakyRelu", [0.2]), ("HardSigmoid", [0.3, 0.4])],
)
def test_products_with_activations_are_onnxruntimes(activation, parameters):
    named = dict(zip(["activation_alpha", "activation_beta"], parameters, strict=False))
    assert_like_onnxruntime("FusedGemm", *normal((3, 4), (5, 4), 5), transB=1, activation=activation, **named)
    listed = {"activation_params": parameters} if parameters else {}
    inputs = normal((1, 2, 5, 5), (3, 2, 3, 3), 3, (1, 3, 3, 3))
    assert_like_onnxruntime("FusedConv", *inputs, activation=activation, **listed)


def test_what_runs_only_on_gpus_is_the_standards_operators_joined():
    x, skip, w, scale, shift = normal((2, 3, 3, 4), (2, 4), (5, 2, 2, 4), 4, 4)
    total = x + skip[:, None, None] + shift
    [y] = evaluating.run_node("GroupNormalization", total.transpose(0, 3, 1, 2), scale, shift, num_groups=2)
    outputs = run_node("SkipGroupNorm", x, scale, shift, skip, shift, groups=2, activation=1, outputs=2)
    assert_close(outputs, [(y / (1 + np.exp(-y))).transpose(0, 2, 3, 1), total])
    [y] = evaluating.run_node("Conv", x.transpose(0, 3, 1, 2), w.transpose(0, 3, 1, 2))
    assert_close(run_node("NhwcConv", x, w), [y.transpose(0, 2, 3, 1)])
    [gate] = evaluating.run_node("Gelu", (x[0] + shift)[..., 2:])
    assert_close(run_node("BiasSplitGelu", x[0], shift), [(x[0] + shift)[..., :2] * gate])
    assert_close(run_node("BiasAdd", x[0], shift, x[1]), [x[0] + shift + x[1]])
    assert_close(run_node("GemmFastGelu", x, skip.T), evaluating.run_node("Gelu", x @ skip.T, approximate="tanh"))


def test_large_inputs_take_the_compiled_path_to_the_same_results():
    x, skip, scale, bias = normal((2, 150, 256), (1, 150, 256), 256, 256)
    for op_type, *inputs in [("BiasGelu", x, bias), ("FastGelu", x), ("QuickGelu", x)]:
        assert_like_onnxruntime(op_type, *inputs)
    assert_like_onnxruntime("SkipLayerNormalization", x, skip, scale, bias, outputs=4)
    assert_like_onnxruntime("SkipSimplifiedLayerNormalization", x, skip, scale, outputs=4)
