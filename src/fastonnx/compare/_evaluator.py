"""Running a model in fastonnx's own evaluator."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, element_type_of
from fastonnx._graph import quote
from fastonnx._symbolic import Tensor
from fastonnx._version import VERSION
from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import NodeObserver, Observer, Runner, Subject, Values, exchanged_dtype, is_exotic
from fastonnx.graph import Value, ancestors
from fastonnx.reference import EvaluationError, Executor, NodeRun


class EvaluatorRunner(Runner):
    """A watched value is shown as soon as it is made, and freed after its last use like any other."""

    description = f"fastonnx {VERSION}"

    def __init__(
        self, subject: Subject, watch: Collection[str] = (), optimize: bool = True, streamed: bool = False
    ) -> None:
        self._subject, self._outputs = subject, subject.graph.outputs
        self._watched = dict.fromkeys(map(subject.graph.value, watch))
        with self._explained("load"):
            self._executor = Executor(subject.model, optimized=optimize, streamed=streamed)
            self._executor.check(subject.graph)
        # A run makes only what it returns, so it must return the watched values that no output needs.
        needed = set(ancestors(self._outputs)) if watch else set()
        self._unneeded = [value for value in self._watched if value.producer not in needed]

    def close(self) -> None:
        del self._executor

    def run(self, feeds: Mapping[str, Any], observer: Observer | None = None) -> Values:
        if observer is None or not self._watched:
            return self.trace(feeds, None)
        streamed = self._watched.keys() - self._unneeded

        def show(run: NodeRun) -> None:
            for value, array in zip(run.node.outputs, run.outputs, strict=True):
                if value is not None and value in streamed:
                    observer(value.name, exchanged(array))

        results = self._results(feeds, show, self._unneeded)
        for value, array in zip(self._unneeded, results[len(self._outputs) :], strict=True):
            observer(value.name, array)
        return dict(zip(self._subject.outputs, results, strict=False))

    def run_within(self, feeds: Mapping[str, Any], seconds: float) -> Values:
        deadline = time.monotonic() + seconds

        def check(_: NodeRun) -> None:
            if time.monotonic() > deadline:
                raise TimeoutError

        self.trace(feeds, check)
        return self.run(feeds)  # An observed run fuses nothing, so its last digits differ.

    def trace(self, feeds: Mapping[str, Any], observer: NodeObserver | None) -> Values:
        """`run`, with an observer of every node at every depth, which sees the values in their own types."""
        results = self._results(feeds, observer, self._unneeded if observer else ())
        return dict(zip(self._subject.outputs, results, strict=False))

    def _results(self, feeds: Mapping[str, Any], observer: NodeObserver | None, extra: Sequence[Value]) -> list[Any]:
        subject = self._subject
        given = {}
        for name, value in feeds.items():
            if name not in subject.inputs:
                raise CompareError(f"{subject.label} has no input {quote(name)}")
            known = subject.inputs[name]
            if isinstance(known, Tensor) and is_exotic(known.elem_type):
                value = np.asarray(value).astype(ELEMENT_TYPES[known.elem_type].dtype)
            given[subject.graph.value(name)] = value
        with self._explained("run"):
            return list(map(exchanged, self._executor.run([*self._outputs, *extra], given, observer)))

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (EvaluationError, NotImplementedError) as error:
            raise CompareError(f"fastonnx cannot {action} {self._subject.label}: {error}") from error


def exchanged(value: Any) -> Any:
    """The value in the types that every runner gives."""
    if isinstance(value, np.ndarray):
        return value.astype(exchanged_dtype(element_type_of(value.dtype).number), copy=False)
    return list(map(exchanged, value)) if isinstance(value, list) else value
