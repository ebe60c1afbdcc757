import numpy as np
import pytest

import fastonnx
from fastonnx import TensorProto, helper
from fastonnx._graph import model_bodies
from fastonnx.compress import CompressError
from support.compressing import assert_close, compressed, function, model_of, normal, operators, stored
from support.oracle import node_cases, ours, run

X = {"x": normal(4, 8)}
LOWEST = np.finfo(np.float32).min


def after_product(body, inputs="", functions="", opset=17, **weights):
    """A graph in which `body` makes `y` from `h`, the product of the input and a weight."""
    text = f"g (float[n, 8] x{inputs}) => (float[?, ?] y) {{ h = MatMul(x, w) {body} }}{functions}"
    return model_of(text, opset, w=normal(8, 8), **weights)


def casts(model):
    return sum(node.op_type == "Cast" for body in model_bodies(model) for node in body.node)


def types(model):
    shapes = fastonnx.shape_inference.infer(model)
    return {name: str(known).split("[")[0] for name, known in shapes.items()}


def branches(then, otherwise):
    return f"""y = If(c) <then_branch = a () => (float[?, ?] p) {{ {then} }},
                          else_branch = b () => (float[?, ?] q) {{ {otherwise} }}>"""


TRIPS = "trips = Constant<value_int = 3>() go = Constant<value = bool {1}>()"
# The body, and further arguments.
STRUCTURES = {
    "chain": ("r = Relu(h) y = MatMul(r, w)", {}),
    "constants": (
        "a = Constant<value_float = 0.5>() b = Constant<value_floats = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]>()"
        "k = Constant<value = float[1] {3}>() s = Sum(h, a, b, k) y = MatMul(s, w)",
        {},
    ),
    "constant of shape": (
        "s = Shape(h) zeros = ConstantOfShape(s) twos = ConstantOfShape<value = float[1] {2}>(s)"
        "t = Sum(h, zeros, twos) y = MatMul(t, w)",
        {},
    ),
    "existing casts": (
        "zero = Constant<value_float = 0.0>() m = Greater(x, zero) f = Cast<to = 1>(m) d = Cast<to = 10>(h)"
        "u = Cast<to = 1>(d) t = Mul(u, f) y = MatMul(t, w)",
        {},
    ),
    "eye": ("e = EyeLike<dtype = 1>(x) t = Mul(h, e) y = MatMul(t, w)", {}),
    "random": ("r = RandomUniform<shape = [8], low = 1.0, high = 1.0001>() t = Mul(h, r) y = MatMul(t, w)", {}),
    "branches": (
        branches("p = MatMul(h, w)", "k = Constant<value_float = 2.0>() q = Mul(h, k)"),
        {"inputs": ", bool c"},
    ),
    "loop": (
        TRIPS
        + """ y, all = Loop(trips, go, h) <body = b (int64 i, bool on, float[?, 8] s)
            => (bool again, float[?, 8] next, float[?, 8] each) {
                again = Identity(on) next = MatMul(s, w) each = Relu(next) }>""",
        {},
    ),
    "scan": (
        """last, y = Scan<num_scan_inputs = 1, body = b (float[8] s, float[8] row) => (float[8] next, float[8] each) {
                next = Add(s, row) each = MatMul(next, w) }>(start, h)""",
        {"start": normal(8)},
    ),
    "sequence": (
        "e = SequenceEmpty() s = SequenceInsert(e, h) t = SequenceInsert(s, h) j = ConcatFromSequence<axis = 0>(t)"
        "y = MatMul(j, w)",
        {},
    ),
    "optional": ("o = Optional(h) v = OptionalGetElement(o) y = MatMul(v, w)", {}),
    "functions": (
        "a = local.Outer(h, w) y = local.Outer(a, w)",
        {
            "functions": function("Inner (a) => (b)", "k = Constant<value_float = 0.5>() b = Mul(a, k)")
            + function("Outer (a, m) => (b)", "t = local.Inner(a) b = MatMul(t, m)")
        },
    ),
    "function of any type": (
        "s = Shape(h) same = local.Same(s) v = local.Same(h) r = Reshape(v, same) y = MatMul(r, w)",
        {"functions": function("Same (a) => (b)", "b = Identity(a)")},
    ),
    "function with a constant parameter": (
        "a = local.Scale<by = 2.0>(h) b = local.Scale<by = 3.0>(a) y = MatMul(b, w)",
        {"functions": function("Scale <by> (a) => (b)", "k = Constant<value_float: float = @by>() b = Mul(a, k)")},
    ),
    "resize keeps float32 scales": ('r = Resize(h, "", scales) y = MatMul(r, w)', {"scales": np.float32([1.7, 1])}),
    "a softmax in parts": ("e = Exp(h) t = Transpose(e) s = ReduceSum(t) d = Div(e, s) y = MatMul(d, w)", {}),
    "means": ("a = ReduceMean<axes = [1]>(h) t = Transpose(a) r = Relu(t) y = ReduceMean<axes = [0]>(r)", {}),
    "many readers": ("a = ReduceMean<axes = [1]>(h) b = ReduceMean<axes = [0]>(h) y = Add(a, b)", {}),
    "empty constant": ("j = Concat<axis = 0>(h, none) y = MatMul(j, w)", {"none": normal(0, 8)}),
}


