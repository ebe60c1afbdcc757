import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime
from support.operands import numbers, window_attributes


@pytest.mark.parametrize("seed", range(60))
def test_conv_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    rank, group, depth, maps = rng.integers(1, [4, 4, 3, 3]).tolist()
    kernel, attributes = window_attributes(rng, rank)
    x = numbers((rng.integers(1, 3), group * depth, *rng.integers(7, [40, 20, 10][rank - 1], rank)))
    w, bias = numbers((group * maps, depth, *kernel), seed=1), numbers((group * maps,)) if seed % 2 else None
    assert_like_onnxruntime("Conv", x, w, bias, group=group, **attributes)


@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        ((1, 64, 9000), (4, 32, 7), {"pads": [9, 9], "dilations": [3], "strides": [2], "group": 2}),
        ((2, 48, 60, 60), (48, 1, 5, 5), {"pads": [2] * 4, "group": 48}),
        ((2, 48, 60, 60), (48, 1, 3, 3), {"pads": [1] * 4, "group": 48, "strides": [2, 2]}),
        ((1, 2, 3, 3), (2, 2, 2, 2), {"pads": [5] * 4}),
        ((0, 2, 5, 5), (3, 2, 2, 2), {}),
    ],
)
def test_conv_that_is_large_empty_or_mostly_on_padding_is_onnxruntimes(image, filters, attributes):
    assert_like_onnxruntime("Conv", numbers(image), numbers(filters), numbers(filters[:1]), atol=2e-4, **attributes)


@pytest.mark.parametrize("seed", range(60))
def test_conv_transpose_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    rank, group, depth, maps = rng.integers(1, [4, 4, 3, 3]).tolist()
    kernel, attributes = window_attributes(rng, rank)
    x = numbers((rng.integers(1, 3), group * depth, *rng.integers(5, 9, rank)))
    if "pads" in attributes:
        attributes["output_padding"] = rng.integers(0, attributes["strides"]).tolist()
    w, bias = numbers((group * depth, maps, *kernel), seed=1), numbers((group * maps,)) if seed % 2 else None
    assert_like_onnxruntime("ConvTranspose", x, w, bias, group=group, **attributes)


@pytest.mark.parametrize("length", [7, 8, 9, 10])
@pytest.mark.parametrize("auto_pad", ["NOTSET", "SAME_UPPER"])
def test_an_output_shape_decides_the_padding(length, auto_pad):
    x, w = numbers((1, 2, 4)), numbers((2, 3, 3))
    assert_like_onnxruntime("ConvTranspose", x, w, strides=[2], output_shape=[length], auto_pad=auto_pad)


def test_deform_conv_samples_between_elements():
    x, w, offset = numbers((2, 4, 6, 5)), numbers((6, 2, 2, 3)), 2 * numbers((2, 24, 7, 3))
    mask = numbers((2, 12, 7, 3))
    assert_like_onnxruntime("DeformConv", x, w, offset, numbers((6,)), mask, group=2, offset_group=2, pads=[1, 0, 1, 0])
