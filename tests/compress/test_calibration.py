import numpy as np
import pytest

from fastonnx.compare import CompareError
from fastonnx.compress import CompressError, compress
from fastonnx.compress._calibration import sweeping
from fastonnx.reference import ReferenceEvaluator
from support.compressing import assert_close, compressed, error_of, model_of, normal, operators, stored
from support.oracle import run

MIXING = normal(8, 64, seed=9)
MLP = """g (float[n, 64] x) => (float[n, 48] y) {
    n1 = LayerNormalization(x, gain, offset) h = MatMul(n1, w) b = Add(h, bias) r = Relu(b)
    y = Gemm<transB = 1>(r, v, c) }"""


def correlated(seed, rows=32):
    """As real activations do, they lie near a few directions, and have a mean."""
    return {"x": normal(rows, 8, seed=seed) @ MIXING + 0.1 * normal(rows, 64, seed=seed) + MIXING[0]}


SAMPLES, UNSEEN = [correlated(seed) for seed in range(10)], correlated(99)


def mlp(**changes):
    weights = {"gain": np.ones(64, "f4"), "offset": normal(64) / 8, "w": normal(64, 96) / 8, "bias": normal(96) / 8}
    return model_of(MLP, **(weights | {"v": normal(48, 96) / 8, "c": normal(48) / 8} | changes))


@pytest.mark.parametrize(("to", "block_size"), [("int4", None), ("int4", 24), ("int8", 32), ("fp8", None)])
def test_data_at_least_halves_the_error_on_inputs_that_it_never_saw(tmp_path, to, block_size):
    model = mlp()
    plain, _ = compressed(model, tmp_path, to, block_size=block_size)
    fitted, report = compressed(model, tmp_path, to, block_size=block_size, calibration=SAMPLES)
    assert error_of(model, fitted, UNSEEN) < 0.55 * error_of(model, plain, UNSEEN)
    assert (report.calibration_samples, report.integer_nodes) == (10, [])


@pytest.mark.parametrize(
    ("attributes", "kernel"),
    [
        ("pads = [1, 0, 1, 2], strides = [2, 1]", (12, 8, 3, 3)),
        ('auto_pad = "SAME_LOWER", strides = [2, 2]', (12, 8, 2, 3)),
        ("dilations = [2, 1]", (12, 8, 2, 2)),
        ("group = 2", (12, 4, 3, 3)),
        ("strides = [3]", (12, 8, 5)),
    ],
)
def test_a_convolution_loses_its_mean_error(tmp_path, attributes, kernel):
    sides = (9, 11)[: len(kernel) - 2]
    free = ", ".join("?" * len(kernel))
    text = f"g (float[n, 8, {', '.join(map(str, sides))}] x) => (float[{free}] y) {{ y = Conv<{attributes}>(x, w) }}"
    model, feeds = model_of(text, w=normal(*kernel)), {"x": normal(40, 8, *sides) + 5 * normal(1, 8, *[1] * len(sides))}
    axes = (0, *range(2, len(kernel)))

    def mean_error(**options):
        result, _ = compressed(model, tmp_path, "int4", **options)
        outputs = [run(each, feeds)[0] for each in (model, result)]
        return np.abs((outputs[0] - outputs[1]).mean(axis=axes)).max()

    assert mean_error(calibration=feeds) < 0.01 * mean_error()


def test_large_channels_are_moved_into_the_weights(tmp_path):
    gain = np.ones(64, "f4")
    gain[[5, 40]] = 200
    model = mlp(gain=gain, w=normal(64, 96) / 8 / gain[:, None])
    result, report = compressed(model, tmp_path, "int8", calibration=SAMPLES)
    assert len(report.integer_nodes) == 2
    assert stored(result)["gain"].max() < 10 * np.median(stored(result)["gain"])
    assert_close(model, result, UNSEEN, 0.02)


