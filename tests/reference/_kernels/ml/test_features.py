from functools import partial

import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support import evaluating

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="ai.onnx.ml")


@pytest.mark.parametrize("shape", [(3,), (5, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.int32])
def test_features_are_onnxruntimes(shape, dtype):
    x = np.random.default_rng(0).integers(-3, 3, shape).astype(dtype)
    assert_like_onnxruntime("ArrayFeatureExtractor", x, np.int64([[2], [0]]))
    assert_like_onnxruntime("Scaler", x, offset=[1.0, 2.0, 3.0], scale=[0.5, 0.0, 2.0])
    assert_like_onnxruntime("Scaler", x, offset=[1.0], scale=[0.5])
    assert_like_onnxruntime("FeatureVectorizer", x, x, inputdimensions=[2, 5])
    for norm in ("MAX", "L1", "L2"):
        assert_like_onnxruntime("Normalizer", x, norm=norm)
        assert_like_onnxruntime("Normalizer", 0 * x, norm=norm)


def test_missing_values_are_imputed():
    x = np.float32([[np.nan, 1], [2, np.nan]])
    assert_like_onnxruntime("Imputer", x, imputed_value_floats=[7.0, 8.0], replaced_value_float=np.nan)
    assert_like_onnxruntime("Imputer", x, imputed_value_floats=[7.0], replaced_value_float=1.0)
    assert_like_onnxruntime("Imputer", np.int64([[0, 1]]), imputed_value_int64s=[7], replaced_value_int64=1)


def test_the_threshold_itself_is_binarized_to_zero():
    assert_like_onnxruntime("Binarizer", np.float32([0, 0.1, 0.2]), threshold=0.1)


def test_a_feature_that_is_not_there_is_refused():
    with pytest.raises(EvaluationError, match="hold 3"):
        evaluating.run_node("ArrayFeatureExtractor", np.float32([[1, 2]]), np.int64([3]), domain="ai.onnx.ml")
