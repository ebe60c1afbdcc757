import numpy as np
import pytest

import fastonnx
from fastonnx.compress import BudgetError, compress
from fastonnx.compress._budget import banding, verifying
from fastonnx.compress._budget.searching import MOST_TRIALS, search
from fastonnx.compress._conversion import Level, Unit
from fastonnx.reference import ReferenceEvaluator
from support.compressing import assert_close, compressed, model_of, normal, operators

X = {"x": normal(3, 64)}


def chain(spoiled=None, count=6):
    """In the spoiled matrix, a row that only ever meets zeros sets every scale."""
    steps = " ".join(f"m{n} = Mul(h{n}, keep) h{n + 1} = MatMul(m{n}, w{n})" for n in range(count))
    weights = {f"w{n}": normal(64, 64, seed=n) / 8 for n in range(count)}
    if spoiled:
        weights[spoiled][0] = 1e3
    text = f"g (float[n, 64] x) => (float[n, 64] y) {{ h0 = Identity(x) {steps} y = Identity(h{count}) }}"
    return model_of(text, keep=np.float32(np.arange(64) > 0), **weights)


@pytest.mark.parametrize("to", ["int8", "int4"])
def test_only_the_weight_that_does_the_harm_is_kept(tmp_path, to):
    model = chain("w2", count=6 if to == "int8" else 3)
    result, report = compressed(model, tmp_path, to, verify=True)
    assert [(each.name, each.kept_as) for each in report.raised] == [("w2", "it was")]
    assert [group.nodes for group in report.kept if "budget" in group.reason] == [("h3",)]
    assert report.comparison.passes()
    assert_close(model, result, X, 0.04 if to == "int8" else 0.2)


def test_a_result_within_the_budget_is_the_one_that_is_written_unverified(tmp_path):
    verified, report = compressed(chain(), tmp_path, "int4", verify=True)
    assert (report.raised, report.unverified, report.comparison.samples) == ([], None, 2)
    plain, report = compressed(chain(), tmp_path, "int4")
    assert (report.comparison, report.unverified) == (None, "as asked")
    assert verified.SerializeToString() == plain.SerializeToString()


def test_a_tighter_budget_raises_some_int4_weights_to_int8(tmp_path):
    _, report = compressed(chain(), tmp_path, "int4", verify=True, max_error=0.17)
    assert {each.kept_as for each in report.raised} == {"int8"}
    assert {each.stored_as for each in report.tensors} == {"int8 per channel", "int4 in blocks of 16"}
    assert report.comparison.passes(max_error=0.17)


@pytest.mark.parametrize("to", ["fp16", "int8"])
def test_a_budget_that_nothing_meets_leaves_the_old_file_and_says_what_would_help(tmp_path, to):
    (tmp_path / "out.onnx").write_bytes(b"old")
    with pytest.raises(BudgetError, match=r'output "y" has a relative error.*--calibration.*--max-error') as caught:
        compress(chain(count=2), tmp_path / "out.onnx", to, max_error=1e-6)
    assert not caught.value.comparison.passes()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_the_weights_behind_a_length_are_kept_once_the_budget_is_at_stake(tmp_path):
    text = """g (float[3, 64] x) => (float[3, 64] y, float[3, 64] z, float[?] ticks) {
        e = MatMul(x, encoder) d = MatMul(e, durations) s = Sigmoid(d) m = ReduceMean<keepdims = 0>(s) n = Ceil(m)
        ticks = Range(zero, n, one) y = MatMul(x, w) k = Mul(x, keep) z = MatMul(k, spoiled) }"""
    weights = {name: normal(64, 64, seed=seed) for seed, name in enumerate(["encoder", "durations", "w", "spoiled"])}
    weights["spoiled"][0] = 1e4
    model = model_of(text, zero=np.float32(0), one=np.float32(1), keep=np.float32(np.arange(64) > 0), **weights)
    assert [each.name for each in compressed(model, tmp_path, "int8", verify=True)[1].tensors] == ["w"]


def test_a_large_model_is_verified_by_the_evaluator(tmp_path, monkeypatch):
    monkeypatch.setattr(verifying, "MAX_VERIFIED_IN_RUNTIME_BYTES", 1000)
    report = compress(chain("w1", count=3), tmp_path / "out.onnx", "int8")
    assert report.comparison.runtimes == (f"fastonnx {fastonnx.__version__}",) * 2
    assert [each.name for each in report.raised] == ["w1"]


@pytest.mark.parametrize("culprits", [{3}, {0, 199}, {17, 18, 120}])
def test_a_few_culprits_among_hundreds_are_found_in_few_trials(culprits):
    units = [Unit(number, "", {Level.ASKED: 1, Level.KEPT: 4}) for number in range(200)]
    trials = []

    def usage(levels):
        trials.append(levels)
        return sum(9 if number in culprits else 1e-4 for number, level in levels.items() if level is Level.ASKED) ** 0.5

    kept = {number for number, level in search(units, usage, 0.5).items() if level is Level.KEPT}
    assert culprits <= kept
    assert len(kept) <= (1 if len(culprits) == 1 else 10)
    assert len(trials) <= MOST_TRIALS


@pytest.mark.parametrize(
    ("to", "options"),
    [
        ("fp16", {}),
        ("int8", {}),
        ("int4", {}),
        ("int4", {"block_size": 6}),
        ("fp8", {}),
        ("int8", {"calibration": True}),
    ],
)
def test_products_that_are_cut_into_bands_compute_the_same(tmp_path, monkeypatch, to, options):
    text = """g (int64[n] ids) => (float[n, 70] y) { e = Gather(table, ids) h = MatMul(e, square)
        k = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(h, w, bias) m = MatMul(k, v)
        t = Transpose(table) y = MatMul(m, t) }"""
    shapes = {"table": (70, 70), "square": (70, 70), "w": (75, 70), "bias": (75,), "v": (75, 70)}
    model = model_of(text, **{name: normal(*shape, seed=len(name)) / 8 for name, shape in shapes.items()})
    feeds = {"ids": np.arange(70)}
    result, _ = compressed(model, tmp_path, to, **({"calibration": feeds} if "calibration" in options else options))
    monkeypatch.setattr(banding, "_BAND_ELEMENTS", 1000)
    cut = banding.in_bands(result)
    assert sum(each.startswith("MatMul") for each in operators(cut)) > (4 if to == "fp16" else 11)
    before, after = (ReferenceEvaluator(each).run(None, feeds)[0] for each in (result, cut))
    assert np.linalg.norm(after - before) < (2e-3 if to == "fp16" else 1e-5) * np.linalg.norm(before)
