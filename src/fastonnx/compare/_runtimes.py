"""Choosing the runtime behind a runner."""

from collections.abc import Collection
from dataclasses import dataclass

from fastonnx.compare._onnxruntime import OnnxRuntimeRunner, require_runtime
from fastonnx.compare._runner import Model, Runner, Subject


@dataclass(frozen=True)
class Runtime:
    """How to run a model."""

    name: str
    optimize: bool = True
    """Whether the runtime may rewrite the graph, as it does by default."""

    @classmethod
    def of(cls, name: str | None, optimize: bool = True) -> "Runtime":
        """Raises ValueError if the name is unknown, and ImportError if that runtime is not installed."""
        if name not in (None, "onnxruntime"):
            raise ValueError(f"the runtime must be onnxruntime, not {name!r}")
        require_runtime()
        return cls("onnxruntime", optimize)

    def open(self, subject: Subject, watch: Collection[str] = ()) -> Runner:
        return OnnxRuntimeRunner(subject, watch, self.optimize)


def open_runner(
    model: Model, runtime: str | None = None, *, watch: Collection[str] = (), runtime_optimizations: bool = True
) -> Runner:
    """Load a model. `watch` names the values that the nodes of its main graph make and an observer is to see.

    Raises:
        CompareError: The runtime cannot load the model.
    """
    return Runtime.of(runtime, runtime_optimizations).open(Subject.of(model), watch)
