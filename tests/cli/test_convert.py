import os
import pty
import subprocess
import sys

import numpy as np
import pytest

import fastonnx
from fastonnx import TensorProto, _limits, helper, numpy_helper
from support.cli import run_command
from support.files import KIB, floats, holding, listing, references, save_external, weights
from support.oracle import run

MODEL = holding(a=floats(8 * KIB), tiny=floats(40), b=floats(2 * KIB, 3))


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fastonnx.save(MODEL, "inline.onnx")
    save_external(MODEL, "external.onnx")
    (tmp_path / "out").mkdir()


@pytest.mark.parametrize(
    ("source", "options", "data_files"),
    [
        ("inline.onnx", [], []),
        ("inline.onnx", ["--external-data"], ["m.onnx.data"]),
        ("inline.onnx", ["--shard-size", "9kB"], ["m.onnx.data", "m.onnx.data_1"]),
        ("external.onnx", [], ["m.onnx.data"]),
        ("external.onnx", ["--inline"], []),
        ("external.onnx", ["--external-data", "--shard-size", "10KiB"], ["m.onnx.data"]),
    ],
)
def test_the_weights_go_where_the_options_say_or_else_stay_as_they_were(tmp_path, source, options, data_files):
    assert run_command("convert", source, "out/m.onnx", *options) == (0, "", "")
    assert listing(tmp_path / "out") == ["m.onnx", *data_files]
    assert [output.tobytes() for output in run("out/m.onnx")] == list(weights(MODEL).values())


def test_a_model_can_be_converted_in_place():
    for options in (["--shard-size", "1kB"], ["--external-data"], ["--inline"], ["--external-data"]):
        assert run_command("convert", "external.onnx", "external.onnx", *options).status == 0
        assert weights("external.onnx") == weights(MODEL)
        assert bool(references("external.onnx")) == (options != ["--inline"])


def test_constants_and_typed_fields_become_external_too():
    model = holding(w=floats(4))
    model.graph.initializer[0].CopyFrom(helper.make_tensor("w", TensorProto.FLOAT, [KIB], floats(4 * KIB)))
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(floats(4 * KIB, 1))))
    del model.graph.output[:]
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, [KIB]) for name in ("w.copy", "c"))
    fastonnx.save(model, "typed.onnx")
    assert run_command("convert", "typed.onnx", "out/m.onnx", "--external-data").status == 0
    assert os.path.getsize("out/m.onnx") < KIB
    np.testing.assert_array_equal(run("out/m.onnx"), run(model))


@pytest.mark.parametrize("extension", ["json", "textproto", "onnxtxt"])
@pytest.mark.parametrize("source", ["inline.onnx", "external.onnx"])
def test_a_text_format_is_chosen_by_its_extension(tmp_path, source, extension):
    assert run_command("convert", source, f"out/m.{extension}").status == 0
    assert "Identity" in (tmp_path / f"out/m.{extension}").read_text()
    assert run_command("convert", f"out/m.{extension}", "back.onnx", "--inline").status == 0
    assert weights("back.onnx") == weights(MODEL)


def test_inline_is_refused_where_no_runtime_could_read_the_result(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_PROTOBUF_BYTES", KIB)
    result = run_command("convert", "external.onnx", "out/m.onnx", "--inline")
    assert (result.status, listing(tmp_path / "out")) == (1, [])
    assert "2 GiB" in result.err


@pytest.mark.parametrize(
    "options", [["--inline", "--external-data"], ["--inline", "--shard-size", "1GB"], ["--shard-size", "big"]]
)
def test_wrong_options_have_status_2(tmp_path, options):
    result = run_command("convert", "inline.onnx", "out/m.onnx", *options)
    assert (result.status, result.err.count("\n"), listing(tmp_path / "out")) == (2, 1, [])


def test_missing_data_is_an_error_that_writes_nothing(tmp_path):
    os.remove("external.onnx.data")
    result = run_command("convert", "external.onnx", "out/m.onnx")
    assert (result.status, listing(tmp_path / "out")) == (1, [])
    assert 'tensor "a": the data file "external.onnx.data"' in result.err


def test_it_works_between_pipes_and_draws_its_bar_on_a_terminal():
    terminal, its_end = pty.openpty()
    command = [sys.executable, "-m", "fastonnx", "convert", "/dev/stdin", "/dev/stdout"]
    encoded = MODEL.SerializeToString()
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run(command, input=encoded, stdout=subprocess.PIPE, stderr=its_end, env=environment, check=True)
    os.close(its_end)
    drawn = os.read(terminal, 4096)
    os.close(terminal)
    assert done.stdout == encoded
    assert b"Writing stdout" in drawn
