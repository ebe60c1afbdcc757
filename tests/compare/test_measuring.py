import numpy as np
import pytest

from fastonnx.compare._measuring import measure

NAN, INF = np.nan, np.inf


def figures(a, b, dtype=np.float32, **options):
    result = measure("y", np.array(a, dtype), np.array(b, dtype), **options)
    return result.problem or (result.max_difference, result.relative_error, result.cosine)


def test_figures_agree_with_numpy_over_many_blocks_of_growing_size():
    random = np.random.default_rng(0)
    a = random.standard_normal(700_000) * np.linspace(1, 50, 700_000)
    b = a + random.standard_normal(a.size)
    norm = np.linalg.norm
    expected = np.abs(a - b).max(), norm(a - b) / max(norm(a), norm(b)), a @ b / norm(a) / norm(b)
    assert figures(a, b, np.float64) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("values", [[0.1, 0.7, 0.3], [0, 0], [], 3.0, [1, NAN, INF, -INF]])
def test_equal_values_have_a_cosine_of_exactly_one(values):
    assert figures(values, values) == (0, 0, 1)


@pytest.mark.parametrize(
    ("unit", "dtype"), [(1e300, np.float64), (1e-300, np.float64), (1e4, np.float16), (50, np.uint8)]
)
def test_no_square_overflows_or_vanishes(unit, dtype):
    assert figures([3 * unit, 4 * unit], [4 * unit, 3 * unit], dtype) == pytest.approx((unit, 2**0.5 / 5, 0.96))


def test_the_imaginary_part_counts():
    assert figures([3 + 4j], [3], np.complex64) == pytest.approx((4, 0.8, 0.6))


def test_zeros_are_unlike_anything_else():
    assert figures([0, 0], [3, 4]) == (4, 1, 0)


def test_a_change_of_scale_shows_in_the_relative_error():
    assert figures([3, 4], [6, 8]) == pytest.approx((4, 0.5, 1))


@pytest.mark.parametrize(("a", "b"), [(1, NAN), (INF, 1), (INF, -INF), (NAN, INF)])
def test_a_non_finite_element_on_one_side_is_a_problem(a, b):
    assert figures([1, a], [1, b]) == "NaN or infinity on one side, in 1 of 2 elements"


def test_nothing_is_measured_where_both_are_all_nan():
    assert figures([NAN, NAN], [NAN, NAN]) == (None, None, None)


def test_labels_are_equal_or_not():
    assert figures([3, 7, 1, 1], [5, 7, 1, 1], np.int64) == (2, 0.25, 0.75)
    assert figures([2**62, -1], [2**62 + 1, -1], np.int64) == (1, 0.5, 0.5)
    assert figures([-3], [4], np.int32) == (7, 1, 0)
    assert figures([True, False], [True, True], bool) == (1, 0.5, 0.5)
    assert figures(["a", "b"], ["a", "c"], object) == (None, 0.5, 0.5)


def test_minus_infinity_may_be_written_differently_only_when_masks_are_forgiven():
    assert figures([1, -3e38, -INF], [1, -65504, -1e4], forgive_masks=True) == (0, 0, 1)
    assert "infinity" in figures([1, -3e38, -INF], [1, -65504, -1e4])
    assert "infinity" in figures([1, -1e5], [1, -INF], forgive_masks=True)


@pytest.mark.parametrize(
    ("a", "b", "problem"),
    [
        (np.zeros((2, 3)), np.zeros(6), "double[2, 3] against double[6]"),
        (np.zeros(1), np.array(["0"], object), "double[1] against string[1]"),
        ([np.zeros(1)], [], "sequence of 1 against sequence of 0"),
        ([{1: 0.5}], [{2: 0.5}], "the maps have different keys"),
        (None, np.zeros(1), "nothing against double[1]"),
    ],
)
def test_another_structure_is_a_problem(a, b, problem):
    assert measure("y", a, b).problem == problem


def test_maps_are_compared_by_key():
    assert measure("y", [{"a": 0.25, "b": 0.75}], [{"b": 0.5, "a": 0.25}]).max_difference == 0.25
