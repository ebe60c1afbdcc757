import math

import ml_dtypes
import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_close, assert_like_onnxruntime, run_node
from support.operands import ODD_FLOATS, SHAPE_PAIRS, SHAPES, numbers

MATHS = "Abs Neg Sign Floor Ceil Round Reciprocal Sqrt Exp Log Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Atanh"


@pytest.mark.parametrize("op_type", [*MATHS.split(), "Asinh", "Acosh", "IsNaN", "IsInf"])
def test_a_function_of_one_input_is_onnxruntimes(op_type):
    for shape in SHAPES:
        assert_like_onnxruntime(op_type, numbers(shape))
    assert_like_onnxruntime(op_type, numbers((5,), np.float16), rtol=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("op_type", ["Add", "Sub", "Mul", "Div", "Min", "Max", "Equal", "Less", "GreaterOrEqual"])
def test_two_inputs_broadcast(op_type, dtype):
    for left, right in SHAPE_PAIRS:
        b = numbers(right, dtype, seed=1)
        assert_like_onnxruntime(op_type, numbers(left, dtype), np.where(b == 0, dtype(3), b))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erf_is_right_to_the_last_places(dtype):
    x = np.concatenate([np.linspace(-7, 7, 20001), np.geomspace(1e-30, 1, 300), ODD_FLOATS]).astype(dtype)
    [y] = run_node("Erf", x)
    np.testing.assert_allclose(y, [math.erf(each) for each in x.tolist()], rtol=3 * np.finfo(dtype).eps, atol=1e-44)
    assert (np.signbit(y) == np.signbit(x))[~np.isnan(x)].all()


@pytest.mark.parametrize("base", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("exponent", [np.float32, np.float64, np.int32, np.int64])
def test_a_power_has_the_type_of_its_base(base, exponent):
    for powers in (2, 3, [0, 1, 4], [[2]]):
        assert_like_onnxruntime("Pow", np.array([-3, 2, 5], base), np.array(powers, exponent))


def test_integer_powers_are_exact_and_may_be_negative():
    [y] = run_node("Pow", np.array([3, -1, 2, -3]), np.array([39, -3, -1, 39]))
    assert y.tolist() == [3**39, -1, 0, -(3**39)]


@pytest.mark.parametrize("fmod", [0, 1])
def test_the_sign_of_a_remainder_follows_fmod(fmod):
    assert_like_onnxruntime("Mod", np.array([7, -7, 7, -7]), np.array([3, 3, -3, -3]), fmod=fmod)


@pytest.mark.parametrize("op_type", ["Div", "Mod"])
def test_an_integer_divisor_of_zero_is_the_models_fault(op_type):
    with pytest.raises(EvaluationError, match="holds 0"):
        run_node(op_type, np.array([1, 2]), np.array([1, 0]))


@pytest.mark.parametrize("op_type", ["Add", "Sub", "Mul", "Div", "Max", "Mean", "Sum", "Pow"])
def test_bfloat16_is_rounded_once(op_type):
    a, b = (np.abs(numbers((9,), seed=seed)).astype(ml_dtypes.bfloat16) for seed in (0, 1))
    [wide] = run_node(op_type, a.astype(np.float32), b.astype(np.float32))
    assert_close(run_node(op_type, a, b), [wide.astype(a.dtype)], 0, 0)


def test_clip_takes_either_bound_in_every_version():
    x, low, high = numbers((3, 4)), np.float32(-0.5), np.float32(0.25)
    for bounds in [(), (low,), (None, high), (low, high), (high, low)]:
        assert_like_onnxruntime("Clip", x, *bounds)
    assert_like_onnxruntime("Clip", x, opset=7, min=0.0)


def test_where_broadcasts_all_three_inputs():
    assert_like_onnxruntime("Where", numbers((2, 1, 1)) > 0, numbers((3, 1)), numbers((4,)))
