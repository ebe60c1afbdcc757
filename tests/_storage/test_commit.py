import errno
import itertools
import os
import resource
import shutil
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastonnx
from support.files import KIB, MIB, contents, floats, holding, in_child, listing, save_external, weights
from support.oracle import run

OLD = holding(a=floats(4 * KIB), b=floats(2 * KIB, 1))
NEW = holding(b=floats(6 * KIB, 2), a=floats(2 * KIB, 3), c=floats(2 * KIB, 4))
INLINE, EXTERNAL, SHARDS = {}, {"save_as_external_data": True}, {"shard_size": 4 * KIB}
FILE_EVENTS = {"open", "os.mkdir", "os.rmdir", "os.rename", "os.link", "os.remove", "os.chmod", "os.chown"}
FINISHED, STOPPED = 0, 3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """It matters only when the power fails, and is most of these tests' time."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fail():
    raise OSError(errno.EIO, os.strerror(errno.EIO))


def interrupt():
    raise KeyboardInterrupt


def save_stopping_at(step, stop, path, layout):
    """Save in another process that calls `stop` before its `step`th operation on a file. Whether it got that far."""

    def save():
        steps = itertools.count()

        def count(*_):
            if next(steps) == step:
                stop()

        sys.addaudithook(lambda event, _: event in FILE_EVENTS and count())
        try:
            fastonnx.save(NEW, path, progress=count, **layout)
        except (OSError, KeyboardInterrupt):
            return STOPPED
        return STOPPED if next(steps) > step else FINISHED

    status = in_child(save)
    assert status in (FINISHED, STOPPED, -signal.SIGKILL)
    return status != FINISHED


@pytest.mark.parametrize(
    ("stop", "before", "after"),
    [
        (kill, INLINE, INLINE),
        (kill, INLINE, EXTERNAL),
        (kill, EXTERNAL, INLINE),
        (kill, EXTERNAL, EXTERNAL),
        (kill, SHARDS, SHARDS),
        (kill, SHARDS, EXTERNAL),
        (fail, EXTERNAL, SHARDS),
        (interrupt, EXTERNAL, EXTERNAL),
    ],
    ids=lambda value: getattr(value, "__name__", None) or next(iter(value), "inline"),
)
def test_a_save_stopped_at_any_step_leaves_the_old_or_the_new_model(tmp_path, stop, before, after):
    seen = []
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        fastonnx.save(OLD, path := folder / "model.onnx", **before)
        if not save_stopping_at(step, stop, path, after):
            break
        found = weights(path)
        seen.append([weights(OLD), weights(NEW)].index(found))
        assert [output.tobytes() for output in run(path)] == list(found.values())

        fastonnx.save(fastonnx.load(path, load_external_data=False), path)
        assert weights(path) == found
        assert not [name for name in listing(folder) if name.startswith(".")]
    assert set(seen) == {0, 1}


def test_a_first_save_killed_at_any_step_leaves_no_model_or_a_whole_one(tmp_path):
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        if not save_stopping_at(step, kill, folder / "model.onnx", SHARDS):
            break
        assert not (folder / "model.onnx").exists() or weights(folder / "model.onnx") == weights(NEW)
    assert step > 5


def test_saves_killed_one_after_another_lose_nothing_and_do_not_pile_up(path):
    save_external(OLD, path)
    for step in [*range(0, 30, 2), *range(29, 0, -2)]:
        save_stopping_at(step, kill, path, EXTERNAL)
        assert weights(path) in (weights(OLD), weights(NEW))
        assert len(listing(path.parent)) <= 8


@pytest.mark.parametrize("layout", [INLINE, EXTERNAL])
def test_a_full_disk_names_the_file_and_leaves_everything_as_it_was(path, layout):
    save_external(OLD, path)
    before = contents(path.parent)

    def save():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))
        with pytest.raises(OSError, match="too large") as raised:
            fastonnx.save(holding(w=floats(2 * MIB)), path, **layout)
        assert raised.value.filename == (f"{path}.data" if layout else str(path))

    assert in_child(save) == 0
    assert contents(path.parent) == before
    assert listing(path.parent) == sorted(before)


def test_files_reach_the_disk_before_they_replace_anything(path, monkeypatch):
    synced, replace = set(), os.replace

    def checked_replace(source, target):
        assert os.stat(source).st_ino in synced
        replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    save_external(OLD, path)
    assert not synced
    monkeypatch.setattr(os, "replace", checked_replace)
    save_external(NEW, path)
    assert len(synced) >= 3


def test_a_file_system_without_hard_links_works(path, monkeypatch):
    monkeypatch.setattr(os, "link", lambda *_: fail())
    save_external(OLD, path)
    assert weights(save_external(NEW, path)) == weights(NEW)
    assert listing(path.parent) == ["model.onnx", "model.onnx.data"]


def test_new_files_get_ordinary_permissions_and_a_replaced_model_keeps_its_own(path):
    (path.parent / "ordinary").touch()
    save_external(OLD, path)
    assert len({file.stat().st_mode for file in path.parent.iterdir()}) == 1
    path.chmod(0o640)
    fastonnx.save(NEW, path)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_symlink_is_written_through(tmp_path, path):
    (tmp_path / "store").mkdir()
    path.symlink_to("store/real.onnx")
    for model in (OLD, NEW):
        assert weights(save_external(model, path)) == weights(model)
    assert path.is_symlink()
    assert listing(tmp_path) == ["model.onnx", "model.onnx.data", "store", "store/real.onnx"]


@pytest.mark.parametrize("layout", [INLINE, EXTERNAL])
def test_a_path_that_cannot_be_a_file_is_named_in_the_error(tmp_path, layout):
    (tmp_path / "file").touch()
    for name, kind in {"": IsADirectoryError, "absent/m.onnx": FileNotFoundError, "file/m": NotADirectoryError}.items():
        with pytest.raises(kind) as raised:
            fastonnx.save(OLD, tmp_path / name, **layout)
        assert raised.value.filename == str(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        fastonnx.save(OLD, "", **layout)
    assert listing(tmp_path) == ["file"]


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o555, 0o666), (0o777, 0o444)])
def test_what_is_read_only_can_be_loaded_but_not_replaced(folder_mode, file_mode):
    folder = Path(tempfile.mkdtemp())  # Other users may not enter pytest's folders.
    path = save_external(OLD, folder / "model.onnx")
    expected = weights(path)
    path.chmod(file_mode)
    (folder / "model.onnx.data").chmod(0o444)
    folder.chmod(folder_mode)

    def save():
        if os.getuid() == 0:  # Permissions do not bind root.
            os.setuid(65534)
        with pytest.raises(PermissionError) as raised:
            fastonnx.save(NEW, path)
        assert raised.value.filename == str(path)
        assert weights(fastonnx.load(path, mmap=True)) == expected

    try:
        assert in_child(save) == 0
    finally:
        folder.chmod(0o700)
        shutil.rmtree(folder)


def test_loads_see_a_whole_model_while_threads_save_over_it(path):
    save_external(OLD, path)
    versions = [weights(OLD), weights(NEW)]
    done = threading.Event()

    def load(options):
        while not done.is_set():
            assert weights(fastonnx.load(path, **options)) in versions

    with ThreadPoolExecutor(2) as readers, ThreadPoolExecutor(2) as writers:
        loads = [readers.submit(load, options) for options in ({}, {"mmap": True})]
        try:
            list(writers.map(save_external, [OLD, NEW] * 10, itertools.repeat(path)))
        finally:
            done.set()
        for future in loads:
            future.result()
    assert listing(path.parent) == ["model.onnx", "model.onnx.data"]


@pytest.mark.parametrize("stop", [interrupt, kill])
def test_the_old_shards_go_wherever_a_save_stopped(tmp_path, stop):
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        fastonnx.save(OLD, path := folder / "model.onnx", **SHARDS)
        if not save_stopping_at(step, stop, path, EXTERNAL):
            break
        is_new = weights(path) == weights(NEW)
        if stop is kill:
            fastonnx.save(fastonnx.load(path, load_external_data=False), path)
        assert (folder / "model.onnx.data_1").exists() != is_new


def test_a_killed_save_does_not_cost_a_model_that_was_renamed_since_its_shards(path, monkeypatch):
    fastonnx.save(OLD, path, **SHARDS)

    def save():
        monkeypatch.setattr(os, "replace", lambda *_: kill())
        save_external(NEW, path)

    assert in_child(save) == -signal.SIGKILL
    backup = path.rename(path.with_name("backup.onnx"))
    fastonnx.save(NEW, path)
    assert weights(backup) == weights(OLD)


def test_every_model_of_a_crowded_folder_keeps_its_weights_with_few_files_open(tmp_path):
    models = {tmp_path / f"{index}.onnx": holding(w=floats(KIB, index)) for index in range(130)}
    for path, model in models.items():
        fastonnx.external_data_helper.set_external_data(model.graph.initializer[0], "w.bin")
        path.write_bytes(fastonnx.write_external_data_tensors(model, tmp_path).SerializeToString())

    def save():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        save_external(NEW, tmp_path / "new.onnx", location="w.bin")

    assert in_child(save) == 0
    assert [weights(path)["w"] for path in models] == [floats(KIB, index).tobytes() for index in range(130)]
