from functools import partial

import numpy as np
import pytest

from support import evaluating
from support.operands import numbers

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="ai.onnx.ml")
each_transform = pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"])
X = numbers((20, 3)) / 2


def floats(count, seed=0):
    return np.random.default_rng([count, seed]).uniform(-1, 1, count).tolist()


def labels(count, as_strings):
    return {"classlabels_strings": list("wxyz"[:count])} if as_strings else {"classlabels_ints": [9, 4, 6, 1][:count]}


@each_transform
@pytest.mark.parametrize(("rows", "classes"), [(1, 2), (2, 2), (3, 3)])
def test_linear_models_are_onnxruntimes(rows, classes, transform):
    attributes = {"coefficients": floats(3 * rows), "intercepts": floats(rows), "post_transform": transform}
    for x in (X, X[0]):
        assert_like_onnxruntime("LinearRegressor", x, targets=rows, **attributes)
        assert_like_onnxruntime("LinearClassifier", x, outputs=2, **labels(classes, x.ndim == 1), **attributes)


@each_transform
@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_support_vector_classifiers_are_onnxruntimes(kernel, classes, transform):
    counts, pairs = [2, 3, 1, 2][:classes], classes * (classes - 1) // 2
    attributes = {
        "kernel_type": kernel,
        "kernel_params": [0.3, 0.5, 2.0],
        "rho": floats(pairs),
        "post_transform": transform,
    }
    attributes |= {"coefficients": floats(sum(counts) * (classes - 1)), "support_vectors": floats(sum(counts) * 3, 1)}
    attributes |= {"vectors_per_class": counts, "outputs": 2, **labels(classes, kernel == "RBF")}
    assert_like_onnxruntime("SVMClassifier", X, **attributes)
    assert_like_onnxruntime("SVMClassifier", X, prob_a=floats(pairs, 2), prob_b=floats(pairs, 3), **attributes)


@each_transform
@pytest.mark.parametrize("positive", [False, True])
def test_a_classifier_without_support_vectors_is_linear(positive, transform):
    classes = 3  # Of two, ONNX Runtime may choose the one with the lower score.
    weights = np.array(floats(3 * classes))
    attributes = {
        "coefficients": (abs(weights) if positive else weights).tolist(),
        "rho": [0.2],
        "post_transform": transform,
    }
    assert_like_onnxruntime(
        "SVMClassifier", X, outputs=2, kernel_params=[0.0] * 3, **labels(classes, False), **attributes
    )


@each_transform
@pytest.mark.parametrize(("vectors", "one_class"), [(0, 0), (4, 0), (4, 1)])
def test_support_vector_regression_is_onnxruntimes(vectors, one_class, transform):
    attributes = {"support_vectors": floats(3 * vectors), "kernel_type": "RBF"} if vectors else {}
    attributes |= {"coefficients": floats(vectors or 3), "kernel_params": [0.3, 0.0, 0.0], "post_transform": transform}
    assert_like_onnxruntime("SVMRegressor", X, n_supports=vectors, one_class=one_class, rho=[0.1], **attributes)
