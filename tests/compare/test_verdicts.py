import os

import ml_dtypes
import numpy as np
import pytest

import fastonnx
from fastonnx.compare import Baseline, Tolerance, _onnxruntime, compare, tolerance_for
from support.comparing import disturbed, layers, model, unary

RANDOM = np.random.default_rng(0)


def judged(first, second, tolerance=None, name="y", dtype="float"):
    """The comparison of two models that give these arrays."""
    signature = f"({dtype}{list(np.shape(first))} a, {dtype}{list(np.shape(first))} b) => ({name})"
    one, other = (model(signature, f"{name} = Identity({source})") for source in "ab")
    return Baseline(one, {"a": first, "b": second}).judge(other, tolerance)


@pytest.mark.parametrize(("factor", "passes"), [(1 + 1e-6, True), (1.001, False), (100, False), (0, False)])
def test_float32_explains_rounding_and_no_more(factor, passes):
    x = RANDOM.standard_normal((8, 32))
    assert judged(x, x * factor).passes() == passes


def test_a_cosine_bounds_the_scale_too():
    x = RANDOM.standard_normal((8, 32))
    assert not judged(x, x * 1.1).passes(min_cosine=0.9999)
    assert judged(x, x * 1.01).passes(min_cosine=0.9999)
    assert not judged(x, x * 1.01).passes(min_cosine=0.9999, max_error=0.001)


@pytest.mark.parametrize("size", [1, 0.1])
def test_one_ruined_row_fails_and_is_named(size):
    x = RANDOM.standard_normal((5000, 64))
    x[4321] *= size
    ruined = x.copy()
    ruined[4321] *= -1
    (y,) = judged(x, ruined).failures(min_cosine=0.9)
    assert (y.worst, y.cosine) == ("row 4321", pytest.approx(-1))


def test_a_narrow_row_that_is_near_zero_by_chance_is_not_ruined():
    assert judged([[1], [-2], [1e-7]], [[1], [-2], [-1e-7]]).passes(min_cosine=0.9999)


def test_a_vector_of_one_answer_for_each_row_is_judged_by_element():
    one, other = (model("(float[n, 1] x) => (y)", f"t = {op}(x) y = Squeeze(t)") for op in ("Identity", "Abs"))
    (y,) = compare(one, other, {"x": [[1]] * 999 + [[-1]]}, max_error=0.1).failures()
    assert y.worst == "row 999"


@pytest.mark.parametrize("masks", [(-1e9, -1e9), (np.finfo("f").min, -65504)])
def test_a_mask_in_an_output_hides_no_error_and_makes_none(masks):
    assert judged([1, 2, masks[0]], [1, 2, masks[1]]).passes()
    assert not judged([1, 2, masks[0]], [2, 1, masks[1]]).passes()


def test_short_rows_of_labels_count_together_and_long_ones_alone():
    labels = np.zeros((50, 100), int)
    changed = labels.copy()
    changed[7] = 1
    assert judged(labels[:, :2], changed[:, :2], dtype="int64").outputs[0].relative_error == 0.02
    assert judged(labels, changed, dtype="int64").outputs[0].relative_error == 1


@pytest.mark.parametrize(
    ("body", "weight", "precision"),
    [
        ("y = Mul(x, w)", np.float32(1), "float32"),
        ("k = Cast<to=1>(w) y = Mul(x, k)", np.uint8([1, 0]), "float32"),
        ("h = Cast<to=10>(x) y = Cast<to=1>(h)", np.float32(1), "float16"),
        ("h = Cast<to=16>(x) y = Cast<to=1>(h)", np.float32(1), "bfloat16"),
        ("k = DequantizeLinear(w, x) y = Neg(k)", np.int8([1, 2]), "8 bits"),
        ("k = DequantizeLinear(w, x) y = Neg(k)", np.int16([1, 2]), "16-bit integers"),
        ("k = DequantizeLinear(w, x) y = Neg(k)", np.array([1, 2], ml_dtypes.int4), "4 bits"),
        ("y = com.microsoft.MatMulNBits<K=16, N=1, bits=4, block_size=16>(x, w, x)", np.uint8([1]), "4 bits"),
    ],
)
def test_the_tolerance_follows_the_lowest_precision_of_either_model(body, weight, precision):
    narrow = model("(float x) => (y)", body, w=weight)
    for pair in (narrow, unary("Relu")), (unary("Relu"), narrow):
        assert tolerance_for(*pair).reason == f"the default for {precision}"


LOSSY = Tolerance(0.25, min_top1=0.75)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)


