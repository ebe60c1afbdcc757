import json

import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.comparing import layers, model, unary


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(subject, *options):
        fastonnx.save(subject, "m.onnx")
        return run_command("run", "m.onnx", *options)

    return run


def words(result):
    return " ".join(result.out.split())


def test_an_output_is_shown_with_its_shape_range_and_first_values(run):
    np.savez("in.npz", x=[[3, -4, 0, 1]])
    result = run(unary("Relu"), "--inputs", "in.npz")
    assert (result.status, result.err) == (0, "")
    assert "output y float[1, 4] 0 3 1 3, 0, 0, 1" in words(result)


def test_inner_values_are_shown_and_saved(run):
    assert "value m1 float[3, 32]" in words(run(layers(2), "--values", "m*", "--dim", "n=3", "-o", "out.npz"))
    saved = np.load("out.npz")
    assert list(saved) == ["m0", "m1", "h2"]
    np.testing.assert_allclose(saved["h2"], np.tanh(saved["m1"]), atol=1e-6)


def test_the_origin_of_a_nan_is_named_with_its_inputs_ranges(run):
    np.savez("in.npz", x=[3, -4])
    text = words(run(model("(float[2] x) => (y)", "[root] r = Sqrt(x) y = Neg(r)"), "--inputs", "in.npz"))
    assert 'The first NaN comes from node "root" (Sqrt)' in text
    assert "reads x float[2] -4 3" in text


def test_the_profile_lists_operators_and_nodes(run):
    text = words(run(layers(3), "--profile"))
    assert "MatMul 3 " in text
    assert "product2 MatMul 1 " in text
    report = json.loads(run(layers(3), "--profile", "--json").out)
    assert (len(report["profile"]), len(report["operators"])) == (6, 2)


def test_each_file_gets_its_own_table(run):
    for name in "ab":
        np.savez(name, x=np.ones((1, 4)))
    lines = run(unary("Relu"), "--inputs", "a.npz", "--inputs", "b.npz").out.splitlines()
    assert [line for line in lines if ".npz" in line] == ["0: a.npz", "1: b.npz"]


def test_strings_cannot_act_on_the_terminal(run):
    np.savez("in.npz", x=["a\x1b[2J"])
    assert r'"a\x1b[2J"' in run(model("(string[1] x) => (y)", "y = Identity(x)"), "--inputs", "in.npz").out


def test_a_model_that_cannot_run_gets_one_line(run):
    result = run(unary("local.Unheard"))
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert "Unheard" in result.err


@pytest.mark.parametrize("options", [["--dim", "rows=3"], ["--values", "absent"], ["-o", "m.onnx"]])
def test_wrong_usage_has_status_two(run, options):
    assert run(unary("Relu"), *options).status == 2
