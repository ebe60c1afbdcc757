"""Saving a model whose tensors were left in their data files."""

import shutil

import onnx
import pytest

import fastonnx
from fastonnx import external_data_helper, numpy_helper
from support.files import KIB, contents, floats, holding, in_child, listing, references, save_external, weights
from support.oracle import theirs

MODEL = holding(a=floats(32 * KIB), b=floats(20 * KIB, 3))
WEIGHTS = weights(MODEL)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return save_external(MODEL, tmp_path / "source" / "model.onnx", location="w.bin")


@pytest.fixture
def target(tmp_path):
    (tmp_path / "target").mkdir()
    return tmp_path / "target" / "copy.onnx"


def unloaded(path):
    return fastonnx.load(path, load_external_data=False)


def with_new_first_tensor(model):
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(floats(2 * KIB, 9), "a"))
    return model, WEIGHTS | {"a": floats(2 * KIB, 9).tobytes()}


@pytest.mark.parametrize("name", ["model.onnx", "other.onnx"])
def test_in_its_own_folder_the_data_file_is_left_alone(source, name):
    before = (source.parent / "w.bin").stat()
    fastonnx.save(unloaded(source), source.with_name(name))
    assert source.with_name(name).read_bytes() == source.read_bytes()
    after = (source.parent / "w.bin").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert set(listing(source.parent)) == {"model.onnx", "w.bin", name}


def test_in_another_folder_the_data_file_is_copied_once(source, target):
    for _ in range(2):
        fastonnx.save(unloaded(source), target)
        assert contents(target.parent) == {"copy.onnx": source.read_bytes(), "w.bin": contents(source.parent)["w.bin"]}


def test_another_file_of_the_same_name_is_not_replaced(source, target):
    (target.parent / "w.bin").write_bytes(bytes(52 * KIB))
    fastonnx.save(unloaded(source), target)
    assert (target.parent / "w.bin").read_bytes() == bytes(52 * KIB)
    assert weights(target) == WEIGHTS


@pytest.mark.parametrize("location", ["conftest.py", ".profile", "sub/w.bin"])
def test_a_model_cannot_choose_what_kind_of_file_appears_in_another_folder(source, target, location):
    fastonnx.save(unloaded(save_external(MODEL, source, location=location)), target)
    assert listing(target.parent) == ["copy.onnx", "copy.onnx.data"]
    assert weights(target) == WEIGHTS


def test_a_mark_that_was_read_from_a_file_replaces_nothing(source, target):
    marked = holding(w=floats(2 * KIB))
    external_data_helper.set_external_data(marked.graph.initializer[0], "notes.txt")
    source.write_bytes(marked.SerializeToString())
    (target.parent / "notes.txt").write_text("mine")
    fastonnx.save(unloaded(source), target)
    assert (target.parent / "notes.txt").read_text() == "mine"
    assert weights(target) == weights(marked)


def test_tensors_from_two_folders_with_one_file_name_keep_their_own_data(tmp_path, source, target):
    other = save_external(holding(c=floats(32 * KIB, 7)), tmp_path / "other.onnx", location="w.bin")
    model = unloaded(source)
    model.graph.initializer.extend(unloaded(other).graph.initializer)
    fastonnx.save(model, target)
    assert weights(target) == WEIGHTS | weights(other)


@pytest.mark.parametrize("options", [{}, {"mmap": True}, {"load_external_data": False}], ids=str)
@pytest.mark.parametrize("layout", [{"location": "w.bin"}, {}, {"location": "w.bin", "shard_size": KIB}], ids=str)
def test_a_model_saved_over_its_own_files_stays_right_and_so_do_other_loads(source, options, layout):
    bystander = fastonnx.load(source, **options)
    model, expected = with_new_first_tensor(fastonnx.load(source, **options))
    for _ in range(2):
        save_external(model, source, **layout)
        assert weights(source) == weights(model) == expected
    assert weights(bystander) == WEIGHTS
    fastonnx.save(bystander, source)
    assert weights(source) == WEIGHTS


def test_a_tensor_marked_for_the_file_that_others_are_still_in_joins_them(source):
    model, expected = with_new_first_tensor(unloaded(source))
    external_data_helper.set_external_data(model.graph.initializer[0], "w.bin")
    fastonnx.save(model, source)
    assert weights(source) == expected
    assert (source.parent / "w.bin").stat().st_size == 22 * KIB


@pytest.mark.parametrize("options", [{}, {"load_external_data": False}], ids=str)
def test_the_file_that_a_model_came_from_survives_a_save_that_shares_its_data_file(source, options):
    model, expected = with_new_first_tensor(fastonnx.load(source, **options))
    for _ in range(2):
        save_external(model, source.with_name("new.onnx"), location="w.bin")
        assert (weights(source), weights(source.with_name("new.onnx"))) == (WEIGHTS, expected)
        assert (source.parent / "w.bin").stat().st_size == 54 * KIB


def test_references_from_an_unknown_folder_are_written_unchanged(source, target):
    save_external(fastonnx.load_from_string(source.read_bytes()), target)
    assert contents(target.parent) == {"copy.onnx": source.read_bytes()}


