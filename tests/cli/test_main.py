import os
import subprocess
import sys

import click
import numpy as np
import pytest

import fastonnx
from fastonnx.cli._arguments import parse_dims, parse_size
from fastonnx.cli._output import format_size, safe
from support.cli import run_command
from support.files import floats, holding
from support.modeling import model_of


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
    assert run_command("diff", path, path) == (2, *refusal[1:])


@pytest.mark.parametrize("output", ["new/", "--json", "s3://bucket/model"])
@pytest.mark.parametrize("words", [["convert", "--"], ["shapes", "-o"], ["inspect", "--html"]])
def test_a_folder_an_option_or_an_address_as_the_output_does_not_become_a_file(tmp_path, monkeypatch, words, output):
    monkeypatch.chdir(tmp_path)
    fastonnx.save(holding(w=floats(4)), "model.onnx")
    status, _, err = run_command(words[0], "model.onnx", words[1], output)
    assert (status, repr(output) in err) == (2, True)
    assert os.listdir() == ["model.onnx"]


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("", "is empty"),
        ("s3://bucket/model.onnx", "Download the file"),
        ("https://huggingface.co/org/repo/resolve/main/a/m.onnx?download=true", "as hf://org/repo@main/a/m.onnx. "),
    ],
)
def test_a_model_argument_that_is_no_path_gets_advice(argument, advice):
    status, _, err = run_command("inspect", argument)
    assert (status, advice in err) == (2, True)


def piped(data, *arguments):
    command = [sys.executable, "-m", "fastonnx", *arguments]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def test_a_dash_is_stdin_or_stdout_and_a_file_on_stdout_is_alone_there():
    data = model_of("g (float[2] x) => (y) { y = Relu(x) }").SerializeToString()
    assert piped(data, "convert", "-", "-") == data
    assert fastonnx.load_from_string(piped(data, "shapes", "-", "-o", "-")).graph.output[0].HasField("type")
    assert piped(data, "inspect", "-", "--html", "/dev/stdout").endswith(b"</html>")
    assert run_command("shapes", "model.onnx", "-o", "-", "--json").status == 2


@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_command_works_with_a_standard_stream_closed(tmp_path, closed):
    fastonnx.save(holding(w=floats(4)), tmp_path / "model.onnx")
    script = f'"$0" -m fastonnx convert model.onnx out.onnx {closed}'
    assert subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, check=False).returncode == 0
    assert (tmp_path / "out.onnx").exists()


@pytest.fixture
def split(tmp_path):
    """A model with even its smallest tensor in a data file."""
    model = model_of("g (float[b, 4] x) => (y) { y = Reshape(x, to) }", to=np.int64([-1, 2]))
    fastonnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("words", [["convert"], ["convert", "--inline"], ["shapes", "-o"]])
def test_an_output_never_replaces_the_data_file_of_the_input(split, words):
    data = split.with_name("model.onnx.data")
    before = data.read_bytes()
    status, _, err = run_command(words[0], split, *words[1:], data)
    assert (status, "holds the weights of" in err, data.read_bytes()) == (1, True, before)


@pytest.mark.parametrize("command", ["inspect", "shapes"])
def test_sizes_that_are_lost_with_a_data_file_are_explained(split, command):
    assert run_command(command, split).err == ""
    split.with_name("model.onnx.data").unlink()
    status, _, err = run_command(command, split)
    assert (status, err.count("\n")) == (0, 1)
    assert err.endswith("is missing. The sizes that depend on its constants are unknown.\n")


def test_saving_shapes_without_the_data_warns(split):
    split.with_name("model.onnx.data").unlink()
    assert run_command("shapes", split, "-o", split.with_name("o.onnx")).err.endswith("o.onnx still refers to it.\n")


def test_an_extension_that_names_no_format_gets_a_warning(split):
    assert "is a binary ONNX model" in run_command("convert", split, split.with_name("out.tflite")).err
    assert run_command("convert", split, split.with_name("out.pb")) == (0, "", "")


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
        with pytest.raises(click.BadParameter):
            parse_size(text)
    assert [format_size(size) for size in (999, 1000, 999_950, 2**31)] == ["999 B", "1.0 kB", "1.0 MB", "2.1 GB"]


def test_dimensions_are_names_with_one_size_each():
    assert parse_dims(["batch=8", "a=b=1", "batch=8"]) == {"batch": 8, "a=b": 1}
    assert parse_dims(["a=1,b=2, c = 3", "d,e=4"]) == {"a": 1, "b": 2, "c": 3, "d,e": 4}
    for options in (["batch"], ["batch=-1"], ["=1"], ["n=1", "n=2"]):
        with pytest.raises(click.BadParameter):
            parse_dims(options)


def test_text_from_a_model_cannot_act_on_the_terminal():
    assert safe("é\x1b[0m\n\u202e") == r"é\x1b[0m\n\u202e"
    assert safe(b"\xff") == r"\xff"
