from functools import partial

import numpy as np
import onnx
import pytest

from fastonnx.reference import EvaluationError
from support import evaluating, quantizing
from support.operands import numbers
from support.oracle import run
from support.quantizing import codes, grid, scales, weights

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="com.microsoft")
assert_codes_alike = partial(quantizing.assert_codes_like_onnxruntime, domain="com.microsoft")
each_type = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


@each_type
def test_elementwise_operators_are_onnxruntimes(dtype):
    rng = np.random.default_rng(0)
    a, b = [(codes(rng, shape, dtype), *grid(rng, dtype)) for shape in ((4, 5, 6), (4, 1, 6))]
    out = grid(rng, dtype, 0.04)
    assert_codes_alike("QLinearAdd", *a, *b, *out)
    assert_codes_alike("QLinearMul", *a, *b, *out)
    assert_codes_alike("QLinearSigmoid", *a, *out)
    assert_codes_alike("QLinearLeakyRelu", *a, *out, alpha=0.2)
    assert_codes_alike("QLinearConcat", *out, *a, *b, axis=-2)
    assert_codes_alike("QLinearWhere", numbers((5, 6)) > 0, *a, *b, *out)


@each_type
@pytest.mark.parametrize("opset", [12, 13])
def test_softmax_follows_the_opset_in_its_attribute(dtype, opset):
    rng = np.random.default_rng(0)
    inputs = codes(rng, (2, 3, 4), dtype), *grid(rng, dtype), np.float32(1 / 256), dtype(np.iinfo(dtype).min)
    model, feeds = evaluating.node_model("QLinearSoftmax", inputs, domain="com.microsoft", axis=1)
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("opset", opset))
    np.testing.assert_allclose(evaluating.evaluate(model, feeds), run(model, feeds), atol=1)


@each_type
@pytest.mark.parametrize("last", [0, 1])
def test_pooling_and_convolution_are_onnxruntimes(dtype, last):
    rng = np.random.default_rng(0)
    x, window = (codes(rng, (2, 6, 7, 6), dtype), *grid(rng, dtype)), {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}
    out = scales(rng), x[2]
    assert_codes_alike("QLinearGlobalAveragePool", *x, *out, channels_last=last)
    assert_codes_alike("QLinearAveragePool", *x, *out, channels_last=last, count_include_pad=last, **window)
    assert_codes_alike("NhwcMaxPool", x[0], **window)
    w = weights(rng, (3, 6, 3, 2)), scales(rng, 3, 0.001), np.zeros(3, np.int8)
    assert_codes_alike("QLinearConv", *x, *w, *out, channels_last=last, **window)


def test_a_mean_is_taken_of_the_decoded_values():
    inputs = np.uint8([[10, 14], [20, 30]]), np.float32(0.5), np.uint8(10), np.float32(0.25), np.uint8(1)
    [y] = evaluating.run_node("QLinearReduceMean", *inputs, axes=[1], keepdims=0, domain="com.microsoft")
    assert y.tolist() == [5, 31]


@pytest.mark.parametrize("seed", range(8))
def test_products_are_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    columns, bias = (6,) if seed & 1 else (), numbers((6,)) if seed & 2 else None
    a, b, b_scale, b_zero = codes(rng, (2, 6, 6)), weights(rng, (6, 6)), scales(rng, columns), weights(rng, columns)
    assert_like_onnxruntime("DynamicQuantizeMatMul", numbers((2, 5, 6)), b, b_scale, b_zero if seed & 4 else None, bias)
    assert_like_onnxruntime("MatMulIntegerToFloat", a, b, scales(rng), b_scale, codes(rng, ()), b_zero, bias)
    assert_like_onnxruntime("MatMulInteger16", codes(rng, (3, 6), np.int16), codes(rng, (6, 2), np.int16))
    inputs = a[0], *grid(rng), b, b_scale, b_zero, rng.integers(-999, 999, 6, np.int32)
    attributes = {"transA": seed // 2 % 2, "transB": seed // 4, "alpha": 0.5}
    assert_like_onnxruntime("QGemm", *inputs, **attributes)
    assert_codes_alike("QGemm", *inputs, *grid(rng, size=0.1), **attributes)


def test_a_quantized_embedding_is_onnxruntimes():
    rng = np.random.default_rng(0)
    ids, segments = rng.integers(0, 5, (2, 2, 4), np.int32)
    tables = [codes(rng, shape) for shape in [(5, 8)] * 3 + [8] * 2]
    inputs = ids, segments, *tables, np.ones_like(ids), *scales(rng, 5), *codes(rng, 5)
    assert_like_onnxruntime("QEmbedLayerNormalization", *inputs, outputs=2)


@pytest.mark.parametrize("each", [(2,), (2, 12)])
def test_a_quantized_lstm_is_onnxruntimes_but_for_its_rounding_of_states(each):
    rng = np.random.default_rng(0)
    inputs = [numbers((4, 2, 5)) / 2, weights(rng, (2, 5, 12)), weights(rng, (2, 3, 12)), numbers((2, 24)), *[None] * 4]
    inputs += [scales(rng, each, 0.01), np.zeros(each, np.int8)] * 2
    assert_like_onnxruntime(
        "DynamicQuantizeLSTM", *inputs, hidden_size=3, direction="bidirectional", outputs=3, atol=0.02
    )


def test_a_scale_of_the_wrong_size_is_the_models_fault():
    x, scale = np.zeros((3, 3), np.uint8), np.ones(2, np.float32)
    with pytest.raises(EvaluationError, match="has 2 elements"):
        evaluating.run_node("QLinearSigmoid", x, scale, None, scale, domain="com.microsoft")
    with pytest.raises(EvaluationError, match="a scale or a zero point"):
        evaluating.run_node("DynamicQuantizeMatMul", x.astype(np.float32), x, scale, domain="com.microsoft")
