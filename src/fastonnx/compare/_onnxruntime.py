"""Running a model in ONNX Runtime."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._graph import NameSource, all_names, copy_of, output_names, rename_values
from fastonnx._io import save_model
from fastonnx._proto import ModelProto, ValueInfoProto
from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import Observer, Runner, Subject, Values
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


class OnnxRuntimeRunner(Runner):
    """On the CPU, and silent. The watched values become outputs, so a run holds them all at once."""

    def __init__(self, subject: Subject, watch: Collection[str] = (), optimize: bool = True) -> None:
        self._runtime = runtime = require_runtime()
        self.description = f"ONNX Runtime {runtime.__version__}"
        self._label, self._outputs, self._watched = subject.label, output_names(subject.model.graph), list(watch)
        self._options = options = runtime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.enable_cpu_mem_arena = False  # One output that is kept would keep the whole arena.
        if not optimize:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        model = subject.model
        self._inner = [name for name in dict.fromkeys(watch) if name not in self._outputs]
        if self._inner:
            model = copy_of(model)
            model.graph.output.extend(ValueInfoProto(name=name) for name in self._inner)
        model = _with_plain_interface(model)
        with ExitStack() as cleanup:
            if subject.file is None or model is not subject.model or not self._load_in_place(subject.file):
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fastonnx-"))
                file = os.path.join(folder, "model.onnx")
                save_model(model, file, save_as_external_data=True, size_threshold=_SMALLEST_EXTERNAL)
                self._load(file)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        del self._session
        self._cleanup.close()

    def run(self, feeds: Mapping[str, Any], observer: Observer | None = None) -> Values:
        options = self._runtime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        with self._explained("run"):
            values = dict(zip(self._outputs + self._inner, self._session.run(None, dict(feeds), options), strict=True))
        if observer is not None:
            for name in self._watched:
                observer(name, values[name])
        return {name: values[name] for name in self._outputs}

    def _load_in_place(self, file: str) -> bool:
        """False if the runtime refuses where the data is: from 1.24 it follows few of the Hub cache's symlinks."""
        try:
            self._load(file)
        except CompareError as error:
            if "external data path" not in str(error).lower():
                raise
            return False
        return True

    def _load(self, file: str) -> None:
        with self._explained("load", file):
            self._session = self._runtime.InferenceSession(
                file, self._options, ["CPUExecutionProvider"], enable_fallback=False
            )

    @contextmanager
    def _explained(self, action: str, file: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Its exceptions share no narrower base.
            cause = _SOURCE_LOCATION.sub("", str(error).replace(f"Load model from {file} failed:", ""))
            raise CompareError(
                f"{self.description} cannot {action} {self._label}: {' '.join(cause.split())}"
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
