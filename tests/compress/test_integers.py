import numpy as np
import onnxruntime
import pytest

import fastonnx
from support.compressing import assert_close, compressed, model_of, normal, operators, stored
from support.oracle import run

NETWORK = """g (float[n, 3, 12, 12] x) => (float[n, 40] y) {
    s = Conv<pads = [1, 1, 1, 1]>(x, stem) sr = Relu(s) p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(sr)
    [a] a1 = Conv<pads = [1, 1, 1, 1]>(p, wa) n1 = BatchNormalization(a1, gain, offset, offset, gain) ar = Relu(n1)
    [depthwise] d = Conv<group = 32, pads = [1, 1, 1, 1]>(ar, wd) dr = Clip(d, zero, six)
    [b] b1 = Conv(dr, wb, bias) sum = Add(b1, p) r = Relu(sum) q = MaxPool<kernel_shape = [2, 2]>(r)
    [grouped] c = Conv<group = 2>(q, wc) cr = Relu(c) g1 = GlobalAveragePool(cr) f = Flatten(g1)
    [head] y = Gemm<transB = 1>(f, wy) }"""
IMAGES = [{"x": normal(4, 3, 12, 12, seed=seed)} for seed in range(6)]


def network(**changes):
    kernels = {"stem": (16, 3, 3, 3), "wa": (32, 16, 3, 3), "wd": (32, 1, 3, 3), "wb": (16, 32, 1, 1)}
    kernels |= {"wc": (64, 8, 3, 3), "wy": (40, 64)}
    weights = {name: normal(*shape) / np.float32(np.prod(shape[1:]) ** 0.5) for name, shape in kernels.items()}
    weights |= {"gain": np.abs(normal(32)) + 0.5, "offset": normal(32) / 4, "bias": normal(16)}
    return model_of(NETWORK, zero=np.float32(0), six=np.float32(6), **(weights | changes))


def fused(folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath, options.log_severity_level = str(folder / "fused.onnx"), 4
    onnxruntime.InferenceSession(folder / "out.onnx", options, providers=["CPUExecutionProvider"])
    return operators(fastonnx.load(folder / "fused.onnx"))


def test_a_convolutional_network_stays_in_integers_from_its_second_layer_on(tmp_path):
    result, report = compressed(network(), tmp_path, "int8", calibration=IMAGES[1:])
    assert sorted(report.integer_nodes) == ["a", "b", "depthwise", "grouped", "head"]
    assert_close(network(), result, IMAGES[0], 0.03)
    kernels = fused(tmp_path)
    assert [kernels.count(each) for each in ("QLinearConv", "QLinearAdd", "QuantizeLinear", "Conv")] == [4, 1, 2, 1]
    assert {node.domain for node in result.graph.node} == {""}


def test_weights_only_declines(tmp_path):
    result, report = compressed(network(), tmp_path, "int8", calibration=IMAGES[1:], weights_only=True)
    assert (report.integer_nodes, "QuantizeLinear" in operators(result)) == ([], False)
    assert_close(network(), result, IMAGES[0], 0.01)


def test_the_runtime_does_not_round_an_excluded_convolution_between_integer_ones(tmp_path):
    result, _ = compressed(network(), tmp_path, "int8", calibration=IMAGES[1:], exclude="depthwise")
    assert fused(tmp_path).count("QLinearConv") == 3
    assert_close(network(), result, IMAGES[0], 0.03)


def test_a_channel_with_a_bias_and_next_to_no_weights_keeps_its_bias(tmp_path):
    kernel = normal(16, 32, 1, 1) / 6
    kernel[:8] *= 1e-12
    result, _ = compressed(network(wb=kernel), tmp_path, "int8", calibration=IMAGES[1:])
    assert_close(network(wb=kernel), result, IMAGES[0], 0.03)


def test_no_pair_of_products_can_saturate_without_vnni(tmp_path):
    """x86 processors without it add the products of two neighbouring channels in 16 bits."""
    positive = {"wa": np.full((32, 16, 3, 3), 0.01, "f4") + normal(32, 16, 3, 3) / 1e3, "wy": -np.abs(normal(40, 64))}
    tensors = stored(compressed(network(**positive), tmp_path, "int8", calibration=IMAGES)[0])
    kernels = [each for each in tensors.values() if each.dtype == np.int8 and each.ndim == 4 and each.shape[1] > 3]
    assert len(kernels) == 3
    for codes in [*kernels, tensors["wy_quantized"].T]:
        sums = codes[:, 0::2].astype(int) + codes[:, 1::2]
        assert 120 < np.abs(sums).max() <= np.iinfo(np.int16).max // 255


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("y = MatMul(x, w)", (64, 48)),
        ("y = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(x, w, bias)", (48, 64)),
        ("t = Transpose(w) h = MatMul(x, t) y = Add(h, bias)", (48, 64)),
    ],
)
def test_each_row_of_a_product_has_its_own_range(tmp_path, body, shape):
    model = model_of(f"g (float[n, 64] x) => (float[n, 48] y) {{ {body} }}", w=normal(*shape), bias=normal(48) / 1e3)
    result, _ = compressed(model, tmp_path, "int8", calibration={"x": normal(500, 64)})
    assert "MatMulInteger" in operators(result)
    x = normal(3, 64, seed=1) * np.float32([[1e4], [1], [0]])
    assert_close(model, result, {"x": x}, 0.02)
    before, after = (run(each, {"x": x})[0] for each in (model, result))
    assert (np.linalg.norm(after - before, axis=1) <= [0.02, 0.02, 1e9] * np.linalg.norm(before, axis=1)).all()
    assert np.abs(after - before)[2].max() < 0.02


