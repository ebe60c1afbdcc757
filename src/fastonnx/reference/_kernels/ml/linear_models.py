"""Linear models and support vector machines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels._registry import Array, Compute
from fastonnx.reference._kernels._special import logistic
from fastonnx.reference._kernels.ml._domain import prepared
from fastonnx.reference._kernels.ml._scores import transformed

_LEAST_PROBABILITY = 1e-7
_COUPLING_ROUNDS = 100
_COUPLING_TOLERANCE = 0.005


def _samples(x: Array) -> Array:
    if x.ndim not in (1, 2):
        raise Contradiction("rank", f"input {{0}} has rank {x.ndim}, but must have rank 1 or 2")
    return np.atleast_2d(x).astype(np.float32, copy=False)


def _labels(numbers: Sequence[int], strings: Sequence[str]) -> Array:
    return np.array(strings, object) if strings else np.array(numbers, np.int64)


def _matrix(name: str, values: Sequence[float], rows: int) -> Array:
    if rows < 1 or len(values) % rows:
        raise Contradiction("attribute-length", f"{name} has {len(values)} values, which do not make {rows} rows")
    return np.array(values, np.float32).reshape(rows, -1)


def _affine(coefficients: Sequence[float], intercepts: Sequence[float], outputs: int) -> Callable[[Array], Array]:
    weights = np.array(coefficients, np.float32)
    bias = np.array(intercepts if len(intercepts) == outputs else [0], np.float32)

    def scores(x: Array) -> Array:
        x = _samples(x)
        return x @ weights[: outputs * x.shape[1]].reshape(outputs, x.shape[1]).T + bias

    return scores


@prepared("LinearRegressor")
def linear_regressor(
    *,
    coefficients: Sequence[float] = (),
    intercepts: Sequence[float] = (),
    post_transform: str = "NONE",
    targets: int = 1,
) -> Compute:
    scores = _affine(coefficients, intercepts, targets)
    return lambda x: _transformed_columns(scores(x), post_transform)


def _transformed_columns(scores: Array, post_transform: str) -> Array:
    """As in ONNX Runtime, a single column is changed only by PROBIT."""
    return transformed(scores, post_transform) if scores.shape[1] > 1 or post_transform == "PROBIT" else scores


def _of_both_classes(score: Array, post_transform: str) -> Array:
    """Two columns from that of the second class."""
    pair = np.hstack([-score if post_transform == "LOGISTIC" else 1 - score, score])
    return pair if post_transform.startswith("SOFTMAX") else transformed(pair, post_transform)


@prepared("LinearClassifier")
def linear_classifier(
    *,
    coefficients: Sequence[float],
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    intercepts: Sequence[float] = (),
    post_transform: str = "NONE",
) -> Compute:
    labels = _labels(classlabels_ints, classlabels_strings)
    outputs = len(intercepts) or len(labels)
    if outputs > len(labels) or (outputs == 1 and len(labels) != 2):
        raise Contradiction("attribute-length", f"there are {outputs} intercepts, but {len(labels)} labels")
    scored = _affine(coefficients, intercepts, outputs)

    def classify(x: Array) -> tuple[Array, Array]:
        scores = scored(x)
        if outputs > 1:
            return labels[scores.argmax(1)], transformed(scores, post_transform)
        return labels[(scores[:, 0] > 0).astype(np.intp)], _of_both_classes(scores, post_transform)

    return classify


def _similarity(vectors: Array, kernel_type: str, kernel_params: Sequence[float]) -> Callable[[Array], Array]:
    """Of each sample to each vector."""
    expect_choice("kernel_type", kernel_type, ("LINEAR", "POLY", "RBF", "SIGMOID"))
    gamma, offset, degree = (*kernel_params, 0, 0, 0)[:3]
    wide = vectors.astype(np.float64)  # In float32, distances from products would cancel.
    squares = (wide * wide).sum(1)

    def similarity(x: Array) -> Array:
        x = _samples(x).astype(np.float64)
        if x.shape[1] != wide.shape[1]:
            raise Contradiction(
                "feature-count", f"input {{0}} has {x.shape[1]} features, but the model {wide.shape[1]}"
            )
        products: Array = x @ wide.T
        if kernel_type == "RBF":
            return np.exp(-gamma * np.maximum((x * x).sum(1, keepdims=True) - 2 * products + squares, 0))
        if kernel_type == "POLY":
            return (gamma * products + offset) ** degree
        return np.tanh(gamma * products + offset) if kernel_type == "SIGMOID" else products

    return similarity


@prepared("SVMRegressor")
def svm_regressor(
    *,
    coefficients: Sequence[float],
    rho: Sequence[float],
    kernel_params: Sequence[float] = (),
    kernel_type: str = "LINEAR",
    n_supports: int = 0,
    one_class: bool = False,
    post_transform: str = "NONE",
    support_vectors: Sequence[float] = (),
) -> Compute:
    if n_supports > 0:
        similarity = _similarity(_matrix("support_vectors", support_vectors, n_supports), kernel_type, kernel_params)
        weights = _matrix("coefficients", coefficients, n_supports)[:, :1]
    else:
        similarity, weights = _similarity(_matrix("coefficients", coefficients, 1), "LINEAR", ()), np.ones((1, 1))

    def regress(x: Array) -> Array:
        y = similarity(x) @ weights + rho[0]
        return _transformed_columns((np.where(y > 0, 1, -1) if one_class else y).astype(np.float32), post_transform)

    return regress


def _coupled(pairwise_wins: Array, classes: int) -> Array:
    """Each class's probability, from that of winning in each pair: the second method of Wu, Lin and Weng (2004)."""
    first, second = np.triu_indices(classes, 1)
    wins = np.zeros((len(pairwise_wins), classes, classes))
    wins[:, first, second], wins[:, second, first] = pairwise_wins, 1 - pairwise_wins
    form = np.eye(classes) * (wins * wins).sum(1)[:, None] - wins * wins.swapaxes(1, 2)
    p = np.full((len(wins), classes), 1 / classes)
    for _ in range(_COUPLING_ROUNDS):
        slopes = np.einsum("nij,nj->ni", form, p)
        unsettled = np.abs(slopes - (p * slopes).sum(1, keepdims=True)).max(1) >= _COUPLING_TOLERANCE / classes
        if not unsettled.any():
            break
        for index in range(classes):
            slopes = np.einsum("nij,nj->ni", form, p)
            p[:, index] += unsettled * ((p * slopes).sum(1) - slopes[:, index]) / form[:, index, index]
            p /= p.sum(1, keepdims=True)
    return p


