"""Small models of known weights, and ways to look at what a save left."""

import os
import signal
import traceback
import warnings

import numpy as np

import fastonnx
from fastonnx import helper, numpy_helper

KIB = 2**10
MIB = 2**20


def floats(size, start=0):
    """`size` bytes of distinct numbers."""
    return np.arange(start, start + size // 4, dtype=np.float32)


def holding(**arrays):
    """A model that gives each of its initializers as an output."""
    nodes = [helper.make_node("Identity", [name], [f"{name}.copy"]) for name in arrays]
    tensors = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    outputs = [helper.make_tensor_value_info(f"{t.name}.copy", t.data_type, t.dims) for t in tensors]
    graph = helper.make_graph(nodes, "holder", [], outputs, tensors)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def referring(location, size=2 * KIB, **entries):
    """A model whose one tensor, `w`, has `size` bytes at `location`."""
    model = holding(w=floats(size))
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return model


def weights(source):
    """The bytes of each initializer of a model, or of the model at a path."""
    model = source if isinstance(source, fastonnx.ModelProto) else fastonnx.load(source)
    return {tensor.name: numpy_helper.to_array(tensor).tobytes() for tensor in model.graph.initializer}


def references(path):
    """The `external_data` entries of each initializer that has any."""
    tensors = fastonnx.load(path, load_external_data=False).graph.initializer
    return {t.name: {entry.key: entry.value for entry in t.external_data} for t in tensors if t.external_data}


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def save_external(model, path, **options):
    fastonnx.save(model, path, save_as_external_data=True, **options)
    return path


def in_child(action):
    """The exit status of `action` in a forked process: what it returns, 0 for None, 1 if it raises."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about other tests' idle threads
        pid = os.fork()
    if pid == 0:
        status = 1
        try:
            signal.alarm(120)
            status = action() or 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def resident_growth(action):
    """How many bytes the resident memory rises by, at most, while `action` runs. Linux only."""

    def status(key):
        with open("/proc/self/status") as file:
            return next(int(line.split()[1]) * KIB for line in file if line.startswith(key))

    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before = status("VmRSS")
    action()
    return status("VmHWM") - before
