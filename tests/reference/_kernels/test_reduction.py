from itertools import product

import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers

KINDS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_reduction_takes_its_axes_either_way(kind):
    x = np.abs(numbers((2, 3, 4)))
    for axes, keepdims in product([None, [1], [-1, 0]], [0, 1]):
        assert_like_onnxruntime(f"Reduce{kind}", x, axes and np.array(axes), keepdims=keepdims)
        assert_like_onnxruntime(f"Reduce{kind}", x, opset=11, keepdims=keepdims, axes=axes)
    assert_like_onnxruntime(f"Reduce{kind}", np.float32(2))
    assert_like_onnxruntime(f"Reduce{kind}", x[:0], np.array([1]))


@pytest.mark.parametrize("kind", ["L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"])
def test_integers_keep_their_type_and_round_toward_zero(kind):
    assert_like_onnxruntime(f"Reduce{kind}", numbers((9, 3), np.int32), np.array([1]))


def test_log_sum_exp_survives_large_and_infinite_terms():
    x = np.float32([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]])
    [y] = run_node("ReduceLogSumExp", x, np.array([1]), keepdims=0)
    np.testing.assert_allclose(y, [1000 + np.log(2), -np.inf, np.inf])


@pytest.mark.parametrize("op_type", ["ArgMax", "ArgMin"])
def test_of_equal_extremes_the_first_or_the_last_is_chosen(op_type):
    x = numbers((4, 5, 6), np.int32) // 5
    for axis, keepdims, last in product([0, -1], [0, 1], [0, 1]):
        assert_like_onnxruntime(op_type, x, axis=axis, keepdims=keepdims, select_last_index=last)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_running_sum_may_be_exclusive_or_reversed(dtype):
    for shape, axis, exclusive, reverse in product([(3, 4), (0, 1)], [0, -1], [0, 1], [0, 1]):
        assert_like_onnxruntime("CumSum", numbers(shape, dtype), np.array(axis), exclusive=exclusive, reverse=reverse)
