import bz2
import gzip
import inspect
import io
import lzma
import os
import pickle
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import DecodeError, _io, numpy_helper
from fastonnx.checker import ValidationError
from support.files import KIB, MIB, floats, holding, referring, save_external, weights
from support.oracle import node_cases, theirs

MODEL = holding(a=floats(8 * KIB), b=floats(40, 3))
ENCODED = MODEL.SerializeToString()
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 99\n"
either_way = pytest.mark.parametrize("mmap", [False, True])


def test_every_function_starts_with_the_parameters_of_onnxs():
    def parameters(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    for name in [name for name in fastonnx.__all__ if name.startswith(("load", "save")) and name in _io.__all__]:
        expected = parameters(getattr(onnx, name))
        assert parameters(getattr(fastonnx, name))[: len(expected)] == expected


def test_node_cases_come_back_byte_for_byte(tmp_path):
    for case in node_cases():
        encoded, path = case.model.SerializeToString(), tmp_path / case.name
        path.write_bytes(encoded)
        for mmap in (False, True):
            fastonnx.save(fastonnx.load(path, mmap=mmap), saved := io.BytesIO())
            assert saved.getvalue() == encoded, case
        path.unlink()


def test_every_kind_of_source_gives_the_same_model(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(ENCODED)
    with path.open("rb") as file, gzip.open(io.BytesIO(gzip.compress(ENCODED))) as unzipped:
        for source in (path, str(path), bytes(path), file, unzipped, io.BytesIO(ENCODED), ENCODED, bytearray(ENCODED)):
            assert fastonnx.load(source) == MODEL
    assert fastonnx.load_from_string(ENCODED) == fastonnx.load_model_from_string(memoryview(ENCODED)) == MODEL


@either_way
def test_a_named_pipe_is_read_to_its_end(tmp_path, mmap):
    os.mkfifo(tmp_path / "pipe")
    model = holding(w=floats(MIB))
    writer = threading.Thread(target=fastonnx.save, args=(model, tmp_path / "pipe"))
    writer.start()
    assert fastonnx.load(tmp_path / "pipe", mmap=mmap) == model
    writer.join()
    assert (tmp_path / "pipe").is_fifo()


def test_a_file_that_is_read_by_several_threads_arrives_in_order(tmp_path):
    model = holding(odd=np.ones(1001, np.uint8), w=np.arange(9 * MIB + 7, dtype=np.int32))
    fastonnx.save(model, tmp_path / "inline.onnx")
    assert fastonnx.load(tmp_path / "inline.onnx") == model
    assert weights(save_external(model, tmp_path / "external.onnx", size_threshold=0)) == weights(model)


def test_a_loaded_model_does_not_depend_on_its_files(tmp_path):
    expected = holding(w=floats(MIB))
    model = fastonnx.load(save_external(expected, tmp_path / "model.onnx"))
    for path in tmp_path.iterdir():
        path.write_bytes(b"")
    assert weights(model) == weights(expected)


@either_way
@pytest.mark.parametrize("one_file", [False, True])
def test_external_data_that_onnx_wrote_loads_as_in_onnx(tmp_path, mmap, one_file):
    path = tmp_path / "model.onnx"
    model = theirs(holding(a=floats(64 * KIB), b=floats(4), c=floats(2 * KIB, 1)))
    onnx.save(model, path, save_as_external_data=True, all_tensors_to_one_file=one_file)
    assert fastonnx.load(path, mmap=mmap).SerializeToString() == onnx.load(path).SerializeToString()


def test_an_open_file_finds_its_external_data_and_its_format_by_its_name(tmp_path):
    with save_external(MODEL, tmp_path / "model.json").open("rb") as file:
        assert fastonnx.load(file).graph.initializer[0].raw_data == MODEL.graph.initializer[0].raw_data


def test_unloaded_tensors_find_their_data_after_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = fastonnx.load(save_external(MODEL, "model.onnx"), load_external_data=False)
    monkeypatch.chdir("/")
    assert not model.graph.initializer[0].HasField("raw_data")
    assert weights(model) == weights(MODEL)


def test_a_tensor_with_no_length_takes_what_its_shape_needs(tmp_path):
    (tmp_path / "w.bin").write_bytes(floats(8 * KIB).tobytes())
    fastonnx.save(referring("w.bin", offset=8), tmp_path / "model.onnx")
    assert weights(tmp_path / "model.onnx") == {"w": floats(2 * KIB, 2).tobytes()}


@pytest.mark.parametrize("extension", [".onnx", ".pb", ".json", ".textproto", ".onnxtxt", ".bin", ""])
def test_the_extension_chooses_the_format_as_in_onnx(tmp_path, extension):
    path = tmp_path / f"model{extension}"
    fastonnx.save(MODEL, path)
    assert weights(fastonnx.load(path, mmap=True)) == weights(MODEL)
    assert (path.read_bytes() == ENCODED) == (extension in (".onnx", ".pb", ".bin", ""))
    if extension != ".onnxtxt":
        assert onnx.load(path) == theirs(MODEL)


def test_a_format_that_is_given_beats_the_extension(tmp_path):
    fastonnx.save(MODEL, tmp_path / "model.onnx", "json")
    text = (tmp_path / "model.onnx").read_text()
    assert fastonnx.load(tmp_path / "model.onnx", "json") == fastonnx.load(io.StringIO(text), "json") == MODEL
    assert fastonnx.load_from_string(text, "json") == MODEL
    with pytest.raises(DecodeError, match=r'JSON text.*format="json"'):
        fastonnx.load(tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="Unsupported format"):
        fastonnx.load(tmp_path / "model.onnx", "yaml")


@pytest.mark.parametrize("name", ["tensor.pb", "tensor.json"])
def test_tensors_are_saved_and_loaded(tmp_path, name):
    tensor = numpy_helper.from_array(floats(40), "t")
    fastonnx.save_tensor(tensor, tmp_path / name)
    assert fastonnx.load_tensor(tmp_path / name) == tensor
    assert onnx.load_tensor(tmp_path / name) == theirs(tensor)
    assert fastonnx.load_tensor_from_string(tensor.SerializeToString()) == tensor


def archive(kind):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr("model.onnx", ENCODED)
    elif kind == "tar":
        with tarfile.open(fileobj=buffer, mode="w") as file:
            file.addfile(tarfile.TarInfo("model.onnx"))
    else:
        np.save(buffer, floats(40))
    return buffer.getvalue()


WRONG_FILES = {
    "empty": b"",
    "Git LFS pointer": LFS,
    "HTML": b"\xef\xbb\xbf\n <!DOCTYPE HTML><title>Sign in</title>",
    "XML": b'<?xml version="1.0"?><Error>AccessDenied</Error>',
    "zip": archive("zip"),
    "tar": archive("tar"),
    "NumPy": archive("npy"),
    "gzip": gzip.compress(ENCODED),
    "bzip2": bz2.compress(ENCODED),
    "xz": lzma.compress(ENCODED),
    "pickle": pickle.dumps({"weight": [1.0]}),
    "safetensors": (2).to_bytes(8, "little") + b"{}",
    "GGUF": b"GGUF\x03\0\0\0" + bytes(16),
    "zeros": bytes(4096),
    r"truncated at byte 5000, in field graph\.initializer": ENCODED[:5000],
}


@either_way
def test_a_wrong_file_is_named_and_recognised(tmp_path, mmap):
    path = tmp_path / "download.onnx"
    for kind, data in WRONG_FILES.items():
        path.write_bytes(data)
        with pytest.raises(DecodeError, match=f"download.onnx.*{kind}"):
            fastonnx.load(path, mmap=mmap)


def test_a_wrong_file_is_recognised_under_the_name_of_a_text_format_too(tmp_path):
    for extension in (".json", ".textproto", ".onnxtxt"):
        path = tmp_path / f"model{extension}"
        for kind, data in {"empty": b"", "LFS": LFS, "gzip": WRONG_FILES["gzip"], "binary": ENCODED}.items():
            path.write_bytes(data)
            with pytest.raises(DecodeError, match=f"model{extension} is.*{kind}"):
                fastonnx.load(path)


def test_a_model_that_only_looks_like_another_kind_of_file_loads(tmp_path):
    model = holding(w=floats(4))
    model.producer_name = "ORTM"
    fastonnx.save(model, tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").read_bytes()[4:8] == b"ORTM"
    assert fastonnx.load(tmp_path / "model.onnx") == model


def test_a_model_nested_too_deep_is_refused_by_name(tmp_path):
    model = fastonnx.ModelProto()
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add().attribute.add().g
    graph.name = "innermost"
    (tmp_path / "deep.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(DecodeError, match=r"deep\.onnx.*nested too deep"):
        fastonnx.load(tmp_path / "deep.onnx")


def test_what_is_not_a_file_is_refused_by_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        fastonnx.load(tmp_path / "absent")
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        fastonnx.load(tmp_path)
    with pytest.raises(OSError, match=f"device.*{os.devnull}"):
        fastonnx.load(os.devnull)
    with pytest.raises(TypeError, match="got ModelProto"):
        fastonnx.load(MODEL)


def test_misused_file_objects_get_advice():
    buffer = io.BytesIO()
    fastonnx.save(MODEL, buffer)
    with pytest.raises(DecodeError, match=r"seek\(0\)"):
        fastonnx.load(buffer)
    with pytest.raises(TypeError, match="binary mode"):
        fastonnx.load(io.StringIO("text"))


def test_no_bytes_are_an_empty_message_as_in_onnx():
    assert fastonnx.load_from_string(b"") == fastonnx.ModelProto()


@either_way
@pytest.mark.parametrize(
    ("data", "entries", "cause"),
    [
        (None, {}, "w.bin.* is missing"),
        (b"", {}, "w.bin.* is too short"),
        (bytes(2047), {}, "it has 2,047 bytes"),
        (bytes(2048), {"offset": 1}, "at 1 to 2,049"),
        (bytes(2048), {"length": 2**62}, "too short"),
        (bytes(2048), {"offset": -1}, "offset must be a non-negative"),
        (bytes(2048), {"length": "1e3"}, "length must be a non-negative"),
        (LFS, {}, "w.bin.* is a Git LFS pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_external_data_names_the_tensor_and_the_cause(tmp_path, mmap, data, entries, cause):
    fastonnx.save(referring("w.bin", **entries), tmp_path / "model.onnx")
    if data is not None:
        (tmp_path / "w.bin").write_bytes(data)
    with pytest.raises(OSError, match=f'tensor "w": .*{cause}') as raised:
        fastonnx.load(tmp_path / "model.onnx", mmap=mmap)
    assert isinstance(raised.value, ValidationError)
    assert fastonnx.load(tmp_path / "model.onnx", load_external_data=False).graph.initializer[0].name == "w"


@either_way
def test_threads_can_read_one_model_together(tmp_path, mmap):
    expected = holding(**{f"w{index}": floats(8 * KIB, index) for index in range(200)})
    fastonnx.save(expected, tmp_path / "model.onnx")
    model = fastonnx.load(tmp_path / "model.onnx", mmap=mmap)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(weights, [model] * 8)) == [weights(expected)] * 8


@pytest.mark.parametrize("extension", [".JSON", ".TextProto", ".ONNXTXT", ".ONNX"])
def test_an_extension_in_capitals_chooses_the_same_format(tmp_path, extension):
    model = holding(w=floats(64))
    capitals, lower = tmp_path / f"A{extension}", tmp_path / f"b{extension.lower()}"
    fastonnx.save(model, capitals)
    fastonnx.save(model, lower)
    assert capitals.read_bytes() == lower.read_bytes()
    assert fastonnx.load(capitals) == fastonnx.load(lower)
