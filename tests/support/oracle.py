"""onnx and ONNX Runtime as oracles, and the way across to them."""

import dataclasses
import fcntl
import functools
import os
import pickle
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx


@dataclasses.dataclass(frozen=True)
class NodeCase:
    """One of onnx's node test cases. It is shared between tests: change only `ours(case.model)`, which is a copy."""

    name: str
    model: onnx.ModelProto
    inputs: list
    """One value for each graph input: an array, a list for a sequence, or None for an empty optional."""
    outputs: list
    rtol: float
    atol: float
    tensors: list[onnx.TensorProto]
    """Those inputs and outputs that the case gives as messages, as it gives them."""

    @property
    def feeds(self):
        return {info.name: value for info, value in zip(self.model.graph.input, self.inputs, strict=False)}

    def __repr__(self):
        return self.name


@functools.cache
def node_cases() -> list[NodeCase]:
    """onnx's node test cases. Generating them is slow, so the first process to ask stores them for the others."""
    path = _cache_folder() / f"node-cases-onnx-{onnx.__version__}-numpy-{np.__version__}.pickle"
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_bytes(pickle.dumps(_generate_node_cases()))
            partial.replace(path)
    return pickle.loads(path.read_bytes())


def ours(message):
    """fastonnx's message of the same type and content as one of onnx's."""
    from fastonnx import _proto

    return _same_message_in(_proto, message)


def theirs(message):
    """onnx's message of the same type and content as one of fastonnx's."""
    return _same_message_in(onnx, message)


def run(model, feeds=None, *, optimize=False) -> list:
    """The outputs of a model in ONNX Runtime on one thread. `model` is either library's message, bytes or a path."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model if isinstance(model, bytes | str | os.PathLike) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"]).run(None, feeds or {})


def _same_message_in(library, message):
    path = message.DESCRIPTOR.full_name.split(".")[1:]
    return functools.reduce(getattr, path, library).FromString(message.SerializeToString())


def _cache_folder():
    folder = Path(tempfile.gettempdir()) / f"fastonnx-tests-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():  # loading a pickle runs code
        raise PermissionError(f"{folder} belongs to another user")
    return folder


def _generate_node_cases():
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return [_node_case(case) for case in cases]


def _node_case(case):
    [(inputs, outputs)] = case.data_sets
    tensors = [value for value in (*inputs, *outputs) if isinstance(value, onnx.TensorProto)]
    return NodeCase(case.name, case.model, _plain(inputs), _plain(outputs), case.rtol, case.atol, tensors)


def _plain(value):
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return None if value is None else np.asarray(value)
