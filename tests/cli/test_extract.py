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


@pytest.mark.parametrize(
    "line",
    [
        "--inputs a z --outputs y MODEL OUT",
        "--outputs y --inputs a,z --no-check MODEL OUT",
        "--outputs y MODEL OUT --inputs a z",
        "--inputs=a,z MODEL OUT",
        "--inputs a z -- MODEL OUT",
        "MODEL --inputs=a,z OUT",
    ],
)
def test_options_may_come_before_the_paths(paths, line):
    words = [{"MODEL": paths[0], "OUT": paths[1]}.get(word, word) for word in line.split()]
    assert run_command("extract", *words).status == 0
    graph = fastonnx.load(paths[1]).graph
    assert (names(graph.input), names(graph.output)) == (["a", "z"], ["y"])


@pytest.mark.parametrize(
    "line",
    [
        "model.onnx --outputs a y",
        "--outputs a y model.onnx",
        "--outputs model.onnx part.onnx",
        "--outputs y absent.onnx part.onnx",
    ],
)
def test_a_name_is_never_taken_for_a_path(paths, monkeypatch, line):
    monkeypatch.chdir(paths[0].parent)
    result = run_command("extract", *line.split())
    assert (result.status, list(paths[0].parent.iterdir())) == (2, [paths[0]])
    assert "cannot tell MODEL and OUT from the names" in result.err


def test_a_folder_is_refused_as_the_output(paths):
    result = run_command("extract", paths[0], f"{paths[1]}/", "--outputs", "a")
    assert (result.status, paths[1].exists()) == (2, False)


@pytest.mark.parametrize("declared", ["", "<float[1,first] a, float[1,second] b>"])
def test_the_size_is_printed_and_the_inputs_keep_their_relations(paths, declared):
    nodes = "k = Compress<axis = 1>(x, m) a = Neg(k) b = Concat<axis = 1>(k, k) y = Concat<axis = 1>(a, b)"
    fastonnx.save(parse(f"g (float[1,N] x, bool[N] m) => (float[1,?] y) {declared} {{ {nodes} }}"), paths[0])
    result = run_command("extract", *paths, "--inputs", "a", "b")
    once, twice = (value.type.tensor_type.shape.dim[1].dim_param for value in fastonnx.load(paths[1]).graph.input)
    assert twice == f"2*{once}"
    assert f"1 node, {paths[1].stat().st_size} B" in result.out
