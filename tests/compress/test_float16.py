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
# The body, further arguments, and the Casts that it takes in all.
STRUCTURES = {
    "chain": ("r = Relu(h) y = MatMul(r, w)", {}, 2),
    "constants": (
        "a = Constant<value_float = 0.5>() b = Constant<value_floats = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]>()"
        "k = Constant<value = float[1] {3}>() s = Sum(h, a, b, k) y = MatMul(s, w)",
        {},
        2,
    ),
    "constant of shape": (
        "s = Shape(h) zeros = ConstantOfShape(s) twos = ConstantOfShape<value = float[1] {2}>(s)"
        "t = Sum(h, zeros, twos) y = MatMul(t, w)",
        {},
        2,
    ),
    "existing casts": (
        "zero = Constant<value_float = 0.0>() m = Greater(x, zero) f = Cast<to = 1>(m) d = Cast<to = 10>(h)"
        "u = Cast<to = 1>(d) t = Mul(u, f) y = MatMul(t, w)",
        {},
        3,
    ),
    "eye": ("e = EyeLike<dtype = 1>(x) t = Mul(h, e) y = MatMul(t, w)", {}, 3),
    "random": ("r = RandomUniform<shape = [8], low = 1.0, high = 1.0001>() t = Mul(h, r) y = MatMul(t, w)", {}, 3),
    "branches": (
        branches("p = MatMul(h, w)", "k = Constant<value_float = 2.0>() q = Mul(h, k)"),
        {"inputs": ", bool c"},
        2,
    ),
    "loop": (
        TRIPS
        + """ y, all = Loop(trips, go, h) <body = b (int64 i, bool on, float[?, 8] s)
            => (bool again, float[?, 8] next, float[?, 8] each) {
                again = Identity(on) next = MatMul(s, w) each = Relu(next) }>""",
        {},
        2,
    ),
    "scan": (
        """last, y = Scan<num_scan_inputs = 1, body = b (float[8] s, float[8] row) => (float[8] next, float[8] each) {
                next = Add(s, row) each = MatMul(next, w) }>(start, h)""",
        {"start": normal(8)},
        2,
    ),
    "sequence": (
        "e = SequenceEmpty() s = SequenceInsert(e, h) t = SequenceInsert(s, h) j = ConcatFromSequence<axis = 0>(t)"
        "y = MatMul(j, w)",
        {},
        2,
    ),
    "optional": ("o = Optional(h) v = OptionalGetElement(o) y = MatMul(v, w)", {}, 2),
    "functions": (
        "a = local.Outer(h, w) y = local.Outer(a, w)",
        {
            "functions": function("Inner (a) => (b)", "k = Constant<value_float = 0.5>() b = Mul(a, k)")
            + function("Outer (a, m) => (b)", "t = local.Inner(a) b = MatMul(t, m)")
        },
        2,
    ),
    "function of any type": (
        "s = Shape(h) same = local.Same(s) v = local.Same(h) r = Reshape(v, same) y = MatMul(r, w)",
        {"functions": function("Same (a) => (b)", "b = Identity(a)")},
        2,
    ),
    "function with a constant parameter": (
        "a = local.Scale<by = 2.0>(h) b = local.Scale<by = 3.0>(a) y = MatMul(b, w)",
        {"functions": function("Scale <by> (a) => (b)", "k = Constant<value_float: float = @by>() b = Mul(a, k)")},
        2,
    ),
    "resize keeps float32 scales": (
        'r = Resize(h, "", scales) y = MatMul(r, w)',
        {"scales": np.float32([1.7, 1])},
        2,
    ),
    "neighbours in float32 share casts": (
        "e = Exp(h) t = Transpose(e) s = ReduceSum(t) d = Div(e, s) y = MatMul(d, w)",
        {},
        4,
    ),
    "a move between float32 nodes joins them": (
        "a = ReduceMean<axes = [1]>(h) t = Transpose(a) r = Relu(t) y = ReduceMean<axes = [0]>(r)",
        {},
        2,
    ),
    "one cast for many readers": (
        "a = ReduceMean<axes = [1]>(h) b = ReduceMean<axes = [0]>(h) y = Add(a, b)",
        {},
        2,
    ),
    "empty constant": ("j = Concat<axis = 0>(h, none) y = MatMul(j, w)", {"none": normal(0, 8)}, 2),
}


@pytest.mark.parametrize("case", STRUCTURES)
def test_a_structure_is_converted_with_the_fewest_casts(tmp_path, case):
    body, arguments, expected = STRUCTURES[case]
    model = after_product(body, **arguments)
    result, _ = compressed(model, tmp_path, "fp16")
    assert stored(result)["w"].dtype == np.float16
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert casts(result) == expected
    for feeds in [X | {"c": np.array(c)} for c in (False, True)] if case == "branches" else [X]:
        assert_close(model, result, feeds, 0.004)


def test_functions_stay_functions_and_declared_types_follow(tmp_path):
    body, arguments, _ = STRUCTURES["functions"]
    result, _ = compressed(fastonnx.shape_inference.infer_shapes(after_product(body, **arguments)), tmp_path, "fp16")
    assert [each.name for each in result.functions] == ["Inner", "Outer"]
    assert {info.type.tensor_type.elem_type for info in result.graph.value_info} == {TensorProto.FLOAT16}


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
    assert casts(result) == 3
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
    assert "keep" in report.kept[0].nodes


def test_an_excluded_call_keeps_the_functions_below_it(tmp_path):
    body, arguments, _ = STRUCTURES["functions"]
    model = after_product(body, **arguments)
    assert compressed(model, tmp_path, "fp16", exclude=["a"])[0].functions == model.functions


def test_values_out_of_range_saturate_and_are_reported(tmp_path):
    model = after_product("y = Add(h, b)", b=np.float32([1e6, -1e9, 0, 0, 0, 0, 0, 1]))
    result, report = compressed(model, tmp_path, "fp16")
    assert stored(result)["b"][:2].tolist() == [65504, -65504]
    assert (report.worst(1)[0].name, report.worst(1)[0].saturated) == ("b", 2)
    assert any('saturated to ±65504: 2 in "b"' in warning for warning in report.warnings)


def test_a_weight_that_is_too_small_is_reported(tmp_path):
    _, report = compressed(after_product("y = MatMul(h, v)", v=normal(8, 8) * 1e-8), tmp_path, "fp16")
    assert [warning for warning in report.warnings if "too small" in warning] == [
        'too small for float16, and rounded towards zero: tensor "v"'
    ]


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
    assert types(result)["s"] == ("float16" if case == "infinite" else "float")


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
            fastonnx.compress(model, path, "fp16")
        except CompressError:
            continue
        fastonnx.checker.check_model(path, full_check=True)
        try:
            expected = run(model, case.feeds)
        except Exception:  # ONNX Runtime lacks the operator.
            continue
        found = run(path, case.feeds, optimize=True)
        assert list(map(np.shape, found)) == list(map(np.shape, expected)), case.name
        converted += 1
    assert converted > 60
