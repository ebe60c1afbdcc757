import pickle
import shutil

import pytest

import fastonnx
from fastonnx import numpy_helper
from support.files import KIB, floats, holding, in_child, save_external, weights

# As the first release wrote them, with protocols 2 and 5. These bytes must open for good.
FIRST_RELEASE = [
    "80025d71002863666173746f6e6e780a4d6f64656c50726f746f0a7101295271027d7103580a00000073657269616c697a65647104635f636f"
    "646563730a656e636f64650a71055831000000080a3a2c1201672a0d080110014201774a040000c2803f2a184201656a110a086c6f63617469"
    "6f6e1205652e62696e7001710658060000006c6174696e3171078671085271097362635f5f6275696c74696e5f5f0a676574617474720a710a"
    "63666173746f6e6e780a54656e736f72536861706550726f746f0a710b580900000044696d656e73696f6e710c86710d52710e2952710f7d71"
    "1068046805580300000012016e711168078671125271137362652e",
    "80059596000000000000005d94288c08666173746f6e6e78948c0a4d6f64656c50726f746f9493942952947d948c0a73657269616c697a6564"
    "944330080a3a2c1201672a0d080110014201774a040000803f2a184201656a110a086c6f636174696f6e1205652e62696e700194736268018c"
    "1a54656e736f72536861706550726f746f2e44696d656e73696f6e9493942952947d946806430312016e947362652e",
]
MINE, THEIRS = holding(w=floats(2 * KIB)), holding(w=floats(2 * KIB, 5))


def copied(message):
    return pickle.loads(pickle.dumps(message))


def unloaded(path):
    return fastonnx.load(path, load_external_data=False)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The path of a model. The current folder has another, whose data file has the same name."""
    for name in ("mine", "theirs"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "theirs")
    save_external(THEIRS, "model.onnx")
    return save_external(MINE, tmp_path / "mine" / "model.onnx")


@pytest.mark.parametrize("stored", FIRST_RELEASE, ids=["protocol 2", "protocol 5"])
def test_pickles_of_the_first_release_open(stored):
    model, dimension = pickle.loads(bytes.fromhex(stored))
    inline, external = model.graph.initializer
    assert (model.ir_version, model.graph.name, dimension.dim_param) == (10, "g", "n")
    assert numpy_helper.to_array(inline).tolist() == [1.0]
    assert (external.data_location, external.external_data[0].value) == (external.EXTERNAL, "e.bin")


def test_a_stored_origin_opens():
    stored = (
        b"cfastonnx._storage.origin\nrestore_origin\n(V/a/m.onnx\n(V/a\nV/a\nt(I1\nI2\nI3\ntVprotobuf\nI00\n"
        b"(Vw.bin\n(V/a/w.bin\n(I4\nI5\nI6\ntI7\ntdtR."
    )
    origin = pickle.loads(stored)
    assert (origin.folder.path, origin.files["w.bin"].version.size) == ("/a", 5)


def test_a_model_that_needs_no_files_is_pickled_without_their_names(mine):
    assert pickle.dumps(fastonnx.load(mine)) == pickle.dumps(fastonnx.load(fastonnx.load(mine).SerializeToString()))


def test_unloaded_tensors_keep_their_folder(mine):
    model = copied(copied(unloaded(mine)))
    assert model == unloaded(mine)
    assert weights(model) == weights(MINE)
    assert numpy_helper.to_array(copied(model.graph.initializer[0])).tobytes() == weights(MINE)["w"]
    fastonnx.save(model, "copy.onnx")
    assert (weights("copy.onnx"), weights("model.onnx")) == (weights(MINE), weights(THEIRS))


def test_tensors_of_several_folders_and_of_none_each_keep_their_own(mine, monkeypatch):
    model = unloaded(mine)
    model.graph.initializer.append(unloaded("model.onnx").graph.initializer[0])
    model.graph.initializer.add().ParseFromString(model.graph.initializer[0].SerializeToString())
    found = [numpy_helper.to_array(tensor).tobytes() for tensor in copied(model).graph.initializer]
    assert found == [weights(each)["w"] for each in (MINE, THEIRS, THEIRS)]


def test_data_that_a_save_has_replaced_travels_in_the_pickle(mine):
    model = unloaded(mine)
    save_external(THEIRS, mine)
    assert weights(copied(model)) == weights(MINE)
    assert not model.graph.initializer[0].HasField("raw_data")


def test_a_pickle_does_not_read_what_was_saved_over_its_files_since(mine):
    stored = pickle.dumps(unloaded(mine))
    assert in_child(lambda: save_external(THEIRS, mine) and 0) == 0
    with pytest.raises(OSError, match="replaced since the model was loaded"):
        weights(pickle.loads(stored))


def test_a_pickle_whose_folder_has_gone_is_saved_only_beside_its_own_data(mine):
    stored = pickle.dumps(unloaded(mine))
    moved = shutil.move(mine.parent, mine.parent.with_name("moved"))
    with pytest.raises(OSError, match="is missing"):
        fastonnx.save(pickle.loads(stored), "copy.onnx")
    fastonnx.save(pickle.loads(stored), moved / "copy.onnx")
    assert weights(moved / "copy.onnx") == weights(MINE)