def _pair_weights(coefficients: Array, vectors_per_class: Sequence[int]) -> Array:
    """The weight of each vector in the contest of each pair of classes."""
    spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *vectors_per_class]))]
    pairs = list(combinations(range(len(spans)), 2))
    weights = np.zeros((coefficients.shape[1], len(pairs)))
    for column, (i, j) in enumerate(pairs):
        weights[spans[i], column], weights[spans[j], column] = coefficients[j - 1, spans[i]], coefficients[i, spans[j]]
    return weights


@prepared("SVMClassifier")
def svm_classifier(
    *,
    coefficients: Sequence[float],
    rho: Sequence[float],
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    kernel_params: Sequence[float] = (),
    kernel_type: str = "LINEAR",
    post_transform: str = "NONE",
    prob_a: Sequence[float] = (),
    prob_b: Sequence[float] = (),
    support_vectors: Sequence[float] = (),
    vectors_per_class: Sequence[int] = (),
) -> Compute:
    labels, vectors = _labels(classlabels_ints, classlabels_strings), sum(vectors_per_class)
    if not vectors:
        return _linear_svm(_matrix("coefficients", coefficients, len(labels)), rho[0], labels, post_transform)
    classes = len(labels)
    first, second = np.triu_indices(classes, 1)
    if len(vectors_per_class) != classes or len(coefficients) != vectors * (classes - 1) or len(rho) != len(first):
        raise Contradiction(
            "attribute-length", f"the coefficients, rho or vectors_per_class do not fit {classes} classes"
        )
    similarity = _similarity(_matrix("support_vectors", support_vectors, vectors), kernel_type, kernel_params)
    weights = _pair_weights(_matrix("coefficients", coefficients, classes - 1), vectors_per_class)

    def classify(x: Array) -> tuple[Array, Array]:
        scores = similarity(x) @ weights + rho
        votes = (np.where(scores > 0, first, second)[..., None] == np.arange(classes)).sum(1)
        if prob_a:
            wins = np.clip(logistic(-(scores * prob_a + prob_b)), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            scores = _coupled(wins, classes)
        elif classes == 2:
            pair = (
                np.hstack([-scores, scores]) if post_transform == "NONE" else _of_both_classes(scores, post_transform)
            )
            return labels[votes.argmax(1)], pair.astype(np.float32)
        return labels[votes.argmax(1)], transformed(scores.astype(np.float32), post_transform)

    return classify


def _linear_svm(weights: Array, bias: float, labels: Array, post_transform: str) -> Compute:
    similarity = _similarity(weights, "LINEAR", ())

    def classify(x: Array) -> tuple[Array, Array]:
        scores = (similarity(x) + bias).astype(np.float32)
        return labels[scores.argmax(1)], transformed(scores, post_transform)

    return classify
