"""Choosing the runtime behind a runner."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from fastonnx._graph import quote_all
from fastonnx.compare._evaluator import EvaluatorRunner
from fastonnx.compare._onnxruntime import OnnxRuntimeRunner, require_runtime
from fastonnx.compare._runner import ModelSource, NodeObserver, Runner, Subject
from fastonnx.compare._stepping import run_in_parts


@dataclass(frozen=True)
class Runtime:
    """How to run a model."""

    name: str
    optimize: bool = True
    """Whether the runtime may rewrite the graph, as it does by default."""
    streamed: bool = False
    """Whether our evaluator reads the weights anew for each use, even if the model is small."""

    @classmethod
    def of(cls, name: str | None, optimize: bool = True, streamed: bool = False) -> "Runtime":
        """Raises ValueError if the name is unknown, and ImportError if that runtime is not installed."""
        if name is None:
            name = "onnxruntime" if find_spec("onnxruntime") else "fastonnx"
        if name not in ("fastonnx", "onnxruntime"):
            raise ValueError(f"the runtime must be fastonnx or onnxruntime, not {name!r}")
        if name == "onnxruntime":
            require_runtime()
        return cls(name, optimize, streamed)

    def open(self, subject: Subject, watch: Collection[str] = ()) -> Runner:
        if self.name == "fastonnx":
            return EvaluatorRunner(subject, watch, self.optimize, self.streamed)
        return OnnxRuntimeRunner(subject, watch, self.optimize)

    def trace(self, subject: Subject, feeds: Mapping[str, Any], observer: NodeObserver) -> None:
        """Run once, and show each node that depends on the inputs, without holding all their values."""
        if self.name == "fastonnx":
            with EvaluatorRunner(subject, (), self.optimize) as runner:
                runner.trace(feeds, observer)
        else:
            run_in_parts(subject, feeds, observer, self.optimize)


def open_runner(
    model: ModelSource, runtime: str | None = None, *, watch: Collection[str] = (), runtime_optimizations: bool = True
) -> Runner:
    """Load a model. `watch` names the values that the nodes of its main graph make and an observer is to see.

    `runtime` is `fastonnx` or `onnxruntime`. By default it is ONNX Runtime where that is installed.

    Raises:
        CompareError: The runtime cannot load the model.
        ValueError: The main graph has no value of a watched name.
    """
    subject = Subject.of(model)
    if unknown := [name for name in watch if subject.graph.find(name) is None]:
        raise ValueError(f"{subject.label} has no value {quote_all(unknown)}")
    return Runtime.of(runtime, runtime_optimizations).open(subject, watch)
