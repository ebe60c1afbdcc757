import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from fastonnx.compare import Baseline, CompareError, read_samples
from support.comparing import model, unary

FEEDS = [{"x": np.full((1, 4), number)} for number in range(5)]


def numbers(samples):
    return [int(sample.feeds["x"][0, 0]) for sample in samples]


def reader(feeds):
    remaining = iter(feeds)
    return SimpleNamespace(get_next=lambda: next(remaining, None))


def reusing_one_buffer(feeds):
    buffer = np.zeros((1, 4), np.float32)
    for each in feeds:
        buffer[:] = each["x"]
        yield {"x": buffer}


@pytest.mark.parametrize("source", [list, iter, reader, reusing_one_buffer])
def test_any_source_can_be_read_twice_in_the_models_types(source):
    samples = read_samples(unary("Relu"), source(FEEDS))
    assert numbers(samples) == numbers(samples) == [0, 1, 2, 3, 4]
    assert (samples[3].label, samples[3].feeds["x"].dtype) == ("sample 3", np.float32)


def test_a_folder_gives_its_visible_archives_in_order(tmp_path):
    for number in 2, 0, 1:
        np.savez(tmp_path / f"{number}.npz", **FEEDS[number])
    for stray in "._0.npz", "labels.txt":
        (tmp_path / stray).write_text("no archive")
    assert numbers(read_samples(unary("Relu"), [tmp_path, FEEDS[4]])) == [0, 1, 2, 4]


def test_a_part_is_held_out():
    assert [numbers(part) for part in read_samples(unary("Relu"), FEEDS).split(4)] == [[1, 2, 3], [0, 4]]
    assert [numbers(part) for part in read_samples(unary("Relu"), FEEDS[2]).split(4)] == [[2], [2]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"x": np.ones(3), "k": [1]}, r"its value is double\[3\]"),
        ({"x": np.ones(2)}, 'no value for the input "k"'),
        ({"x": [1, np.nan], "k": [1]}, '"x" holds NaN'),
    ],
)
def test_a_bad_file_is_named_before_any_is_used(tmp_path, bad, message):
    np.savez(tmp_path / "0.npz", x=np.ones(2), k=[1])
    np.savez(tmp_path / "1.npz", **bad)
    with pytest.raises(CompareError, match=rf"1\.npz: .*{message}"):
        read_samples(model("(float[2] x, float[1] k) => (y)", "y = Mul(x, k)"), tmp_path, finite=True)


def test_having_no_samples_is_an_error(tmp_path):
    with pytest.raises(CompareError, match=r"holds no \.npz file"):
        read_samples(unary("Relu"), tmp_path)
    with pytest.raises(CompareError, match="no sample"):
        read_samples(unary("Relu"), reader([]))
    with pytest.raises(TypeError, match="not ndarray"):
        read_samples(unary("Relu"), [np.ones((1, 4))])


def test_seeded_samples_alternate_between_two_sizes():
    first, second, third = (each.feeds["x"] for each in Baseline(unary("Relu"), seeded=3).samples)
    assert first.shape == third.shape != second.shape
    assert not np.array_equal(first, third)


def test_memory_does_not_grow_with_the_samples():
    def peak(count):
        tracemalloc.start()
        try:
            feeds = ({"x": np.full((2**17, 4), number, np.float32)} for number in range(count))
            assert Baseline(unary("Relu"), feeds).judge(unary("Abs")).passes()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(24) < 1.2 * peak(6)