def test_the_budget_leaves_in_float_the_activations_that_a_range_cannot_hold(tmp_path):
    text = """g (float[n, 8, 6, 6] x, float[n, 8, 6, 6] u) => (float[n, 32, 6, 6] y) {
        [spiky] a = Conv(x, w) [plain] b = Conv(u, v) s = Add(a, b) y = Tanh(s) }"""
    sizes = np.float32([300] + [1] * 7).reshape(8, 1, 1)
    model = model_of(text, w=normal(32, 8, 1, 1) / 8 * (sizes == 1), v=normal(32, 8, 1, 1, seed=1) / 8)
    samples = [{"x": normal(4, 8, 6, 6, seed=n) * sizes, "u": normal(4, 8, 6, 6, seed=9 + n)} for n in range(5)]
    _, report = compressed(model, tmp_path, "int8", verify=True, calibration=samples)
    assert report.integer_nodes == ["plain"]
    assert [(each.name, each.kept_as) for each in report.raised] == [("w", "int8, with float activations")]


def test_weights_that_are_listed_as_inputs_are_calibrated_like_any_others(tmp_path):
    model = network()
    for tensor in model.graph.initializer:
        if tensor.dims:
            model.graph.input.append(fastonnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    result, report = compressed(model, tmp_path, "int8", verify=True, calibration=IMAGES)
    assert (len(report.integer_nodes), [each.name for each in result.graph.input]) == (5, ["x"])
    assert "can no longer be overridden" in report.warnings[0]


def test_a_large_mean_does_not_set_the_range_of_a_row(tmp_path):
    model = model_of("g (float[n, 64] x) => (float[n, 48] y) { y = MatMul(x, w) }", w=normal(64, 48))
    data, unseen = ({"x": normal(400, 64, seed=seed) + 30 * normal(64)} for seed in (1, 2))
    result, _ = compressed(model, tmp_path, "int8", calibration=data)
    before, after = (run(each, unseen)[0] for each in (model, result))
    assert np.linalg.norm(after - before) < 0.04 * np.linalg.norm(before - before.mean(axis=0))
