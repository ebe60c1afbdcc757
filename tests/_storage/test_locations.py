import os

import pytest

import fastonnx
from fastonnx import external_data_helper
from support.files import KIB, floats, holding, listing, referring, save_external, weights

DATA = floats(2 * KIB).tobytes()


@pytest.fixture
def folder(tmp_path):
    """A model's folder, with files and links of every kind in and around it."""
    folder = tmp_path / "net"
    for name in ("net/sub", "net-2"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("outside.bin", "net-2/w.bin", "net/w.bin", "net/sub/w.bin", "net/..w", "net/a..b"):
        (tmp_path / name).write_bytes(DATA)
    links = {"in": "sub/w.bin", "out": "../outside.bin", "up": "..", "twin": "../net-2/w.bin", "loop": "loop"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.link(tmp_path / "outside.bin", folder / "hard")
    os.mkfifo(folder / "pipe")
    return folder


def model_at(folder, location):
    (folder / "model.onnx").write_bytes(referring(location).SerializeToString())
    return folder / "model.onnx"


def test_locations_inside_the_folder_are_read(folder):
    for location in ("w.bin", "./w.bin", "sub/w.bin", "sub//w.bin", "sub/../w.bin", "..w", "a..b", "in", "hard"):
        assert weights(model_at(folder, location)) == {"w": DATA}


def test_other_locations_are_neither_read_nor_written(folder):
    causes = {
        str(folder / "w.bin"): "absolute",
        "C:\\w.bin": "absolute",
        "../outside.bin": "outside",
        "..\\outside.bin": "outside",
        "sub/../../outside.bin": "outside",
        "out": "outside",
        "up/outside.bin": "outside",
        "twin": "outside",
        "loop": "loop|not a regular file",
        "pipe": "not a regular file",
        "sub": "not a regular file",
        "": "not a file name",
        "w.bin\0": "not a file name",
    }
    for location, cause in causes.items():
        with pytest.raises(OSError, match=f'tensor "w".*({cause})'):
            fastonnx.load(model_at(folder, location))
        marked = holding(w=floats(40, 1))
        external_data_helper.set_external_data(marked.graph.initializer[0], location)
        with pytest.raises(OSError, match=cause):
            fastonnx.save(marked, folder / "new.onnx")
        with pytest.raises(OSError, match=cause):
            fastonnx.write_external_data_tensors(marked, folder)
    assert (folder.parent / "outside.bin").read_bytes() == DATA


def test_a_refused_location_is_not_copied_by_a_save(folder):
    (target := folder.parent / "target").mkdir()
    for location in ("out", "../outside.bin"):
        save_external(fastonnx.load(model_at(folder, location), load_external_data=False), target / "model.onnx")
        assert listing(target) == ["model.onnx"]


def test_a_folder_may_be_reached_through_a_symlink(folder):
    model_at(folder, "w.bin")
    (folder.parent / "alias").symlink_to("net")
    assert weights(folder.parent / "alias" / "model.onnx") == {"w": DATA}


@pytest.fixture
def cached_model(tmp_path):
    """A model in the layout of the Hugging Face cache."""
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "rev" / "onnx"
    for folder in (blobs, snapshot):
        folder.mkdir(parents=True)
    (blobs / "aa").write_bytes(referring("model.onnx_data").SerializeToString())
    (blobs / "bb").write_bytes(DATA)
    (snapshot / "model.onnx").symlink_to("../../../blobs/aa")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/bb")
    return snapshot / "model.onnx"


@pytest.mark.parametrize("options", [{}, {"mmap": True}, {"load_external_data": False}], ids=str)
def test_a_model_in_the_hugging_face_cache_is_loaded_and_saved_anywhere(tmp_path, cached_model, options):
    model = fastonnx.load(cached_model, **options)
    assert weights(model) == {"w": DATA}
    for target in (tmp_path / "copy.onnx", cached_model.with_name("beside.onnx"), cached_model):
        fastonnx.save(model, target)
        assert weights(target) == {"w": DATA}
    save_external(model, cached_model, location="model.onnx_data")
    assert weights(cached_model) == {"w": DATA}


def test_the_data_of_a_cached_model_can_be_loaded_in_a_second_step(cached_model):
    model = fastonnx.load(cached_model, load_external_data=False)
    fastonnx.load_external_data_for_model(model, cached_model.parent)
    assert model.graph.initializer[0].raw_data == DATA


@pytest.mark.parametrize(
    ("repository", "store", "allowed"),
    [("models--org--net", "blobs", True), ("models--org--net", "secrets", False), ("net", "blobs", False)],
)
def test_a_snapshot_reaches_the_caches_shared_store_and_nothing_else(tmp_path, repository, store, allowed):
    snapshot, blobs, shared = (
        tmp_path / repository / "snapshots" / "rev",
        tmp_path / repository / "blobs",
        tmp_path / store,
    )
    for folder in (snapshot, blobs, shared / "bb"):
        folder.mkdir(parents=True)
    (blobs / "aa").write_bytes(referring("model.onnx_data").SerializeToString())
    (shared / "bb" / "bb01").write_bytes(DATA)
    (blobs / "bb").symlink_to(f"../../{store}/bb/bb01")
    (snapshot / "model.onnx").symlink_to("../../blobs/aa")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/bb")
    if allowed:
        assert weights(snapshot / "model.onnx") == {"w": DATA}
    else:
        with pytest.raises(OSError, match="outside the model's folder"):
            fastonnx.load(snapshot / "model.onnx")
