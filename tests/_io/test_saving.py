import gzip
import io
import tempfile

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import TensorProto, external_data_helper, helper, numpy_helper
from fastonnx._io import saving
from support.files import KIB, MIB, contents, floats, holding, listing, references, save_external, weights
from support.oracle import ours, run, theirs

MODEL = holding(a=floats(8 * KIB), tiny=floats(40), b=floats(2 * KIB, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def low_ceiling(monkeypatch):
    monkeypatch.setattr(saving, "MAX_PROTOBUF_BYTES", 6 * KIB)


def test_a_model_may_be_a_message_or_bytes(path):
    for model in (MODEL, MODEL.SerializeToString()):
        fastonnx.save(model, path)
        assert path.read_bytes() == MODEL.SerializeToString()
        assert listing(path.parent) == [path.name]


def test_swapped_arguments_are_refused_before_anything_is_written(path):
    with pytest.raises(TypeError, match="expected a ModelProto, got str"):
        fastonnx.save(str(path), MODEL)
    with pytest.raises(TypeError, match="expected a path or a binary file object"):
        fastonnx.save(MODEL, None)
    assert listing(path.parent) == []


def test_any_object_with_a_write_method_gets_bytes():
    class Collector(list):
        write = list.append

    model, chunks, zipped = holding(w=floats(MIB)), Collector(), io.BytesIO()
    fastonnx.save(model, chunks)
    with gzip.open(zipped, "wb") as file:
        fastonnx.save(model, file)
    assert {type(chunk) for chunk in chunks} == {bytes}
    assert b"".join(chunks) == gzip.decompress(zipped.getvalue()) == model.SerializeToString()


def test_a_file_that_takes_a_little_at_a_time_gets_everything():
    class Trickle(io.RawIOBase):
        data = b""

        def write(self, data):
            self.data += bytes(data[:100])
            return len(data[:100])

    fastonnx.save(MODEL, file := Trickle())
    assert file.data == MODEL.SerializeToString()


def test_a_temporary_file_can_be_read_through_its_handle_after_a_save_to_its_name(tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        fastonnx.save(MODEL, file.name)
        assert fastonnx.load(file) == MODEL


def test_an_open_file_gets_its_data_file_beside_it(path):
    with path.open("wb") as file:
        save_external(MODEL, file)
    assert listing(path.parent) == ["model.onnx", "model.onnx.data"]
    assert weights(path) == weights(MODEL)


def test_a_stream_has_no_folder_so_its_weights_stay_inline():
    marked, stream = holding(w=floats(2 * KIB)), io.BytesIO()
    external_data_helper.convert_model_to_external_data(marked)
    with pytest.warns(UserWarning, match="written inline"):
        save_external(marked, stream)
    saved = fastonnx.load(stream.getvalue())
    assert not external_data_helper.uses_external_data(saved.graph.initializer[0])
    assert weights(saved) == weights(marked)


def test_external_data_is_read_by_onnx_and_by_the_runtime(path):
    model = holding(odd=np.ones(1025, np.uint8), large=floats(MIB), small=floats(KIB), larger=floats(MIB + 4))
    before = model.SerializeToString()
    save_external(model, path)
    assert model.SerializeToString() == before
    assert [int(entries["offset"]) for entries in references(path).values()] == [0, 65536, 1114112, 1179648]
    assert weights(ours(onnx.load(path))) == weights(model)
    assert [output.tobytes() for output in run(path)] == list(weights(model).values())


@pytest.mark.parametrize("convert_attribute", [False, True])
@pytest.mark.parametrize("size_threshold", [0, 1024, 1025])
def test_the_same_tensors_go_to_the_same_places_as_in_onnx(tmp_path, convert_attribute, size_threshold):
    def constant(name):
        return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(floats(2 * KIB)))

    model = holding(under=floats(1020), exact=floats(1024), over=floats(1028), none=floats(0))
    model.graph.initializer.append(helper.make_tensor("typed", TensorProto.FLOAT, [512], floats(2 * KIB)))
    branch = helper.make_graph([constant("c")], "branch", [], [], [numpy_helper.from_array(floats(4 * KIB), "inner")])
    model.graph.node.extend([helper.make_node("If", ["x"], [], then_branch=branch), constant("d")])
    model.functions.add(name="f", node=[constant("e")])
    options = {"location": "w.bin", "size_threshold": size_threshold, "convert_attribute": convert_attribute}
    for library, given in ((fastonnx, model), (onnx, theirs(model))):
        (tmp_path / library.__name__).mkdir()
        library.save(given, tmp_path / library.__name__ / "model.onnx", save_as_external_data=True, **options)
    assert contents(tmp_path / "fastonnx") == contents(tmp_path / "onnx")


def test_saving_again_replaces_the_data_file(path):
    save_external(holding(w=floats(MIB)), path)
    save_external(holding(w=floats(KIB, 5)), path)
    assert contents(path.parent)["model.onnx.data"] == floats(KIB, 5).tobytes()
    assert listing(path.parent) == ["model.onnx", "model.onnx.data"]
    assert (path.parent / "model.onnx.data").stat().st_nlink == 1  # onnx refuses a file with more


def test_tensors_that_share_their_bytes_are_written_once(path):
    model = fastonnx.load_from_string(holding(w=floats(8 * KIB)).SerializeToString())
    model.graph.initializer.append(model.graph.initializer[0])
    model.graph.initializer[1].name = "tied"
    save_external(model, path)
    assert (path.parent / "model.onnx.data").stat().st_size == 8 * KIB
    assert weights(path) == weights(model)


def test_a_location_may_be_in_a_new_subfolder(path):
    save_external(MODEL, path, location="parts/w.bin")
    assert listing(path.parent) == ["model.onnx", "parts", "parts/w.bin"]
    assert weights(path) == weights(MODEL)


@pytest.mark.parametrize("location", ["../w.bin", "/w.bin", "model.onnx", "folder", "folder/", ".model.onnx.saving/w"])
def test_a_bad_location_is_refused_and_nothing_is_written(tmp_path, location):
    (tmp_path / "net" / "folder").mkdir(parents=True)
    with pytest.raises(ValueError, match=r"location|data file"):
        save_external(MODEL, tmp_path / "net" / "model.onnx", location=location)
    assert listing(tmp_path) == ["net", "net/folder"]


def test_shards_keep_to_their_size_and_split_no_tensor(path):
    model = holding(**{f"w{i}": floats(size * KIB, i) for i, size in enumerate([4, 4, 4, 20, 2, 8])})
    fastonnx.save(model, path, shard_size=10 * KIB)
    sizes = {name: len(data) // KIB for name, data in contents(path.parent).items() if name != path.name}
    assert sizes == {"model.onnx.data": 8, "model.onnx.data_1": 4, "model.onnx.data_2": 20, "model.onnx.data_3": 10}
    assert [output.tobytes() for output in run(path)] == list(weights(model).values())


def test_shards_that_only_the_replaced_model_used_are_removed(path):
    fastonnx.save(MODEL, path, shard_size=KIB)
    (path.parent / "model.onnx.data_2").write_bytes(b"someone else's")
    save_external(MODEL, path)
    assert listing(path.parent) == ["model.onnx", "model.onnx.data", "model.onnx.data_2"]


@pytest.mark.parametrize("options", [{"shard_size": 0}, {"shard_size": 9, "all_tensors_to_one_file": False}])
def test_impossible_shards_are_refused(path, options):
    with pytest.raises(ValueError, match="shard_size"):
        fastonnx.save(MODEL, path, **options)


def test_files_named_after_tensors_are_safe_distinct_and_replace_nothing_else(path):
    names = ["../up", "a/b", "a:b", "A_B", "notes.txt", "model.onnx", "NUL", "é" * 300, "."]
    model = holding(**{name: floats(KIB, index) for index, name in enumerate(names)})
    (path.parent / "notes.txt").write_text("mine")
    for _ in range(2):
        save_external(model, path, all_tensors_to_one_file=False)
        assert len({name.lower() for name in listing(path.parent)}) == len(names) + 2
        assert weights(path) == weights(model)
    assert (path.parent / "notes.txt").read_text() == "mine"


def test_marked_tensors_go_to_their_own_locations_and_offsets(path):
    model = holding(a=floats(40), b=floats(40, 1), c=floats(40, 2))
    a, b, c = model.graph.initializer
    external_data_helper.set_external_data(a, "one.bin", offset=4096)
    external_data_helper.set_external_data(b, "one.bin", offset=0)
    external_data_helper.set_external_data(c, "two.bin")
    fastonnx.save(model, path)
    places = [(entries["location"], entries["offset"]) for entries in references(path).values()]
    assert places == [("one.bin", "4096"), ("one.bin", "0"), ("two.bin", "0")]
    assert weights(path) == weights(model)


def test_a_model_marked_without_a_location_gets_the_default_one(path):
    model = holding(w=floats(2 * KIB))
    external_data_helper.convert_model_to_external_data(model)
    fastonnx.save(model, path)
    assert listing(path.parent) == ["model.onnx", "model.onnx.data"]


@pytest.mark.usefixtures("low_ceiling")
def test_a_model_past_the_ceiling_gets_external_data_wherever_its_weights_are(path):
    values = np.arange(4 * KIB) % 100
    model = holding(raw=floats(8 * KIB))
    for name in ("FLOAT", "INT64", "INT8", "FLOAT16", "UINT32"):
        model.graph.initializer.append(helper.make_tensor(name, getattr(TensorProto, name), [len(values)], values))
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(floats(8 * KIB))))
    model.graph.sparse_initializer.add(values=numpy_helper.from_array(floats(8 * KIB), "sparse"))
    with pytest.warns(UserWarning, match=r"model\.onnx\.data") as caught:
        fastonnx.save(model, path)
    assert caught[0].filename == __file__
    assert path.stat().st_size < 2 * KIB
    loaded = fastonnx.load(path)
    assert weights(loaded) == weights(model)
    assert loaded.graph.sparse_initializer[0].values.raw_data == floats(8 * KIB).tobytes()
    assert loaded.graph.node[-1].attribute[0].t.raw_data == floats(8 * KIB).tobytes()


@pytest.mark.usefixtures("low_ceiling")
def test_a_model_that_cannot_get_under_the_ceiling_is_saved_with_a_warning(path):
    model = holding(w=np.array(["text" * 4 * KIB]))
    with pytest.warns(UserWarning, match="only fastonnx"):
        fastonnx.save(model, path)
    assert fastonnx.load(path) == model


@pytest.mark.large
def test_a_model_of_more_than_2_gib_round_trips(path):
    table = np.zeros(1100 * MIB, np.uint8)
    table[-1] = 7
    model = holding(a=table)
    del table
    model.graph.initializer.append(model.graph.initializer[0])
    model.graph.initializer[1].name = "b"
    with path.open("wb") as file:
        fastonnx.save(model, file)
    assert path.stat().st_size > 2**31
    del model
    with pytest.warns(UserWarning, match="2 GiB"):
        fastonnx.save(fastonnx.load(path, mmap=True), path)
    assert path.stat().st_size < KIB
    assert [numpy_helper.to_array(tensor)[-1] for tensor in fastonnx.load(path).graph.initializer] == [7, 7]
    (path.parent / "model.onnx.data").unlink()


def test_progress_rises_to_the_total(path):
    calls = []
    save_external(holding(w=floats(9 * MIB)), path, progress=lambda done, total: calls.append((done, total)))
    total = sum(map(len, contents(path.parent).values()))
    assert len(calls) > 3
    assert calls == sorted(calls)
    assert calls[-1] == (total, total)


@pytest.mark.parametrize("name", ["模型 é.onnx", "-x", "n" * 245, "caf\udce9.onnx"], ids=ascii)
def test_odd_file_names_work(tmp_path, name):
    for _ in range(2):
        assert weights(save_external(MODEL, tmp_path / name)) == weights(MODEL)
    assert len(listing(tmp_path)) == 2


def test_a_model_is_not_saved_over_its_own_data_file(tmp_path):
    fastonnx.save(holding(w=floats(2048)), tmp_path / "model.onnx", save_as_external_data=True)
    with pytest.raises(ValueError, match="holds the weights of"):
        fastonnx.save(fastonnx.load(tmp_path / "model.onnx"), tmp_path / "model.onnx.data")
    assert (tmp_path / "model.onnx.data").read_bytes() == floats(2048).tobytes()
