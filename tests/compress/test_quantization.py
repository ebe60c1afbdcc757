import ml_dtypes
import numpy as np
import onnxruntime
import pytest

import fastonnx
from fastonnx import TensorProto, helper, numpy_helper
from fastonnx._graph import model_bodies, opset_version
from fastonnx._proto import find_messages
from fastonnx.compress import CompressError
from support.compressing import (
    QUANTIZED,
    TOLERANCE,
    assert_close,
    compressed,
    function,
    model_of,
    normal,
    operators,
    stored,
)
from support.oracle import run

HAS_FUSED_KERNELS = tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= (1, 28)
needs_fused_kernels = pytest.mark.skipif(
    not HAS_FUSED_KERNELS, reason="this ONNX Runtime fuses other products than the warnings say"
)

MATRIX = "g (float[3, 48] x) => (float[3, ?] y) {{ {} }}"
X = {"x": normal(3, 48)}
SCALE = np.float32(0.03)
IDS = {"ids": np.array([[0, 5, -1], [7, 5, 2]])}
LOOK_UP = "g (int64[2, 3] ids) => (float[2, 3, ?] y) { y = Gather(w, ids) }"
TIED = """g (int64[2, 3] ids) => (float[2, 3, ?] y) {
    rows = Gather(w, ids) t = Transpose(w) y = MatMul(rows, t) }"""
BRANCHES = """g (float[3, 48] x, bool c) => (float[3, ?] y) {
    y = If(c) <then_branch = a () => (float[3, ?] p) { p = MatMul(x, w) },
               else_branch = b () => (float[3, ?] q) { n = Neg(x) q = MatMul(n, w) }> }"""


def product(body="y = MatMul(x, w)", **weights):
    return model_of(MATRIX.format(body), **(weights or {"w": normal(48, 33)}))


def in_constant_node(model):
    tensor = model.graph.initializer.pop()
    model.graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
    return model


def in_typed_field():
    model = product()
    model.graph.initializer[0].CopyFrom(helper.make_tensor("w", TensorProto.FLOAT, [48, 33], normal(48, 33).ravel()))
    return model


def inside_function():
    model = model_of(MATRIX.format("y = local.F(x)") + function("F (a) => (b)", "b = MatMul(a, w)"))
    constant = helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(normal(48, 33)))
    model.functions[0].node.insert(0, constant)
    return model


def convolution(op_type):
    text = f"g (float[1, 6, 5, 5] x) => (float[1, ?, ?, ?] y) {{ y = {op_type}(x, w) }}"
    return model_of(text, w=normal(6, 6, 3, 3)), {"x": normal(1, 6, 5, 5)}


