import hashlib

import numpy as np
import pytest

import fastonnx
from fastonnx import TensorProto, checker, numpy_helper
from support.checking import errors_of, model_from, onnx_error, sparse_tensor


def make_external(tensor, **entries):
    tensor.ClearField("float_data")
    tensor.ClearField("int64_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value)


def write(folder, model):
    (folder / "data").write_bytes(np.int64([4, 1]).tobytes())
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def with_external_weight(**entries):
    model = model_from()
    make_external(model.graph.initializer[0], **entries)
    return model


def codes(model, **options):
    return [error.code for error in errors_of(model, **options)]


@pytest.mark.parametrize(
    ("entries", "with_files", "without_files"),
    [
        ({"location": "data"}, None, None),
        ({"location": "data", "offset": "8", "length": "8"}, None, None),
        ({}, "entry-invalid", "entry-invalid"),
        ({"location": "data", "offset": "-1"}, "entry-invalid", "entry-invalid"),
        ({"location": ""}, "location-invalid", "location-invalid"),
        ({"location": "../data"}, "location-invalid", "location-invalid"),
        ({"location": "/data"}, "location-invalid", "location-invalid"),
        ({"location": "absent"}, "file-missing", None),
        ({"location": "#0"}, "file-missing", None),
        ({"location": "data", "offset": "12"}, "out-of-range", None),
        ({"location": "data", "length": "4"}, "out-of-range", "out-of-range"),
        ({"location": "data", "offset": str(2**63 - 1)}, "out-of-range", "out-of-range"),
    ],
)
def test_external_data_gets_the_codes_of_onnx(tmp_path, entries, with_files, without_files):
    path = write(tmp_path, with_external_weight(**entries))
    for look, suffix in [(True, with_files), (False, without_files)]:
        expected = suffix and f"external-data-{suffix}"
        assert codes(path, check_external_data_files=look) == ([expected] if expected else [])
        assert getattr(onnx_error(path, check_external_data_files=look), "code", None) == expected


def test_external_data_may_not_be_long_ambiguous_or_inline_too(tmp_path):
    ambiguous, inline = with_external_weight(location="absent"), with_external_weight(location="data")
    ambiguous.graph.initializer[0].external_data.add(key="location", value="data")
    inline.graph.initializer[0].raw_data = bytes(8)
    assert codes(write(tmp_path, ambiguous)) == codes(write(tmp_path, inline)) == ["external-data-entry-invalid"]
    assert codes(write(tmp_path, with_external_weight(location="data", length="16"))) == ["external-data-out-of-range"]


def test_a_model_loaded_without_its_data_is_checked_against_its_own_folder(tmp_path):
    model = fastonnx.load(write(tmp_path, with_external_weight(location="data")), load_external_data=False)
    checker.check_model(model, full_check=True)
    (tmp_path / "data").unlink()
    assert codes(model) == ["external-data-file-missing"]


def test_data_of_unknown_folder_is_sought_in_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = with_external_weight(location="data")
    assert "by its path" in errors_of(model)[0].fix
    write(tmp_path, model)
    checker.check_model(model)


def test_the_tensors_of_a_container_need_no_files():
    checker.check_model(with_external_weight(location="#0"), full_check=True)


def test_external_sparse_indices_are_read_unless_files_are_left_alone(tmp_path):
    model = model_from()
    model.graph.sparse_initializer.append(sparse_tensor())
    make_external(model.graph.sparse_initializer[0].indices, location="data")
    path = write(tmp_path, model)
    assert codes(path) == ["sparse-indices"]
    assert codes(path, check_external_data_files=False) == []


def test_the_full_check_reads_an_external_shape(tmp_path):
    model = model_from("g (float[2, 3] x) => (float[?, ?] y) <int64[2] shape = {0, 0}> { y = Reshape(x, shape) }")
    make_external(model.graph.initializer[0], location="data")
    path = write(tmp_path, model)
    assert codes(path, full_check=True) == ["reshape-count"]
    assert codes(path, full_check=True, check_external_data_files=False) == []


@pytest.mark.parametrize("name", ["model.onnx", "model.onnxtxt", "model.json"])
def test_an_error_names_the_file_in_any_format(tmp_path, name):
    model = model_from()
    model.graph.node[0].op_type = "Times"
    fastonnx.save(model, tmp_path / name)
    with pytest.raises(checker.ValidationError, match=rf'{name}: node "scale" \(Times\): there is no operator'):
        checker.check_model(str(tmp_path / name))


def test_what_cannot_be_read_is_a_validation_error(tmp_path):
    for name in ("text.onnx", "text.onnxtxt"):
        (tmp_path / name).write_text("not a model")
    for source in (tmp_path / "absent", tmp_path, tmp_path / "text.onnx", tmp_path / "text.onnxtxt", "a\0", b"\xff"):
        assert codes(source) == ["model-unreadable"]
        with pytest.raises(checker.ValidationError) as caught:
            checker.check_model(source)
        assert isinstance(caught.value, ValueError)


def test_a_model_over_2_gib_is_checked_in_memory():
    model = model_from()
    shared = numpy_helper.from_array(np.zeros(2**24, np.uint8))
    for number in range(150):
        model.graph.initializer.append(shared)
        model.graph.initializer[-1].name = f"table{number}"
    assert model.ByteSize() > checker.MAXIMUM_PROTOBUF
    checker.check_model(model, full_check=True)
    model.graph.initializer[-1].dims[0] += 1
    assert codes(model) == ["tensor-data-size"]


@pytest.mark.parametrize(
    ("checksum", "expected"),
    [
        (hashlib.sha1(np.int64([4, 1]).tobytes()).hexdigest(), []),
        (hashlib.sha1(np.int64([4, 1]).tobytes()).hexdigest().upper(), []),
        (hashlib.sha1(np.int64([4]).tobytes()).hexdigest(), []),
        (hashlib.sha1(np.int64([4, 2]).tobytes()).hexdigest(), [("error", "external-data-checksum")]),
        ("abc", [("warning", "external-data-checksum-unknown")]),
    ],
)
def test_a_full_check_holds_the_data_to_its_checksum(tmp_path, checksum, expected):
    path = write(tmp_path, with_external_weight(location="data", checksum=checksum))

    def found(**options):
        return [(each.severity, each.code) for each in checker.diagnose(path, **options) if "checksum" in each.code]

    assert found(full_check=True) == expected
    assert found() == found(full_check=True, check_external_data_files=False) == []
