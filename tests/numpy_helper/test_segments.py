import numpy as np
import pytest

from fastonnx import helper
from fastonnx._proto import TensorProto
from fastonnx.numpy_helper import from_array, join_segments, split_segments, to_array
from support.arrays import DEFINED, each, random_array


def segment(begin, end, name="w", total=6):
    tensor = helper.make_tensor(name, TensorProto.INT64, [end - begin], range(begin, end))
    tensor.dims[:] = [total]
    tensor.segment.begin, tensor.segment.end = begin, end
    return tensor


@each(DEFINED)
@pytest.mark.parametrize("size", [1, 3, 4, 21, 100])
def test_segments_hold_their_elements_and_join_in_any_order(element, size):
    array = random_array(element, (3, 7))
    tensor = from_array(array, "w")
    tensor.doc_string = "kept"
    segments = split_segments(tensor, size)
    assert [part.segment.begin for part in segments] == list(range(0, 21, size))
    for part in segments:
        expected = from_array(array.ravel()[part.segment.begin : part.segment.end])
        assert (list(part.dims), part.raw_data) == ([3, 7], expected.raw_data)
        assert list(part.string_data) == list(expected.string_data)
    assert join_segments(reversed(segments)) == tensor


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_tensors_are_one_readable_segment(shape):
    tensor = from_array(np.ones(shape))
    [only] = split_segments(tensor, 4)
    assert to_array(only).shape == shape
    assert join_segments([only]) == tensor


def test_segments_share_raw_data_with_the_tensor():
    tensor = from_array(np.arange(100_000))
    [only] = split_segments(tensor, 100_000)
    assert np.shares_memory(to_array(only), to_array(tensor))


def test_segments_in_typed_fields_are_joined():
    assert to_array(join_segments([segment(4, 6), segment(0, 4)])).tolist() == list(range(6))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([], "no segments"),
        ([(0, 2), (3, 6)], "'w' has no segment for elements 2 to 3"),
        ([(0, 2, "w", 2**60)], f"'w' has no segment for elements 2 to {2**60}"),
        ([(0, 4), (3, 6)], "'w' has segments that overlap at element 3"),
        ([(0, 3), (3, 6, "other")], "differ in name"),
        ([(0, 3), (3, 7)], "outside its 6 elements"),
    ],
)
def test_segments_that_do_not_make_one_tensor_are_refused(parts, cause):
    with pytest.raises(ValueError, match=cause):
        join_segments(segment(*part) for part in parts)


def test_reading_one_of_several_segments_says_what_to_do():
    with pytest.raises(ValueError, match=r"'w'.*join_segments"):
        to_array(segment(0, 2))


def test_the_segment_size_must_be_positive():
    with pytest.raises(ValueError, match="max_elements"):
        split_segments(from_array(np.ones(2)), 0)
