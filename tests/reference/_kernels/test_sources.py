import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node
from support.modeling import floats


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("bounds", [(0, 7, 2), (7, 0, -3), (3, 3, 1), (5, 0, 1), (-30000, 30000, 20000)])
def test_range_stops_before_its_limit(dtype, bounds):
    assert_like_onnxruntime("Range", *map(dtype, bounds))


@pytest.mark.parametrize("bounds", [(0, 1, 0.1), (0, 0.9, 0.3), (1, -1, -0.7)])
def test_range_counts_fractional_steps_as_inference_does(bounds):
    assert_like_onnxruntime("Range", *map(np.float32, bounds))


@pytest.mark.parametrize("bounds", [(0, 1, 0), (0, np.inf, 1), (np.nan, 1, 1)])
def test_a_range_without_an_end_is_the_models_fault(bounds):
    with pytest.raises(EvaluationError, match="range-step"):
        run_node("Range", *map(np.float32, bounds))


@pytest.mark.parametrize(("start", "end"), [(0, None), (1, -1), (-9, 9), (2, 1)])
def test_shape_clamps_its_bounds(start, end):
    assert_like_onnxruntime("Shape", floats(2, 3, 4), start=start, end=end)


@pytest.mark.parametrize("shape", [[], [0], [2, 3]])
def test_constant_of_shape_is_zero_by_default(shape):
    assert_like_onnxruntime("ConstantOfShape", np.array(shape, np.int64))


@pytest.mark.parametrize("k", [-5, -1, 0, 2])
def test_eye_like_shifts_its_diagonal(k):
    assert_like_onnxruntime("EyeLike", floats(3, 4), k=k, dtype=7)