def test_references_from_an_unknown_folder_keep_their_bytes_in_a_file_that_is_replaced(source):
    model, expected = with_new_first_tensor(fastonnx.load_from_string(source.read_bytes()))
    before = references(source)["b"]
    save_external(model, source, location="w.bin")
    assert references(source)["b"] == before
    assert weights(source) == expected


def test_references_are_never_left_pointing_at_other_tensors_bytes(source, target):
    model, _ = with_new_first_tensor(fastonnx.load_from_string(source.read_bytes()))
    with pytest.raises(OSError, match=r'tensor "b".*Load the tensor'):
        save_external(model, target, location="w.bin")
    assert listing(target.parent) == []


def test_a_model_that_came_without_its_data_can_be_edited(source, target):
    (source.parent / "w.bin").unlink()
    fastonnx.save(unloaded(source), target)
    assert contents(target.parent) == {"copy.onnx": source.read_bytes()}


def test_a_location_can_be_renamed_by_hand(source):
    model = unloaded(source)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = "renamed.bin"
    fastonnx.save(model, source)
    shutil.move(source.parent / "w.bin", source.parent / "renamed.bin")
    assert weights(source) == WEIGHTS


def test_references_made_after_the_load_do_not_mean_the_old_folder(source, target):
    model = unloaded(source)
    fastonnx.load_external_data_for_model(model, source.parent)
    model.graph.initializer[0].raw_data = floats(32 * KIB, 5).tobytes()
    expected = weights(model)
    fastonnx.convert_model_to_external_data(model, location="w.bin")
    fastonnx.save(fastonnx.write_external_data_tensors(model, target.parent), target)
    assert weights(target) == expected


def test_data_that_another_process_replaced_is_not_read_at_the_old_offsets(source, target):
    model = unloaded(source)
    swapped = holding(b=floats(20 * KIB, 3), a=floats(32 * KIB))
    assert in_child(lambda: save_external(swapped, source, location="w.bin") and 0) == 0
    with pytest.raises(OSError, match="replaced since the model was loaded"):
        weights(model)
    with pytest.raises(OSError, match="replaced since the model was loaded"):
        fastonnx.save(model, target)


def test_data_that_onnx_appended_to_is_still_read(source):
    model = unloaded(source)
    onnx.save(theirs(holding(c=floats(2 * KIB))), source, save_as_external_data=True, location="w.bin")
    assert weights(model) == WEIGHTS


@pytest.mark.parametrize("options", [{}, {"shard_size": 40 * KIB}], ids=["one file", "shards"])
def test_models_that_are_given_one_location_keep_their_own_weights_and_the_files_stop_growing(tmp_path, options):
    saved, sizes = {}, []
    for turn in range(8):
        path = tmp_path / ("encoder.onnx", "DECODER.ONNX")[turn % 2]
        model = holding(a=floats(32 * KIB, turn), b=floats(20 * KIB, turn + 100))
        save_external(model, path, location="w.bin", **options)
        saved[path] = weights(model)
        assert {path: weights(path) for path in saved} == saved
        sizes.append(sum(file.stat().st_size for file in tmp_path.glob("w.bin*")))
    assert sizes == [52 * KIB] + [104 * KIB] * 7


@pytest.mark.parametrize("back_up", [shutil.copy, shutil.move])
def test_a_backup_of_the_model_file_keeps_its_weights(source, back_up):
    model, expected = with_new_first_tensor(fastonnx.load(source))
    back_up(source, source.with_name("backup.onnx"))
    save_external(model, source, location="w.bin")
    assert weights(source) == expected
    assert weights(source.with_name("backup.onnx")) == WEIGHTS


def test_a_shard_that_a_neighbour_needs_is_not_removed(tmp_path):
    fastonnx.save(MODEL, tmp_path / "model.onnx", shard_size=40 * KIB)
    fastonnx.save(unloaded(tmp_path / "model.onnx"), tmp_path / "variant.onnx")
    save_external(holding(c=floats(2 * KIB)), tmp_path / "model.onnx")
    assert weights(tmp_path / "variant.onnx") == WEIGHTS


def test_neighbours_that_are_not_other_models_keep_nothing(source):
    source.with_name("latest.onnx").symlink_to(source.name)
    source.with_name("dangling.onnx").symlink_to("gone")
    source.with_name("damaged.onnx").write_bytes(source.read_bytes()[:-9])
    source.with_name("empty.onnx").touch()
    source.with_name("folder.onnx").mkdir()
    save_external(holding(c=floats(2 * KIB, 7)), source, location="w.bin")
    assert source.with_name("w.bin").read_bytes() == floats(2 * KIB, 7).tobytes()


def test_a_model_is_not_saved_over_the_data_file_of_a_neighbour(source):
    with pytest.raises(ValueError, match=r"holds the weights of .*model\.onnx"):
        fastonnx.save(holding(c=floats(2 * KIB)), source.with_name("w.bin"))
    assert weights(source) == WEIGHTS


def test_data_is_not_saved_over_another_model(source):
    with pytest.raises(ValueError, match="is taken by a model"):
        save_external(holding(c=floats(2 * KIB)), source.with_name("other.onnx"), location=source.name)
    assert weights(source) == WEIGHTS


def test_a_data_file_may_have_the_extension_of_a_model(target):
    for _ in range(2):
        save_external(MODEL, target, location="weights.onnx")
    assert weights(target) == WEIGHTS