@pytest.mark.parametrize("use", ["z = Identity(n1)", "z = Tanh(n1)", "z = Mul(n1, n1)", "z = Add(n1, x)"])
def test_no_scale_folds_if_something_else_reads_the_value(tmp_path, use):
    gain = np.geomspace(0.1, 10, 64, dtype="f4")
    text = f"g (float[n, 64] x) => (float[n, 96] y, float[n, 64] z) {{ n1 = Mul(x, gain) y = MatMul(n1, w) {use} }}"
    model = model_of(text, gain=gain, w=normal(64, 96) / gain[:, None])
    result, _ = compressed(model, tmp_path, "int8", calibration=SAMPLES)
    np.testing.assert_array_equal(stored(result)["gain"], gain)
    assert_close(model, result, UNSEEN, 0.025)  # A Mul of its own evens the channels out instead.


def test_scale_moves_through_a_gate_and_leaves_a_shared_constant_alone(tmp_path):
    sizes = np.float32([100, 100] + [1] * 94)
    text = """g (float[n, 64] x) => (float[n, 48] y, float[96] z) { g1 = MatMul(x, gate) s = Sigmoid(g1)
        u = MatMul(x, up) b = Add(u, bias) m = Mul(s, b) y = MatMul(m, down) z = Neg(bias) }"""
    weights = {"gate": normal(64, 96) / 20, "up": normal(64, 96, seed=1) * sizes, "bias": normal(96) * sizes}
    model = model_of(text, down=normal(96, 48) / sizes[:, None], **weights)
    assert_close(model, compressed(model, tmp_path, "int8", calibration=SAMPLES)[0], UNSEEN, 0.02)


@pytest.mark.parametrize(("to", "calibration"), [("int4", SAMPLES), ("int8", SAMPLES), ("int8", None), ("fp16", None)])
def test_a_table_that_was_exported_twice_is_stored_once(tmp_path, to, calibration):
    text = """g (int64[n] ids) => (float[n, 200] y) { e = Gather(table, ids) h = MatMul(e, w) y = MatMul(h, head) }"""
    model = model_of(text, table=normal(200, 64), w=normal(64, 64) / 8, head=normal(200, 64).T.copy())
    ids = {"ids": np.arange(200)}
    result, report = compressed(model, tmp_path, to, calibration=calibration and ids)
    assert sorted(each.name for each in report.tensors) == ["table", "w"]
    assert_close(model, result, ids, 0.1 if to == "int4" else 0.03)


def test_an_excluded_copy_of_a_table_is_not_merged_away(tmp_path):
    text = "g (int64[n] ids) => (float[n, 200] y) { e = Gather(table, ids) y = MatMul(e, head) }"
    model = model_of(text, table=normal(200, 64), head=normal(200, 64).T.copy())
    result, _ = compressed(model, tmp_path, "int8", exclude="head")
    np.testing.assert_array_equal(stored(result)["head"], normal(200, 64).T)


BRANCHES = """g (float[n, 64] x, bool c) => (float[n, 64] y) { r = Relu(x) h = MatMul(r, w0)
    i = If(c) <then_branch = a () => (float[n, 64] t) { p = MatMul(h, w1) q = MatMul(p, w2) t = MatMul(q, w3) },
               else_branch = b () => (float[n, 64] e) { e = MatMul(h, w4) }>
    s = Add(i, r) y = MatMul(s, w5) }"""


@pytest.mark.parametrize("to", ["int4", "int8"])
def test_the_bytes_do_not_depend_on_how_the_model_is_cut_into_stretches(tmp_path, monkeypatch, to):
    model = model_of(BRANCHES, **{f"w{n}": normal(64, 64, seed=n) / 8 for n in range(6)})
    samples = [sample | {"c": np.array(True)} for sample in SAMPLES[:3]]
    whole, _ = compressed(model, tmp_path, to, calibration=samples)
    monkeypatch.setattr(sweeping, "MAX_STRETCH_BYTES", 1)
    assert compressed(model, tmp_path, to, calibration=samples)[0].SerializeToString() == whole.SerializeToString()
    assert_close(model, whole, UNSEEN | {"c": np.array(False)}, 0.15)


