import json
import re

import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.compressing import model_of, normal

TEXT = "g (float[n, 64] x) => (float[n, 48] y) { [first] h = MatMul(x, w) [second] y = MatMul(h, v) }"


@pytest.fixture
def paths(tmp_path):
    fastonnx.save(model_of(TEXT, w=normal(64, 128), v=normal(128, 48)), tmp_path / "in.onnx")
    return tmp_path / "in.onnx", tmp_path / "out.onnx"


def test_it_ends_with_the_sizes_and_the_tensors_that_lost_the_most(paths):
    status, out, err = run_command("compress", *paths, "--to", "int4", "--block-size", "32")
    assert (status, err) == (0, "")
    assert f"57.5 kB -> {paths[1].stat().st_size / 1000:.1f} kB" in out
    assert "The opset goes from 17 to 21." in out
    assert out.split("Lost the most")[1].count("int4 in blocks of 32") == 2


def test_a_dry_run_prints_the_plan_and_needs_no_output(paths):
    status, out, _ = run_command("compress", paths[0], "--to", "INT8", "--dry-run", "--exclude", "sec*")
    assert status == 0
    assert "-> about" in out
    assert "int8 per channel" in out
    assert "second  excluded on request" in out.replace("   ", "  ")
    assert not paths[1].exists()


def test_warnings_go_to_stderr_and_json_to_stdout(paths):
    status, out, err = run_command("compress", *paths, "--to", "fp8", "--json")
    assert status == 0
    assert json.loads(out)["bytes_after"] == paths[1].stat().st_size
    assert err.startswith("fastonnx: warning: ONNX Runtime will dequantise 2 weights")


def test_it_says_what_was_measured_and_on_what(paths):
    status, out, err = run_command("compress", *paths, "--to", "int8")
    assert (status, err) == (0, "")
    assert "Verified on 2 seeded samples, in ONNX Runtime" in out
    # Later runtimes round the activations too, which adds to the error.
    assert 0.003 < float(re.search(r"y has a relative error of ([\d.]+\d)", out)[1]) < 0.03
    assert "an error of 0.25, the default for 8 bits" in out
    assert "Verified" not in run_command("compress", *paths, "--to", "int8", "--no-verify").out


@pytest.mark.parametrize("options", [["int8"], ["fp16", "--convert-io"]])
def test_verify_shows_the_whole_comparison(paths, options):
    status, out, err = run_command("compress", *paths, "--verify", "--to", *options)
    assert (status, err) == (0, "")
    assert "cosine" in out
    assert json.loads(run_command("compress", *paths, "--json", "--to", *options).out)["comparison"]["passed"]


def test_a_result_that_overflows_is_not_written(paths):
    large = np.full((128, 48), 6e4, np.float32)
    fastonnx.save(model_of(TEXT, w=np.abs(normal(64, 128)), v=large), paths[0])
    status, _, err = run_command("compress", *paths, "--to", "fp16", "--convert-io")
    assert (status, paths[1].exists()) == (1, False)
    assert "Nothing was written" in err


def test_what_the_budget_raised_is_listed(paths):
    status, out, _ = run_command("compress", *paths, "--to", "int4", "--max-error", "0.05")
    assert status == 0
    assert out.split("to meet the budget")[1].count("int8") == 2


@pytest.mark.parametrize(("options", "expected"), [([], 0), (["--verify"], 2)])
def test_a_result_that_cannot_be_verified_is_written_and_said_to_be_so(paths, options, expected):
    custom = TEXT.replace("[second] y = MatMul", "y = local.Unknown")
    fastonnx.save(model_of(custom, w=normal(64, 128), v=normal(128, 48)), paths[0])
    status, out, err = run_command("compress", *paths, "--to", "int8", "--json", *options)
    report = json.loads(out)
    assert (status, report["bytes_after"], report["comparison"]) == (expected, paths[1].stat().st_size, None)
    assert "the result is unverified" in err
    assert "Unknown" in report["unverified"]


def test_a_model_with_nothing_to_convert_gets_one_line_and_no_output(paths):
    fastonnx.save(model_of("g (float[2] x) => (float[2] y) { y = Relu(x) }"), paths[0])
    status, _, err = run_command("compress", *paths, "--to", "int8")
    assert (status, err.count("\n")) == (1, 1)
    assert "in.onnx to int8: it has nothing to quantise" in err
    assert not paths[1].exists()


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--to", "int3"],
        ["--to", "fp16", "--block-size", "32"],
        ["--to", "int8", "--block-size", "0"],
        ["--to", "int8", "--convert-io"],
        ["--to", "int8", "--dry-run", "--verify"],
        ["--to", "int8", "--no-verify", "--max-error", "0.1"],
    ],
)
def test_wrong_usage_has_status_2(paths, options):
    assert run_command("compress", *paths, *options).status == 2
