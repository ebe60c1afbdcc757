import random

import numpy as np
import pytest

from support.arrays import DEFINED, assert_identical, each, random_array
from support.evaluating import assert_like_onnxruntime, run_node
from support.modeling import floats


def ints(values):
    return np.array(values, np.int64)


def seeded(count):
    return pytest.mark.parametrize(
        "rng", [random.Random(seed) for seed in range(count)], ids=list(map(str, range(count)))
    )


def some_shape(rng, least=0):
    return [rng.randint(least, 4) for _ in range(rng.randint(1, 3))]


@seeded(40)
def test_slice_clamps_its_bounds_in_both_directions(rng):
    shape = some_shape(rng)
    axes = [axis - rng.choice([0, len(shape)]) for axis in rng.sample(range(len(shape)), rng.randint(1, len(shape)))]
    starts, ends, steps = [[rng.choice(pool) for _ in axes] for pool in (range(-6, 7), range(-6, 7), (-2, -1, 1, 1, 3))]
    assert_like_onnxruntime("Slice", floats(*shape), *map(ints, (starts, ends, axes, steps)))
    assert_like_onnxruntime(
        "Slice", floats(*shape), opset=9, starts=starts, ends=ends, axes=[a % len(shape) for a in axes]
    )


@seeded(15)
def test_concat_and_split_take_any_axis_and_empty_parts(rng):
    shape = some_shape(rng)
    axis, sizes = rng.randrange(-len(shape), len(shape)), [rng.randint(0, 3) for _ in range(3)]
    parts = [floats(*[size if at == axis % len(shape) else old for at, old in enumerate(shape)]) for size in sizes]
    assert_like_onnxruntime("Concat", *parts, axis=axis)
    assert_like_onnxruntime("Split", np.concatenate(parts, axis), ints(sizes), axis=axis, outputs=3)


def test_split_makes_the_last_part_the_short_one():
    assert_like_onnxruntime("Split", floats(7), num_outputs=3, outputs=3)


@seeded(15)
def test_gather_takes_indices_of_any_rank(rng):
    shape = some_shape(rng, 1)
    axis = rng.randrange(-len(shape), len(shape))
    indices = np.random.default_rng(0).integers(-shape[axis], shape[axis], rng.choice([(), (0,), (3,), (2, 2)]))
    assert_like_onnxruntime("Gather", floats(*shape), indices, axis=axis)


@seeded(40)
def test_pad_adds_and_crops_in_every_mode(rng):
    shape, mode = [size + 4 for size in some_shape(rng)], rng.choice(["constant", "reflect", "edge", "wrap"])
    pads = [rng.randint(-1, 1 if mode == "reflect" else 3) for _ in 2 * shape]
    assert_like_onnxruntime("Pad", floats(*shape), ints(pads), np.float32(7), mode=mode)


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_pad_may_be_wider_than_the_axis(mode):
    assert_identical(run_node("Pad", floats(3), ints([7, 8]), mode=mode)[0], np.pad(floats(3), (7, 8), mode))


@pytest.mark.parametrize("sizes", [[2, 8], [7, 3], [4, 5]])
def test_center_crop_pad_puts_the_odd_element_last(sizes):
    assert_like_onnxruntime("CenterCropPad", floats(4, 5), ints(sizes))


@each(DEFINED)
def test_elements_of_every_type_are_moved_unchanged(element):
    x = random_array(element, (2, 3))
    assert_identical(run_node("Concat", x, x, axis=1)[0], np.concatenate([x, x], 1))
    assert_identical(run_node("Gather", x[0], ints(1))[0], x[0, 1, ...])
    assert_identical(run_node("Pad", x, ints([1, 0, 0, 0]))[0][1:], x)
    assert_identical(run_node("Trilu", x)[0][0], x[0])
    assert_identical(run_node("GatherND", x, ints([1, 2]))[0], x[1, 2, ...])
    assert_identical(run_node("ScatterND", x, ints([1, 2]), x[0, 0, ...])[0][1, 2:], x[0, :1])
    assert_identical(run_node("OneHot", ints([1]), ints(2), x[0, :2])[0], x[:1, :2])
    assert_identical(run_node("Expand", x[0, 0, ...], ints([2]))[0], x[0, [0, 0]])
