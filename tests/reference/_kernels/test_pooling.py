import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers, window_attributes


def pooling(seed, dtype=np.float32):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, 4))
    kernel, attributes = window_attributes(rng, rank)
    if "pads" in attributes:
        attributes["ceil_mode"] = seed % 2
    else:  # ONNX Runtime crops where a stride is longer than the kernel.
        attributes["strides"] = np.minimum(attributes["strides"], kernel).tolist()
    return numbers((2, 3, *rng.integers(7, 12, rank)), dtype), {"kernel_shape": kernel, **attributes}


@pytest.mark.parametrize("seed", range(30))
def test_pooling_is_onnxruntimes(seed):
    x, attributes = pooling(seed)
    assert_like_onnxruntime("MaxPool", x, **attributes)
    assert_like_onnxruntime("AveragePool", x, count_include_pad=seed // 2 % 2, **attributes)
    assert_like_onnxruntime("LpPool", x, p=seed % 3 + 1, **attributes)


@pytest.mark.parametrize("seed", range(20))
def test_max_pool_gives_the_place_of_the_first_maximum(seed):
    x, attributes = pooling(seed, np.int8)
    assert_like_onnxruntime("MaxPool", x, outputs=2, storage_order=seed // 2 % 2, **attributes)


@pytest.mark.parametrize("op_type", ["MaxPool", "AveragePool"])
def test_a_window_may_be_as_large_as_the_image(op_type):
    assert_like_onnxruntime(op_type, numbers((1, 2, 30, 31)), kernel_shape=[30, 29], pads=[0, 1, 1, 0])


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_nan_is_the_maximum_of_its_windows(outputs):
    y = run_node("MaxPool", np.float32([[[1, np.nan, 2, 3]]]), kernel_shape=[2], outputs=outputs)[0]
    np.testing.assert_array_equal(y, [[[np.nan, np.nan, 3]]])


@pytest.mark.parametrize("op_type", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
def test_global_pooling_keeps_the_rank(op_type):
    for shape in [(2, 3, 5), (1, 2, 3, 4, 5)]:
        assert_like_onnxruntime(op_type, numbers(shape), opset=13)


def test_max_unpool_puts_the_maxima_back():
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    maxima, places = run_node("MaxPool", numbers((2, 3, 4, 6)), outputs=2, **window)
    assert_like_onnxruntime("MaxUnpool", maxima, places, **window)
    with pytest.raises(EvaluationError, match="must be below"):
        run_node("MaxUnpool", maxima, places - 100, **window)
