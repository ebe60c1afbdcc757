"""Running a model in ONNX Runtime."""

import os
import re
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from fastonnx._element_types import FLOAT
from fastonnx._io import save_model
from fastonnx._proto import ModelProto
from fastonnx._symbolic import UNTYPED, Tensor
from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import Observer, Runner, Subject, Values, is_exotic
from fastonnx.graph import Model, Value, as_stored, replace_uses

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
        raise ImportError("ONNX Runtime is not installed: pip install 'fastonnx[runtime]'") from error
    return onnxruntime


class OnnxRuntimeRunner(Runner):
    """On the CPU, and silent. The watched values become outputs, so a run holds them all at once."""

    def __init__(self, subject: Subject, watch: Collection[str] = (), optimize: bool = True) -> None:
        self._runtime = runtime = require_runtime()
        self.description = f"ONNX Runtime {runtime.__version__}"
        self._label, self._outputs, self._watched = subject.label, subject.outputs, list(watch)
        self._options = options = runtime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.enable_cpu_mem_arena = False  # One output that is kept would keep the whole arena.
        if not optimize:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._inner = [name for name in dict.fromkeys(watch) if name not in self._outputs]
        model, self._renamed = _with_plain_interface(subject, self._inner)
        with ExitStack() as cleanup:
            if subject.file is None or model is not subject.message or not self._load_in_place(subject.file):
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fastonnx-"))
                file = os.path.join(folder, "model.onnx")
                save_model(model, file, save_as_external_data=True, size_threshold=_SMALLEST_EXTERNAL)
                self._load(file)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        del self._session
        self._cleanup.close()

    def run(self, feeds: Mapping[str, Any], observer: Observer | None = None) -> Values:
        return self._run(feeds, observer, self._runtime.RunOptions())

    def run_within(self, feeds: Mapping[str, Any], seconds: float) -> Values:
        options = self._runtime.RunOptions()
        alarm = threading.Timer(seconds, setattr, (options, "terminate", True))
        alarm.start()
        try:
            return self._run(feeds, None, options)
        except CompareError:
            if options.terminate:
                raise TimeoutError from None
            raise
        finally:
            alarm.cancel()

    def _run(self, feeds: Mapping[str, Any], observer: Observer | None, options: Any) -> Values:
        options.log_severity_level = _FATAL_ONLY
        feeds = {self._renamed.get(name, name): value for name, value in feeds.items()}
        with self._explained("run"):
            values = dict(zip(self._outputs + self._inner, self._session.run(None, feeds, options), strict=True))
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


def _with_plain_interface(subject: Subject, inner: list[str]) -> tuple[ModelProto, dict[str, str]]:
    """The model, or a copy that also gives the `inner` values, and that Python can call. Then its renamed inputs.

    It takes and gives float32 for exotic types, and its inputs and outputs have names that are UTF-8.
    """

    def is_plain(value: Value) -> bool:
        known = value.declared_type
        return isinstance(as_stored(value.name), str) and not (isinstance(known, Tensor) and is_exotic(known.elem_type))

    if not inner and all(map(is_plain, subject.graph.inputs + subject.graph.outputs)):
        return subject.message, {}
    model = Model(subject.message)
    graph = model.graph
    inputs = {value.name: value for value in graph.inputs}
    results = [(value, value.elem_type) for value in (*graph.outputs, *map(graph.value, inner))]
    for name in inner:
        graph.add_output(graph.value(name))
    for value, elem_type in results[len(subject.outputs) :]:  # The runtime's inference need not agree with our shapes.
        value.declare(Tensor(elem_type, None) if elem_type else UNTYPED)
    for position, (value, elem_type) in enumerate(results):
        if is_exotic(elem_type):
            graph.set_output(position, graph.add_node("Cast", [value], {"to": FLOAT.number}).output)
    for name, known in subject.required.items():
        if isinstance(known, Tensor) and is_exotic(known.elem_type):
            exotic, inputs[name] = inputs[name], graph.add_input(graph.fresh_name(name), Tensor(FLOAT.number, None))
            replace_uses(exotic, graph.add_node("Cast", [inputs[name]], {"to": known.elem_type}).output)
            graph.remove_input(exotic)
    for value in graph.inputs + graph.outputs:
        if not isinstance(as_stored(value.name), str):
            value.name = graph.fresh_name(ascii(value.name))
    return model.to_proto(), {name: value.name for name, value in inputs.items()}