@pytest.mark.parametrize("case", STRUCTURES)
def test_the_products_in_any_structure_are_converted(tmp_path, case):
    body, arguments = STRUCTURES[case]
    model = after_product(body, **arguments)
    result, _ = compressed(model, tmp_path, "fp16")
    assert stored(result)["w"].dtype == np.float16
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert types(result)["h"] == "float16"
    for feeds in [X | {"c": np.array(c)} for c in (False, True)] if case == "branches" else [X]:
        assert_close(model, result, feeds, 0.004)


def test_functions_stay_functions_and_declared_types_follow(tmp_path):
    body, arguments = STRUCTURES["functions"]
    result, _ = compressed(fastonnx.shape_inference.infer_shapes(after_product(body, **arguments)), tmp_path, "fp16")
    assert [each.name for each in result.functions] == ["Inner", "Outer"]
    assert {info.name: info.type.tensor_type.elem_type for info in result.graph.value_info}["h"] == TensorProto.FLOAT16


def test_inputs_and_outputs_change_when_asked(tmp_path):
    result, _ = compressed(after_product("y = Exp(h)"), tmp_path, "fp16", convert_io=True)
    (y,) = run(result, {"x": X["x"].astype(np.float16)})
    assert y.dtype == np.float16
    assert [value.name for value in (*result.graph.input, *result.graph.output)] == ["x", "y"]
    assert np.allclose(y, np.exp(X["x"] @ normal(8, 8)), rtol=0.02)


def test_an_output_that_is_read_again_or_stored_keeps_its_name_and_type(tmp_path):
    text = "g (float[4, 8] x) => (float[4, 8] h, float[4, 8] y, float[8] b) { h = MatMul(x, w) y = Gemm(h, w, b) }"
    model = model_of(text, w=normal(8, 8), b=normal(8))
    result, _ = compressed(model, tmp_path, "fp16")
    assert_close(model, result, X, 0.002)


def test_a_sequence_that_the_model_returns_stays_in_float32(tmp_path):
    text = "g (float[4, 8] x) => (seq(float[1, 8]) y) { h = MatMul(x, w) y = SplitToSequence(h) }"
    model = model_of(text, w=normal(8, 8))
    assert_close(model, compressed(model, tmp_path, "fp16")[0], X, 0.002)


def test_an_unknown_operator_still_gets_float32(tmp_path):
    model = after_product("u = local.Mystery(h) y = Add(u, h)")
    fastonnx.compress(model, tmp_path / "out.onnx", "fp16")
    result = fastonnx.load(tmp_path / "out.onnx")
    mystery = result.graph.node[operators(result).index("Mystery")]
    assert (types(result)[mystery.input[0]], types(result)["h"]) == ("float", "float16")


