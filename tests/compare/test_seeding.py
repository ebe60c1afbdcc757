import numpy as np
import pytest

from fastonnx.compare import CompareError, compare
from support.comparing import model, seeded, unary

TABLE = (50, 4)
MANY = {"n": 2000}


def index_range(body, elem_type="int64", functions="", **weights):
    ids = seeded(model(f"({elem_type}[n] ids) => (y)", body, functions, table=TABLE, **weights), **MANY)["ids"]
    return ids.min(), ids.max()


def test_inputs_repeat_and_do_not_depend_on_their_order():
    one = seeded(model("(float[9] a, float[9] b) => (y)", "y = Sub(a, b)"))
    other = seeded(model("(float[9] b, float[9] a) => (y)", "y = Sub(a, b)"))
    assert np.array_equal(one["a"], other["a"])
    assert not np.array_equal(one["a"], one["b"])


@pytest.mark.parametrize(
    ("body", "elem_type", "expected"),
    [
        ("y = Gather(table, ids)", "int64", (0, 49)),
        ("y = Gather<axis=-1>(table, ids)", "int32", (0, 3)),
        ("i = Cast<to=7>(ids) j = Reshape(i, flat) y = Gather(table, j)", "float", (0, 49)),
        ("i = Add(ten, ids) y = Gather(table, i)", "int64", (0, 39)),
        ("i = Sub(ids, ten) y = Gather(table, i)", "int64", (10, 59)),
        ("t = Transpose(table) a = Gather(table, ids) b = Gather(t, ids) y = Concat<axis=1>(a, b)", "int64", (0, 3)),
        ("t = DequantizeLinear(bytes, scale) y = Gather(t, ids)", "int64", (0, 19)),
        ("i = Unsqueeze(ids, flat) y = GatherND(table, i)", "int64", (0, 49)),
        ("y = OneHot(ids, ten, pair)", "int64", (0, 9)),
        ("y = ai.onnx.ml.OneHotEncoder<cats_int64s=[3, 4, 5, 9], zeros=0>(ids)", "float", (3, 5)),
        ("y = Neg(ids)", "int64", (0, 1)),
        ("y = Identity(ids)", "uint8", (0, 255)),
    ],
)
def test_indices_cover_the_table_and_stay_inside_it(body, elem_type, expected):
    constants = {"ten": np.int64(10), "flat": np.int64([-1]), "pair": np.float32([0, 1]), "scale": np.float32(1)}
    assert index_range(body, elem_type, bytes=np.ones((20, 2), np.int8), **constants) == expected


def test_indices_are_followed_into_branches_and_functions():
    branch = "g () => (float[n, 4] r) { r = local.Embed(table, ids) }"
    function = '<domain: "local", opset_import: ["": 21]> Embed (t, i) => (o) { o = Gather(t, i) }'
    body = f"y = If(yes) <then_branch = {branch}, else_branch = {branch}>"
    assert index_range(body, functions=function, yes=np.bool_(True)) == (0, 49)


def test_a_fused_embedding_bounds_words_and_segments_apart():
    body = "y, m = com.microsoft.EmbedLayerNormalization(ids, kinds, words, places, segments, gamma, gamma)"
    tables = {"words": TABLE, "places": (400, 4), "segments": (3, 4), "gamma": (4,)}
    inputs = seeded(model("(int32[b, s] ids, int32[b, s] kinds) => (y)", body, **tables), s=400)
    assert (inputs["ids"].max(), inputs["kinds"].max()) == (49, 2)


def test_masks_pad_one_row_and_positions_count_up():
    signature = "(int64[b, s] attention_mask, bool[b, s] key_padding_mask, int64[b, s] position_ids) => (y)"
    inputs = seeded(model(signature, "y = Gather(table, position_ids)", table=TABLE))
    assert inputs["attention_mask"].tolist() == [[1] * 16, [1] * 14 + [0] * 2]
    assert np.array_equal(inputs["key_padding_mask"], inputs["attention_mask"] == 0)
    assert inputs["position_ids"].tolist() == [list(range(16))] * 2


def test_lengths_are_those_of_the_data():
    named = model("(float[b, t, 3] x, int64[b] x_lengths) => (y)", "y = Identity(x)")
    assert seeded(named, t=7)["x_lengths"].tolist() == [7, 7]
    body = "y = RNN<hidden_size=2>(x, w, r, , steps)"
    recurrent = model("(float[5, b, 3] x, int32[b] steps) => (y)", body, w=(1, 2, 3), r=(1, 2, 2))
    assert set(seeded(recurrent)["steps"]) == {5}


