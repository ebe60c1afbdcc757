"""Running a model in ONNX Runtime."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._graph import (
    NameSource,
    all_names,
    copy_of,
    defined_names,
    expect,
    output_names,
    rename_values,
)
from fastonnx._graph.describe import printable
from fastonnx._io import load_model, save_model
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import ModelProto, ValueInfoProto
from fastonnx._storage import file_origin
from fastonnx.compare._results import CompareError
from fastonnx.helper import make_node

_FATAL_ONLY = 4
_SMALLEST_EXTERNAL = 1 << 16  # ONNX Runtime cannot read sizes and axes from a data file.
_SOURCE_LOCATION = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h):\d+ (?:[^(]*?::[^(]*\(.*?\)(?: const)?(?: \[with .*?\])? )?"
)


def require_runtime() -> Any:
    """The `onnxruntime` module. Raises ImportError, saying how to install it."""
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise ImportError("running a model needs ONNX Runtime: pip install 'fastonnx[runtime]'") from error
    return onnxruntime


class Subject(NamedTuple):
    """A model to run."""

    model: ModelProto
    label: str
    """What errors call it."""
    file: str | None = None
    """A file that holds just this model, in a form that ONNX Runtime reads."""
    random: bool = False

    @classmethod
    def of(cls, source: ModelProto | str | os.PathLike[str], role: str) -> "Subject":
        """A copy of the model, which may be edited."""
        if isinstance(source, str | os.PathLike):
            label = os.fspath(source)
            model = load_model(label, mmap=True)
            origin = file_origin(model)
            readable = origin is not None and origin.format == "protobuf" and os.path.isfile(label)
            file = label if readable and os.path.getsize(label) <= MAX_PROTOBUF_BYTES else None
        else:
            model, label, file = copy_of(expect(source, role, ModelProto)), f"the {role} model", None
        # ONNX Runtime's Python interface fails on a name that is not UTF-8.
        escaped = {name: printable(name) for name in defined_names(model.graph) if not isinstance(name, str)}
        if escaped:
            rename_values(model.graph, escaped)
        return cls(model, label, None if escaped else file)


def exchanged_dtype(elem_type: int) -> np.dtype[Any]:
    """The dtype in which a session takes and gives tensors of this type."""
    element = ELEMENT_TYPES[elem_type]
    return FLOAT.dtype if element.needs_ml_dtypes else element.dtype


class Session:
    """A loaded model, on the CPU and silent. Use it in a `with` block: leaving frees its memory and its files."""

    def __init__(self, subject: Subject) -> None:
        self._runtime = runtime = require_runtime()
        self._label, self._outputs = subject.label, output_names(subject.model.graph)
        options = runtime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.enable_cpu_mem_arena = False  # One output that is kept would keep the whole arena.
        with ExitStack() as cleanup:
            model, file = _with_plain_interface(subject.model), subject.file
            if file is None or model is not subject.model:
                file = os.path.join(
                    cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fastonnx-")), "model.onnx"
                )
                save_model(model, file, save_as_external_data=True, size_threshold=_SMALLEST_EXTERNAL)
            with self._explained("load", file):
                self._session = runtime.InferenceSession(file, options, ["CPUExecutionProvider"], enable_fallback=False)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        del self._session
        self._cleanup.close()

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Every output, by name. Raises CompareError."""
        options = self._runtime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        with self._explained("run"):
            return dict(zip(self._outputs, self._session.run(None, dict(feeds), options), strict=True))

    @contextmanager
    def _explained(self, action: str, file: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Its exceptions share no narrower base.
            cause = _SOURCE_LOCATION.sub("", str(error).replace(f"Load model from {file} failed:", ""))
            version = self._runtime.__version__
            raise CompareError(
                f"ONNX Runtime {version} cannot {action} {self._label}: {' '.join(cause.split())}"
            ) from error


def _with_plain_interface(model: ModelProto) -> ModelProto:
    """The model, or a copy that takes and gives float32 for the types that ONNX Runtime cannot exchange with numpy."""

    def is_exotic(value: ValueInfoProto) -> bool:
        element = ELEMENT_TYPES.get(value.type.tensor_type.elem_type)
        return element is not None and element.needs_ml_dtypes

    if not any(map(is_exotic, [*model.graph.input, *model.graph.output])):
        return model
    model = copy_of(model)
    graph, names = model.graph, NameSource(all_names(model.graph))
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if is_exotic(value) and value.name not in stored]
    inner = {value.name: names.fresh(value.name) for value in inputs}
    outer = {new: old for old, new in inner.items()}
    rename_values(graph, inner)
    for value in inputs:
        graph.node.insert(0, make_node("Cast", [outer[value.name]], [value.name], to=value.type.tensor_type.elem_type))
        value.name, value.type.tensor_type.elem_type = outer[value.name], FLOAT.number
    for value in filter(is_exotic, graph.output):
        widened = names.fresh(value.name)
        graph.node.append(make_node("Cast", [value.name], [widened], to=FLOAT.number))
        value.name, value.type.tensor_type.elem_type = widened, FLOAT.number
    return model