def test_an_excluded_node_keeps_its_precision_and_its_weight(tmp_path):
    model = after_product("i = Identity(v) [keep] k = MatMul(h, i) y = MatMul(k, w)", v=normal(8, 8, seed=1))
    result, report = compressed(model, tmp_path, "fp16", exclude=["keep"])
    assert np.array_equal(stored(result)["v"], stored(model)["v"])
    assert types(result)["k"] == "float"
    assert {group.reason: group.nodes for group in report.kept}["excluded on request"] == ("keep",)


def test_an_excluded_call_keeps_the_functions_below_it(tmp_path):
    model = after_product("a = local.Outer(h, v) y = local.Outer(a, v)", v=normal(8, 8), **STRUCTURES["functions"][1])
    assert compressed(model, tmp_path, "fp16")[0].functions != model.functions
    assert compressed(model, tmp_path, "fp16", exclude=["a"])[0].functions == model.functions


@pytest.mark.parametrize("side", [8, 256])
@pytest.mark.parametrize("magnitude", [1e-8, 1e6])
def test_a_weight_that_float16_cannot_hold_is_kept_and_so_is_what_it_makes(tmp_path, side, magnitude):
    model = after_product(
        "a = MatMul(h, v) y = MatMul(a, u)", v=normal(8, side * 16) * magnitude, u=normal(side * 16, 8)
    )
    result, report = compressed(model, tmp_path, "fp16")
    assert [tensor.name for tensor in report.tensors if tensor.name != "w"] == ["u"]
    assert_close(model, result, X, 0.002)


def test_a_bias_out_of_range_does_not_saturate(tmp_path):
    model = after_product("a = Gemm(h, w, b) y = MatMul(a, w)", b=np.float32([1e6, -1e9, 0, 0, 0, 0, 0, 1]))
    assert_close(model, compressed(model, tmp_path, "fp16")[0], X, 0.002)


def test_the_usual_layers_between_products_need_no_casts(tmp_path):
    body = """a = Add(h, b) n = LayerNormalization(a, b, b) t = Transpose(n) s = MatMul(n, t) d = Div(s, k)
        p = Softmax(d) o = MatMul(p, n) r = Add(o, h) g = Gelu(r) y = Gemm(g, w, b)"""
    model = after_product(body, opset=20, b=normal(8), k=np.float32(8))
    result, _ = compressed(model, tmp_path, "fp16")
    assert casts(result) == 2
    assert {tensor.dtype.name for tensor in stored(result).values()} == {"float16"}
    assert_close(model, result, X, 0.004)


def test_a_product_after_a_normalisation_in_parts_is_converted(tmp_path):
    body, weights, _ = FRAGILE["normalisation"]
    result, _ = compressed(after_product(f"{body.replace('y =', 'o =')} y = Neg(o)", **weights), tmp_path, "fp16")
    assert types(result)["o"] == "float16"


def test_what_a_loop_carries_keeps_its_digits(tmp_path):
    body = """last, y = Loop(trips, go, h, start) <body = b (int64 i, bool on, float[?, 8] s, float[1, 1] t)
        => (bool again, float[?, 8] next, float[1, 1] later) {
            again = Identity(on) m = MatMul(s, w) next = Tanh(m) later = Add(t, one) }>"""
    model = after_product(body, trips=5, go=True, start=np.float32([[4096]]), one=np.float32(1))
    assert run(compressed(model, tmp_path, "fp16")[0], X)[0] == 4101


def test_a_large_parameter_of_hidden_values_is_rounded_and_one_of_the_input_is_not(tmp_path):
    text = "g (float[256, 16] x) => (float[256, 16] y) { c = Sub(x, mean) h = MatMul(c, w) y = Add(h, places) }"
    model = model_of(text, w=normal(16, 16), mean=normal(256, 16) + 20, places=normal(256, 16))
    assert {tensor.name for tensor in compressed(model, tmp_path, "fp16")[1].tensors} == {"w", "places"}


