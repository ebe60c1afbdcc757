import os
import subprocess
import sys

import pytest
import typer

import fastonnx
from fastonnx.cli._arguments import parse_dims, parse_size
from fastonnx.cli._output import format_size, safe
from support.cli import run_command
from support.files import floats, holding


def test_the_version_says_whether_the_core_is_compiled():
    status, out, _ = run_command("--version")
    assert status == 0
    assert out in {f"fastonnx {fastonnx.__version__} ({kind})\n" for kind in ("compiled", "plain Python")}


def test_help_lists_the_commands():
    status, out, _ = run_command("--help")
    assert status == 0
    assert {"convert", "inspect"} <= set(out.split())
    assert run_command() == (2, "", out)


@pytest.mark.parametrize("arguments", [["polish"], ["--fast"], ["inspect"], ["inspect", "a", "b"], ["convert", "a"]])
def test_wrong_usage_is_one_line_and_status_2(arguments):
    status, out, err = run_command(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "--help" in err


def test_a_failure_is_one_safe_line_and_status_1(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>")
    causes = {"absent\n\x1b[2J.onnx": "No such file", "": "Is a directory", "page.onnx": "is an HTML page"}
    for name, cause in causes.items():
        status, out, err = run_command("inspect", tmp_path / name)
        assert (status, out) == (1, "")
        assert err.startswith(f"fastonnx: error: {tmp_path}")
        assert cause in err
        assert err[:-1].isprintable()


def test_a_misspelt_command_gets_a_suggestion():
    assert run_command("chek").err.endswith("Did you mean 'check'? See `fastonnx --help`.\n")


def test_a_tensor_file_is_not_taken_for_an_empty_model(tmp_path):
    path, out = tmp_path / "input_0.pb", tmp_path / "out.json"
    fastonnx.save_tensor(fastonnx.numpy_helper.from_array(floats(4)), path)
    refusal = (1, "", f"fastonnx: error: {path} has no graph, so it is not a model\n")
    for arguments in (["inspect", path], ["show", path], ["shapes", path], ["convert", path, out]):
        assert run_command(*arguments) == refusal
    assert not out.exists()


def test_a_folder_as_the_output_does_not_become_a_file(tmp_path):
    fastonnx.save(holding(w=floats(4)), tmp_path / "model.onnx")
    assert run_command("convert", tmp_path / "model.onnx", f"{tmp_path}/new/").status == 2
    assert os.listdir(tmp_path) == ["model.onnx"]


def test_the_traceback_can_be_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTONNX_TRACEBACK", "1")
    with pytest.raises(FileNotFoundError):
        run_command("inspect", tmp_path / "absent")


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    fastonnx.save(holding(w=floats(4)), tmp_path / "model.onnx")
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "fastonnx", "inspect", tmp_path / "model.onnx"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_sizes_are_decimal_or_binary():
    sizes = {"4096": 4096, "2GB": 2 * 10**9, "1.5 GiB": 3 * 2**29, "500m": 5 * 10**8, "1kB": 1000, "7B": 7}
    assert {text: parse_size(text) for text in sizes} == sizes
    for text in ("", "0", "-1", "1e9", "2 gigs", "1,5GB"):
        with pytest.raises(typer.BadParameter):
            parse_size(text)
    assert [format_size(size) for size in (999, 1000, 999_950, 2**31)] == ["999 B", "1.0 kB", "1.0 MB", "2.1 GB"]


def test_dimensions_are_names_with_one_size_each():
    assert parse_dims(["batch=8", "a=b=1", "batch=8"]) == {"batch": 8, "a=b": 1}
    for options in (["batch"], ["batch=-1"], ["=1"], ["n=1", "n=2"]):
        with pytest.raises(typer.BadParameter):
            parse_dims(options)


def test_text_from_a_model_cannot_act_on_the_terminal():
    assert safe("é\x1b[0m\n\u202e") == r"é\x1b[0m\n\u202e"
    assert safe(b"\xff") == r"\xff"