FUSED = {
    "matmul": (product(), X),
    "odd sizes": (product("s = Slice(x, a, b, a) y = MatMul(s, w)", w=normal(47, 7), a=[1], b=[48]), X),
    "gemm": (product("y = Gemm(x, w, b)", w=normal(48, 33), b=normal(33)), X),
    "transposed gemm": (product("y = Gemm<transB = 1>(x, w, b)", w=normal(33, 48), b=normal(33)), X),
    "gemm with a row of biases": (product("y = Gemm(x, w, b)", w=normal(48, 33), b=normal(1, 33)), X),
    "gemm with a bias for each row": (product("y = Gemm(x, w, b)", w=normal(48, 33), b=normal(3, 1) * 9), X),
    "scaled gemm": (
        product("y = Gemm<alpha = 2.0, beta = -9.0, transB = 1>(x, w, b)", w=normal(33, 48), b=normal(33)),
        X,
    ),
    "matmul and a row of biases": (product("h = MatMul(x, w) y = Add(h, b)", w=normal(48, 33), b=normal(1, 33)), X),
    "matmul and a residual": (product("h = MatMul(x, w) y = Add(x, h)", w=normal(48, 48)), X),
    "after a dequantised input": (
        product("q = QuantizeLinear(x, s) d = DequantizeLinear(q, s) y = MatMul(d, w)", w=normal(48, 33), s=SCALE),
        X,
    ),
    "transposed input": (product("t = Transpose(x) r = Neg(t) y = Gemm<transA = 1>(r, w)", w=normal(48, 33)), X),
    "behind relays": (product("i = Identity(w) t = Transpose(i) y = MatMul(x, t)", w=normal(33, 48)), X),
    "float16 behind a cast": (product("c = Cast<to = 1>(w) y = MatMul(x, c)", w=normal(48, 33, dtype="f2")), X),
    "bfloat16 behind a cast": (
        product("c = Cast<to = 1>(w) y = MatMul(x, c)", w=normal(48, 33, dtype=ml_dtypes.bfloat16)),
        X,
    ),
    "float16": (
        model_of("g (float16[3, 48] x) => (float16[3, 33] y) { y = MatMul(x, w) }", w=normal(48, 33, dtype="f2")),
        {"x": normal(3, 48, dtype="f2")},
    ),
    "constant node": (in_constant_node(product()), X),
    "typed field": (in_typed_field(), X),
    "captured by branches": (model_of(BRANCHES, w=normal(48, 33)), X | {"c": np.array(False)}),
    "tied embedding": (model_of(TIED, w=normal(21, 48)), IDS),
    "inside a function": (inside_function(), X),
    "passed to a function": (
        model_of(
            MATRIX.format("y = local.F(x, w)") + function("F (a, m) => (b)", "b = MatMul(a, m)"), w=normal(48, 33)
        ),
        X,
    ),
}
SLOW = {
    "shared": (product("h = MatMul(x, w) y = MatMul(h, w)", w=normal(48, 48)), X),
    "used both ways round": (product("h = MatMul(x, w) y = Gemm<transB = 1>(h, w)", w=normal(48, 33)), X),
    "shared and transposed": (product("h = MatMul(x, w) t = Transpose(w) y = MatMul(h, t)", w=normal(48, 33)), X),
    "on the left": (product("t = Transpose(x) h = MatMul(w, t) y = Transpose(h)", w=normal(33, 48)), X),
    "batched": (model_of("g (float[3, 48] x) => (float[2, 3, 9] y) { y = MatMul(x, w) }", w=normal(2, 48, 9)), X),
    "convolution": convolution("Conv"),
    "transposed convolution": convolution("ConvTranspose"),
}
TABLES = {
    "table": (model_of(LOOK_UP, w=normal(20, 70)), IDS),
    "table of odd width": (model_of(LOOK_UP, w=normal(20, 33)), IDS),
    "float16 table": (model_of(LOOK_UP.replace("float[", "float16["), w=normal(20, 70, dtype="f2")), IDS),
    "one index": (
        model_of("g (int32 i) => (float[32] y) { y = Gather(w, i) }", w=normal(20, 32)),
        {"i": np.array(3, "i4")},
    ),
}


def optimized_operators(model, folder):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(folder / "optimized.onnx"), 4
    onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return [node.op_type for body in model_bodies(fastonnx.load(folder / "optimized.onnx")) for node in body.node]


def is_slow(report):
    return any("every run" in warning for warning in report.warnings)


@pytest.mark.parametrize("case", FUSED | SLOW | TABLES)
def test_a_weight_is_stored_once_and_gives_close_results(tmp_path, case):
    model, feeds = (FUSED | SLOW | TABLES)[case]
    for to in QUANTIZED:
        for block_size in (None, 32, 7):
            result, report = compressed(model, tmp_path, to, block_size=block_size)
            assert_close(model, result, feeds, TOLERANCE[to])
            (tensor,) = report.tensors
            weights = find_messages(result, TensorProto)
            assert sum(len(weight.raw_data) for weight in weights) < tensor.bytes_after + 200
            assert 0 < tensor.error < TOLERANCE[to]


@needs_fused_kernels
@pytest.mark.parametrize("case", FUSED | SLOW)
def test_onnx_runtime_fuses_just_the_products_that_get_no_warning(tmp_path, case):
    for to in ("int8", "int4"):
        result, report = compressed((FUSED | SLOW)[case][0], tmp_path, to)
        found = optimized_operators(result, tmp_path)
        assert ("MatMulNBits" in found and "MatMul" not in found) == (case in FUSED) == (not is_slow(report))


def float16_branch(body, functions=""):
    text = f"""g (float16[3, 32] x, bool c) => (float16[3, 32] y) {{
        y = If(c) <then_branch = t () => (float16[3, 32] p) {{ {body} }},
                   else_branch = e () => (float16[3, 32] q) {{ q = Neg(x) }}> }}"""
    weights = {name: normal(32, 32, seed=seed, dtype="f2") for seed, name in enumerate("wv")}
    return model_of(text + functions, b=normal(32, dtype="f2"), **weights)


