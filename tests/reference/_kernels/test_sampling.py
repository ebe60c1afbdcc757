from itertools import product

import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers


@pytest.mark.parametrize(("mode", "rank"), [*product(["nearest", "linear"], [2, 3]), ("cubic", 2)])
@pytest.mark.parametrize(("padding", "corners"), list(product(["zeros", "border", "reflection"], [0, 1])))
def test_grid_sample_is_onnxruntimes(mode, rank, padding, corners):
    grid = np.random.default_rng(0).uniform(-3, 3, (2, *[6] * rank, rank)).astype(np.float32)
    x = numbers((2, 3, *(4, 5, 3)[:rank]))
    assert_like_onnxruntime("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners, atol=1e-4)


def test_a_point_that_is_not_finite_is_off_the_image():
    [y] = run_node("GridSample", np.ones((1, 1, 2, 2), np.float32), np.float32([[[[np.nan, 0], [0, np.inf], [0, 0]]]]))
    assert y.ravel().tolist() == [0, 0, 1]


@pytest.mark.parametrize("corners", [0, 1])
@pytest.mark.parametrize("size", [(2, 1, 3, 4), (2, 1, 3, 4, 2)])
def test_affine_grid_is_onnxruntimes(size, corners):
    assert_like_onnxruntime(
        "AffineGrid", numbers((2, len(size) - 2, len(size) - 1)), np.int64(size), align_corners=corners
    )


def regions(rng, count):
    corners = rng.uniform(-4, 16, (count, 2))
    return np.hstack([corners, corners + rng.uniform(0, 12, (count, 2))]).astype(np.float32)


@pytest.mark.parametrize("seed", range(18))
def test_pooling_regions_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    x, rois, images = numbers((2, 3, 9, 11)), regions(rng, 12), rng.integers(0, 2, 12)
    attributes = {
        "mode": ["avg", "max"][seed % 2],
        "sampling_ratio": seed % 3,
        "spatial_scale": 0.75,
        "output_height": 2,
    }
    assert_like_onnxruntime("RoiAlign", x, rois, images, output_width=3, opset=10 if seed & 2 else 16, **attributes)
    numbered = np.column_stack([images, rois]).astype(np.float32)
    assert_like_onnxruntime("MaxRoiPool", x, numbered, pooled_shape=[2, 3], spatial_scale=0.75, opset=21)


def test_a_region_of_no_image_is_refused():
    with pytest.raises(EvaluationError, match="hold -1"):
        run_node("RoiAlign", numbers((1, 1, 2, 2)), np.float32([[0, 0, 1, 1]]), np.int64([-1]))


@pytest.mark.parametrize("seed", range(12))
def test_suppression_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    count = 30 if seed else 0
    boxes, scores = abs(regions(rng, 2 * count)).reshape(2, count, 4), rng.random((2, 3, count), np.float32).round(1)
    limits = [np.int64([3 + 2 * seed]), np.float32([0.3]), np.float32([0.4])][: seed % 4]
    assert_like_onnxruntime("NonMaxSuppression", boxes, scores, *limits, center_point_box=seed // 4 % 2)
