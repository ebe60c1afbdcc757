from itertools import product

import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers

PLACINGS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
TARGETS = [(np.float32([1, 1, 2, 0.63]),), (np.float32([1, 1, 0.37, 1.53]),), (None, np.array([1, 2, 1, 13]))]
X = numbers((1, 2, 9, 7))


@pytest.mark.parametrize("placing", PLACINGS)
def test_the_nearest_element_is_onnxruntimes(placing):
    for target, rounding in product(TARGETS, ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]):
        assert_like_onnxruntime(
            "Resize", X, None, *target, coordinate_transformation_mode=placing, nearest_mode=rounding
        )


def test_a_scale_of_a_third_takes_every_third_element():
    options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    assert run_node("Resize", np.arange(9), None, np.float32([1 / 3]), **options)[0].tolist() == [0, 3, 6]


@pytest.mark.parametrize("placing", PLACINGS)
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_interpolation_is_onnxruntimes(mode, placing):
    for target, exclude in product(TARGETS, range(1 + (mode == "cubic"))):
        options = {"mode": mode, "coordinate_transformation_mode": placing, "exclude_outside": exclude}
        assert_like_onnxruntime("Resize", X, None, *target, **options)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_antialiasing_widens_the_filter(mode):
    assert_like_onnxruntime("Resize", X, None, None, np.array([1, 2, 4, 3]), mode=mode, antialias=1)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_a_region_past_the_image_is_filled(mode):
    roi, sizes = np.float32([0, 0, -0.2, 0.3, 1, 1, 0.7, 1.4]), np.array([1, 2, 5, 6])
    options = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    assert_like_onnxruntime("Resize", X, roi, None, sizes, mode=mode, **options)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_the_aspect_ratio_may_be_kept(policy):
    assert_like_onnxruntime("Resize", X, None, None, np.array([5, 12]), axes=[3, 2], keep_aspect_ratio_policy=policy)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_the_old_versions_place_elements_asymmetrically(mode):
    assert_like_onnxruntime("Resize", X, np.float32([1, 1, 0.6, 2.5]), opset=10, mode=mode)
    assert_like_onnxruntime("Upsample", X, np.float32([1, 1, 2, 1.5]), opset=9, mode=mode)
    assert_like_onnxruntime("Upsample", X, opset=7, scales=[1.0, 1.0, 3.0, 2.0], mode=mode)


def test_integers_are_rounded_and_saturated():
    [y] = run_node("Resize", np.uint8([0, 0, 255, 255]), None, np.float32([2]), mode="cubic")
    assert y.tolist() == [0, 0, 0, 58, 197, 255, 255, 255]