@pytest.mark.parametrize("to", ["int8", "int4"])
@pytest.mark.parametrize(
    "body",
    ["p = MatMul(x, w)", "h = MatMul(x, v) p = Gemm<transB = 1>(h, w, b)", "h = local.Layer(x) p = MatMul(h, v)"],
)
def test_float16_products_in_a_subgraph_survive_fusion(tmp_path, to, body):
    literal = ", ".join(map(str, normal(32, 32, dtype="f2").view("u2").ravel()))
    layer = function("Layer (a) => (b)", f"k = Constant<value = float16[32, 32] {{{literal}}}>() b = MatMul(a, k)")
    model = float16_branch(body, layer)
    result, report = compressed(model, tmp_path, to)
    assert_close(model, result, {"x": normal(3, 32, dtype="f2"), "c": np.array(True)}, TOLERANCE[to])
    assert report.warnings == []
    assert not HAS_FUSED_KERNELS or "DequantizeLinear" not in optimized_operators(result, tmp_path)


@pytest.mark.parametrize("to", ["int8", "int4"])
def test_a_block_that_is_too_long_for_the_fast_kernel_is_shortened(tmp_path, to):
    model = model_of("g (float[3, 1024] x) => (float[3, 16] y) { y = MatMul(x, w) }", w=normal(1024, 16))
    result, report = compressed(model, tmp_path, to, block_size=512)
    assert_close(model, result, {"x": normal(3, 1024)}, TOLERANCE[to])
    assert report.tensors[0].stored_as == f"{to} in blocks of 256"
    assert ["blocks of 256" in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize(("to", "block_size"), [("fp8", None), ("int4", 24), ("int8", 8)])
def test_a_format_without_a_fast_kernel_gets_a_warning(tmp_path, to, block_size):
    assert is_slow(compressed(product(), tmp_path, to, block_size=block_size)[1])


@pytest.mark.parametrize(("to", "dtype", "width"), [("int8", "i1", 70), ("int4", "u1", 35), ("fp8", "i1", 70)])
def test_rows_are_looked_up_before_they_are_dequantised(tmp_path, to, dtype, width):
    result, report = compressed(TABLES["table"][0], tmp_path, to)
    table = stored(result)[result.graph.node[0].input[0]]
    assert (operators(result)[0], table.dtype, table.shape) == ("Gather", dtype, (20, width))
    assert not is_slow(report)


def test_a_table_that_is_a_small_share_of_the_weights_keeps_eight_bits(tmp_path):
    text = "g (int64[2, 3] ids) => (float[2, 3, ?] y) { rows = Gather(t, ids) y = MatMul(rows, w) }"
    _, report = compressed(model_of(text, t=normal(8, 48), w=normal(48, 400)), tmp_path, "int4")
    assert [tensor.stored_as for tensor in report.tensors] == ["int8 per channel", "int4 in blocks of 16"]


@pytest.mark.parametrize(
    ("opset", "to", "block_size", "expected"),
    [
        (9, "int8", None, 13),
        (17, "int8", None, 17),
        (11, "fp8", None, 19),
        (11, "int4", None, 21),
        (13, "int8", 32, 21),
    ],
)
def test_the_opset_rises_only_as_far_as_needed(tmp_path, opset, to, block_size, expected):
    model = model_of(MATRIX.format("h = MatMul(x, w) y = Softmax(h)"), opset, w=normal(48, 33) / 7)
    result, report = compressed(model, tmp_path, to, block_size=block_size)
    assert (report.opset_before, report.opset_after, opset_version(result)) == (opset, expected, expected)
    assert_close(model, result, X, TOLERANCE[to])


@pytest.mark.parametrize("to", QUANTIZED)
@pytest.mark.parametrize("magnitude", [1e-30, 1e-7, 1e7, 1e30])
def test_weights_of_any_magnitude_survive(tmp_path, to, magnitude):
    model = product(w=normal(48, 33) * np.float32(magnitude))
    result, report = compressed(model, tmp_path, to, block_size=16)
    assert_close(model, result, X, TOLERANCE[to])
    assert report.tensors[0].error < TOLERANCE[to]


@pytest.mark.parametrize("to", QUANTIZED)
def test_zeros_stay_zeros(tmp_path, to):
    result, report = compressed(product(w=np.zeros((48, 33), np.float32)), tmp_path, to)
    assert not run(result, X)[0].any()
    assert report.worst() == []


@pytest.mark.parametrize("to", QUANTIZED)
@pytest.mark.parametrize("block_size", [None, 16])
@pytest.mark.parametrize(
    "body",
    [
        "both = MatMul(v, w) y = MatMul(x, both)",
        "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) h = MatMul(d, v) y = MatMul(h, w)",
    ],
)
def test_a_product_of_two_dequantised_operands_runs(tmp_path, to, block_size, body):
    model = product(body, v=normal(48, 48), w=normal(48, 33), s=np.float32(0.03), z=np.uint8(128))
    assert_close(model, compressed(model, tmp_path, to, block_size=block_size)[0], X, 1.5 * TOLERANCE[to])


@pytest.mark.parametrize("to", QUANTIZED)
@pytest.mark.parametrize("block_size", [None, 16])
@pytest.mark.parametrize("requantized", [False, True])
@pytest.mark.parametrize("node", ["MatMul(x, w)", "Gemm<transB = 1>(x, w)", "MatMul(w, x)", "Conv(x, w)"])
def test_no_integer_product_is_made_of_a_dequantised_input(tmp_path, to, block_size, requantized, node):
    """It would misread blocks and fp8, and without VNNI it saturates on bright pixels and large weights."""
    shape = (1, 32, 4, 4) if "Conv" in node else (32, 32)
    last = "q = QuantizeLinear(h, t, z) y = DequantizeLinear(q, t, z)" if requantized else "y = Identity(h)"
    model = model_of(
        f"g (uint8{list(shape)} p) => (float{list(shape)} y) {{ x = DequantizeLinear(p, s, z) h = {node} {last} }}",
        w=(2 + normal(32, 32).clip(-1, 1)).reshape(32, 32, *[1] * (len(shape) - 2)),
        s=SCALE,
        t=np.float32(2),
        z=np.uint8(128),
    )
    pixels = np.random.default_rng(0).integers(200, 256, shape, np.uint8)
    assert_close(model, compressed(model, tmp_path, to, block_size=block_size)[0], {"p": pixels}, TOLERANCE[to])


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_matrix_that_reaches_the_end_of_its_type_is_kept(tmp_path, dtype):
    extreme = np.diag(np.full(32, np.finfo(dtype).min))
    kind = "float16" if dtype == "f2" else "float"
    text = f"g ({kind}[3, 32] x) => ({kind}[3, 32] y, {kind}[3, 32] z) {{ y = MatMul(x, w) z = MatMul(x, v) }}"
    result, report = compressed(model_of(text, w=normal(32, 32, dtype=dtype), v=extreme), tmp_path, "int8")
    assert np.array_equal(stored(result)["v"], extreme)
    assert ([tensor.name for tensor in report.tensors], report.kept[0].nodes) == (["w"], ("z",))


def test_each_channel_has_its_own_scale(tmp_path):
    model = product(w=normal(48, 33) * np.logspace(-8, 8, 33, dtype=np.float32))
    identity = {"x": np.eye(3, 48, dtype=np.float32)}
    (before,), (after,) = run(model, identity), run(compressed(model, tmp_path, "int8")[0], identity)
    assert (np.abs(after - before) <= np.abs(stored(model)["w"]).max(axis=0) / 250).all()


def test_an_excluded_node_keeps_its_weight(tmp_path):
    model = product("[first] h = MatMul(x, w) [last] y = MatMul(h, v)", w=normal(48, 33), v=normal(33, 20))
    result, report = compressed(model, tmp_path, "int8", exclude=["la*", "missing"])
    assert np.array_equal(stored(result)["v"], stored(model)["v"])
    assert [tensor.name for tensor in report.tensors] == ["w"]
    assert [(group.reason, group.nodes) for group in report.kept] == [("excluded on request", ("last",))]
    assert 'no node or tensor matches the excluded pattern "missing"' in report.warnings


@pytest.mark.parametrize("ir_version", [3, 8])
def test_a_weight_that_is_listed_as_an_input_stops_being_one(tmp_path, ir_version):
    text = "g (float[3, 48] x, float[48, 33] w) => (float[3, 33] y) { y = MatMul(x, w) }"
    model = model_of(text, 8, ir_version, w=normal(48, 33))
    for to in ("int8", "fp16"):
        result, report = compressed(model, tmp_path, to)
        assert [value.name for value in result.graph.input] == ["x"]
        assert any("overridden" in warning for warning in report.warnings) == (ir_version > 3)
        assert_close(model, result, X, TOLERANCE[to])


@pytest.mark.parametrize(
    "text",
    [
        "g (float[3, 48] x) => (float[3, 33] y, float[48, 33] w) { y = MatMul(x, w) }",
        "g (int64[2] ids) => (int64[2, 33] y) { whole = Cast<to = 7>(w) y = Gather(whole, ids) }",
    ],
)
def test_a_weight_that_is_needed_exactly_is_not_quantised(tmp_path, text):
    with pytest.raises(CompressError, match="nothing to quantise"):
        fastonnx.compress(model_of(text, w=normal(48, 33)), tmp_path / "out.onnx", "int8")
