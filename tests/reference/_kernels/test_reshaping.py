import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime


def numbered(*shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize(
    ("shape", "target"),
    [((2, 3, 4), [0, -1]), ((2, 3, 4), [4, -1, 2]), ((1,), []), ((0, 6), [-1, 3])],
)
def test_reshape_copies_zeros_and_fills_in_one_size(shape, target):
    assert_like_onnxruntime("Reshape", numbered(*shape), np.array(target, np.int64))


@pytest.mark.parametrize("axes", [[0], [2], [-1], [-3], [3, 0], []])
def test_unsqueeze_counts_axes_in_its_result(axes):
    assert_like_onnxruntime("Unsqueeze", numbered(2, 3), np.array(axes, np.int64))


@pytest.mark.parametrize("axes", [None, [0], [-1, 0]])
def test_squeeze_drops_axes_of_one(axes):
    assert_like_onnxruntime("Squeeze", numbered(1, 3, 1), axes)
    assert_like_onnxruntime("Squeeze", numbered(1, 3, 1), opset=11, axes=axes)


@pytest.mark.parametrize("target", [[2, 1, 4], [1], [0, 3, 1], []])
def test_expand_broadcasts_both_ways(target):
    assert_like_onnxruntime("Expand", numbered(3, 1), np.array(target, np.int64))


@pytest.mark.parametrize("axis", [-2, 0, 1, 3])
def test_flatten_keeps_empty_axes(axis):
    assert_like_onnxruntime("Flatten", numbered(2, 0, 3), axis=axis)
