"""Random tensors. A node with a seed gives the same numbers in every run, which are not those of any other runtime."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, INT32
from fastonnx._symbolic import element_type
from fastonnx.reference._kernels._registry import Array, kernel


def _generator(seed: float | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else list(struct.pack("<d", seed)))


def _dtype(number: int | None, default: Any = None) -> Any:
    return default if number is None else ELEMENT_TYPES[element_type("dtype", number)].dtype


def _normal(shape: Sequence[int], dtype: Any, mean: float, scale: float, seed: float | None) -> Array:
    return np.asarray(mean + scale * _generator(seed).standard_normal(shape)).astype(dtype)


def _uniform(shape: Sequence[int], dtype: Any, low: float, high: float, seed: float | None) -> Array:
    return np.asarray(low + (high - low) * _generator(seed).random(shape)).astype(dtype)


@kernel("RandomNormal")
def random_normal(
    *, shape: Sequence[int], dtype: int = FLOAT.number, mean: float = 0.0, scale: float = 1.0, seed: float | None = None
) -> Array:
    return _normal(shape, _dtype(dtype), mean, scale, seed)


@kernel("RandomNormalLike")
def random_normal_like(
    x: Array, *, dtype: int | None = None, mean: float = 0.0, scale: float = 1.0, seed: float | None = None
) -> Array:
    return _normal(x.shape, _dtype(dtype, x.dtype), mean, scale, seed)


@kernel("RandomUniform")
def random_uniform(
    *, shape: Sequence[int], dtype: int = FLOAT.number, low: float = 0.0, high: float = 1.0, seed: float | None = None
) -> Array:
    return _uniform(shape, _dtype(dtype), low, high, seed)


@kernel("RandomUniformLike")
def random_uniform_like(
    x: Array, *, dtype: int | None = None, low: float = 0.0, high: float = 1.0, seed: float | None = None
) -> Array:
    return _uniform(x.shape, _dtype(dtype, x.dtype), low, high, seed)


@kernel("Bernoulli")
def bernoulli(p: Array, *, dtype: int | None = None, seed: float | None = None) -> Array:
    return np.asarray(_generator(seed).random(p.shape) < p.astype(np.float64)).astype(_dtype(dtype, p.dtype))


@kernel("Multinomial")
def multinomial(logits: Array, *, dtype: int = INT32.number, sample_size: int = 1, seed: float | None = None) -> Array:
    batch, _ = logits.shape
    wide = logits.astype(np.float64)
    totals = np.exp(wide - wide.max(1, keepdims=True)).cumsum(1)
    draws = _generator(seed).random((batch, sample_size)) * totals[:, -1:]
    classes = [row.searchsorted(drawn, "right") for row, drawn in zip(totals, draws, strict=True)]
    return np.array(classes, _dtype(dtype)).reshape(batch, sample_size).clip(max=logits.shape[1] - 1)
