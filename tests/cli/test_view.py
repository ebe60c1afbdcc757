import sys
import tempfile
import webbrowser
from pathlib import Path

import numpy as np
import pytest

import fastonnx
from support.cli import run_command
from support.structures import stack, stack_feeds


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """The addresses that the browser was given. The folder has two models and their inputs."""
    addresses = []
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    fastonnx.save(stack(2), "a.onnx")
    fastonnx.save(stack(2, seed=1), "b.onnx", save_as_external_data=True, location="b.data")
    np.savez("x.npz", **stack_feeds())
    return addresses


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_prints_the_path_of_the_page(opened):
    status, out, err = run_command("view", "a.onnx")
    assert (status, err, opened) == (0, "", [])
    assert "<title>a.onnx" in Path(out.strip()).read_text(encoding="utf-8")


def test_with_a_display_it_opens_the_page_unless_told_not_to(opened, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", ":0")
    assert run_command("view", "a.onnx", "-o", "my page.html", "--no-open").status == 0
    assert run_command("view", "a.onnx", "-o", "my page.html", "--inputs", "x.npz").status == 0
    assert opened == [(tmp_path / "my page.html").resolve().as_uri()]


def test_a_wrong_dimension_is_wrong_usage(opened):
    status, _, err = run_command("view", "a.onnx", "--dim", "width=3")
    assert (status, '"batch"' in err) == (2, True)


@pytest.mark.parametrize(
    ("command", "heading"),
    [(("diff", "a.onnx", "b.onnx"), "Changes"), (("compare", "a.onnx", "b.onnx", "--inputs", "x.npz"), "Drift")],
)
def test_diff_and_compare_write_a_page_and_keep_their_status(opened, command, heading):
    status, out, _ = run_command(*command, "--html", "page.html")
    assert (status, out.splitlines()[-1]) == (1, "Wrote page.html")
    assert f"<h2>{heading}" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    [("view", "b.onnx", "-o"), ("diff", "a.onnx", "b.onnx", "--html"), ("compare", "a.onnx", "b.onnx", "--html")],
)
def test_a_page_never_replaces_a_model_or_its_data(opened, command):
    for target in map(Path, ("b.onnx", "b.data")):
        before = target.read_bytes()
        assert (run_command(*command, target).status, target.read_bytes()) == (2, before)