MASK = np.tril(np.ones((4, 8), np.int64), -1)  # The first row is wholly masked.
MASKS = {
    "multiplied": (
        "f = Cast<to = 1>(m) k = Constant<value_float = 1.0>() off = Sub(k, f) bias = Mul(off, low) s = Add(h, bias)",
        {"low": LOWEST},
    ),
    "selected": ("on = Cast<to = 9>(m) s = Where(on, h, low)", {"low": LOWEST}),
    "stored": ("s = Add(h, bias)", {"bias": np.where(MASK, 0, LOWEST).astype("f4")}),
    "filled": (
        "size = Shape(h) low = ConstantOfShape<value = float[1] {-3.4e38}>(size) on = Cast<to = 9>(m)"
        "s = Where(on, h, low)",
        {},
    ),
    "added twice": ("both = Add(bias, bias) s = Add(h, both)", {"bias": np.where(MASK, 0, -6e4).astype("f4")}),
    "infinite": ("s = Add(h, bias)", {"bias": np.where(np.tril(np.ones((4, 8))), 0, -np.inf).astype("f4")}),
    "fed": ("s = Add(h, fed)", {}),
}


@pytest.mark.parametrize("case", MASKS)
def test_masks_give_the_same_attention_even_in_a_fully_masked_row(tmp_path, case):
    body, weights = MASKS[case]
    model = after_product(f"{body} p = Softmax(s) y = MatMul(p, w)", ", int64[4, 8] m, float[4, 8] fed", **weights)
    result, _ = compressed(model, tmp_path, "fp16")
    assert_close(model, result, X | {"m": MASK, "fed": np.where(MASK, 0, LOWEST).astype("f4")}, 0.01)
    assert types(result)["s"] == "float"


def test_a_mask_is_followed_into_a_function(tmp_path):
    attend = function("Attend (a, b) => (p)", "s = Add(a, b) p = Softmax(s)")
    model = after_product("p = local.Attend(h, bias) y = MatMul(p, w)", functions=attend, **MASKS["stored"][1])
    assert_close(model, compressed(model, tmp_path, "fp16")[0], X, 0.002)


# The body, its constants, and the values that must not be float16.
FRAGILE = {
    "shape arithmetic": (
        "s = Shape(h) f = Cast<to = 1>(s) t = Mul(f, k) u = Div(t, k) i = Cast<to = 7>(u) y = Reshape(h, i)",
        {"k": np.float32(4096)},
        "f t u",
    ),
    "division by a size": ("s = Size(h) f = Cast<to = 1>(s) d = Div(h, f) y = MatMul(d, w)", {}, "f d"),
    "normalisation": (
        "q = Mul(h, h) v = ReduceMean<axes = [1]>(q) e = Add(v, eps) r = Sqrt(e) i = Reciprocal(r) z = Mul(h, i)"
        "y = MatMul(z, w)",
        {"eps": np.float32(1e-12)},
        "q v e r i",
    ),
    "rotary angles": (
        "f = Cast<to = 1>(at) a = MatMul(f, rates) c = Cos(a) z = Mul(h, c) y = MatMul(z, w)",
        {"at": np.int64([[70001], [2], [3], [4099]]), "rates": normal(1, 8)},
        "f a",
    ),
    "a broadcast epsilon": ("r = Relu(h) e = Add(r, eps) y = Log(e)", {"eps": np.full(8, 1e-10, np.float32)}, "e"),
    "a vanishing variance": (
        "z = BatchNormalization<epsilon = 1e-12>(h, one, one, one, variance) y = Neg(z)",
        {"one": np.ones(8, np.float32), "variance": np.float32([1e-9, *[1] * 7])},
        "z",
    ),
    "a limit before a logarithm": (
        "p = Sigmoid(h) c = Min(p, most) r = Sub(one, c) l = Log(r) z = MatMul(c, w) y = Add(l, z)",
        {"most": np.float32(0.9999), "one": np.float32(1)},
        "p c r",
    ),
    "a power spectrum and its bands": ("q = Mul(h, h) b = MatMul(q, v) y = Log(b)", {"v": abs(normal(8, 8))}, "q b"),
    "a large offset": ("a = Add(h, far) b = Sub(a, far) y = MatMul(b, w)", {"far": np.float32(200)}, "a b"),
    "a large factor": ("a = Mul(h, k) b = MatMul(a, w) y = Div(b, k)", {"k": np.float32(500)}, "a b"),
    "a quotient": ("a = Abs(h) e = Add(a, k) q = Div(x, e) y = MatMul(q, w)", {"k": np.float32(2000)}, "a e q"),
    "work on the input": ("a = Sub(x, k) b = Relu(a) z = MatMul(b, w) y = Add(z, h)", {"k": np.float32(3)}, "a b"),
    "work on the output": ("a = Sigmoid(h) y = Add(a, k)", {"k": np.float32(3)}, "a y"),
    "a sum over time": ("a = CumSum(h, at) y = MatMul(a, w)", {"at": np.int64(0)}, "a"),
    "indices that are returned": ("i = ArgMax(h) y = Cast<to = 1>(i)", {}, "y"),
}


