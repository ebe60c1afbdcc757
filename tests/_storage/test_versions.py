"""Files that change under a job, and drives on which files are hard to tell apart."""

import io
import os
import shutil
import sys
from types import SimpleNamespace

import pytest

import fastonnx
from fastonnx import external_data_helper, numpy_helper
from fastonnx._storage import FileWriter, same_file
from support.cli import run_command
from support.files import KIB, MIB, floats, holding, listing, save_external, weights
from support.modeling import floats as matrix
from support.modeling import model_of

either_layout = pytest.mark.parametrize("external", [False, True])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def aged(path):
    """The clock of some file systems would not tick between a test's save and its change."""
    for file in path.parent.iterdir():
        os.utime(file, (1e9, 1e9))
    return path


def write_into(file):
    with open(file, "r+b") as opened:
        opened.seek(8 * KIB)
        opened.write(b"new!")


def empty(file):
    if sys.platform == "win32":
        pytest.skip("Windows lets nothing truncate a mapped file")
    os.truncate(file, 0)


@either_layout
@pytest.mark.parametrize(("spoil", "cause"), [(write_into, "changed"), (empty, "truncated")])
@pytest.mark.parametrize(
    "words", [["convert"], ["shapes", "-o"], ["extract", "--outputs=y"], ["compress", "--to", "int8"]], ids=str
)
def test_a_job_whose_input_changes_names_it_and_keeps_the_old_output(path, monkeypatch, external, spoil, cause, words):
    model = model_of("g (float[n,256] x) => (float[n,256] y) { y = MatMul(x, w) }", w=matrix(256, 256))
    fastonnx.save(model, path, save_as_external_data=external)
    changing = f"{aged(path)}.data" if external else path
    (path.parent / "out").mkdir()
    (output := path.parent / "out" / "model.onnx").write_bytes(b"old")
    create = FileWriter.create

    def create_and_spoil(*arguments, **options):
        create(*arguments, **options)
        spoil(changing)

    monkeypatch.setattr(FileWriter, "create", create_and_spoil)
    status, _, err = run_command(words[0], path, *words[1:], output)
    assert status == 1
    assert f"{changing} was {cause} while it was in use" in err
    assert (listing(output.parent), output.read_bytes()) == (["model.onnx"], b"old")


@pytest.mark.skipif(sys.platform == "win32", reason="nothing can truncate a mapped file")
def test_a_truncation_in_the_middle_of_a_write_is_not_blamed_on_the_output(path):
    fastonnx.save(holding(w=floats(MIB)), path)

    class Truncating(io.FileIO):
        __module__ = "_io"  # So that it is handed the mapping itself.

        def write(self, data):
            if len(data) >= MIB:
                empty(path)
            return super().write(data)

    with Truncating(path.with_name("out"), "w") as file, pytest.raises(OSError, match=r"model\.onnx was truncated"):
        fastonnx.save(fastonnx.load(path, mmap=True), file)


@either_layout
def test_weights_are_not_read_from_a_mapped_file_that_was_written_into(path, external):
    fastonnx.save(holding(w=floats(64 * KIB)), path, save_as_external_data=external)
    model = fastonnx.load(aged(path), mmap=True)
    write_into(f"{path}.data" if external else path)
    for use in (lambda: weights(model), lambda: model.graph.initializer[0].raw_data):
        with pytest.raises(OSError, match=r"model\.onnx.* was changed"):
            use()


def test_a_change_to_another_mapped_model_or_to_one_that_was_read_stops_no_save(path):
    fastonnx.save(holding(w=floats(64 * KIB)), path)
    mapped, read = fastonnx.load(aged(path), mmap=True), fastonnx.load(path)
    write_into(path)
    assert weights(save_external(read, path.with_name("out.onnx"))) == {"w": floats(64 * KIB).tobytes()}
    assert mapped.graph.name == "holder"


def test_a_mapped_model_survives_data_being_appended_to_its_file(path):
    model = fastonnx.load(aged(save_external(holding(w=floats(64 * KIB)), path, location="w.bin")), mmap=True)
    for name in "ab":
        model.graph.initializer.append(numpy_helper.from_array(floats(2 * KIB, 7), name))
        external_data_helper.set_external_data(model.graph.initializer[-1], "w.bin")
        external_data_helper.save_external_data(model.graph.initializer[-1], path.parent)
    assert weights(model)["w"] == floats(64 * KIB).tobytes()


@pytest.mark.parametrize("size", [32 * KIB, 64 * KIB])
def test_unloaded_tensors_do_not_read_a_model_that_was_copied_over_theirs(path, size):
    model = fastonnx.load(aged(save_external(holding(w=floats(32 * KIB)), path)), load_external_data=False)
    (other := path.parent / "other").mkdir()
    save_external(holding(w=floats(size, 5)), other / path.name)
    for file in other.iterdir():
        shutil.copyfile(file, path.with_name(file.name))
    with pytest.raises(OSError, match="replaced since the model was loaded"):
        weights(model)


class TestWithoutInodes:
    @pytest.fixture(autouse=True)
    def inode_zero(self, monkeypatch):
        def without_inode(real):
            def stat(*arguments, **options):
                status = real(*arguments, **options)
                fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
                return SimpleNamespace(**fields | {"st_ino": 0})

            return stat

        for name in ("stat", "fstat", "lstat"):
            monkeypatch.setattr(os, name, without_inode(getattr(os, name)))

    def test_files_of_one_size_and_age_keep_their_own_contents(self, path):
        model = holding(**{name: floats(32 * KIB, start) for start, name in enumerate("abc")})
        save_external(model, path, all_tensors_to_one_file=False)
        assert weights(fastonnx.load(aged(path), mmap=True)) == weights(model)

    def test_a_replaced_data_file_is_noticed(self, path):
        model = fastonnx.load(aged(save_external(holding(w=floats(32 * KIB)), path)), load_external_data=False)
        (other := path.parent / "other").mkdir()
        save_external(holding(w=floats(32 * KIB, 5)), other / path.name)
        for file in list(other.iterdir()):
            file.replace(path.with_name(file.name))
        with pytest.raises(OSError, match="replaced since the model was loaded"):
            weights(model)

    def test_two_files_are_not_taken_for_one(self, path):
        fastonnx.save(holding(w=floats(KIB)), path)
        (other := path.with_name("other.onnx")).touch()
        assert same_file(path, path.parent / "." / path.name)
        assert not same_file(path, other)