def test_a_folder_a_generator_and_a_reader_give_the_same_bytes_and_hold_a_fifth_out(tmp_path):
    class Reader:
        feeds = iter(SAMPLES)

        def get_next(self):
            return next(self.feeds, None)

    (tmp_path / "data").mkdir()
    for number, sample in enumerate(SAMPLES):
        np.savez(tmp_path / "data" / f"{number}.npz", **sample)
    results = set()
    for data in (tmp_path / "data", iter(SAMPLES), Reader()):
        result, report = compressed(mlp(), tmp_path, "int4", verify=True, calibration=data)
        assert (report.calibration_samples, report.comparison.samples) == (8, 2)
        results.add(result.SerializeToString())
    assert len(results) == 1


@pytest.mark.parametrize(
    "arrays", [{"z": UNSEEN["x"], "y": UNSEEN["x"]}, {"x": normal(3, 63)}, {"x": np.full((3, 64), np.nan, "f4")}]
)
def test_a_bad_sample_is_named_before_any_work(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **UNSEEN)
    np.savez(tmp_path / "b.npz", **arrays)
    reports = []
    with pytest.raises(CompareError, match=r"b\.npz"):
        compress(mlp(), tmp_path / "out.onnx", calibration=tmp_path, progress=lambda *counts: reports.append(counts))
    assert reports == []


def test_a_model_that_cannot_run_cannot_be_calibrated(tmp_path):
    text = "g (float[n, 64] x) => (float[n, 48] y) { h = local.Unknown(x) y = MatMul(h, w) }"
    with pytest.raises(CompressError, match=r"cannot run it on sample \d.*Unknown"):
        compress(model_of(text, w=normal(64, 48)), tmp_path / "out.onnx", calibration=SAMPLES)


def test_progress_rises_to_its_total(tmp_path):
    calls = []
    compress(mlp(), tmp_path / "out.onnx", calibration=SAMPLES, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[0][1]
    assert len(set(calls)) > 15


@pytest.mark.parametrize("size", [3e4, 1e-7])
def test_a_node_whose_values_leave_the_range_of_float16_stays_float32(tmp_path, size):
    text = """g (float[n, 64] x) => (float[n, 64] y) { [first] h = MatMul(x, w)
        n1 = LayerNormalization<epsilon = 1e-30>(h, gain) [second] y = MatMul(n1, v) }"""
    model = model_of(text, w=normal(64, 64), v=normal(64, 64, seed=1), gain=np.ones(64, "f4"))
    feeds = {"x": normal(8, 64) * np.float32(size)}
    result, report = compressed(model, tmp_path, "fp16", calibration=feeds)
    assert "first" in next(group.nodes for group in report.kept if "overflow or vanish" in group.reason)
    assert "Cast" in operators(result)
    before, after = (ReferenceEvaluator(each).run(None, feeds)[0] for each in (model, result))  # True float16.
    assert np.linalg.norm(after - before) < 0.002 * np.linalg.norm(before)


def test_scale_moves_into_a_tied_table_and_its_rows_are_looked_up_as_before(tmp_path):
    text = """g (int64[n] ids, float[n, 64] x) => (float[n, 200] y, float[n, 64] e) {
        e = Gather(table, ids) h = Mul(x, gain) t = Transpose(table) y = MatMul(h, t) }"""
    gain, table = np.float32([30, 30] + [1] * 62), normal(200, 64) / np.float32([30, 30] + [1] * 62)
    model, feeds = model_of(text, table=table, gain=gain), {"ids": np.arange(200), "x": normal(200, 64, seed=1)}
    result, _ = compressed(model, tmp_path, "int8", calibration=feeds)
    assert stored(result)["gain"].max() < 10 * np.median(stored(result)["gain"])
    assert_close(model, result, feeds, 0.02)
