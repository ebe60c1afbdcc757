"""Operands and comparisons for quantised operators."""

import numpy as np

from support.evaluating import evaluate, node_model
from support.oracle import run
from support.rules import problems


def codes(rng, shape, dtype=np.uint8):
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max + 1, shape), dtype)


def weights(rng, shape, dtype=np.int8):
    """Of 7 bits: on some processors, ONNX Runtime's products with larger ones saturate."""
    return codes(rng, shape, dtype) // dtype(2)


def scales(rng, shape=(), size=0.02):
    return np.asarray(size * rng.uniform(0.5, 1.5, shape), np.float32)


def grid(rng, dtype=np.uint8, size=0.02):
    return scales(rng, size=size), codes(rng, (), dtype)


def assert_codes_like_onnxruntime(op_type, *inputs, **options):
    """A few values near a tie may round the other way."""
    model, feeds = node_model(op_type, inputs, **options)
    [expected], [actual] = run(model, feeds), evaluate(model, feeds)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    differences = np.abs(actual.astype(int) - expected)
    assert differences.max() <= 1
    assert differences.sum() <= 1 + differences.size // 50
    assert problems(model, [actual]) == []
