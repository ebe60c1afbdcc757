import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.graphs import parse, run

TEXT = "g (float[N,2] x, float[N,2] z) => (float[N,2] y) { h = Add(x, z) y = Mul(h, w) }"


@pytest.fixture
def path(tmp_path):
    fastonnx.save(
        parse(TEXT, w=np.full((1, 2), 2, "f")), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0
    )
    return tmp_path / "m.onnx"


def test_all_edits_are_made_in_place_and_the_interface_is_shown(path):
    options = "--dim N=1 --freeze z=1.5 --add-output h --rename h=sum --rename x=in --metadata note=a=b"
    result = run_command("edit", path, path, *options.split())
    model = fastonnx.load(path)
    assert [each.tolist() for each in run(model, **{"in": np.float32([[1, 2]])})] == [[[5, 7]], [[2.5, 3.5]]]
    assert model.metadata_props[0].value == "a=b"
    assert [line.split() for line in result.out.splitlines()[1:]] == [
        [role, name, "float[1,", "2]"] for role, name in [("input", "in"), ("output", "y"), ("output", "sum")]
    ]


def test_an_array_comes_from_a_file(path):
    np.save(path.with_name("z.npy"), np.float64([[1, 2]]))
    assert run_command("edit", path, path, "--freeze", f"z={path.with_name('z.npy')}").status == 0
    assert run(fastonnx.load(path), x=np.float32([[0, 0]]))[0].tolist() == [[2, 4]]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("", 2, "at least one edit"),
        ("--rename x", 2, "is not OLD=NEW"),
        ("--rename x=a --rename x=b", 2, "two values"),
        ("--freeze z=many", 2, "no number"),
        ("--freeze z=missing.npy", 1, "missing.npy"),
        ("--dim batch=1", 2, 'no input has a dimension named "batch"'),
        ("--remove-output h", 1, 'no output "h"'),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(path, options, status, message):
    result = run_command("edit", path, path.with_name("out.onnx"), *options.split())
    assert (result.status, message in result.err, path.with_name("out.onnx").exists()) == (status, True, False)
