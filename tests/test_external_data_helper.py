import inspect

import onnx
import pytest

import fastonnx
from fastonnx import external_data_helper, helper, numpy_helper
from support.files import KIB, contents, floats, holding, referring, weights
from support.oracle import theirs


def sample():
    model = holding(a=floats(2 * KIB), tiny=floats(8), b=floats(4 * KIB, 1))
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(floats(KIB), "c")))
    return model


def test_the_names_and_parameters_are_onnxs():
    def surface(module):
        return {
            name: [(p.name, p.default) for p in inspect.signature(value).parameters.values()]
            for name, value in vars(module).items()
            if getattr(value, "__module__", "") == module.__name__ and not name.startswith("_")
        }

    assert surface(external_data_helper) == surface(onnx.external_data_helper)
    assert sorted(surface(external_data_helper)) == external_data_helper.__all__


@pytest.mark.parametrize(
    "options",
    [{"location": "w.bin"}, {"all_tensors_to_one_file": False}, {"location": "w.bin", "convert_attribute": True}],
    ids=str,
)
def test_marking_writing_and_loading_change_the_model_as_in_onnx(tmp_path, options):
    def history(library, model):
        (folder := tmp_path / library.__name__).mkdir()
        module = library.external_data_helper
        module.convert_model_to_external_data(model, **options)
        yield model.SerializeToString()
        assert module.write_external_data_tensors(model, str(folder)) is model
        yield model.SerializeToString(), contents(folder)
        module.load_external_data_for_tensor(model.graph.initializer[0], str(folder))
        yield model.SerializeToString()
        module.load_external_data_for_model(model, str(folder))
        yield model.SerializeToString()
        module.convert_model_to_external_data(model, **options)
        module.convert_model_from_external_data(model)
        yield model.SerializeToString()

    assert list(history(fastonnx, sample())) == list(history(onnx, theirs(sample())))


def test_entries_are_set_read_and_removed_as_in_onnx():
    def history(module, tensor):
        yield module.uses_external_data(tensor)
        module.set_external_data(tensor, "w.bin", offset=0, length=8, checksum="abc", basepath="base")
        yield module.uses_external_data(tensor), tensor.SerializeToString(), vars(module.ExternalDataInfo(tensor))
        module.remove_external_data_field(tensor, "offset")
        yield vars(module.ExternalDataInfo(tensor))

    tensor = numpy_helper.from_array(floats(8), "t")
    expected = list(history(onnx.external_data_helper, theirs(tensor)))
    assert list(history(external_data_helper, tensor)) == expected


def test_unknown_keys_are_ignored_with_a_warning():
    with pytest.warns(UserWarning, match="__class__"):
        info = external_data_helper.ExternalDataInfo(referring("w.bin", __class__="x").graph.initializer[0])
    assert info.location == "w.bin"


def test_tensors_without_their_data_cannot_be_marked_saved_or_made_inline(tmp_path):
    model = referring("w.bin")
    with pytest.raises(ValueError, match='"w"'):
        external_data_helper.set_external_data(model.graph.initializer[0], "other.bin")
    with pytest.raises(ValueError, match='"w"'):
        external_data_helper.save_external_data(model.graph.initializer[0], tmp_path)
    with pytest.raises(ValueError, match='"w"'):
        external_data_helper.convert_model_from_external_data(model)
    assert model == referring("w.bin")


def test_a_failed_load_changes_no_tensor(tmp_path):
    model = sample()
    external_data_helper.convert_model_to_external_data(model, all_tensors_to_one_file=False)
    external_data_helper.write_external_data_tensors(model, tmp_path)
    (tmp_path / "b").unlink()
    before = model.SerializeToString()
    with pytest.raises(FileNotFoundError, match='tensor "b"'):
        external_data_helper.load_external_data_for_model(model, tmp_path)
    assert model.SerializeToString() == before


def test_the_folder_that_is_given_beats_the_one_that_was_loaded_from(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "w.bin").write_bytes(floats(2 * KIB).tobytes())
    (tmp_path / "other" / "w.bin").write_bytes(floats(2 * KIB, 1).tobytes())
    fastonnx.save(referring("w.bin"), tmp_path / "model.onnx")
    model = fastonnx.load(tmp_path / "model.onnx", load_external_data=False)
    external_data_helper.load_external_data_for_model(model, tmp_path / "other")
    assert weights(model) == {"w": floats(2 * KIB, 1).tobytes()}


@pytest.mark.parametrize("offset", [4, 2**40])
def test_an_offset_inside_the_file_or_far_past_it_is_refused(tmp_path, offset):
    (tmp_path / "w.bin").write_bytes(b"earlier data")
    tensor = numpy_helper.from_array(floats(8), "t")
    external_data_helper.set_external_data(tensor, "w.bin", offset=offset)
    with pytest.raises(ValueError, match=f"offset {offset}"):
        external_data_helper.save_external_data(tensor, tmp_path)
    assert contents(tmp_path) == {"w.bin": b"earlier data"}
