import numpy as np
import pytest

from support.optimizing import left, noise

f32 = np.float32
UNARY = "g (float[N,4,6] x) => (float[N,4,6] y) {{ {} }}"
STATISTICS = {"gain": noise(4), "shift": noise(4, seed=1), "mean": noise(4, seed=2), "spread": f32([1, 2, 3, 4])}
STANDARDIZED = """m = ReduceMean(x, last) c = Sub(x, m) p = Mul(c, c) v = ReduceMean(p, last)
    e = Add(v, epsilon) r = Sqrt(e) n = Div(c, r)"""
CONSTANTS = {"last": [-1], "epsilon": f32(1e-5), "one": f32(1), "half": f32(0.5), "three": f32(3), "six": f32(6)}
CONSTANTS |= {"zero": f32(0), "root": f32(2**0.5), "k": f32(0.044715), "slope": f32((2 / np.pi) ** 0.5), "two": f32(2)}


@pytest.mark.parametrize(
    ("nodes", "fused", "opset"),
    [
        ("d = Div(x, root) e = Erf(d) a = Add(e, one) h = Mul(x, half) y = Mul(h, a)", "Gelu", 20),
        (
            "p = Pow(x, three) q = Mul(p, k) s = Add(x, q) d = Mul(s, slope) t = Tanh(d) a = Add(one, t)"
            " h = Mul(a, half) y = Mul(x, h)",
            "Gelu",
            20,
        ),
        ("a = Add(x, three) c = Clip(a, zero, six) h = Div(c, six) y = Mul(x, h)", "HardSwish", 14),
        ("s = Softplus(x) t = Tanh(s) y = Mul(t, x)", "Mish", 18),
    ],
)
def test_an_activation_is_fused_from_the_opset_that_has_it(nodes, fused, opset):
    assert left(UNARY.format(nodes), opset=opset, **CONSTANTS) == fused
    assert fused not in left(UNARY.format(nodes), opset=opset - 1, **CONSTANTS)


@pytest.mark.parametrize(
    ("gain", "expected"),
    [((6,), "LayerNormalization"), ((1, 1, 6), "LayerNormalization"), ((4, 1), "LayerNormalization Mul Add")],
)
def test_a_layer_normalization_takes_a_gain_along_its_own_axes(gain, expected):
    text = UNARY.format(f"{STANDARDIZED} s = Mul(n, g) y = Add(b, s)")
    assert left(text, g=noise(*gain), b=noise(6, seed=1), **CONSTANTS) == expected


def test_means_over_an_axis_of_any_length_are_an_instance_normalization():
    text = f"g (float[2,4,L] x) => (float[2,4,L] y) {{ {STANDARDIZED} y = Mul(n, g) }}"
    assert left(text, g=noise(4, 1), **CONSTANTS) == "InstanceNormalization"


def test_an_rms_normalization_needs_its_opset_or_a_conversion():
    text = UNARY.format(
        "p = Pow(x, two) v = ReduceMean(p, last) e = Add(v, epsilon) r = Sqrt(e)"
        " i = Reciprocal(r) n = Mul(x, i) y = Mul(g, n)"
    )
    assert left(text, g=noise(6), **CONSTANTS) == "Pow ReduceMean Add Sqrt Div Mul"
    assert left(text, g=noise(6), options={"opset": 23}, **CONSTANTS) == "RMSNormalization"


@pytest.mark.parametrize(
    ("layer", "weight"),
    [("Conv<group = 2>", (4, 2, 1)), ("ConvTranspose<group = 2>", (4, 2, 1)), ("ConvTranspose", (4, 4, 1))],
)
def test_a_normalization_a_scale_and_a_shift_join_a_convolution(layer, weight):
    nodes = f"h = {layer}(x, w) n = BatchNormalization(h, gain, shift, mean, spread) s = Div(n, c) y = Sub(s, c)"
    assert (
        left(UNARY.format(nodes), w=noise(*weight), c=f32([[1], [2], [-3], [4]]), **STATISTICS) == layer.split("<")[0]
    )


def test_a_factor_along_another_axis_and_a_large_shared_weight_stay():
    assert left(UNARY.format("h = Conv(x, w) y = Mul(h, c)"), w=noise(4, 4, 1), c=noise(6)) == "Conv Mul"
    text = "g (float[N,40] x) => (float[N,40] y) { h = MatMul(x, w) s = Mul(h, c) y = MatMul(s, w) }"
    assert left(text, w=noise(40, 40) / 6, c=noise(40)) == "MatMul Mul MatMul"


