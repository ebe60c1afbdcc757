import errno
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import fastonnx
from fastonnx import numpy_helper
from fastonnx._storage.spool import Spool
from fastonnx.compress import CompressError, compress
from support.compressing import TARGETS, TOLERANCE, assert_close, model_of, normal
from support.oracle import run

TEXT = "g (float[3, 128] x) => (float[3, 96] y) { h = MatMul(x, w) y = Gemm<transB = 1>(h, v) }"
X = {"x": normal(3, 128)}


def two_layers(**changes):
    return model_of(TEXT, **({"w": normal(128, 256), "v": normal(96, 256)} | changes))


@pytest.fixture
def source(tmp_path):
    fastonnx.save(two_layers(), tmp_path / "in.onnx", save_as_external_data=True)
    return tmp_path / "in.onnx"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("to", TARGETS)
def test_external_data_stays_external_and_the_sizes_are_those_of_the_files(source, to):
    before, target = contents(source.parent), source.with_name("out.onnx")
    report = fastonnx.compress(source, target, to)
    new = {name: data for name, data in contents(source.parent).items() if before.get(name) != data}
    assert sorted(new) == ["out.onnx", "out.onnx.data"]
    assert (report.bytes_before, report.bytes_after) == tuple(len(b"".join(each.values())) for each in (before, new))
    assert_close(source, target, X, 1.5 * TOLERANCE[to])


def test_external_data_can_be_brought_inline_from_an_unloaded_model(source):
    compress(fastonnx.load(source, load_external_data=False), source.with_name("out.onnx"), external_data=False)
    assert sorted(contents(source.parent)) == ["in.onnx", "in.onnx.data", "out.onnx"]
    assert_close(source, source.with_name("out.onnx"), X, 0.03)


@pytest.mark.parametrize("to", TARGETS)
def test_a_dry_run_writes_nothing_and_foretells_the_size(source, to):
    before, target = contents(source.parent), source.with_name("out.onnx")
    planned = compress(source, target, to, dry_run=True)
    assert contents(source.parent) == before
    assert planned.bytes_after == pytest.approx(compress(source, target, to).bytes_after, rel=0.01)
    assert planned.worst() == []


