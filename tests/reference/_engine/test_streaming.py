"""Models whose weights are past the limit, which these tests lower."""

import subprocess
import sys

import numpy as np
import pytest

import fastonnx
from fastonnx.reference import EvaluationError, ReferenceEvaluator
from support.evaluating import assert_close
from support.modeling import floats, model_of

TEXT = """g (x, ids) => (product, general, transposed, rows, tied, inner) {
    product = MatMul(x, w)
    general = Gemm<alpha = 0.5, beta = 2.0>(x, w, bias)
    transposed = Gemm<transB = 1>(product, w)
    rows = Gather(w, ids)
    t = Transpose(w)
    tied = MatMul(rows, t)
    yes = Constant<value = bool {1}>()
    inner = If(yes) <then_branch = a () => (u) { u = Neg(w) }, else_branch = b () => (w) {}>
}"""


@pytest.fixture
def _low_limits(monkeypatch):
    monkeypatch.setattr("fastonnx.reference._engine.weights.MAX_KEPT_WEIGHT_BYTES", 1000)
    monkeypatch.setattr("fastonnx.reference._engine.streaming.BAND_BYTES", 7000)


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float16, 2e-2)])
def test_streamed_weights_give_the_same_results(tmp_path, request, external, dtype, tolerance):
    model = model_of(TEXT, w=floats(101, 90).astype(dtype) / 8, bias=floats(90).astype(dtype))
    feeds = {"x": floats(3, 101).astype(dtype), "ids": np.array([[5, -1], [5, 0]])}
    expected = ReferenceEvaluator(model).run(None, feeds)
    fastonnx.save(model, tmp_path / "model.onnx", save_as_external_data=external)
    request.getfixturevalue("_low_limits")
    evaluator = ReferenceEvaluator(tmp_path / "model.onnx")
    for _ in range(2):
        assert_close(evaluator.run(None, feeds), expected, tolerance, tolerance)


@pytest.mark.usefixtures("_low_limits")
def test_a_streamed_node_names_its_faults():
    evaluator = ReferenceEvaluator(model_of(TEXT, w=floats(101, 90), bias=floats(90)))
    with pytest.raises(EvaluationError, match="index 101 is out of range"):
        evaluator.run(["rows"], {"ids": np.array([101])})
    with pytest.raises(EvaluationError, match=r'inputs: "x" float\[3, 100\], "w" float\[101, 90\]'):
        evaluator.run(["product"], {"x": floats(3, 100)})


@pytest.mark.large
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize(("operator", "count", "side"), [("MatMul", 1, 16384), ("MatMul", 16, 4096), ("Add", 64, 2048)])
def test_a_gibibyte_of_weights_runs_in_a_quarter_of_that(tmp_path, external, operator, count, side):
    nodes = "  ".join(f"v{index + 1} = {operator}(v{index}, w{index})" for index in range(count))
    weights = {f"w{index}": np.broadcast_to(np.float32(1 / side), (side, side)) for index in range(count)}
    model = model_of(f"g (v0) => (v{count}) {{ {nodes} }}", **weights)
    fastonnx.save(model, tmp_path / "model.onnx", save_as_external_data=external)
    program = f"""if True:
        import re, sys, numpy as np
        from fastonnx.reference import ReferenceEvaluator
        [y] = ReferenceEvaluator(sys.argv[1]).run(None, {{"v0": np.ones((1, {side}), np.float32)}})
        print(y[0, 0], re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
    """
    first, peak = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.onnx"]).split()
    assert float(first) == pytest.approx(1 if operator == "MatMul" else 1 + count / side)
    assert int(peak) < 256 * 1024