def test_a_float16_weight_is_not_scaled_out_of_its_range():
    text = "g (float16[2,4] x) => (float16[2,4] y) { h = MatMul(x, w) y = Mul(h, c) }"
    feeds = [{"x": np.full((2, 4), 1e-3, np.float16)}]
    assert left(text, feeds=feeds, w=np.full((4, 4), 300, np.float16), c=np.float16(300)) == "MatMul Mul"


def test_a_product_its_transpose_and_its_bias_become_a_gemm():
    text = "g (float[4,N] x) => (float[N,3] y) { t = Transpose(x) h = MatMul(t, w) y = Add(b, h) }"
    assert left(text, w=noise(4, 3), b=noise(3)) == "Gemm"


def test_a_gemm_between_reshapes_becomes_a_matmul():
    text = """g (float[N,L,4] x) => (float[N,L,3] y) {
        rows = Reshape(x, flat) h = Gemm(rows, w, b)
        lead = Shape<end = 2>(x) target = Concat<axis = 0>(lead, width) y = Reshape<allowzero = 1>(h, target)
    }"""
    assert left(text, flat=[-1, 4], width=[3], w=noise(4, 3), b=noise(3)) == "MatMul Add"


@pytest.mark.parametrize(
    ("window", "fill", "expected"),
    [
        ("Conv(p, w)", 0, "Conv"),
        ("Conv(p, w)", 1, "Pad Conv"),
        ("AveragePool<kernel_shape = [3]>(p)", 0, "AveragePool"),
    ],
)
def test_only_zeros_become_a_windows_padding(window, fill, expected):
    text = UNARY.format(f"p = Pad(x, pads, fill) y = {window}")
    assert left(text, pads=[0, 0, 1, 0, 0, 1], fill=f32(fill), w=noise(4, 4, 3)) == expected


ATTENTION = """g (float[{0},2,3,4] q, float[{0},2,5,4] k, float[{0},2,5,4] v) => (float[{0},2,3,4] y) {{
    t = Transpose<perm = [0, 1, 3, 2]>(k) s = MatMul(q, t) d = Div(s, two) m = Add(mask, d)
    p = Softmax(m) y = MatMul(p, v)
}}"""


def test_attention_is_fused_only_where_the_runtime_gives_the_same():
    causal = np.triu(np.full((3, 5), np.finfo(f32).min), 1)
    assert left(ATTENTION.format(2), opset=23, mask=causal, two=f32(2)) == "Attention"
    assert "Softmax" in left(ATTENTION.format("N"), opset=23, mask=causal, two=f32(2))
    assert "Softmax" in left(ATTENTION.format(2), opset=23, mask=np.full((3, 5), np.finfo(f32).min), two=f32(2))


@pytest.mark.parametrize(("second", "is_fused"), [("a", True), ("b", False)])
def test_a_rotation_is_fused_if_both_halves_have_the_same_angles(second, is_fused):
    text = f"""g (float[N,2,L,4] x, float[N,L,2] a, float[N,L,2] b) => (float[N,2,L,4] y) {{
        both = Concat<axis = -1>(a, {second}) angles = Unsqueeze(both, one) c = Cos(angles) s = Sin(angles)
        low = Slice(x, zero, two, last) high = Slice(x, two, four, last) n = Neg(high) r = Concat<axis = -1>(n, low)
        p = Mul(x, c) t = Mul(r, s) y = Add(p, t)
    }}"""
    operators = left(text, opset=23, zero=[0], one=[1], two=[2], four=[4], last=[-1])
    assert ("RotaryEmbedding" in operators) == is_fused


@pytest.mark.parametrize(
    "tail",
    [
        "q = QuantizeLinear(n, half) y = DequantizeLinear(q, half)",
        "sum = CumSum(n, axis) phase = Mul(sum, six) y = Sin(phase)",
    ],
)
def test_nothing_rounds_otherwise_before_a_quantizer_or_an_oscillator(tail):
    operators = left(UNARY.format(f"{STANDARDIZED} {tail}"), axis=np.int64(2), **CONSTANTS)
    assert operators.startswith("ReduceMean Sub Mul ReduceMean Add Sqrt Div")
