import json

import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.modeling import model_of


@pytest.fixture
def save(tmp_path):
    def save(name, weight=(1, 2), **options):
        model = model_of("g (float x) => (float y) { y = Add(x, WEIGHT) }", WEIGHT=np.array(weight, np.float32))
        fastonnx.save(model, tmp_path / name, **options)
        return tmp_path / name

    return save


def test_equal_models_in_two_formats_give_status_0(save):
    assert run_command("diff", save("a.onnx"), save("b.onnxtxt")) == (0, "The models are equal.\n", "")


def test_a_change_gives_status_1(save):
    status, out, err = run_command("diff", save("a.onnx", [3, 4]), save("b.onnx", [3, 5]))
    assert (status, err) == (1, "")
    assert out.splitlines() == [
        '~ weight "WEIGHT": float[2] {3.0, 4.0} -> float[2] {3.0, 5.0}; '
        "1 of 2 values differ, largest difference 1 at [1], relative 0.2",
        "1 change: 1 weight",
    ]


def test_json_has_no_nan_or_infinity(save):
    status, out, _ = run_command("diff", save("a.onnx", [0, np.nan]), save("b.onnx", [1, np.inf]), "--json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert (status, result["equal"], result["counts"]) == (1, False, {"weight": 1})
    assert result["changes"][0]["values"]["largest"] == 1


def test_trouble_gives_status_2_and_names_the_file(save, tmp_path):
    (tmp_path / "text.onnx").write_text("no model")
    save("split.onnx", np.ones(1000), save_as_external_data=True)
    (tmp_path / "split.onnx.data").unlink()
    for name in ("missing.onnx", "text.onnx", "split.onnx"):
        status, out, err = run_command("diff", save("a.onnx"), tmp_path / name)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert name in err
    assert run_command("diff", save("a.onnx")).status == 2


@pytest.mark.parametrize("name", [b"\x1b[2J\r\n", b"\xff\xfe\x1b[2J"])
@pytest.mark.parametrize("options", [(), ("--json",)])
def test_text_from_a_model_is_harmless(save, tmp_path, name, options):
    model = model_of(
        'g (float[WEIGHT] WEIGHT) => (float y) { y = WEIGHT.WEIGHT <WEIGHT = "WEIGHT"> (WEIGHT) }', WEIGHT_=1.0
    )
    model.producer_name = model.opset_import[1].domain = "WEIGHT"
    (tmp_path / "b.onnx").write_bytes(model.SerializeToString().replace(b"WEIGHT", name))
    status, out, _ = run_command("diff", save("a.onnx"), tmp_path / "b.onnx", *options)
    assert status == 1
    assert out.replace("\n", "").isprintable()
    assert r"x1b[2J" in out


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--fail-on", "interface"], 0),
        (["--fail-on", "interface, graph", "--fail-on", "metadata"], 0),
        (["--fail-on", "weights", "--fail-on", "graph"], 1),
        (["--fail-on", "graph,weights", "--json"], 1),
        (["--fail-on", "wieghts"], 2),
        (["--fail-on", ""], 2),
    ],
)
def test_fail_on_chooses_what_gives_status_1(save, options, expected):
    status, out, err = run_command("diff", save("a.onnx"), save("b.onnx", [1, 3]), *options)
    assert status == expected
    assert "interface, graph, weights, metadata" in err if status == 2 else "WEIGHT" in out


def test_other_metadata_is_not_called_equal_and_fails_on_request(save):
    a, b = save("a.onnx"), save("b.onnx")
    model = fastonnx.load(b)
    model.metadata_props.add(key="labels", value="cat")
    fastonnx.save(model, b)
    assert run_command("diff", a, b) == (0, 'note: + metadata "labels": "cat"\nOnly the metadata differs.\n', "")
    assert run_command("diff", a, b, "--fail-on", "metadata").status == 1
