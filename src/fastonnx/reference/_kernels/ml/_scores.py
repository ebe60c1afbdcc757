"""What `post_transform` does to the scores of a classifier or a regressor."""

from __future__ import annotations

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from fastonnx._symbolic import expect_choice
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels._special import logistic, softmax


def _softmax_of_nonzero(scores: Array) -> Array:
    return np.where(scores == 0, 0, softmax(np.where(scores == 0, -np.inf, scores)))


def _probit(scores: Array) -> Array:
    y = np.select([scores == 0, scores == 1], [-np.inf, np.inf], np.nan).astype(scores.dtype)
    inside = (scores > 0) & (scores < 1)
    y[inside] = list(map(NormalDist().inv_cdf, scores[inside].tolist()))
    return y


# In the order in which TreeEnsemble numbers them.
POST_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "NONE": lambda scores: scores,
    "SOFTMAX": softmax,
    "LOGISTIC": logistic,
    "SOFTMAX_ZERO": _softmax_of_nonzero,
    "PROBIT": _probit,
}


def transformed(scores: Array, post_transform: str) -> Array:
    """`scores` has a row for each sample."""
    expect_choice("post_transform", post_transform, POST_TRANSFORMS)
    return POST_TRANSFORMS[post_transform](scores)
