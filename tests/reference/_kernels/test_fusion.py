import math

import numpy as np
import pytest

from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._fusion import Program, fused
from fastonnx.reference._kernels._special import erf, softmax
from support.operands import ODD_FLOATS, numbers

pytestmark = pytest.mark.skipif(not _loops.COMPILED, reason="the plain build has no loops")


@pytest.fixture
def in_one_pass(monkeypatch):
    """Runs a formula, and fails if numpy had to."""
    calls, call = [], Program.__call__
    monkeypatch.setattr(Program, "__call__", lambda *arguments: calls.append(1) or call(*arguments))

    def run(formula, *arrays):
        calls.clear()
        result = fused(formula)(*arrays)
        assert calls == [1]
        return result

    with np.errstate(all="ignore"):
        yield run


def all_kinds_of_float():
    patterns = np.random.default_rng(0).integers(0, 2**32, 2**16, np.uint32).view(np.float32)
    ranges = [np.linspace(-limit, limit, 2**15 + 1, dtype=np.float32) for limit in (5, 110, 70000)]
    return np.concatenate([ODD_FLOATS, patterns, *ranges])


def assert_same_floats(actual, expected, places=0):
    rounded = expected.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    assert (np.signbit(actual) == np.signbit(rounded))[finite].all()
    assert (np.abs(actual[finite] - expected[finite]) <= places * np.spacing(np.abs(rounded[finite]))).all()


@pytest.mark.parametrize("function", [np.exp, np.expm1, np.log, np.log1p, np.tanh, np.sin, np.cos, np.sqrt, erf])
def test_a_function_is_right_to_a_few_places_for_any_float(function, in_one_pass):
    x = all_kinds_of_float()
    exact = np.vectorize(math.erf) if function is erf else function
    assert_same_floats(in_one_pass(function, x), exact(x.astype(np.float64)), places=5)


@pytest.mark.parametrize(
    "formula",
    [np.add, np.subtract, np.multiply, np.divide, lambda a, b: np.where(a < b, -a, np.where(a == b, np.abs(b), b))],
)
def test_arithmetic_is_numpys_to_the_bit(formula, in_one_pass):
    a, b = all_kinds_of_float()[:9000, None], ODD_FLOATS
    assert_same_floats(in_one_pass(formula, a, b), formula(a, b))


@pytest.mark.parametrize("function", [np.maximum, np.minimum])
def test_a_nan_on_either_side_is_the_extreme(function, in_one_pass):
    a, b = all_kinds_of_float()[:9000, None], ODD_FLOATS
    np.testing.assert_array_equal(in_one_pass(function, a, b), function(a, b))


@pytest.mark.parametrize("length", [2, 15, 64, 513, 5000])
def test_a_row_with_nan_or_infinity_spoils_only_itself(length, in_one_pass):
    x = numbers((9000 // length + 5, length))
    x[0, -1], x[1, 0], x[2, -1], x[3], x[4] = -np.nan, np.inf, -np.inf, -np.inf, -np.abs(x[4]) - 200
    np.testing.assert_allclose(in_one_pass(softmax, x), softmax(x), 1e-5)


def scattered(rng, shape):
    """An array of this shape that is transposed, stepped, reversed or broadcast, along axes chosen at random."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 1, 2, -1], len(shape))
    sizes = [1 if rng.random() < 0.15 else size for size in shape]
    if rng.random() < 0.5:
        order = np.arange(len(shape))
    whole = numbers([sizes[axis] * abs(steps[axis]) for axis in order], seed=rng.integers(99))
    return np.broadcast_to(whole.transpose(np.argsort(order))[*[slice(None, None, step) for step in steps]], shape)


@pytest.mark.parametrize("seed", range(80))
def test_any_strides_and_broadcasts_give_what_numpy_does(seed, in_one_pass):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.permutation([[9001], [3, 3001], [9, 1, 1030], [5, 7, 4, 66]][seed % 4]).tolist())
    partial = tuple(size if rng.random() < 0.5 else 1 for size in shape)[rng.integers(len(shape)) :]
    arrays = scattered(rng, shape), scattered(rng, partial), scattered(rng, shape)
    axes = tuple(range(min(rng.integers(len(shape)), np.flatnonzero(np.array(shape) > 1)[-1]), len(shape)))

    def elementwise(a, b, c):
        shared = a * (b + 1)
        return shared, np.tanh(shared) - c * b

    def of_rows(a, b, c):
        peak = (a + b).max(axes, keepdims=True, initial=-np.inf) / 2
        return (a - peak) * b / (c * c + 1).sum(axes, keepdims=True), peak

    for formula in (elementwise, of_rows):
        expected = formula(*[each.astype(np.float64) for each in arrays])
        for actual, exact in zip(in_one_pass(formula, *arrays), expected, strict=True):
            assert actual.shape == exact.shape
            np.testing.assert_allclose(actual, exact, 1e-4, 1e-5)


def test_what_cannot_be_traced_is_left_to_numpy():
    x = numbers((100, 100))
    for formula in (np.arctan, lambda x: x.sum(0, keepdims=True), lambda x: x.T + 1):
        np.testing.assert_array_equal(fused(formula)(x), formula(x))
