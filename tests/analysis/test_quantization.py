import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from fastonnx import analysis, graph, helper, numpy_helper
from support.modeling import floats, model_of
from support.oracle import run


def codes(model, **options):
    decisions = analysis.quantization_plan(model, **options).decisions
    return {decision.node.output.name: decision.code for decision in decisions}


def channel_axes(model):
    return {p.weight.name: [use.channel_axis for use in p.uses] for p in analysis.quantization_plan(model).weights}


def network():
    return model_of(
        """g (float[1, 8, 6, 6] x) => (float[1, 2] y) {
            [conv] a = Conv(x, kernel)
            [depthwise] b = Conv<group = 32>(a, thin)
            [flatten] c = Flatten(b)
            [matmul] d = MatMul(c, wide)
            [add] e = Add(d, bias)
            [gemm] f = Gemm<transB = 1>(e, rows)
            [head] y = Gemm(f, tiny)
        }""",
        kernel=floats(32, 8, 3, 3),
        thin=floats(32, 1, 3, 3),
        wide=floats(128, 64),
        bias=floats(64),
        rows=floats(16, 64),
        tiny=floats(16, 2),
    )


def test_each_node_gets_a_reason_and_the_bytes_at_stake():
    plan = analysis.quantization_plan(network())
    assert [(d.name, d.quantize, d.code, d.weight_bytes) for d in plan.decisions] == [
        ("conv", True, "convolution", 32 * 8 * 9 * 4),
        ("depthwise", False, "depthwise", 32 * 9 * 4),
        ("flatten", False, "no-weight", 0),
        ("matmul", True, "matrix", 128 * 64 * 4),
        ("add", False, "other-operator", 64 * 4),
        ("gemm", True, "matrix", 16 * 64 * 4),
        ("head", False, "small", 16 * 2 * 4),
    ]
    assert len({decision.reason for decision in plan.decisions}) == 6
    elements = 32 * 8 * 9 + 128 * 64 + 16 * 64
    assert (plan.weight_bytes, plan.saved_bytes) == (4 * elements, 3 * elements - 4 * (32 + 64 + 16))


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"x": floats(1, 8, 6, 6)}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("lists", [("nodes_to_quantize",), ("nodes_to_exclude",)])
@pytest.mark.parametrize("static", [False, True])
def test_onnx_runtime_quantises_exactly_the_planned_weights(tmp_path, static, lists):
    model, source, result = network(), tmp_path / "in.onnx", tmp_path / "out.onnx"
    source.write_bytes(model.SerializeToString())
    plan = analysis.quantization_plan(model)
    arguments = {name: getattr(plan, name) for name in lists}
    if static:
        quantization.quantize_static(source, result, Calibration(), **arguments)
    else:
        quantization.quantize_dynamic(source, result, weight_type=quantization.QuantType.QUInt8, **arguments)
    still_float = {t.name for t in onnx.load(result).graph.initializer if t.data_type == 1 and len(t.dims) > 1}
    assert still_float == {"thin", "tiny"}
    feeds = {"x": floats(1, 8, 6, 6)}
    expected = run(model, feeds)[0]
    assert np.abs(run(result, feeds)[0] - expected).max() < 0.2 * np.abs(expected).max()


def test_the_channel_axis_is_that_of_the_stored_tensor():
    model = model_of(
        """g (float[32, 32] x, int64[4] i, float[1, 32, 4] s) => () {
            a = MatMul(x, right)
            b = MatMul(left, x)
            c = Gemm(x, plain)
            d = Gemm<transA = 1>(first, x)
            e = ConvTranspose(s, spread)
            f = Gather(tied, i)
            flipped = Transpose(tied)
            same = Identity(flipped)
            h = MatMul(x, same)
        }""",
        **dict.fromkeys(["right", "left", "plain", "first", "tied"], floats(32, 32)),
        spread=floats(32, 8, 3),
    )
    expected = {"right": [1], "left": [0], "plain": [1], "first": [1], "tied": [0, 0], "spread": [1]}
    assert channel_axes(model) == expected
    [tied] = [planned for planned in analysis.quantization_plan(model).weights if planned.weight.name == "tied"]
    assert [node.op_type for node in tied.uses[1].through] == ["Transpose", "Identity"]


def test_a_shared_weight_is_quantised_for_all_its_readers_or_for_none():
    text = "g (float[32, 32] x) => ({}) {{ [one] a = MatMul(x, w) [two] b = {}(x, w) }}"
    both = model_of(text.format("", "MatMul"), w=floats(32, 32))
    assert analysis.quantization_plan(both).weight_bytes == 4096
    assert codes(both) == {"a": "matrix", "b": "matrix"}
    assert codes(both, exclude=["tw*"]) == codes(both, exclude="two") == {"a": "shared", "b": "excluded"}
    assert codes(model_of(text.format("", "Add"), w=floats(32, 32))) == {"a": "shared", "b": "other-operator"}
    assert set(codes(model_of(text.format("float[32, 32] w", "MatMul"), w=floats(32, 32))).values()) == {"shared"}


