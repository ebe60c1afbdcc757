import json

import pytest

import fastonnx
from support.cli import run_command
from support.inference import model_of, written

MODEL = """g (float[batch, seq] x, float[?, 4] extra) => (float[batch, ?] y) <int64[2] grid = {-1, 4}> {
    y = Concat<axis = 1>(x, x)
    dims = Shape(y)
    rows = Reshape(y, grid)
    [find] found = NonZero(y)
    more = Neg(extra)
}"""


@pytest.fixture
def path(tmp_path):
    fastonnx.save(model_of(MODEL), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_every_value_is_listed_with_its_formulas(path):
    status, out, err = run_command("shapes", path)
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, err) == (0, "")
    assert {"y Concat float[batch, 2*seq]", "dims Shape int64[2] = {batch, 2*seq}"} <= set(lines)
    assert lines[-1] == "7 values: 4 exact, 3 with sizes known only at run time"


def test_json_has_numbers_for_the_sizes_that_were_given(path):
    values = json.loads(run_command("shapes", path, "--dim", "seq=3", "--json").out)["values"]
    assert {value["name"]: value["shape"] for value in values}["y"] == ["batch", 6]


def test_why_names_the_node_and_suggests_similar_names(path):
    assert 'lost at node "find" (NonZero)' in run_command("shapes", path, "--why", "found").out
    status, _, err = run_command("shapes", path, "--why", "fond")
    assert (status, 'similar names are "found"' in err) == (2, True)


def test_the_saved_model_has_its_sizes_fixed(path):
    result = run_command("shapes", path, "--dim", "batch=2", "--dim", "seq=3", "--shape", "extra=5,4", "-o", path)
    graph = fastonnx.load(path).graph
    assert result.status == 0
    assert [dim.dim_value for dim in graph.input[0].type.tensor_type.shape.dim] == [2, 3]
    assert [written(graph)[name] for name in ("y", "rows", "more")] == [[2, 6], [3, 4], [5, 4]]


def test_sizes_at_which_the_model_cannot_run_save_nothing(path):
    out = path.with_name("out.onnx")
    status, _, err = run_command("shapes", path, "--dim", "batch=1", "--dim", "seq=3", "-o", out)
    assert (status, "[reshape-count]" in err, out.exists()) == (1, True, False)


@pytest.mark.parametrize("option", ["--dim=bacth=1", "--dim=batch", "--shape=x=a,b", "--shape=absent=1"])
def test_a_wrong_size_is_wrong_usage(path, option):
    result = run_command("shapes", path, option)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)


def test_names_from_the_model_cannot_control_the_terminal(path):
    path.write_bytes(path.read_bytes().replace(b"found", b"\x1b[2J\xff").replace(b"batch", b"\x1b[31m"))
    for options in ((), ("--json",)):
        result = run_command("shapes", path, *options)
        assert (result.status, "\x1b" in result.out) == (0, False)
