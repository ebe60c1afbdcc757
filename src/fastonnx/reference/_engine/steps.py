"""A plan: steps that read and write numbered slots. All that can be decided before a run has been."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from fastonnx._symbolic import Contradiction
from fastonnx.graph import Node, Value
from fastonnx.reference._engine.failures import explained
from fastonnx.reference._engine.observing import NodeRun, Trace
from fastonnx.reference._errors import EvaluationError
from fastonnx.reference._kernels._buffers import SMALLEST_REUSED, spare_arrays
from fastonnx.reference._kernels._registry import Array, Compute, Widening
from fastonnx.reference._kernels._widening import is_narrow_float, narrowed, widened

_OMITTED = 0  # The slot that always holds None.
_ARRAY = np.ndarray


class Step:
    """One call of `compute` with the values `reads`, which gives the values `writes`.

    A read or a write may be any key that the plan's other steps agree on, and is None where it is omitted.
    """

    def __init__(self, node: Node, compute: Compute, reads: Sequence[object], writes: Sequence[object]) -> None:
        self.node, self.compute, self.reads, self.writes = node, compute, reads, writes
        self.widen: Widening = False
        self.wide_constants: Mapping[int, Array] = {}  # By position, those inputs that have been widened already.
        self.takes_spare = False
        self.takes_trace = False  # Whether `compute` runs a plan, and so gets the trace before its inputs.
        self.is_kernel = True  # Else it runs other steps or a user's code, whose errors pass as they are.
        self.is_observed = True
        self.is_pure = (
            False  # Whether it computes its node by our own means, and the same inputs give the same outputs.
        )
        self.alike: Sequence[Sequence[int]] = ()  # Inputs that must have one element type. The first run checks them.
        # The plan fills these in.
        self.sources: list[int] = []
        self.targets: list[int] = []
        self.last_reads: list[int] = []
        self.dying: list[int] = []  # The positions of the inputs that no later step reads.

    def copy(self) -> Step:
        """For another plan, which fills in its own slots."""
        step = Step(self.node, self.compute, self.reads, self.writes)
        step.widen, step.wide_constants, step.alike = self.widen, self.wide_constants, self.alike
        step.takes_spare, step.takes_trace, step.is_pure = self.takes_spare, self.takes_trace, self.is_pure
        step.is_kernel, step.is_observed = self.is_kernel, self.is_observed
        return step

    def run(self, inputs: list[Any], trace: Trace | None) -> Sequence[Any]:
        try:
            if self.alike:
                self._check_alike(inputs)
            if self.widen and _has_narrow_float(inputs):
                return self._run_widened(inputs)
            if self.takes_spare:
                spare = spare_arrays(inputs, self.dying) if _has_large_array(inputs, self.dying) else ()
                results = self.compute(*inputs, spare=spare)
            else:
                results = self.compute(trace, *inputs) if self.takes_trace else self.compute(*inputs)
            return (results,) if type(results) is _ARRAY and len(self.writes) == 1 else self._completed(results)
        except (EvaluationError, RecursionError):
            raise
        except Exception as error:
            if self.is_kernel or isinstance(error, Contradiction):
                raise explained(error, self.node, inputs) from error
            error.add_note(f"in {self.node}")
            raise

    def _run_widened(self, inputs: list[Any]) -> Sequence[Any]:
        known = self.wide_constants
        wide = [known[position] if position in known else widened(each) for position, each in enumerate(inputs)]
        keywords = {"spare": spare_arrays(wide, range(len(wide)))} if self.takes_spare else {}
        return narrowed(self._completed(self.compute(*wide, **keywords)), inputs, self.widen)

    def _completed(self, results: Any) -> Sequence[Any]:
        """One for each output, with arrays for numpy's scalars."""
        results = results if type(results) is tuple else (results,)
        if any(self.writes[len(results) :]):
            raise Contradiction("output-count", f"it has {len(self.writes)} outputs, but makes only {len(results)}")
        return [np.asarray(each) if isinstance(each, np.generic) else each for each in results[: len(self.writes)]]

    def _check_alike(self, inputs: list[Any]) -> None:
        """numpy would promote one to the other without a word."""
        for group in self.alike:
            if len({inputs[at].dtype for at in group if isinstance(inputs[at], np.ndarray)}) > 1:
                raise Contradiction("type-constraint", "inputs that must have the same element type differ")
        self.alike = ()


def _has_narrow_float(inputs: list[Any]) -> bool:
    for each in inputs:  # noqa: SIM110 (a generator would cost more than most small kernels)
        if type(each) is _ARRAY and each.itemsize < 4 and is_narrow_float(each.dtype):
            return True
    return False


def _has_large_array(inputs: list[Any], positions: list[int]) -> bool:
    for position in positions:
        if type(inputs[position]) is _ARRAY and inputs[position].nbytes >= SMALLEST_REUSED:
            return True
    return False


class Plan:
    """It holds nothing of a run, so threads may share it.

    Args:
        given: What each run supplies, in order.
        constants: What is the same in every run. The plan keeps those that it reads.
        keeps_inputs: Whether a step's inputs must outlast it, for an observer.
    """

    def __init__(
        self,
        given: Sequence[Value],
        constants: Mapping[Any, Any],
        steps: Sequence[Step],
        wanted: Sequence[Value | None],
        *,
        keeps_inputs: bool,
    ) -> None:
        self._steps = list(steps)
        self._initial: list[Any] = [None] * (1 + len(given))
        self._given_count = len(given)
        slots: dict[object, int] = {None: _OMITTED} | {value: slot for slot, value in enumerate(given, 1)}

        def slot_of(key: object) -> int:
            if key not in slots:
                slots[key] = len(self._initial)
                self._initial.append(constants.get(key))
            return slots[key]

        self._wanted = list(map(slot_of, wanted))
        live = {_OMITTED, *self._wanted}
        for step in reversed(steps):
            step.targets = [slots[key] if key in slots and slots[key] in live else _OMITTED for key in step.writes]
            step.sources = list(map(slot_of, step.reads))
            step.last_reads = [slot for slot in dict.fromkeys(step.sources) if slot not in live]
            if step.takes_spare and not keeps_inputs:
                step.dying = [position for position, slot in enumerate(step.sources) if slot not in live]
            live.update(step.sources)

    def run(self, given: Sequence[Any], trace: Trace | None) -> list[Any]:
        slots = self._initial.copy()
        slots[1 : 1 + self._given_count] = given
        for step in self._steps:
            inputs = [slots[slot] for slot in step.sources]
            for slot in step.last_reads:  # Before the step, so that it can tell that it alone has them.
                slots[slot] = None
            outputs = step.run(inputs, None) if trace is None else _observed(step, inputs, trace)
            for position, slot in enumerate(step.targets):
                if slot:
                    slots[slot] = outputs[position]
            outputs = ()
        return [slots[slot] for slot in self._wanted]


def _observed(step: Step, inputs: list[Any], trace: Trace) -> Sequence[Any]:
    start = perf_counter()
    outputs = step.run(inputs, trace)
    seconds = perf_counter() - start
    if step.is_observed:
        node = step.node
        named = [outputs[position] if value else None for position, value in enumerate(node.outputs)]
        trace.observer(NodeRun(node, inputs[: len(node.inputs)], named, seconds, trace.path))
    return outputs
