import gc
import os
import pickle
import resource
import sys

import numpy as np
import pytest

import fastonnx
from fastonnx import numpy_helper
from fastonnx._storage import Spool, embed
from support.files import KIB, MIB, floats, holding, in_child, listing, resident_growth, save_external, weights

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
either_layout = pytest.mark.parametrize("external", [False, True])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def file_per_tensor(path, count):
    model = holding(**{f"w{index}": floats(16 * KIB, index) for index in range(count)})
    save_external(model, path, all_tensors_to_one_file=False)
    return model


@linux_only
@either_layout
def test_mapping_reads_no_weights_and_saving_them_takes_constant_memory(path, external):
    fastonnx.save(holding(**{f"w{i}": floats(4 * MIB) for i in range(16)}), path, save_as_external_data=external)

    def convert():
        fastonnx.save(fastonnx.load(path, mmap=True), path.with_name("out.onnx"), save_as_external_data=not external)

    assert resident_growth(lambda: fastonnx.load(path, mmap=True)) < 4 * MIB
    assert resident_growth(convert) < 24 * MIB
    assert 60 * MIB < resident_growth(lambda: fastonnx.load(path)) < 70 * MIB


@either_layout
def test_arrays_are_read_only_and_outlive_their_model_and_its_files(path, external):
    fastonnx.save(holding(w=floats(MIB)), path, save_as_external_data=external)
    model = fastonnx.load(path, mmap=True)
    array, pickled = numpy_helper.to_array(model.graph.initializer[0]), pickle.dumps(model)
    del model
    fastonnx.save(holding(w=floats(2 * KIB, 5)), path, save_as_external_data=external)
    gc.collect()
    assert not array.flags.writeable
    assert array.tobytes() == weights(pickle.loads(pickled))["w"] == floats(MIB).tobytes()


@either_layout
def test_a_file_that_was_truncated_under_a_mapping_is_an_error(path, external):
    fastonnx.save(holding(w=floats(MIB)), path, save_as_external_data=external)
    model = fastonnx.load(path, mmap=True)
    os.truncate(f"{path}.data" if external else path, 100)
    tensor = model.graph.initializer[0]
    uses = [lambda: tensor.raw_data, model.SerializeToString, lambda: fastonnx.save(model, path.with_name("out"))]
    for use in (lambda: numpy_helper.to_array(tensor), *uses):
        with pytest.raises(OSError, match=r"model\.onnx.* was truncated"):
            use()


@linux_only
def test_a_dropped_model_gives_back_its_descriptors_and_mappings(path):
    file_per_tensor(path, 50)
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    fastonnx.load(path, mmap=True)
    assert len(os.listdir("/proc/self/fd")) == before
    with open("/proc/self/maps") as maps:
        assert str(path.parent) not in maps.read()


def test_more_data_files_than_descriptors_can_be_mapped(path):
    expected = weights(file_per_tensor(path, 300))

    def convert():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        model = fastonnx.load(path, mmap=True)
        save_external(model, path.with_name("merged.onnx"))
        assert weights(path.with_name("merged.onnx")) == expected
        os.truncate(path.with_name("w298"), 0)
        with pytest.raises(OSError, match="w298 was truncated"):
            weights(model)
        last = numpy_helper.to_array(model.graph.initializer[-1])
        del model
        assert last.tobytes() == expected["w299"]

    assert in_child(convert) == 0


@pytest.mark.parametrize("blocks", [0, 1, 100])
def test_spooled_blocks_become_a_tensor_and_leave_no_file(path, blocks):
    model = holding(w=floats(blocks * 4 * KIB, 1))
    with Spool(path.parent) as spool:
        for index in range(blocks):
            spool.write(floats(4 * KIB, index * KIB).view(np.uint8).data)
        embed(model.graph.initializer[0], spool.finish())
    assert listing(path.parent) == []
    assert weights(save_external(model, path)) == {"w": floats(blocks * 4 * KIB).tobytes()}
