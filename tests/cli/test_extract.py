import pytest

import fastonnx
from support.cli import run_command
from support.surgery import names, parse


@pytest.fixture
def paths(tmp_path):
    text = 'g (float[2] x, float[2] z) => (float[2] y) { a = Neg(x)  "b,1" = Abs(a)  y = Add("b,1", z) }'
    fastonnx.save(parse(text), tmp_path / "model.onnx")
    return tmp_path / "model.onnx", tmp_path / "part.onnx"


@pytest.mark.parametrize(
    ("options", "inputs", "outputs"),
    [
        ("--inputs a z --outputs y", ["a", "z"], ["y"]),
        ("--inputs a,z --outputs=y", ["a", "z"], ["y"]),
        ("--inputs a --no-check --inputs z", ["a", "z"], ["y"]),
        ("--outputs a", ["x"], ["a"]),
        (r"--outputs a,b\,1", ["x"], ["a", "b,1"]),
    ],
)
def test_names_are_taken_as_users_type_them(paths, options, inputs, outputs):
    assert run_command("extract", *paths, *options.split()).status == 0
    graph = fastonnx.load(paths[1]).graph
    assert (names(graph.input), names(graph.output)) == (inputs, outputs)


def test_a_missing_input_is_named_and_nothing_is_written(paths):
    result = run_command("extract", *paths, "--inputs", "a")
    assert (result.status, paths[1].exists()) == (1, False)
    assert 'depend on "z"' in result.err


@pytest.mark.parametrize("options", [[], ["--outputs"], ["--output", "a"]])
def test_wrong_usage_is_status_2(paths, options):
    assert run_command("extract", *paths, *options).status == 2