def test_weights_are_followed_into_subgraphs_and_functions():
    model = model_of(
        """g (float[32, 32] x, bool c) => (float[32, 32] y) {
            y = If(c) <
                then_branch = t () => (float[32, 32] a) { [inner] a = MatMul(x, outer) },
                else_branch = e () => (float[32, 32] b) { outer = Relu(x) b = MatMul(x, outer) }>
            p = local.Layer(x, one)
            q = local.Layer(x, two)
        }
        <domain: "local", opset_import: ["" : 21]>
        Layer (v, w) => (r) { [layer] r = MatMul(v, w) }""",
        **dict.fromkeys(["outer", "one", "two"], floats(32, 32)),
    )
    assert [codes(model)[name] for name in "abr"] == ["matrix", "activations", "matrix"]
    plan = analysis.quantization_plan(model)
    assert [planned.weight.name for planned in plan.weights] == ["outer", "one", "two"]
    with pytest.warns(UserWarning, match='leaves out node "layer"'):
        assert plan.nodes_to_quantize == ["inner"]
    assert [(decision.name, decision.weight_bytes) for decision in plan.unaddressable] == [("layer", 8192)]
    for excluded, left in [("q", ["outer"]), ("y", ["one", "two"])]:
        assert [p.weight.name for p in analysis.quantization_plan(model, exclude=[excluded]).weights] == left


def test_a_constant_node_is_a_weight_and_the_plan_has_the_nodes_of_an_open_model():
    model = model_of("g (float[32, 32] x) => (float[32, 32] y) { y = MatMul(x, w) }")
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(floats(32, 32))))
    opened = graph.Model(model)
    [planned] = analysis.quantization_plan(opened).weights
    assert [planned.weight.node, planned.uses[0].node] == list(opened.graph)


def test_an_initializer_is_excluded_by_its_own_name():
    assert [codes(network(), exclude="wi*")[name] for name in "df"] == ["excluded", "matrix"]


def test_tables_and_thin_matrices_whose_results_need_their_digits_are_left():
    model = model_of(
        """g (float[32, 32] x, float[32, 2] xy, int64[32] i) => () {
            a = Gather(ids, i) negated = Neg(a) whole = Cast<to = 7>(negated)
            b = Gather(biases, i) scores = Add(x, b) p = Softmax(scores)
            c = MatMul(xy, rates) wave = Sin(c)
            d = Gather(words, i) h = MatMul(d, layer) e = MatMul(h, layer) snake = Sin(e)
        }""",
        **dict.fromkeys(["ids", "biases", "words", "layer"], floats(32, 32)),
        rates=floats(2, 512),
    )
    assert [codes(model)[name] for name in "abcde"] == [*["exact"] * 3, "embedding", "matrix"]


def test_a_name_that_a_node_to_leave_also_has_is_never_listed_for_quantising():
    model = model_of("g (float[32, 32] x) => () { a = MatMul(x, w) b = MatMul(a, a) }", w=floats(32, 32))
    plan = analysis.quantization_plan(model)
    with pytest.warns(UserWarning, match="a name of its own"):
        assert (plan.nodes_to_quantize, plan.nodes_to_exclude) == ([], [""])
    assert [decision.node.output.name for decision in plan.unaddressable] == ["a"]
    assert codes(model, exclude=["a"])["a"] == "excluded"


def test_quantised_and_unsuitable_weights_are_left():
    model = model_of(
        """g (float[32, 32] x, int8[32, 32] q, double[32, 32] z, int64[2] i) => () {
            w = DequantizeLinear(codes, scale)
            a = MatMul(x, w)
            b = MatMulInteger(q, codes)
            c = MatMul(z, doubles)
            d = Gather<axis = 1>(table, i)
            e = LayerNormalization(x, gain)
            f = local.MatMul(x, foreign)
        }""",
        codes=np.ones((32, 32), np.int8),
        scale=np.float32(1),
        doubles=np.ones((32, 32)),
        gain=floats(32),
        **dict.fromkeys(["table", "foreign"], floats(32, 32)),
    )
    assert [codes(model)[name] for name in "abcdef"] == [
        *["already-quantized"] * 2,
        *["element-type", "other-operator", "normalization", "other-operator"],
    ]
    assert analysis.quantization_plan(model).weights == []


def test_a_matrix_in_a_fused_operator_is_left_for_that_reason():
    model = model_of(
        """g (float[1, 4, 16] x) => (y) {
            a = com.microsoft.Attention<num_heads = 2>(x, qkv, bias)
            y = com.microsoft.BiasGelu(a, shift)
        }""",
        qkv=floats(16, 48),
        bias=floats(48),
        shift=floats(16),
    )
    assert codes(model) == {"a": "fused", "y": "other-operator"}