@pytest.mark.parametrize(("name", "form"), [("logits", lambda x: x), ("y", softmax)])
def test_class_scores_have_their_agreement_and_divergence(name, form):
    a = RANDOM.standard_normal((200, 10))
    b = a + RANDOM.standard_normal(a.shape) / 3
    scores = judged(form(a), form(b), name=name).outputs[0].scores
    assert scores.top1 == (a.argmax(1) == b.argmax(1)).mean()
    assert scores.kl == pytest.approx((softmax(a) * np.log(softmax(a) / softmax(b))).sum(1).mean(), rel=1e-3)
    assert judged(a, b, name="hidden").outputs[0].scores is None


@pytest.mark.parametrize(
    ("last", "has_scores"),
    [("MatMul(e, head)", True), ("MatMul(e, square)", False), ("Gemm(e, square)", True), ("Tanh(e)", False)],
)
def test_a_head_is_known_by_its_nodes_whatever_its_name(last, has_scores):
    weights = {"table": (30, 4), "head": (4, 30), "square": (4, 4)}
    subject = model("(int64[n] ids) => (y)", f"e = Gather(table, ids) y = {last}", **weights)
    assert (compare(subject, subject).outputs[0].scores is not None) == has_scores


def test_a_common_offset_does_not_hide_ruined_logits():
    a, unrelated = RANDOM.standard_normal((2, 2, 100)) * 2 - 30
    assert judged(a, unrelated, LOSSY).passes()
    assert not judged(a, unrelated, LOSSY, "logits").passes()
    assert judged(a, a + (unrelated + 30) / 20, LOSSY, "logits").passes()


def test_changed_answers_fail_however_small_the_error():
    a = RANDOM.standard_normal((60, 500))
    a[:, :2] = 9, 8
    b = a.copy()
    b[:30, :2] = 8, 9
    result = judged(a, b, LOSSY, "logits")
    assert result.tolerance.objection(result.outputs[0]) == "keeps 50.0% of its answers"
    assert result.usage == pytest.approx(2)


def test_one_baseline_judges_several_models():
    baseline = Baseline(layers(2), seeded=2)
    usages = [baseline.judge(disturbed(layers(2), w0=amount)).usage for amount in (0, 1e-5, 1e-2)]
    assert usages[0] == 0 < usages[1] < 1 < usages[2]


@pytest.fixture
def spoil(monkeypatch):
    """Makes a runtime whose optimisations multiply the outputs of the `first` or the `second` model."""
    run = _onnxruntime.OnnxRuntimeRunner.run

    def spoil(which, factor):
        def spoiled(self, feeds):
            is_hit = which in self._label and self._options.graph_optimization_level.name != "ORT_DISABLE_ALL"
            return {name: value * (factor if is_hit else 1) for name, value in run(self, feeds).items()}

        monkeypatch.setattr(_onnxruntime.OnnxRuntimeRunner, "run", spoiled)

    return spoil


@pytest.mark.parametrize(("which", "factor", "error"), [("second", 0.8, 0.2), ("first", 2, 0.5)])
def test_equal_models_are_not_blamed_for_the_runtimes_optimisations(spoil, which, factor, error):
    spoil(which, factor)
    result = compare(layers(2), layers(2))
    assert result.passes()
    assert f"optimisations cause a relative error of {error}" in result.notes[0]
    assert compare(layers(2), layers(2), runtime_optimizations=False).notes == ()


@pytest.mark.parametrize(("change", "factor"), [(0.01, 0.8), (0, 0), (0, np.nan)])
def test_a_model_that_is_sound_only_without_the_optimisations_fails(spoil, change, factor):
    spoil("second", factor)
    result = compare(layers(2), disturbed(layers(2), w0=change), max_error=0.1)
    assert not result.passes()
    assert "--no-runtime-optimizations" in result.notes[0]


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_a_hub_model_whose_data_is_in_another_blob_folder_is_compared(tmp_path):
    snapshot = tmp_path / "models--org--name" / "snapshots" / "0123"
    snapshot.mkdir(parents=True)
    fastonnx.save(layers(2, 160), snapshot / "model.onnx", save_as_external_data=True)
    for name, blob in ("model.onnx", "blobs/aa/1"), ("model.onnx.data", "blobs/bb/2"):
        os.renames(snapshot / name, tmp_path / blob)
        snapshot.mkdir(parents=True, exist_ok=True)
        (snapshot / name).symlink_to(tmp_path / blob)
    assert compare(snapshot / "model.onnx", layers(2, 160)).passes()
