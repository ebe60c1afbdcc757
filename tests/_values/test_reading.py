import itertools
import tracemalloc

import numpy as np
import pytest

from fastonnx import helper, numpy_helper
from fastonnx._element_types import INT4
from fastonnx._proto import TensorProto
from fastonnx._values.reading import TensorReader
from support.arrays import NUMERIC, assert_identical, each, random_array, without_nan


def stored(array, storage, folder):
    tensor = numpy_helper.from_array(array, "w")
    if storage == "typed":
        field = helper.tensor_dtype_to_field(tensor.data_type)
        tensor = helper.make_tensor("w", tensor.data_type, array.shape, array)
        assert len(getattr(tensor, field))
    elif storage == "external":
        (folder / "w.bin").write_bytes(b"abc" + tensor.raw_data + b"tail")
        for key, value in {"location": "w.bin", "offset": 3, "length": len(tensor.raw_data)}.items():
            tensor.external_data.add(key=key, value=str(value))
        tensor.data_location = TensorProto.EXTERNAL
        tensor.ClearField("raw_data")
    return tensor


@each(NUMERIC)
@pytest.mark.parametrize("storage", ["raw", "typed", "external"])
def test_every_range_and_block_size_gives_the_elements(element, storage, tmp_path):
    array = without_nan(random_array(element, [11]))
    tensor = stored(array, storage, tmp_path)
    before = tensor.SerializeToString()
    reader = TensorReader(tensor, tmp_path)
    for start, stop in itertools.combinations_with_replacement(range(12), 2):
        assert_identical(reader.read(start, stop), array[start:stop])
    blocks = list(reader.blocks(3))
    assert [block.size for block in blocks] == [3, 3, 3, 2]
    assert_identical(np.concatenate(blocks), array)
    assert_identical(numpy_helper.to_array(tensor, str(tmp_path)), array)
    assert tensor.SerializeToString() == before


def test_strings_come_as_bytes_even_if_they_are_not_text():
    tensor = helper.make_tensor("s", TensorProto.STRING, [3], [b"\xff", "a", b""])
    assert [block.tolist() for block in TensorReader(tensor).blocks(2)] == [[b"\xff", b"a"], [b""]]


@pytest.mark.parametrize(("start", "stop"), [(-1, 2), (2, 1), (0, 4)])
def test_a_range_outside_the_tensor_is_refused(start, stop):
    with pytest.raises(IndexError, match="outside"):
        TensorReader(numpy_helper.from_array(np.ones(3))).read(start, stop)


def test_streaming_holds_one_block_at_a_time(tmp_path):
    tensor = stored(np.ones(1 << 23, INT4.dtype), "external", tmp_path)
    reader = TensorReader(tensor, tmp_path)
    tracemalloc.start()
    try:
        total = sum(np.count_nonzero(block.view(np.uint8)) for block in reader.blocks(1 << 16))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert total == 1 << 23
    assert peak < 1 << 20