@pytest.mark.parametrize("case", FRAGILE)
def test_what_float16_would_spoil_stays_in_float32(tmp_path, case):
    body, weights, names = FRAGILE[case]
    model = after_product(body, **weights)
    result, _ = compressed(model, tmp_path, "fp16")
    assert {types(result)[name] for name in names.split()} == {"float"}
    assert stored(result)["w"].dtype == np.float16
    assert_close(model, result, {"x": X["x"] * 1000}, 0.003)


def test_what_feeds_a_tree_or_a_scaler_is_left_alone(tmp_path):
    model = after_product("y = ai.onnx.ml.Scaler<offset = [0.0], scale = [2.0]>(h)")
    with pytest.raises(CompressError, match="nothing to convert"):
        fastonnx.compress(model, tmp_path / "out.onnx", "fp16")


def test_a_weight_in_a_typed_field_keeps_its_description(tmp_path):
    model = after_product("y = Relu(h)")
    model.graph.initializer[0].CopyFrom(helper.make_tensor("w", TensorProto.FLOAT, [8, 8], normal(8, 8).ravel()))
    model.graph.initializer[0].doc_string = "the weight"
    result, _ = compressed(model, tmp_path, "fp16")
    assert result.graph.initializer[0].doc_string == "the weight"
    assert np.array_equal(stored(result)["w"], normal(8, 8).astype(np.float16))


def test_every_operator_is_still_valid_and_still_runs(tmp_path):
    one_for_each = {
        tuple(operators(case.model)): case for case in reversed(node_cases()) if "expanded" not in case.name
    }
    converted = 0
    for number, case in enumerate(one_for_each.values()):
        model, path = ours(case.model), tmp_path / f"{number}.onnx"
        try:
            report = fastonnx.compress(model, path, "fp16", convert_io=True)
        except CompressError:
            continue
        fastonnx.checker.check_model(path, full_check=True)
        try:
            expected = run(model, case.feeds)
        except Exception:  # ONNX Runtime lacks the operator.
            continue
        inputs = fastonnx.load(path).graph.input
        halves = {each.name for each in inputs if each.type.tensor_type.elem_type == TensorProto.FLOAT16}
        with np.errstate(over="ignore"):
            feeds = {name: np.asarray(each, "f2") if name in halves else each for name, each in case.feeds.items()}
        found = run(path, feeds, optimize=True)
        assert list(map(np.shape, found)) == list(map(np.shape, expected)), case.name
        converted += not report.kept
    assert converted > 30
