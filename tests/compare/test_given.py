import numpy as np
import pytest

from fastonnx.compare import CompareError
from fastonnx.compare import compare as compare_models
from support.comparing import model

LOOK_UP = model("(int32[n] ids, float[n, 1] gain) => (y)", "e = Gather(t, ids) y = Mul(e, gain)", t=(9, 2))
IDS, GAIN = np.array([1, 8, 3]), np.ones((3, 1))


def compare(inputs, subject=LOOK_UP):
    return compare_models(subject, subject, inputs)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savez(path, gain=GAIN, ids=IDS),
        lambda path: np.savez_compressed(path, ids=IDS.astype(float), gain=GAIN.astype(">f2")),
        lambda path: np.savez(path, IDS, GAIN),
    ],
)
def test_arrays_are_read_in_any_dtype_by_name_or_in_order(tmp_path, save):
    save(tmp_path / "in.npz")
    result = compare(tmp_path / "in.npz")
    assert result.inputs["ids"].tolist() == [1, 8, 3]
    assert (result.inputs["ids"].dtype, result.inputs["gain"].dtype, result.notes) == (np.int32, np.float32, ())


@pytest.mark.parametrize("words", [np.array(["né"]), np.array(["né".encode()]), np.array("né")])
def test_one_npy_array_feeds_the_only_input(tmp_path, words):
    np.save(tmp_path / "in.npy", words)
    echo = model("(string[1] text) => (y)", "y = Identity(text)")
    assert compare(tmp_path / "in.npy", echo).inputs["text"].tolist() == ["né"]


def test_extra_arrays_are_ignored_and_missing_ones_seeded_to_match():
    assert compare({"ids": IDS, "gain": GAIN, "labels": IDS}).notes == ('no input is named "labels": ignored',)
    result = compare({"ids": IDS})
    assert result.inputs["gain"].shape == (3, 1)
    assert result.notes == ('no value was given for "gain": seeded',)


def test_a_misspelt_array_does_not_leave_an_input_at_its_default():
    scaled = model("(float[2] x, float[1] speed) => (y)", "y = Mul(x, speed)", speed=(1,))
    with pytest.raises(CompareError, match=r'no input is named "sped"\. Is it "speed"'):
        compare({"x": [1, 2], "sped": [3]}, scaled)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": IDS}, 'the given arrays are "x", but the inputs are "ids", "gain"'),
        ({"ids": IDS, "gian": GAIN}, 'no input is named "gian", and "gain" has no value'),
        ({"ids": [[1]]}, r'input "ids" of the first model is int32\[n\], but its value is int64\[1, 1\]'),
        ({"gain": np.ones((3, 2))}, r"its value is double\[3, 2\]"),
        ({"ids": [1.5]}, "holds 1.5, which is no int32"),
        ({"ids": [2**40]}, "which is no int32"),
        ({"gain": [[1e300]]}, "which is no float"),
        ({"ids": ["1"]}, "holds str"),
        ({"ids": [99, 0, 0], "gain": GAIN}, "cannot run the first model: .*idx=99"),
    ],
)
def test_values_that_do_not_fit_are_refused(inputs, message):
    with pytest.raises(CompareError, match=message):
        compare(inputs)


@pytest.mark.parametrize(("name", "save"), [("in.npz", np.savez), ("in.npy", np.save)])
def test_pickles_are_not_read(tmp_path, name, save):
    save(tmp_path / name, {"ids": IDS})
    with pytest.raises(CompareError, match="holds pickled objects"):
        compare(tmp_path / name)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:200], lambda data: b'{"ids": [1]}'])
def test_a_file_that_is_no_archive_is_named(tmp_path, damage):
    path = tmp_path / "in.npz"
    np.savez(path, ids=IDS, gain=GAIN)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(CompareError, match=r"in\.npz is not a whole \.npz"):
        compare(path)
