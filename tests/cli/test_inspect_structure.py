import json
import shlex

import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.modeling import model_of
from support.structures import stack, stack_feeds, tangle


def inspected(model, tmp_path, *options):
    fastonnx.save(model, tmp_path / "m.onnx")
    status, out, err = run_command("inspect", tmp_path / "m.onnx", *options)
    assert (status, err) == (0, "")
    return out


def table(text):
    return [" ".join(line.split()) for line in text.partition("By module\n")[2].splitlines()[1:]]


def test_a_repeat_is_one_line_and_its_modules_are_summed_over_it(tmp_path):
    lines = table(inspected(stack(30), tmp_path, "--by", "module"))
    assert [line.split()[0] for line in lines] == ["/", "embed", "layers.0-29", "mlp", "up", "down", "head"]
    assert lines[2].startswith("layers.0-29 x 30 212 ")
    assert lines[4] == "up 30 15,360 61.4 kB 15360*batch*length"


def test_depth_limits_the_levels_and_says_that_there_is_more(tmp_path):
    lines = table(inspected(stack(), tmp_path, "--depth", "1"))
    assert [line.split()[0] for line in lines] == ["/", "embed", "layers.0-5", "head", "Some"]
    assert run_command("inspect", tmp_path / "m.onnx", "--depth", "1", "--by", "op").status == 2


def test_the_default_fits_a_screen(tmp_path):
    assert 5 < len(table(inspected(tangle(3000), tmp_path, "--by", "module"))) <= 33


def test_the_commands_that_cuts_prints_split_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = [line for line in inspected(stack(), tmp_path, "--cuts").splitlines() if "fastonnx extract" in line]
    assert [run_command(*shlex.split(command)[1:]).status for command in commands] == [0, 0]
    cuts = json.loads(inspected(stack(), tmp_path, "--cuts", "--json"))["cuts"]
    assert [value.name for value in fastonnx.load("second.onnx").graph.input] in [c["second"]["inputs"] for c in cuts]


def test_inputs_bind_the_sizes_and_must_agree_with_dim(tmp_path):
    np.savez(tmp_path / "x.npz", **stack_feeds())
    result = json.loads(inspected(stack(1), tmp_path, "--inputs", tmp_path / "x.npz", "--json"))
    assert (result["sizes"], result["macs"]) == ({"batch": 2, "length": 3}, 6 * (1024 + 640))
    status, _, err = run_command("inspect", tmp_path / "m.onnx", "--inputs", tmp_path / "x.npz", "--dim", "batch=5")
    assert (status, "'batch' is 2" in err) == (2, True)


@pytest.mark.parametrize(
    "line", ["MACs              ?", "FLOPs             at least 2", "bytes read        16 B", "parameters        0"]
)
def test_only_a_total_that_lacks_something_is_a_lower_bound(tmp_path, line):
    model = model_of("g (float[2] x) => (float[2] y) { a = Relu(x) y = local.Odd(a) }")
    assert f"  {line}\n" in inspected(model, tmp_path)
