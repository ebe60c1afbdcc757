"""`hf://` models, from a stand-in for the Hub that fills a cache laid out like the real one."""

import hashlib
import json
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import errors

import fastonnx
from support.cli import run_command
from support.modeling import floats, model_of

COMMIT = "c0" * 20
ADDRESS = "hf://org/repo/onnx/model.onnx"
SHARDS = ["onnx/model.onnx.data", "onnx/model.onnx.data_1"]


def hub_error(kind):
    """Their constructors differ between versions of huggingface_hub."""
    return kind.__new__(kind)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    remote, cache, requests = tmp_path / "remote", tmp_path / "cache", []
    text = "g (float[n,32] x) => (float[n,32] y) { p = MatMul(x, v) y = MatMul(p, w) }"
    (remote / "onnx").mkdir(parents=True)
    (cache / "blobs").mkdir(parents=True)
    model = model_of(text, v=floats(32, 32), w=-floats(32, 32))
    fastonnx.save(model, remote / "onnx/model.onnx", save_as_external_data=True, shard_size=5000)

    def download(repo_id, filename, *, revision):
        requests.append((repo_id, filename, revision))
        if not (remote / filename).exists():
            raise hub_error(errors.EntryNotFoundError)
        contents = (remote / filename).read_bytes()
        blob, link = cache / "blobs" / hashlib.sha256(contents).hexdigest(), cache / "snapshots" / COMMIT / filename
        if not link.exists():
            blob.write_bytes(contents)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(blob)
        return str(link)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.chdir(tmp_path)
    return SimpleNamespace(remote=remote, requests=requests, model=model)


@pytest.mark.parametrize("words", [["inspect"], ["inspect", "--html", "r.html"], ["show"], ["shapes"]])
def test_a_command_that_reads_no_weights_fetches_none(hub, words):
    status, _, err = run_command(words[0], ADDRESS, *words[1:])
    assert (status, err) == (0, "")
    assert hub.requests == [("org/repo", "onnx/model.onnx", None)]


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


@pytest.mark.parametrize("address", ["hf://", "hf://org/repo", "hf://org/repo/", "hf://org/repo/../m", "hf://o/r@/m"])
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


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (errors.RepositoryNotFoundError, "there is no repository org/repo"),
        (errors.GatedRepoError, "org/repo is gated"),
        (errors.RevisionNotFoundError, "org/repo has no revision"),
        (errors.LocalEntryNotFoundError, "not in the cache"),
    ],
)
def test_the_hubs_refusals_are_explained(monkeypatch, kind, message):
    def refuse(*_, **__):
        raise hub_error(kind)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    status, _, err = run_command("show", ADDRESS)
    assert status == 1
    assert message in err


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
