import subprocess
import sys

import numpy as np
import onnx
import onnx._mapping
import pytest

from fastonnx import _mapping
from fastonnx._element_types import ELEMENT_TYPES, element_type_of, type_name
from support.arrays import DEFINED, NUMERIC, each


def test_the_table_has_the_names_and_numbers_of_onnx():
    assert {element.name: number for number, element in ELEMENT_TYPES.items()} == dict(
        onnx.TensorProto.DataType.items()
    )


def test_the_mapping_module_matches_onnx():
    assert dict(_mapping.TENSOR_TYPE_MAP) == onnx._mapping.TENSOR_TYPE_MAP
    assert 0 not in _mapping.TENSOR_TYPE_MAP


@each(NUMERIC)
def test_sizes_match_what_onnx_stores(element):
    for count in range(10):
        array = np.ones(count, element.dtype)
        assert element.byte_size(count) == len(onnx.numpy_helper.from_array(array).raw_data)
        typed = onnx.helper.make_tensor("t", element.number, [count], array)
        assert element.field_size(count) == len(getattr(typed, element.field))


@each(DEFINED)
def test_a_dtype_leads_back_to_its_element_type(element):
    assert element_type_of(element.dtype) is element


@pytest.mark.parametrize("dtype", ["M8[s]", "V4", [("a", "f4")]])
def test_a_dtype_that_onnx_lacks_is_refused(dtype):
    with pytest.raises(ValueError, match="Unable to convert"):
        element_type_of(np.dtype(dtype))


def test_an_unknown_number_still_has_a_name():
    assert (type_name(17), type_name(99)) == ("float8e4m3fn", "type 99")


def test_ml_dtypes_is_imported_only_by_a_type_that_needs_it():
    script = """
import sys
import numpy as np
from fastonnx import helper, numpy_helper
numpy_helper.to_array(numpy_helper.from_array(np.ones(3, np.float16)))
numpy_helper.to_array(helper.make_tensor("t", 10, [1], [1.0]))
numpy_helper.saturate_cast(np.ones(3), np.float16)
[helper.tensor_dtype_to_string(number) for number in helper.get_all_tensor_dtypes()]
print("ml_dtypes" in sys.modules)
helper.tensor_dtype_to_np_dtype(16)
print("ml_dtypes" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]
