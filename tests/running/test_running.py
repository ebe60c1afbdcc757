import json

import numpy as np
import pytest

import fastonnx
from fastonnx.compare import CompareError
from fastonnx.running import run
from support.comparing import layers, model, unary

LOOP = """[steps] y = Loop(n, , x) <body = b (int64 i, bool go, float[2] s) => (bool on, float[2] t) {
    on = Identity(go) [less] d = Sub(s, one) [root] r = Sqrt(d) [square] t = Mul(r, r) }>"""


def looping(trips):
    return model("(float[2] x) => (y)", LOOP, n=np.int64(trips), one=np.float32(1))


def test_an_output_is_summed_up():
    (result,) = fastonnx.run(unary("Neg"), {"x": [[1, 2, 3, 4], [5, 6, np.inf, np.nan]]}).runs
    (y,) = result.outputs
    assert (y.name, y.type, y.least, y.greatest, y.mean) == ("y", "float[2, 4]", -6, -1, -3.5)
    assert (y.nans, y.infinities, y.first) == (1, 1, (-1, -2, -3, -4, -5))
    assert result["y"][1, 0] == -5


def test_figures_agree_with_numpy_over_many_blocks():
    x = np.random.default_rng(0).standard_normal((200_000, 4)).astype(np.float32) + 1
    (y,) = run(unary("Identity"), {"x": x}, keep=False).runs[0].outputs
    assert (y.least, y.greatest, y.mean, y.value) == (x.min(), x.max(), pytest.approx(x.mean(dtype=float)), None)


def test_inputs_are_seeded_at_the_given_sizes():
    assert run(unary("Relu"), sizes={"n": 5}).runs[0]["y"].shape == (5, 4)


@pytest.mark.parametrize(
    ("patterns", "names"), [("m1", ["m1"]), (["tanh*"], ["h1"]), (["h1", "product?"], ["m0", "h1", "m1"])]
)
def test_inner_values_are_chosen_by_their_name_or_their_nodes(patterns, names):
    assert [each.name for each in run(layers(2), values=patterns).runs[0].values] == names


def test_a_value_that_no_output_needs_or_whose_name_looks_like_a_pattern_is_shown():
    subject = model("(float[2] x) => (y)", '"a[0]" = Abs(x) y = Neg(x)')
    assert run(subject, {"x": [-1, 2]}, values="a[0]").runs[0]["a[0]"].tolist() == [1, 2]


def test_a_value_in_a_loop_is_shown_for_each_trip():
    values = run(looping(2), {"x": [5, 9]}, values="d").runs[0].values
    assert [(each.name, each.first) for each in values] == [
        ("steps[0] > d", (4, 8)),
        ("steps[1] > d", pytest.approx((3, 7))),
    ]


def test_a_pattern_that_matches_nothing_is_an_error():
    with pytest.raises(ValueError, match=r'matches "conv\*"'):
        run(layers(1), values=["m0", "conv*"])


def test_outputs_and_values_come_from_the_same_draw():
    subject = model("(float[4] x) => (y)", "r = RandomNormalLike(x) y = Neg(r)")
    (result,) = run(subject, values="r").runs
    assert np.array_equal(result["y"], -result["r"])


def origin(body, x, **weights):
    return run(model("(float[2] x) => (y)", body, **weights), {"x": x}).runs[0].origin


def test_the_node_that_makes_a_nan_from_finite_inputs_is_named_with_their_ranges():
    found = origin("n = Neg(x) [culprit] l = Log(n) e = Exp(l) y = Add(e, x)", [3, -4])
    assert (found.node, found.op_type, found.output.nans) == ("culprit", "Log", 1)
    assert [(each.name, each.least, each.greatest) for each in found.inputs] == [("n", -3, 4)]


def test_a_nan_goes_back_to_the_overflow_behind_it():
    assert origin("[culprit] e = Exp(x) y = Div(e, e)", [1, 200]).node == "culprit"


@pytest.mark.parametrize("use", ["m = Exp(l)", "m = Identity(l)"])
def test_an_earlier_infinity_that_does_no_harm_is_not_blamed(use):
    body = f"z = Relu(x) l = Log(z) {use} [culprit] r = Sqrt(x) y = Add(m, r)"
    assert origin(body, [1, -1]).node == "culprit"
    assert origin("z = Relu(x) l = Log(z) y = Exp(l)", [1, -1]) is None


def test_a_nan_that_is_stored_or_given_is_shown_among_the_inputs():
    found = origin("[reader] m = Mul(x, w) y = Neg(m)", [1, 2], w=np.float32([1, np.nan]))
    assert (found.node, [each.is_finite for each in found.inputs]) == ("reader", [True, False])


def test_the_origin_inside_a_loop_has_its_trip():
    assert run(looping(9), {"x": [2.5, 9]}).runs[0].origin.node == "steps[2] > root"


def test_the_profile_counts_each_node_once_for_each_run():
    report = run(looping(3), [{"x": [5, 9]}] * 2, profile=True)
    calls = {each.node: each.calls for each in report.profile}
    assert calls == {"steps": 2, "steps > on": 6, "steps > less": 6, "steps > root": 6, "steps > square": 6}
    assert sum(seconds for _, _, seconds in report.operators) == pytest.approx(sum(n.seconds for n in report.profile))
    assert run(looping(3)).profile == ()


def test_every_kind_of_value_is_saved_without_pickle(tmp_path):
    body = '"/a/b" = Neg(x) half = Identity(h) parts = SplitToSequence(x) words = Identity(text)'
    subject = model("(float[2] x, bfloat16[2] h, string[1] text) => (half, parts, words)", body)
    run(subject, {"x": [1, 2], "h": [1, 2], "text": ["né"]}, values="/a/*", output=tmp_path / "out.npz")
    saved = {name: array.tolist() for name, array in np.load(tmp_path / "out.npz").items()}
    assert saved == {"/a/b": [-1, -2], "half": [1, 2], "parts/0": [1], "parts/1": [2], "words": ["né"]}


def test_several_samples_are_saved_under_their_numbers(tmp_path):
    run(unary("Neg"), [{"x": np.full((1, 4), n)} for n in (1, 2)], output=tmp_path / "out.npz")
    assert {name: array[0, 0] for name, array in np.load(tmp_path / "out.npz").items()} == {"0/y": -1, "1/y": -2}


def test_a_failed_run_leaves_the_old_file(tmp_path):
    (tmp_path / "out.npz").write_bytes(b"old")
    subject = model("(int64[1] ids) => (y)", "y = Gather(t, ids)", t=(3,))
    with pytest.raises(CompareError, match="sample 1: fastonnx cannot run"):
        run(subject, [{"ids": [0]}, {"ids": [7]}], output=tmp_path / "out.npz")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out.npz", b"old")]


@pytest.mark.parametrize("name", ["m.onnx", "m.onnx.data", "in.npz"])
def test_what_is_read_is_not_overwritten(tmp_path, name):
    fastonnx.save(layers(1), tmp_path / "m.onnx", save_as_external_data=True)
    np.savez(tmp_path / "in.npz", h0=np.ones((1, 32)))
    with pytest.raises(ValueError, match=r"is read by this run|must end in \.npz"):
        run(tmp_path / "m.onnx", tmp_path / "in.npz", output=tmp_path / name)


def test_the_report_is_valid_json_with_nan():
    report = json.loads(json.dumps(run(unary("Log"), {"x": [[1, 0, -1, 1]]}).to_dict(), allow_nan=False))
    assert report["runs"][0]["outputs"][0]["first"] == [0, "-inf", "nan", 0]
