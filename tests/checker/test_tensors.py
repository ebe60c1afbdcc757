import numpy as np
import pytest

from fastonnx import TensorProto, checker, helper, numpy_helper
from support.arrays import DEFINED, NUMERIC, each, random_array
from support.checking import errors_of, model_from, sparse_tensor


def code_of(check, message):
    try:
        check(message)
    except checker.ValidationError as error:
        return error.code
    return None


def tensor_code(**fields):
    return code_of(checker.check_tensor, TensorProto(**fields))


@each(NUMERIC)
def test_raw_data_must_have_exactly_the_size_of_the_shape(element):
    for shape in [(), (0, 3), (1,), (7,), (2, 3), (5000,)]:
        tensor = numpy_helper.from_array(random_array(element, shape))
        checker.check_tensor(tensor)
        data = tensor.raw_data
        for wrong in {data[:-1], data + b"\0"} - {data}:
            tensor.raw_data = wrong
            assert code_of(checker.check_tensor, tensor) == "tensor-data-size"


@each(DEFINED)
def test_a_typed_field_must_have_exactly_the_size_of_the_shape(element):
    tensor = helper.make_tensor("t", element.number, [7], random_array(element, (7,)))
    checker.check_tensor(tensor)
    values = getattr(tensor, element.field)
    values.append(values[0])
    assert code_of(checker.check_tensor, tensor) == "tensor-data-size"
    del values[-2:]
    assert code_of(checker.check_tensor, tensor) == "tensor-data-size"


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("required-field-missing", {}),
        ("data-type-invalid", {"data_type": 0}),
        ("data-type-invalid", {"data_type": 99}),
        ("tensor-shape-invalid", {"data_type": 1, "dims": [-1, 0]}),
        ("tensor-shape-invalid", {"data_type": 1, "dims": [2**62] * 10_000}),
        ("tensor-shape-invalid", {"data_type": 1, "dims": [2], "segment": {"begin": 1, "end": 3}}),
        (None, {"data_type": 1, "dims": [4], "segment": {"begin": 1, "end": 3}, "float_data": [1, 2]}),
        ("tensor-data-field", {"data_type": 1, "int32_data": [1]}),
        ("tensor-data-field", {"data_type": 1, "float_data": [1], "raw_data": bytes(4)}),
        ("tensor-data-field", {"data_type": TensorProto.STRING, "raw_data": b"a"}),
        ("tensor-data-padding", {"data_type": TensorProto.FLOAT6E2M3, "raw_data": b"\x40"}),
        ("tensor-data-padding", {"data_type": TensorProto.FLOAT6E2M3, "int32_data": [-1]}),
    ],
)
def test_each_fault_of_a_tensor_has_its_code(code, fields):
    assert tensor_code(**fields) == code


@pytest.mark.parametrize(
    "wrong",
    [
        {"raw_data": b"\x01\x01"},
        {"raw_data": b"\x41"},
        {"raw_data": b"\x01", "dims": [2]},
        {"raw_data": b"\x01", "segment": {}},
        {"raw_data": b"\x01", "data_location": TensorProto.EXTERNAL},
        {"raw_data": b"\x01", "int32_data": [1]},
    ],
)
def test_a_sound_tensor_does_not_vouch_for_a_similar_broken_one(wrong):
    for data_type in [TensorProto.FLOAT6E2M3] + [TensorProto.UINT8] * (wrong["raw_data"] != b"\x41"):
        model = model_from("g () => () {}")
        model.ir_version = 14
        for name, fields in [("sound", {"raw_data": b"\x01"}), ("broken", wrong)]:
            tensor = model.graph.initializer.add(name=name, data_type=data_type, **fields)
            model.graph.node.append(helper.make_node("Constant", [], [f"{name}_too"], value=tensor))
        for form in (model, model.SerializeToString()):
            assert [error.field for error in errors_of(form)] == [
                "graph.initializer[1]",
                "graph.node[1].attribute[0].t",
            ]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        (None, {}),
        (None, {"indices": [0, 2, 1, 0], "index_shape": [2, 2]}),
        (None, {"indices": [], "count": 0}),
        (None, {"dims": [2**62, 2**62]}),
        ("sparse-shape", {"dims": []}),
        ("sparse-shape", {"dims": [6, 0]}),
        ("sparse-indices", {"indices": [1, 6]}),
        ("sparse-indices", {"indices": [-1, 2]}),
        ("sparse-indices", {"indices": [4, 1]}),
        ("sparse-indices", {"indices": [4, 4]}),
        ("sparse-indices", {"indices": [1]}),
        ("sparse-indices", {"dims": [1]}),
        ("sparse-indices", {"indices": [0, 0, 0, 3], "index_shape": [2, 2]}),
        ("sparse-indices", {"indices": [1, 0, 0, 2], "index_shape": [2, 2]}),
        ("sparse-indices", {"indices": [0, 1], "index_shape": [2, 1]}),
    ],
)
def test_sparse_indices_must_ascend_within_the_dense_shape(code, arguments):
    assert code_of(checker.check_sparse_tensor, sparse_tensor(**arguments)) == code


def test_a_sparse_tensor_needs_flat_values_and_int64_indices():
    no_values, no_indices, square, narrow = (sparse_tensor() for _ in range(4))
    no_values.ClearField("values")
    no_indices.ClearField("indices")
    square.values.dims.append(1)
    narrow.indices.CopyFrom(numpy_helper.from_array(np.int32([1, 4])))
    codes = [code_of(checker.check_sparse_tensor, sparse) for sparse in (no_values, no_indices, square, narrow)]
    assert codes == ["required-field-missing", "sparse-indices", "sparse-shape", "sparse-indices"]


def test_sparse_indices_are_compared_across_blocks():
    indices = np.arange(2**20 + 1)
    indices[-1] -= 1
    values = numpy_helper.from_array(np.ones(len(indices), np.uint8))
    with pytest.raises(checker.ValidationError, match="value 1,048,576 does not come after"):
        checker.check_sparse_tensor(helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2**21]))
