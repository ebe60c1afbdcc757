import json
import re

import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.comparing import disturbed, layers, model, unary


@pytest.fixture
def run(tmp_path):
    def run(first, second, *options):
        fastonnx.save(first, tmp_path / "a.onnx")
        fastonnx.save(second, tmp_path / "b.onnx")
        return run_command("compare", tmp_path / "a.onnx", tmp_path / "b.onnx", *options)

    return run


def test_each_output_is_shown_with_its_figures(run, tmp_path):
    np.savez(tmp_path / "in.npz", x=[[3, -4, 0, 0]], spare=1)
    result = run(unary("Identity"), unary("Relu"), "--inputs", tmp_path / "in.npz")
    assert result.status == 1
    assert "a relative error of 0.0001, the default for float32" in result.out
    assert "y float[1, 4] 4 0.8 0.600000" in " ".join(result.out.split())
    assert result.err == 'fastonnx: warning: no input is named "spare": ignored\n'


@pytest.mark.parametrize(("least", "status", "verdict"), [(0.9, 0, "Passed"), (0.9999, 1, "Failed")])
def test_the_status_says_whether_the_cosine_is_high_enough(run, least, status, verdict):
    result = run(layers(2), disturbed(layers(2), w0=0.1), "--min-cosine", least)
    assert result.status == status
    assert result.out.splitlines()[-1].startswith(verdict)


@pytest.mark.parametrize(("most", "status"), [(0.5, 0), (0.01, 1)])
def test_the_status_says_whether_the_error_is_low_enough(run, most, status):
    assert run(layers(2), disturbed(layers(2), w0=0.1), "--max-error", most).status == status


def test_every_file_is_run_and_the_worst_is_named(run, tmp_path):
    (tmp_path / "runs").mkdir()
    for name, sign in ("runs/a.npz", 1), ("runs/b.npz", -1), ("c.npz", 1):
        np.savez(tmp_path / name, x=[[1, 1, 1, 1], [1, 1, 1, sign]])
    result = run(unary("Relu"), unary("Abs"), "--inputs", tmp_path / "runs", "--inputs", tmp_path / "c.npz")
    assert result.status == 1
    assert "3 runs" in result.out
    assert result.out.endswith("b.npz, row 1).\n")


def test_outputs_that_prove_nothing_have_status_two(run):
    assert run(unary("Relu"), unary("Neg"), "--dim", "n=0").status == 2


def test_class_scores_and_latency_are_shown(run):
    out = run(unary("Softmax"), unary("Softmax"), "--no-runtime-optimizations").out
    assert "y 2 100.0% 0 0" in " ".join(out.split())
    assert " ms against " in out
    assert "without its optimisations" in out


def test_one_model_is_compared_in_two_runtimes(tmp_path):
    fastonnx.save(layers(2), path := tmp_path / "a.onnx")
    result = run_command("compare", path, "--runtime", "onnxruntime", "--runtime", "fastonnx")
    assert result.status == 0
    assert re.search("ONNX Runtime .* against fastonnx", result.out)
    assert "unless --runtime is given twice" in run_command("compare", path, "--runtime", "fastonnx").err


def test_a_model_reaches_a_cosine_of_one_with_itself(run):
    result = run(layers(2), layers(2), "--min-cosine", 1, "--dim", "n=5", "--locate")
    assert result.status == 0
    assert "float[5, 32]" in result.out
    assert result.out.endswith("The outputs are identical.\n")


def test_another_shape_fails_without_a_threshold(run):
    result = run(unary("Relu"), model("(float[n, 4] x) => (y)", "y = Transpose(x)"))
    assert result.status == 1
    assert "float[2, 4] against float[4, 2]" in result.out


def test_locate_names_the_node(run):
    out = run(layers(4), disturbed(layers(4), w2=0.1), "--locate").out
    assert "product2" in out
    assert "product3" not in out


def test_json_is_valid_even_for_nan(run):
    result = run(unary("Abs"), unary("Log"), "--json", "--locate")
    report = json.loads(result.out, parse_constant=pytest.fail)
    assert (result.status, report["passed"], report["cosine"]) == (1, False, None)
    assert report["inputs"] == [{"name": "x", "type": "float[2, 4]"}]
    assert report["located"]["drifts"][0]["difference"]["problem"] == report["outputs"][0]["problem"]


def test_names_cannot_act_on_the_terminal(run):
    subject = unary("Relu")
    subject.graph.node[0].output[0] = subject.graph.output[0].name = "y\x1b[2J"
    assert r"y\x1b[2J" in run(subject, subject).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-cosine", "99"], "between -1 and 1"),
        (["--max-error", "-1"], "from 0 up"),
        (["--max-error", "nan"], "from 0 up"),
        (["--min-cosine", "nan"], "between -1 and 1"),
        (["--dim", "rows=3"], 'no input has a dimension named "rows"'),
        (["--inputs", "absent.npz"], "absent.npz: No such file"),
    ],
)
def test_a_comparison_that_cannot_be_made_has_status_two(run, options, message):
    result = run(unary("Relu"), unary("Relu"), *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
