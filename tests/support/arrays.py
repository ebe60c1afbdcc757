"""Arrays of every element type."""

import math

import numpy as np
import pytest

from fastonnx._element_types import BOOL, ELEMENT_TYPES, STRING

DEFINED = [element for element in ELEMENT_TYPES.values() if element.number]
NUMERIC = [element for element in DEFINED if element is not STRING]


def each(elements):
    """Run a test once for each element type, as its argument `element`."""
    return pytest.mark.parametrize("element", elements, ids=lambda element: element.text_name)


def random_array(element, shape, seed=0):
    """Random bit patterns, so infinities, NaNs and both ends of every range come up."""
    generator = np.random.default_rng(seed)
    count = math.prod(shape)
    if element is STRING:
        return np.array(["é" * length for length in generator.integers(0, 5, count)], object).reshape(shape)
    bits = 1 if element is BOOL else min(element.bits, 8)
    data = generator.integers(0, 1 << bits, count * element.dtype.itemsize, np.uint8)
    return data.view(element.dtype).reshape(shape)


def without_nan(array):
    """For paths that go through a Python float, which need not keep a NaN's bits."""
    with np.errstate(invalid="ignore"):
        return np.where(array != array, np.ones_like(array), array)


def assert_identical(actual, expected):
    """The same dtype, shape and bits."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype == object:
        assert actual.tolist() == expected.tolist()
    else:
        assert actual.tobytes() == expected.tobytes()