def test_progress_only_rises_and_ends_at_the_total(source):
    calls = []
    compress(source, source.with_name("out.onnx"), progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[0][0] < calls[-1][0] == calls[-1][1] == calls[0][1]


@pytest.mark.parametrize("name", ["in.onnx", "in.onnx.data", "link.onnx", "moved.onnx"])
def test_no_file_of_the_source_can_be_the_target(source, name):
    source.with_name("link.onnx").symlink_to(source)
    os.link(source.with_name("in.onnx.data"), source.with_name("moved.onnx.data"))
    before = contents(source.parent)
    with pytest.raises(CompressError, match="holds the model that is being read"):
        compress(source, source.with_name(name))
    assert contents(source.parent) == before


@pytest.mark.parametrize("to", TARGETS)
def test_a_weight_with_nan_is_named_and_can_be_excluded(tmp_path, to):
    broken = normal(96, 256)
    broken[50, 7] = np.nan
    with pytest.raises(CompressError, match='weight "v" holds NaN'):
        compress(two_layers(v=broken), tmp_path / "out.onnx", to)
    assert contents(tmp_path) == {}
    assert len(compress(two_layers(v=broken), tmp_path / "out.onnx", to, exclude="y").tensors) == 1


@pytest.mark.parametrize("to", TARGETS)
def test_a_weight_that_nothing_reads_is_dropped_even_with_nan(tmp_path, to):
    compress(two_layers(unread=np.full((32, 32), np.nan, np.float32)), tmp_path / "out.onnx", to)
    assert not [each for each in fastonnx.load(tmp_path / "out.onnx").graph.initializer if "unread" in each.name]


def test_a_folder_as_the_target_is_refused_before_any_work(tmp_path):
    reports = []
    with pytest.raises(IsADirectoryError):
        compress(two_layers(), tmp_path, progress=lambda *counts: reports.append(counts))
    assert reports == []


def test_an_infinite_weight_cannot_be_quantised(tmp_path):
    with pytest.raises(CompressError, match='weight "v" holds an infinity'):
        compress(two_layers(v=np.full((96, 256), -np.inf, np.float32)), tmp_path / "out.onnx", "int4")


@pytest.mark.parametrize("to", TARGETS)
def test_a_quantised_model_is_refused(source, to):
    compress(source, source.with_name("once.onnx"), "int8")
    with pytest.raises(CompressError, match=r"once\.onnx to \w+: it is quantised already"):
        compress(source.with_name("once.onnx"), source.with_name("twice.onnx"), to)


def test_a_float16_model_can_be_quantised_but_not_converted_again(source):
    half, target = source.with_name("half.onnx"), source.with_name("out.onnx")
    compress(source, half, "fp16")
    compress(half, target, "int8")
    assert_close(source, target, X, 0.03)
    with pytest.raises(CompressError, match="nothing to convert"):
        compress(half, target, "fp16")


def test_a_full_disk_names_the_target_and_leaves_the_old_one(source, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    target = source.with_name("out.onnx")
    compress(source, target, "fp16")
    before = contents(source.parent)
    monkeypatch.setattr(Spool, "write", fail)
    with pytest.raises(OSError, match=r"No space left on device: '.*out\.onnx'"):
        compress(source, target)
    assert contents(source.parent) == before


@pytest.mark.parametrize("share", [0, 0.99])
def test_an_interruption_leaves_no_file_and_no_thread(source, share):
    def interrupt(done, total):
        if done >= share * total:
            raise KeyboardInterrupt

    before, threads = contents(source.parent), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        compress(source, source.with_name("out.onnx"), progress=interrupt)
    assert (contents(source.parent), threading.active_count()) == (before, threads)


@pytest.mark.parametrize("to", TARGETS)
def test_names_that_are_not_utf8_survive(tmp_path, to):
    text = "g (int64[2] ids) => (float[2, 9] Yy) { Rr = Gather(Tt, ids) Ee = Exp(Rr) Yy = MatMul(Ee, Ww) }"
    data = model_of(text, Tt=normal(9, 64), Ww=np.ones((64, 9), "f4")).SerializeToString()
    for name in (b"Yy", b"Rr", b"Tt", b"Ww"):
        data = data.replace(name, name[:1] + b"\xff")
    compress(fastonnx.load_from_string(data), tmp_path / "out.onnx", to)
    problems = fastonnx.checker.diagnose(tmp_path / "out.onnx")
    assert {each.code for each in problems if each.severity == "error"} == {"string-invalid-utf8"}
    assert fastonnx.load(tmp_path / "out.onnx").graph.output[0].name == b"Y\xff"


@pytest.mark.parametrize("to", ["fp16", "int8"])
@pytest.mark.parametrize(
    "node",
    [
        *("Gather(v)", "Gather(v, nowhere)", "MatMul(v)", 'Gemm(h, "", v)', "Cast(v)", "Div(h)", "Loop(h)", "Pow(h)"),
        *('Transpose<perm = "10">(v)', "Gemm<transB = 1.5>(h, v)", "ConstantOfShape<value = 3>(h)", "Scan(h)"),
    ],
)
def test_a_malformed_node_is_named(node, to):
    text = f"g (float[3, 128] x) => (float[?, ?] y) {{ h = MatMul(x, w) [broken] y = {node} }}"
    with pytest.raises(CompressError, match='node "broken"'):
        compress(model_of(text, w=normal(128, 256), v=normal(96, 256)), to=to, dry_run=True)


def test_a_tensor_with_too_little_data_is_named(tmp_path):
    model = two_layers()
    model.graph.initializer[0].raw_data = b"1234"
    with pytest.raises(ValueError, match="'w' has 4 bytes"):
        compress(model, tmp_path / "out.onnx")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "int2"}, "choose fp16, int8"),
        ({"block_size": 0}, "block size must be"),
        ({"to": "fp16", "block_size": 32}, "no block size"),
        ({"convert_io": True}, "only fp16"),
        ({"dry_run": False}, "needs a target"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compress(two_layers(), **({"dry_run": True} | options))


PEAK = """
import re, sys, fastonnx
for to in "fp16", "int8", "int4", "fp8":
    fastonnx.compress(sys.argv[1], to=to, dry_run=True)
    fastonnx.compress(sys.argv[1], f"{sys.argv[1]}.{to}", to)
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.large
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_large_transposed_tensor_takes_less_memory_than_its_codes(tmp_path):
    model = model_of("g (float[1, 12001] x) => (float[1, 19001] y) { y = Gemm<transB = 1>(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.resize(normal(99991), (19001, 12001)), "w"))
    fastonnx.save(model, tmp_path / "in.onnx")
    peak = subprocess.run([sys.executable, "-c", PEAK, tmp_path / "in.onnx"], capture_output=True, check=True).stdout
    assert int(peak) * 1024 < 19001 * 12001


@pytest.mark.hub
@pytest.mark.parametrize(
    ("to", "size", "cosine"), [("fp16", 46, 0.9999), ("int8", 24, 0.999), ("int4", 14.5, 0.978), ("fp8", 24, 0.995)]
)
def test_minilm_shrinks_and_keeps_its_embeddings(tmp_path, to, size, cosine):
    from huggingface_hub import hf_hub_download

    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    assert compress(source, tmp_path / "out.onnx", to).bytes_after <= size * 1e6
    ids = np.array([[101, 1996, 4248, 2829, 4419, 14523, 2058, 1996, 13971, 3899, 1012, 102]])  # The quick brown fox...
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    before, after = (run(path, feeds)[0][0].mean(axis=0) for path in (source, tmp_path / "out.onnx"))
    assert before @ after / np.linalg.norm(before) / np.linalg.norm(after) >= cosine
