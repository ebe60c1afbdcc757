import ml_dtypes
import numpy as np
import pytest

from fastonnx import TensorProto
from fastonnx._element_types import FLOAT8E8M0
from fastonnx.reference import EvaluationError
from support.arrays import DEFINED, assert_identical, each
from support.evaluating import assert_like_onnxruntime, run_node

REAL = [element for element in DEFINED if element.kind != "complex"]


@each(REAL)
def test_every_type_becomes_every_other(element):
    [x] = run_node("Cast", np.float32([1, 1]), to=element.number, opset=28)
    for target in REAL:
        for shaped in (x, x[0, ...], x[:0]):
            [y] = run_node("Cast", shaped, to=target.number, opset=28)
            assert (y.dtype, y.shape) == (target.dtype, shaped.shape)
            assert np.all(y == "1" if target.kind == "string" else y.astype(np.float32) == 1), target


@pytest.mark.parametrize(
    "x",
    [np.float32([1, 0.1, 1e20, 1e-7, np.nan, -np.inf, 314.15926]), np.float16([0.1]), np.array([True]), np.int8([-3])],
)
def test_numbers_are_spelled_as_in_onnxruntime(x):
    assert_like_onnxruntime("Cast", x, to=TensorProto.STRING)


@pytest.mark.parametrize("to", ["INT64", "UINT8", "BOOL", "FLOAT", "DOUBLE", "FLOAT16"])
def test_strings_and_large_integers_are_read_as_in_onnxruntime(to):
    number = TensorProto.DataType.Value(to)
    assert_like_onnxruntime("Cast", np.array(["1", "100.5", " 2", "-3", "0", "9007199254740993"], object), to=number)
    assert_like_onnxruntime("Cast", np.array([200, -70000, 0] * 10_000), to=number)


def test_a_string_that_is_no_number_is_named():
    with pytest.raises(EvaluationError, match='"x0" holds "one", which is no float'):
        run_node("Cast", np.array(["one"], object), to=TensorProto.FLOAT)


@pytest.mark.parametrize(("opset", "expected"), [(23, np.nan), (24, 240)])
def test_infinity_saturates_in_every_8_bit_float_from_opset_24(opset, expected):
    [y] = run_node("Cast", np.float32([np.inf, 1e9]), to=TensorProto.FLOAT8E4M3FNUZ, opset=opset)
    np.testing.assert_array_equal(y.astype(np.float32), [expected, 240])


@pytest.mark.parametrize(("saturate", "codes"), [(1, [0, 254, 255, 129]), (0, [255, 255, 255, 129])])
def test_powers_of_two_follow_the_specifications_table(saturate, codes):
    [y] = run_node("Cast", np.float32([0, np.inf, np.nan, 3]), to=FLOAT8E8M0.number, saturate=saturate, opset=24)
    assert y.view(np.uint8).tolist() == codes


def test_bit_cast_keeps_the_bits():
    assert_identical(
        run_node("BitCast", np.array(1, ml_dtypes.bfloat16), to=TensorProto.UINT16, opset=26)[0],
        np.array(0x3F80, np.uint16),
    )
