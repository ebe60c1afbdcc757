import ml_dtypes
import numpy as np
import pytest

from fastonnx._element_types import FLOAT, FLOAT8E4M3FN, FLOAT16, INT4, INT8
from fastonnx.compress._rounding.kernels import Grid, fit_grid, quantize, to_float16
from support.compressing import normal


def around_every(values):
    """Each value, each midpoint between neighbours, and the floats next to the midpoints, with both signs."""
    exact = np.unique(values.astype(np.float32))
    exact = exact[np.isfinite(exact)]
    ties = (exact[1:] + exact[:-1]) / 2
    positive = np.concatenate([exact, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(1e9))])
    return np.concatenate([positive, -positive])


def test_float16_rounds_as_numpy_does_at_every_value_and_tie():
    values = around_every(np.arange(0x7C00, dtype=np.uint16).view(np.float16))
    codes, loss = to_float16(values)
    expected = values.astype(np.float16)
    assert np.array_equal(codes.view(np.uint16), expected.view(np.uint16))
    assert loss.error == pytest.approx(np.square(values.astype(float) - expected).sum(), rel=1e-3)


def test_float8_rounds_as_ml_dtypes_does_at_every_value_and_tie():
    values = around_every(np.arange(0x7F, dtype=np.uint8).view(ml_dtypes.float8_e4m3fn))
    codes, _ = quantize(values.reshape(1, -1, 1), Grid(np.ones((1, 1, 1), np.float32), None), FLOAT8E4M3FN)
    assert np.array_equal(codes.ravel(), values.astype(ml_dtypes.float8_e4m3fn).view(np.uint8))


def test_float16_saturates_finite_values_and_keeps_infinities():
    codes, loss = to_float16(np.float32([1e6, -3e38, np.inf, -np.inf, 1]))
    assert codes.view(np.float16).tolist() == [65504, -65504, np.inf, -np.inf, 1]
    assert loss.peak == np.inf


def test_values_that_all_vanish_are_wholly_lost():
    assert to_float16(np.float32([1e-30, -1e-32]))[1].relative == 1


@pytest.mark.parametrize("element", [INT8, INT4])
@pytest.mark.parametrize("scale_type", [FLOAT, FLOAT16])
def test_no_value_moves_more_than_half_a_step(element, scale_type):
    groups = normal(40, 16, 8) * np.logspace(-7, 3, 40, dtype=np.float32)[:, None, None]
    groups[3], groups[4], groups[5] = 0, np.abs(groups[4]), -np.abs(groups[5])
    grid = fit_grid(groups.min(1, keepdims=True), groups.max(1, keepdims=True), element, scale_type)
    codes, loss = quantize(groups, grid, element)
    change = (codes.view(np.int8) - (grid.zero_points if element is INT4 else 0)) * grid.scales - groups
    assert np.array_equal(grid.scales, grid.scales.astype(scale_type.dtype))
    assert (np.abs(change) <= grid.scales * 0.5001).all()
    assert loss.relative == pytest.approx(np.linalg.norm(change) / np.linalg.norm(groups), rel=1e-3)
