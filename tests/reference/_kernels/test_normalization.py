from itertools import product

import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers


@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax_and_its_kin_flatten_before_opset_13(op_type):
    for opset, axis, shape in product([11, 13], [0, 1, -1], [(2, 3, 4), (2, 0, 3)]):
        assert_like_onnxruntime(op_type, 50 * numbers(shape), opset=opset, axis=axis)


@pytest.mark.parametrize("shape", [(4, 3), (2, 3, 5), (2, 3, 4, 5)])
def test_batch_normalization_infers_and_trains(shape):
    inputs = numbers(shape), *[np.abs(numbers((3,), seed=seed)) for seed in range(4)]
    assert_like_onnxruntime("BatchNormalization", *inputs, epsilon=0.1)
    assert_like_onnxruntime("BatchNormalization", *inputs, training_mode=1, momentum=0.7, outputs=3, constants=())


def test_batch_normalization_that_is_not_spatial_has_parameters_for_each_feature():
    parameters = [np.abs(numbers((3, 4), seed=seed)) for seed in range(4)]
    assert_like_onnxruntime("BatchNormalization", numbers((2, 3, 4)), *parameters, opset=7, spatial=0)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 4e-3)])
def test_layer_normalization_gives_its_statistics_in_the_stash_type(axis, dtype, tolerance):
    x = numbers((2, 3, 8), dtype)
    scale, bias = numbers(x.shape[axis:], dtype, 1), numbers(x.shape[axis:], dtype, 2)
    assert_like_onnxruntime("LayerNormalization", x, scale, bias, axis=axis, outputs=3, atol=tolerance)
    assert_like_onnxruntime("RMSNormalization", x, scale, axis=axis, opset=23, atol=tolerance)


def test_a_large_mean_does_not_swamp_the_variance():
    [y] = run_node("LayerNormalization", np.float32([[10000, 10002]]), np.ones(2, np.float32))
    np.testing.assert_allclose(y, [[-1, 1]], 1e-4)


@pytest.mark.parametrize("shape", [(2, 6, 5), (1, 6, 3, 4), (2, 6, 30, 40)])
def test_instances_and_groups_are_normalized_apart(shape):
    inputs = numbers(shape), numbers((6,), seed=1), numbers((6,), seed=2)
    assert_like_onnxruntime("InstanceNormalization", *inputs)
    assert_like_onnxruntime("GroupNormalization", *inputs, num_groups=3)


def test_the_other_normalizations_are_onnxruntimes():
    x = numbers((2, 5, 3, 3))
    for size in (1, 3, 5):
        assert_like_onnxruntime("LRN", x, size=size, alpha=0.5)
    for p in (1, 2):
        assert_like_onnxruntime("LpNormalization", x * (x > 0), p=p, axis=2)
    assert_like_onnxruntime("MeanVarianceNormalization", x, axes=[1, 2])


def test_dropout_drops_only_in_training():
    x = numbers((1000,))
    assert_like_onnxruntime("Dropout", x, np.float32(0.5), outputs=2)
    y, mask = run_node("Dropout", x, np.float32(0.25), np.True_, outputs=2, seed=3)
    assert 700 < mask.sum() < 800
    np.testing.assert_allclose(y, x * mask / 0.75, 1e-6)
