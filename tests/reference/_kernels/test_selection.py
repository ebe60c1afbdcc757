import ml_dtypes
import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node
from support.modeling import floats


def drawn(low, high, *shape):
    return np.random.default_rng(sum(shape)).integers(low, high, shape)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(3, 3, 3), (2, 1, 3), (2, 0, 3)])
def test_elements_are_gathered_and_scattered_by_smaller_indices_too(axis, shape):
    data, indices = floats(3, 3, 3), drawn(-3, 3, *shape)
    assert_like_onnxruntime("GatherElements", data, indices, axis=axis)
    for reduction in ("add", "mul", "max", "min"):
        assert_like_onnxruntime("ScatterElements", data, indices, floats(*shape), axis=axis, reduction=reduction)


@pytest.mark.parametrize(
    ("shape", "batch_dims"),
    [((1,), 0), ((3,), 0), ((4, 2), 0), ((0, 2), 0), ((2, 2), 1), ((2, 5, 1), 1), ((2, 3, 1), 2)],
)
def test_tuples_address_slices_within_each_batch(shape, batch_dims):
    data, indices = floats(2, 3, 4), drawn(-2, 2, *shape)
    assert_like_onnxruntime("GatherND", data, indices, batch_dims=batch_dims)
    if not batch_dims:
        assert_like_onnxruntime(
            "ScatterND", data, indices, floats(*shape[:-1], *data.shape[shape[-1] :]), reduction="add"
        )


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "GatherND"])
def test_an_index_out_of_range_is_the_models_fault(operator):
    indices = np.full((2000, 1), 3)  # Too many for the shape rule to follow.
    with pytest.raises(EvaluationError, match='"x1" hold 3, but axis 0 of "x0" has 3 elements'):
        run_node(operator, floats(3, 1), indices)


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_unique_finds_elements_or_slices(is_sorted, axis):
    numbers = drawn(0, 2, 9, 3)
    for x in (numbers, numbers.astype(np.float32), numbers.astype(str).astype(object)):
        assert_like_onnxruntime("Unique", x, outputs=4, sorted=is_sorted, axis=axis)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("k", [0, 2, 40])
@pytest.mark.parametrize("axis", [0, -1])
def test_top_k_gives_the_earlier_of_equal_elements_first(largest, k, axis):
    for x in (floats(40, 41), drawn(-3, 3, 40, 41), drawn(-3, 3, 40, 41).astype(np.float32)):
        assert_like_onnxruntime("TopK", x, np.array([k]), outputs=2, largest=largest, axis=axis)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint64, np.float16, ml_dtypes.bfloat16])
def test_top_k_orders_every_type(dtype):
    values, indices = run_node("TopK", np.array([1, 0, 100, 7]).astype(dtype), np.array([3]), outputs=2, opset=24)
    assert (values.dtype, indices.tolist()) == (dtype, [2, 3, 0])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot_counts_negative_indices_from_the_back_and_ignores_those_outside(axis):
    assert_like_onnxruntime("OneHot", drawn(-6, 6, 3, 4), np.array(4), np.float32([-1, 5]), axis=axis)


@pytest.mark.parametrize("k", [-9, -1, 0, 2, 9])
@pytest.mark.parametrize("upper", [0, 1])
def test_trilu_keeps_one_side_of_a_diagonal(k, upper):
    assert_like_onnxruntime("Trilu", floats(2, 3, 4), np.array(k), upper=upper)


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("length", [0, 2, 3, 20])
def test_compress_takes_a_condition_of_any_length(axis, length):
    assert_like_onnxruntime("Compress", floats(3, 3), np.arange(length) % 3 != 1, axis=axis)


def test_non_zero_and_reverse_sequence():
    assert_like_onnxruntime("NonZero", drawn(0, 2, 3, 4))
    assert_like_onnxruntime("NonZero", floats(0, 2))
    assert_like_onnxruntime("ReverseSequence", floats(4, 3, 2), np.array([0, 2, 4]))
    assert_like_onnxruntime("ReverseSequence", floats(3, 4), np.array([1, 3, 4]), batch_axis=0, time_axis=1)
