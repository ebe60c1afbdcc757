import ml_dtypes
import numpy as np
import onnx
import pytest

from fastonnx._limits import MAX_ARRAY_RANK
from fastonnx._proto import TensorProto
from fastonnx.numpy_helper import create_random_int, from_array, to_array, tobytes_little_endian
from support.arrays import DEFINED, NUMERIC, assert_identical, each, random_array, without_nan
from support.oracle import node_cases, ours

SHAPES = [(), (0,), (2, 0, 3), (1,), (2,), (3,), (5,), (3, 7), (2, 4, 32)]


def assert_reads_as_in_onnx(tensor):
    actual, expected = to_array(ours(tensor)), onnx.numpy_helper.to_array(tensor)
    assert_identical(actual, expected)
    assert actual.flags.writeable == expected.flags.writeable


@each(DEFINED)
def test_arrays_are_written_and_read_as_by_onnx(element):
    for shape in SHAPES:
        array = random_array(element, shape)
        expected = onnx.numpy_helper.from_array(array, "w")
        assert from_array(array, "w").SerializeToString() == expected.SerializeToString()
        assert_identical(to_array(from_array(array)), array)
        assert_reads_as_in_onnx(expected)


@each(DEFINED)
def test_typed_fields_are_read_as_by_onnx(element):
    for shape in SHAPES:
        values = without_nan(random_array(element, shape))
        assert_reads_as_in_onnx(onnx.helper.make_tensor("w", element.number, shape, values))


def test_every_tensor_of_the_node_cases_converts_as_in_onnx():
    tensors = arrays = 0
    for case in node_cases():
        constants = [attr.t for node in case.model.graph.node for attr in node.attribute if attr.HasField("t")]
        for tensor in (*case.tensors, *case.model.graph.initializer, *constants):
            assert_reads_as_in_onnx(tensor)
            tensors += 1
        for value in (*case.inputs, *case.outputs):
            if isinstance(value, np.ndarray):
                expected = onnx.numpy_helper.from_array(value)
                assert from_array(value).SerializeToString() == expected.SerializeToString(), case.name
                assert_reads_as_in_onnx(expected)
                arrays += 1
    assert tensors > 1000
    assert arrays > 7000


@each(DEFINED)
def test_strides_do_not_matter(element):
    array = random_array(element, (5, 6))
    for view in (array.T, array[::-1, ::2], array[:, 1], np.broadcast_to(array[0], (3, 6))):
        assert_identical(to_array(from_array(view)), view.copy())


@each([element for element in NUMERIC if element.bits > 8 and not element.needs_ml_dtypes])
def test_big_endian_arrays_are_stored_little_endian(element):
    array = random_array(element, (2, 3))
    swapped = array.astype(array.dtype.newbyteorder(">"))
    assert from_array(swapped) == from_array(array)
    assert tobytes_little_endian(swapped) == array.tobytes()


def test_bits_above_a_narrow_element_do_not_reach_its_neighbour():
    array = np.array([-1, 0, -8], np.int8).view(ml_dtypes.int4)
    assert from_array(array).raw_data == b"\x0f\x08"


def test_raw_data_is_viewed_and_not_copied():
    tensor = from_array(np.arange(100_000, dtype=np.float32))
    for held in (tensor, TensorProto.FromString(tensor.SerializeToString())):
        assert np.shares_memory(to_array(held), to_array(held))
        with pytest.raises(ValueError, match="WRITEABLE"):
            to_array(held).setflags(write=True)


@pytest.mark.parametrize("count", [4, 1 << 21])
def test_a_tensor_and_its_arrays_do_not_change_each_other(count):
    array = np.ones(count, np.float32)
    tensor = from_array(array)
    array[:] = 2
    view = to_array(tensor)
    tensor.raw_data = array.tobytes()
    assert (view == 1).all()

    typed = TensorProto(data_type=TensorProto.FLOAT, dims=[1], float_data=[1])
    to_array(typed)[0] = 5
    assert list(typed.float_data) == [1]


def test_text_and_bytes_arrays_become_string_tensors():
    encoded = [b"cat", "thé".encode(), b""]
    for array in (np.array(["cat", "thé", ""]), np.array(encoded), np.array(["cat", encoded[1], ""], object)):
        assert list(from_array(array).string_data) == encoded


def test_a_string_keeps_its_trailing_nulls():
    assert to_array(from_array(np.array(["a\0"], object))).tolist() == ["a\0"]


def test_an_object_that_is_no_string_is_refused():
    with pytest.raises(NotImplementedError, match="int"):
        from_array(np.array(["a", 1], object))


def test_a_tensor_marked_external_is_read_from_memory_until_it_is_saved():
    tensor = from_array(np.arange(3), "w")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="w.bin")
    assert to_array(tensor).tolist() == [0, 1, 2]
    tensor.ClearField("raw_data")
    with pytest.raises(ValueError, match=r"w\.bin.* is missing"):
        to_array(tensor)


@each(NUMERIC)
@pytest.mark.parametrize("surplus", [-1, 1])
def test_the_wrong_amount_of_data_names_the_tensor(element, surplus):
    raw = {"raw_data": bytes(element.byte_size(9) + surplus)}
    typed = {element.field: [0] * (element.field_size(9) + surplus)}
    for data in (raw, typed):
        with pytest.raises(ValueError, match=r"'fc_bias' has \d+ .* \(shape \[3, 3\]\) need"):
            to_array(TensorProto(name="fc_bias", data_type=element.number, dims=[3, 3], **data))


@pytest.mark.parametrize(
    ("fields", "error", "cause"),
    [
        ({"data_type": 0}, TypeError, "UNDEFINED"),
        ({"data_type": 99}, KeyError, "unknown element type 99"),
        ({"data_type": 1, "dims": [-1, -1], "float_data": [1]}, ValueError, "negative"),
        ({"data_type": 22, "dims": [2**40, 2**40], "raw_data": b"a"}, ValueError, "1 bytes"),
        ({"data_type": 1, "dims": [0, 2**62, 2**62]}, ValueError, "cannot have the shape"),
        ({"data_type": 1, "dims": [1] * (MAX_ARRAY_RANK + 1), "float_data": [1]}, ValueError, "at most"),
        ({"data_type": 8, "dims": [2], "string_data": [b"a"]}, ValueError, "string_data"),
        ({"data_type": 8, "string_data": [b"\xff"]}, UnicodeDecodeError, "not UTF-8"),
    ],
)
def test_a_bad_tensor_is_named_with_the_cause(fields, error, cause):
    with pytest.raises(error, match=f"'fc_bias'.*{cause}"):
        to_array(TensorProto(name="fc_bias", **fields))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_random_integers_match_onnx(dtype):
    assert_identical(create_random_int((3, 50), dtype, 7), onnx.numpy_helper.create_random_int((3, 50), dtype, 7))


def test_random_integers_need_an_integer_type():
    with pytest.raises(TypeError, match="float32"):
        create_random_int((1,), np.float32)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_of_a_packed_type_is_stored_as_an_array_is():
    array = np.arange(9).reshape(3, 3).astype(ml_dtypes.uint4)
    assert from_array(np.asmatrix(array)) == from_array(array)
