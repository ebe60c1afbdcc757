import tempfile

import numpy as np
import pytest

import fastonnx
from fastonnx.compare import CompareError, compare
from support.comparing import disturbed, layers, model, unary
from support.files import contents


def test_the_figures_are_those_of_the_models_outputs():
    result = fastonnx.compare(unary("Identity"), unary("Relu"), {"x": [[3, -4, 0, 0]]})
    (y,) = result.outputs
    assert (y.name, y.type, y.max_difference) == ("y", "float[1, 4]", 4)
    assert (y.relative_error, y.cosine, result.cosine) == pytest.approx((0.8, 0.6, 0.6))
    assert (result.passes(), result.passes(0.59), result.failures(0.61)) == (False, True, [y])


@pytest.mark.parametrize(("elem_type", "to"), [("float16", 10), ("bfloat16", 16), ("double", 11)])
def test_the_models_may_take_and_give_different_float_types(elem_type, to):
    other = model(
        f"({elem_type}[n, 4] x) => ({elem_type}[n, 4] y)", f"a = Cast<to=1>(x) b = Tanh(a) y = Cast<to={to}>(b)"
    )
    for pair in (unary("Tanh"), other), (other, unary("Tanh")):
        assert compare(*pair).outputs[0].relative_error < 0.01


def test_outputs_are_paired_by_name_whatever_their_order():
    one, other = (model(f"(float[4] x) => ({names})", "p = Neg(x) q = Exp(x)") for names in ("p, q", "q, p"))
    assert compare(one, other).cosine == 1


def test_renamed_inputs_and_outputs_are_paired_in_order():
    renamed = model("(float[rows, 4] image) => (scores)", "scores = Relu(image)")
    result = compare(unary("Relu"), renamed, sizes={"rows": 5})
    assert (result.cosine, result.inputs["x"].shape) == (1, (5, 4))
    assert 'the output names differ: "y" paired in order with "scores"' in result.notes
    assert compare(unary("Relu"), renamed, {"image": np.ones((3, 4))}).inputs["x"].shape == (3, 4)


def test_a_lost_output_fails_and_an_added_one_is_noted():
    more = model("(float[n, 4] x, float[n, 4] k) => (y, z)", "y = Relu(x) z = Add(x, k)")
    lost, added = compare(more, unary("Relu")), compare(unary("Relu"), more, sizes={"n": 3})
    assert [(each.name, each.problem) for each in lost.failures()] == [("z", "the second model has no such output")]
    assert lost.cosine is None
    assert added.passes(1)
    assert len(added.notes) == 2


def test_models_with_no_common_output_are_refused():
    with pytest.raises(CompareError, match="no output in common"):
        compare(unary("Relu"), model("(float[n, 4] x) => (p, q)", "p = Neg(x) q = Exp(x)"))


def test_outputs_that_are_all_nan_reach_no_cosine():
    result = compare(unary("Log"), unary("Sqrt"), {"x": -np.ones((1, 4))})
    assert not result.passes(-1)
    assert result.notes == ('both models give NaN in "y": those elements were not compared',)


@pytest.mark.parametrize("collect", ["SplitToSequence", "ai.onnx.ml.ZipMap<classlabels_int64s=[1, 2, 3, 4]>"])
def test_sequences_and_maps_are_compared_member_by_member(collect):
    plain, negated = (model("(float[n, 4] x) => (y)", f"t = {op}(x) y = {collect}(t)") for op in ("Identity", "Neg"))
    (y,) = compare(plain, negated).outputs
    assert (y.type, y.cosine) == ("sequence of 2", pytest.approx(-1))


@pytest.mark.parametrize("op_type", ["Abs", "Log"])
def test_random_nodes_draw_alike_in_both_models(op_type):
    noisy = f"a = {op_type}(x) r = RandomNormalLike(a) s = RandomUniformLike(a) t = Add(r, s) y = Add(a, t)"
    one = model("(float[n, 4] x) => (y)", noisy)
    other = model("(float[n, 4] input) => (y)", f"n = Neg(input) x = Neg(n) {noisy}")
    before = one.SerializeToString()
    assert compare(one, other).outputs[0].max_difference == 0
    assert one.SerializeToString() == before


DRAWS = "r = RandomNormalLike(x) s = RandomNormalLike(x) y = Sub(r, s)"
DRAWING_FUNCTIONS = """
    <domain: "local", opset_import: ["": 21, "local": 1]> Outer (a) => (b) { b = local.Inner(a) }
    <domain: "local", opset_import: ["": 21]> Inner (a) => (b) { b = RandomNormalLike(a) }"""


@pytest.mark.parametrize(
    ("body", "functions"),
    [
        ("s = RandomNormalLike(x) r = RandomNormalLike(x) y = Sub(r, s)", ""),
        ("p = RandomNormalLike(x) q = RandomNormalLike(x) y = Sub(p, q)", ""),
        (f"unread = RandomUniformLike(x) {DRAWS}", ""),
        ("p = local.Outer(x) q = local.Outer(x) y = Sub(p, q)", DRAWING_FUNCTIONS),
    ],
    ids=["reordered", "renamed", "with an unread one", "in functions"],
)
def test_random_nodes_find_their_counterparts(body, functions):
    signature = "(float[n, 4] x) => (y)"
    assert compare(model(signature, body, functions), model(signature, DRAWS)).outputs[0].max_difference == 0


@pytest.mark.parametrize("name", ["model.onnx", "model.onnxtxt", "modèle.json"])
def test_files_of_any_format_are_compared_and_nothing_is_left_behind(tmp_path, monkeypatch, name):
    (models := tmp_path / "models").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    original = layers(3, width=160)
    fastonnx.save(original, models / name)
    fastonnx.save(disturbed(original, w1=0.1), models / "other.onnx", save_as_external_data=True)
    before = contents(models)
    for other in models / "other.onnx", fastonnx.load(models / "other.onnx", load_external_data=False):
        assert [drift.node for drift in compare(models / name, other, locate=True).located.drifts] == ["product1"]
    assert contents(models) == before
    assert not list(scratch.iterdir())


def test_a_model_that_cannot_be_loaded_is_named_and_the_runtime_stays_silent(tmp_path, capfd):
    fastonnx.save(unary("local.Unheard"), tmp_path / "bad.onnx")
    with pytest.raises(CompareError, match=r"cannot load .*bad\.onnx: .*Unheard") as raised:
        compare(unary("Relu"), tmp_path / "bad.onnx")
    assert "[ONNXRuntimeError]" not in str(raised.value)
    reshaping = model("(float[n, 4] x) => (y)", "y = Reshape(x, s)", s=np.int64([7]), unused=(2,))
    with pytest.raises(CompareError, match=r"cannot run the second model: .*Reshape") as raised:
        compare(unary("Relu"), reshaping)
    assert "::" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_empty_outputs_are_said_to_prove_nothing():
    assert compare(unary("Relu"), unary("Neg"), sizes={"n": 0}).notes == (
        "every output is empty, so nothing was compared",
    )


@pytest.mark.large
def test_a_model_past_two_gib_is_compared_from_memory():
    rows = np.broadcast_to(np.float32(0.5), (280_000, 1024))
    body = "a = Gather(first, ids) b = Gather(second, ids) sum = Add(a, b) y = Mul(sum, gain)"
    one = model("(int64[n] ids) => (y)", body, gain=(1024,), first=rows, second=rows)
    assert one.ByteSize() > 2**31
    result = compare(one, disturbed(one, gain=0.1), locate=True)
    assert [drift.op_type for drift in result.located.drifts] == ["Mul"]
