"""Saving over files that are in use: under a double of Windows' rules on Linux, and under the real ones on Windows."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastonnx
from fastonnx import numpy_helper, shape_inference
from fastonnx._storage import system
from support.cli import run_command
from support.files import KIB, contents, floats, holding, listing, save_external, weights

pytestmark = pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="the double reads /proc")

OLD = holding(a=floats(32 * KIB), b=floats(32 * KIB, 1), c=floats(32 * KIB, 2))
NEW = holding(b=floats(20 * KIB, 3), a=floats(24 * KIB, 4))
LAYOUTS = {"inline": {}, "external": {"save_as_external_data": True}, "shards": {"shard_size": 32 * KIB}}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture(autouse=True)
def left(monkeypatch, tmp_path):
    """Puts the rules in force, and gives a function that lists the folder once unused files have closed."""
    rules = None
    if sys.platform != "win32":
        from support.windows import WindowsRules

        rules = WindowsRules(monkeypatch)

    def names():
        gc.collect()
        if rules:
            rules.settle()
        return listing(tmp_path)

    return names


def test_the_rules_forbid_replacing_a_mapped_file(path):
    fastonnx.save(OLD, path)
    fastonnx.save(NEW, other := path.with_name("other.onnx"))
    model = fastonnx.load(path, mmap=True)
    with pytest.raises(PermissionError):
        os.replace(other, path)
    del model
    os.replace(other, path)


@each_layout
def test_shapes_are_inferred_in_place(path, layout, left):
    fastonnx.save(OLD, path, **layout)
    before = left()
    shape_inference.infer_shapes_path(path)
    assert (weights(path), left()) == (weights(OLD), before)


@each_layout
@pytest.mark.parametrize("options", [[], ["--inline"], ["--shard-size", "70kB"]])
def test_a_model_is_converted_onto_itself(path, layout, options, left):
    fastonnx.save(OLD, path, **layout)
    assert run_command("convert", path, path, *options) == (0, "", "")
    assert weights(path) == weights(OLD)
    assert not [name for name in left() if name.startswith(".") or name.endswith(".old")]


@pytest.mark.parametrize("options", [{}, {"mmap": True}, {"load_external_data": False}])
def test_a_second_sharded_save_replaces_the_first_and_its_readers_keep_their_weights(path, options, left):
    fastonnx.save(OLD, path, shard_size=32 * KIB)
    reader = fastonnx.load(path, **options)
    array = numpy_helper.to_array(reader.graph.initializer[2])
    for _ in range(2):
        fastonnx.save(NEW, path, shard_size=32 * KIB)
    assert (weights(path), weights(reader), array.tobytes()) == (weights(NEW), weights(OLD), weights(OLD)["c"])
    del reader, array
    assert left() == ["model.onnx", "model.onnx.data", "model.onnx.data_1"]


def test_a_data_file_that_a_neighbour_shares_is_replaced(path, left):
    save_external(OLD, other := path.with_name("other.onnx"), location="w.bin")
    save_external(NEW, path, location="w.bin")
    assert (weights(other), weights(path)) == (weights(OLD), weights(NEW))
    assert left() == ["model.onnx", "other.onnx", "w.bin"]


@pytest.mark.parametrize("held", ["model.onnx", "model.onnx.data_1"])
def test_a_file_that_is_held_open_is_named_before_anything_is_replaced(path, held, left):
    fastonnx.save(OLD, path, shard_size=32 * KIB)
    left()
    before = contents(path.parent)
    with open(path.with_name(held), "rb"), pytest.raises(PermissionError, match="It is open in") as raised:
        fastonnx.save(NEW, path, shard_size=32 * KIB)
    assert os.path.basename(raised.value.filename) == held
    assert left() == sorted(before)
    assert contents(path.parent) == before


def test_a_save_stopped_between_the_two_renames_puts_the_old_file_back(path, monkeypatch, left):
    fastonnx.save(OLD, path)
    model, replace = fastonnx.load(path, mmap=True), os.replace

    def interrupted(source, target):
        if not path.exists():
            raise KeyboardInterrupt
        replace(source, target)

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fastonnx.save(NEW, path)
    assert (weights(path), left()) == (weights(model), ["model.onnx"])


def test_a_save_waits_for_the_one_before(path, left):
    waiting = []

    def start_another(*_):
        if not waiting:
            waiting.append(pool.submit(save_external, NEW, path))
            with pytest.raises(TimeoutError):
                waiting[0].result(0.2)

    with ThreadPoolExecutor(1) as pool:
        save_external(OLD, path, progress=start_another)
        waiting[0].result()
    assert (weights(path), left()) == (weights(NEW), ["model.onnx", "model.onnx.data"])


def test_the_standard_streams_are_known_with_their_slashes_turned_round():
    assert list(map(system.standard_stream, [r"\dev\stdin", r"\dev\stdout", r"dev\stdout"])) == [0, 1, None]


def test_a_model_passes_through_pipes_unchanged():
    serialized = OLD.SerializeToString()
    assert b"\n" in serialized
    streams = ["-", "-"] if sys.platform == "win32" else [r"\dev\stdin", r"\dev\stdout"]  # What `-` becomes there.
    program = "import sys; from fastonnx import _storage, cli; _storage.system.WINDOWS = True; sys.exit(cli.main())"
    done = subprocess.run([sys.executable, "-c", program, "convert", *streams], input=serialized, capture_output=True)
    assert (done.returncode, done.stderr, done.stdout) == (0, b"", serialized)
