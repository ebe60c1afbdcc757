"""Choosing, scaling and joining numeric features."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan, prod

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels._indexing import expect_in_range
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.ml._domain import kernel


def _rows(x: Array) -> Array:
    """A vector is one sample."""
    return x.reshape(len(x), prod(x.shape[1:])) if x.ndim > 1 else x.reshape(1, x.size)


@kernel("ArrayFeatureExtractor")
def array_feature_extractor(x: Array, indices: Array) -> Array:
    expect_in_range(indices, x.shape[-1], x.ndim - 1)
    return np.atleast_2d(x).take(indices.ravel(), -1)


@kernel("Binarizer")
def binarizer(x: Array, *, threshold: float = 0.0) -> Array:
    return np.greater(x, threshold).astype(x.dtype)


@kernel("Imputer")
def imputer(
    x: Array,
    *,
    imputed_value_floats: Sequence[float] = (),
    imputed_value_int64s: Sequence[int] = (),
    replaced_value_float: float = 0.0,
    replaced_value_int64: int = 0,
) -> Array:
    is_float = x.dtype.kind == "f"
    rows, values = _rows(x), imputed_value_floats if is_float else imputed_value_int64s
    if len(values) not in (1, rows.shape[1]):
        cause = f"input {{0}} has {rows.shape[1]} features, but there are {len(values)} values of its type to impute"
        raise Contradiction("feature-count", cause)
    replaced = replaced_value_float if is_float else replaced_value_int64
    missing = np.isnan(rows) if isnan(replaced) else rows == replaced
    return np.where(missing, np.array(values).astype(x.dtype), rows).reshape(x.shape)


@kernel("Normalizer")
def normalizer(x: Array, *, norm: str = "MAX") -> Array:
    """As in ONNX Runtime and scikit-learn, and not in the spec's formulas, L1 sums magnitudes and L2 keeps signs."""
    expect_choice("norm", norm, ("MAX", "L1", "L2"))
    rows = _rows(x).astype(np.float32, copy=False)
    if norm == "MAX":
        norms = rows.max(1, keepdims=True, initial=-np.inf)
    else:
        norms = np.linalg.norm(rows, int(norm[1]), 1, keepdims=True)
    return (rows / np.where(norms == 0, 1, norms)).reshape(x.shape)


@kernel("Scaler")
def scaler(x: Array, *, offset: Sequence[float] = (0.0,), scale: Sequence[float] = (1.0,)) -> Array:
    rows = _rows(x)
    if not {len(offset), len(scale)} <= {1, rows.shape[1]}:
        cause = f"input {{0}} has {rows.shape[1]} features, but there are {len(offset)} offsets and {len(scale)} scales"
        raise Contradiction("feature-count", cause)
    y = (rows - np.array(offset, np.float32)) * np.array(scale, np.float32)
    return y.astype(np.float32, copy=False).reshape(x.shape)


@kernel("FeatureVectorizer")
def feature_vectorizer(*inputs: Array, inputdimensions: Sequence[int] = ()) -> Array:
    """Each input is cut to its dimension, or padded with zeros."""
    tables = [_rows(x).astype(np.float32) for x in inputs]
    widths = inputdimensions or [table.shape[1] for table in tables]
    pairs = zip(tables, widths, strict=True)
    return np.hstack(
        [np.pad(table[:, :width], [(0, 0), (0, max(width - table.shape[1], 0))]) for table, width in pairs]
    )