def test_strings_come_from_the_vocabulary():
    body = 'y = ai.onnx.ml.OneHotEncoder<cats_strings=["red", "grün"], zeros=0>(colour)'
    assert set(seeded(model("(string[n] colour) => (y)", body))["colour"]) == {"red", "grün"}


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        ("(seq(float[n]) x)", "y = ConcatFromSequence<axis=0>(x)"),
        ("(optional(float[3]) x)", "y = OptionalGetElement(x)"),
        ("(map(string, float) x)", 'y = ai.onnx.ml.DictVectorizer<string_vocabulary=["a", "b"]>(x)'),
        ("(string[n] x)", "y = Cast<to=1>(x)"),
        ("(bool[n] x)", "y = Cast<to=1>(x)"),
        ("(float x)", "y = Identity(x)"),
        ("(double[] x)", "y = Identity(x)"),
        ("(bfloat16[n] x)", "y = Cast<to=1>(x)"),
    ],
)
def test_every_kind_of_input_gets_a_value_that_reaches_the_output(signature, body):
    plain, negated = (model(f"{signature} => (z)", f"{body} z = {op}(y)") for op in ("Identity", "Neg"))
    assert compare(plain, negated).cosine == pytest.approx(-1)


def test_an_input_with_a_default_keeps_it_unless_it_is_given():
    scaled = model("(float[4] x, float k) => (y)", "y = Mul(x, k)", k=np.float32(2))
    doubled = model("(float[4] x) => (y)", "y = Add(x, x)")
    assert compare(scaled, doubled).outputs[0].max_difference == 0
    assert compare(scaled, doubled, {"k": -2}).cosine == pytest.approx(-1)


def test_positive_inputs_are_tried_when_the_first_model_gives_nan():
    assert seeded(unary("Log"))["x"].min() > 0
    assert seeded(unary("Exp"))["x"].min() < 0


CACHE = "keys = Concat<axis=1>(cache, x) y = Mul(keys, weights)"


@pytest.mark.parametrize("length", ["total", '"past + sequence"'])
def test_a_length_that_is_the_sum_of_two_others_is_found(length):
    subject = model(f"(float[b, sequence] x, float[b, past] cache, float[b, {length}] weights) => (y)", CACHE)
    assert seeded(subject)["weights"].shape == (2, 32)
    assert seeded(subject, past=5, b=3)["weights"].shape == (3, 21)
    assert seeded(subject, {"weights": np.ones((1, 32))})["x"].shape[0] == 1


def test_a_step_of_one_token_is_found():
    subject = model('(float[b, sequence] x, float[b, past] cache, float[b, "past + 1"] weights) => (y)', CACHE)
    assert seeded(subject)["x"].shape == (2, 1)


@pytest.mark.parametrize(
    ("dims", "body", "weights", "expected"),
    [
        ("b, f", "y = MatMul(x, w)", {"w": (13, 2)}, (2, 13)),
        ("?, ?", "y = MatMul(x, w)", {"w": (13, 2)}, (2, 13)),
        ("b, c, h, w", "y = Conv(x, k)", {"k": (2, 3, 3, 3)}, (2, 3, 64, 64)),
        ("b, 1, h, w", "y = Conv(x, k)", {"k": (1, 1, 100, 100)}, (2, 1, 128, 128)),
        (
            "b, 1, h, w",
            "c = Conv(x, k) f = Flatten(c) y = MatMul(f, m)",
            {"k": (1, 1, 3, 3), "m": (676, 2)},
            (2, 1, 28, 28),
        ),
        ("b, 6", "y = Reshape(x, shape)", {"shape": np.int64([1, 3, 2])}, (1, 6)),
    ],
)
def test_free_dimensions_take_the_sizes_that_the_nodes_need(dims, body, weights, expected):
    assert seeded(model(f"(float[{dims}] x) => (y)", body, **weights))["x"].shape == expected


def test_inputs_also_fit_a_second_model_with_fixed_sizes():
    fixed = model("(float[7, 4] x) => (y)", "y = Relu(x)")
    assert compare(unary("Relu"), fixed).inputs["x"].shape == (7, 4)


def test_a_huge_input_is_refused_before_it_is_made():
    with pytest.raises(CompareError, match=r'input "x" of the first model: \[1000000000000, 4\] is more than'):
        seeded(unary("Relu"), n=10**12)


def test_sizes_must_name_a_dimension():
    with pytest.raises(ValueError, match='no input has a dimension named "batch"; they have "n"'):
        seeded(unary("Relu"), batch=1)


def test_a_model_that_accepts_no_seeded_input_says_what_was_tried():
    subject = model("(int64[n] x) => (y)", "i = Add(x, x) j = Mul(i, far) y = Gather(t, j)", far=np.int64(99), t=TABLE)
    with pytest.raises(CompareError, match=r'cannot run the first model: .*Gather.*"x" int64\[16\].*--inputs'):
        seeded(subject)


@pytest.mark.parametrize("runtime", ["onnxruntime", "fastonnx"])
def test_a_loop_that_never_ends_on_noise_is_given_up(monkeypatch, runtime):
    monkeypatch.setattr("fastonnx.compare._seeding.MAX_SEEDED_LOOP_SECONDS", 0.2)
    body = """go = Constant<value = bool {1}>()
        y = Loop("", go, x) <body = b (int64 i, bool c, float s) => (bool d, float t) {
            seven = Constant<value_float = 7.0>() t = Identity(s) found = Equal(s, seven) d = Not(found) }>"""
    until_seven = model("(float x) => (y)", body)
    with pytest.raises(CompareError, match="has a Loop, and had not ended"):
        compare(until_seven, until_seven, runtime=runtime)
    assert compare(until_seven, until_seven, {"x": np.float32(7)}, runtime=runtime).passes()
