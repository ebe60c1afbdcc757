"""`hf://` models, fetched by the real client from a server on this machine."""

import json
import sys

import pytest

import fastonnx
from support.cli import run_command
from support.hub import COMMIT, go_offline, serving
from support.modeling import floats, model_of

ADDRESS = "hf://org/repo/onnx/model.onnx"
SHARDS = ["onnx/model.onnx.data", "onnx/model.onnx.data_1"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    text = "g (float[n,32] x) => (float[n,32] y) { p = MatMul(x, v) y = MatMul(p, w) }"
    (tmp_path / "remote/onnx").mkdir(parents=True)
    model = model_of(text, v=floats(32, 32), w=-floats(32, 32))
    fastonnx.save(model, tmp_path / "remote/onnx/model.onnx", save_as_external_data=True, shard_size=5000)
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path / "remote", tmp_path / "cache", monkeypatch) as server:
        server.model = model
        yield server


@pytest.mark.parametrize("words", [["inspect"], ["inspect", "--html", "r.html"], ["show"], ["shapes"]])
def test_a_command_that_reads_no_weights_fetches_none(hub, words):
    status, _, err = run_command(words[0], ADDRESS, *words[1:])
    assert (status, err) == (0, "")
    assert hub.requests == [("org/repo", "onnx/model.onnx", "main")]


@pytest.mark.parametrize(
    "words",
    [
        ["inspect", "--weights"],
        ["check"],
        ["diff", "remote/onnx/model.onnx"],
        ["compare", "remote/onnx/model.onnx"],
        ["compress", "small.onnx", "--to", "fp16"],
        ["convert", "out.onnx"],
        ["shapes", "-o", "out.onnx"],
        ["extract", "out.onnx", "--outputs", "y"],
    ],
)
def test_every_shard_is_fetched_once_from_the_models_own_commit(hub, tmp_path, words):
    status, out, err = run_command(words[0], ADDRESS, *words[1:])
    assert (status, err) == (0, "")
    assert str(tmp_path / "cache") not in out
    assert hub.requests[1:] == [("org/repo", shard, COMMIT) for shard in SHARDS]
    if "out.onnx" in words:
        assert fastonnx.diff("out.onnx", hub.model).equal


@pytest.mark.parametrize(("written", "meant"), [("v1", "v1"), ("refs/pr/3", "refs/pr/3"), ("a%2Fb", "a/b")])
def test_a_revision_follows_the_repository(hub, written, meant):
    address = f"hf://org/repo@{written}/onnx/model.onnx"
    assert run_command("inspect", address).out.startswith(address + "\n")
    assert hub.requests == [("org/repo", "onnx/model.onnx", meant)]


@pytest.mark.parametrize(
    "address",
    ["hf://", "hf://org/repo", "hf://org/repo/", "hf://org/repo/../m", "hf://o/r@/m", "hf://models/org/m.onnx"],
)
def test_a_malformed_address_is_wrong_usage(hub, address):
    status, _, err = run_command("show", address)
    assert (status, hub.requests) == (2, [])
    assert "hf://ORG/REPO/PATH" in err


def test_missing_files_are_named(hub):
    assert "org/repo has no file m.onnx" in run_command("show", "hf://org/repo/m.onnx").err
    (hub.remote / SHARDS[1]).unlink()
    assert f"{ADDRESS}: org/repo has no data file {SHARDS[1]}" in run_command("convert", ADDRESS, "out.onnx").err


def test_a_model_cannot_ask_for_files_outside_its_folder(hub):
    path = hub.remote / "onnx/model.onnx"
    path.write_bytes(path.read_bytes().replace(b"model.onnx.data_1", b"../../secrets.bin"))
    status, _, err = run_command("convert", ADDRESS, "out.onnx")
    assert (status, len(hub.requests)) == (1, 1)
    assert "outside the model's folder" in err


@pytest.mark.parametrize(("written", "meant"), [("models/", ""), ("datasets/", "datasets/"), ("spaces/", "spaces/")])
def test_an_address_may_say_what_kind_of_repository_it_is(hub, written, meant):
    assert run_command("check", f"hf://{written}org/repo@v1/onnx/model.onnx").status == 0
    assert {repository for repository, _, _ in hub.requests} == {f"{meant}org/repo"}


@pytest.mark.parametrize(
    ("repository", "message"),
    [
        ("org/absent", "there is no repository org/absent"),
        ("org/gated", "org/gated is gated"),
        ("org/repo@v2", "org/repo has no revision v2"),
    ],
)
def test_the_hubs_refusals_are_explained(hub, repository, message):
    status, _, err = run_command("show", f"hf://{repository}/onnx/model.onnx")
    assert status == 1
    assert message in err


def test_a_mirror_that_does_not_say_what_it_lacks_is_not_blamed_on_the_file_alone(hub):
    hub.explains = False
    assert "not found in org/repo at revision v2" in run_command("show", "hf://org/repo@v2/onnx/model.onnx").err


def test_offline_the_cache_serves_and_what_it_lacks_is_explained(hub, monkeypatch):
    assert run_command("check", ADDRESS).status == 0
    go_offline(monkeypatch)
    assert run_command("check", ADDRESS).status == 0
    assert "not in the cache" in run_command("show", "hf://org/repo/other.onnx").err


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    status, _, err = run_command("diff", ADDRESS, ADDRESS)
    assert status == 2
    assert "pip install 'fastonnx[hub]'" in err


@pytest.mark.hub
def test_a_real_model_and_its_quantised_copy():
    folder = "hf://Xenova/all-MiniLM-L6-v2/onnx"
    status, out, _ = run_command("diff", f"{folder}/model.onnx", f"{folder}/model_quantized.onnx", "--json")
    removed = [change["subject"] for change in json.loads(out)["changes"] if change["action"] == "removed"]
    assert status == 1
    assert len([subject for subject in removed if subject.endswith("(MatMul)")]) == 36
    assert f"{folder}/absent.onnx: " in run_command("show", f"{folder}/absent.onnx").err


def test_check_goes_on_after_a_model_that_cannot_be_fetched(hub):
    status, out, _ = run_command("check", "hf://org/repo/absent.onnx", ADDRESS)
    assert status == 1
    assert (
        out.splitlines()[0] == "hf://org/repo/absent.onnx: error: org/repo has no file absent.onnx [model-unreadable]"
    )
    assert out.splitlines()[-1].startswith(f"{ADDRESS}: valid")


def test_the_report_does_not_take_data_files_that_were_not_fetched_for_missing(hub, tmp_path):
    assert run_command("inspect", ADDRESS, "--html", "r.html").status == 0
    assert "external-data-file-missing" not in (tmp_path / "r.html").read_text(encoding="utf-8")
