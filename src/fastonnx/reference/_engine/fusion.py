"""Joins neighbouring elementwise nodes, normalisations and reductions into one step, which passes over memory once.

The groups are chosen when a plan is made. What in a group can share a pass depends on types and shapes, so that is
settled in the first run with each, by tracing the nodes' own kernels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from fastonnx._element_types import FLOAT
from fastonnx.reference._engine.steps import Plan, Step
from fastonnx.reference._errors import EvaluationError
from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._fusion import Program, Traced, is_worth_fusing, partitioned, traced_input

_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Sum", "Mean", "Max", "Min", "Clip", "Where", "Neg", "Abs")
_MATHS = ("Reciprocal", "Sqrt", "Exp", "Expm1", "Log", "Log1p", "Erf", "Sin", "Cos", "Tanh")
_RECTIFIERS = ("Relu", "LeakyRelu", "PRelu", "ThresholdedRelu", "Elu", "Selu", "Celu", "Gelu", "Shrink", "GeGLU")
_GATES = ("Sigmoid", "HardSigmoid", "Swish", "HardSwish", "Mish", "Softplus", "Softsign", "SwiGLU")
_NORMALIZATIONS = tuple(
    f"{kind}Normalization" for kind in ("Batch", "Instance", "Layer", "SimplifiedLayer", "RMS", "Lp")
)
_OF_ROWS = ("Softmax", "LogSoftmax", "GlobalAveragePool", "GlobalMaxPool")
_FUSED = {*_ARITHMETIC, *_MATHS, *_RECTIFIERS, *_GATES, *_NORMALIZATIONS, *_OF_ROWS}
_REDUCTIONS = {"ReduceMean", "ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2", "ReduceMax"}

_MOST_STEPS = 32  # In a group, whose inputs all live until it runs.
_MOST_SCHEDULES = 16


def with_fusion(steps: list[Step], constants: Mapping[Any, Any], wanted: Sequence[object]) -> list[Step]:
    """A group is put off until another step needs one of its values, so nothing outside it runs in its middle."""
    if not _loops.COMPILED:
        return steps
    ordered: list[Step | list[Step]] = []
    open_groups: dict[object, list[Step]] = {}  # By each value that they write.
    # A group holds all its inputs at once, and streamed weights must come one at a time.
    streamed = {key for step in steps if not step.reads and not step.is_kernel for key in step.writes} - {None}

    def close(group: list[Step]) -> None:
        ordered.append(group)
        for member in group:
            for key in member.writes:
                open_groups.pop(key, None)

    for step in steps:
        feeding = {id(open_groups[key]): open_groups[key] for key in step.reads if key in open_groups}.values()
        joins = _is_fusable(step, constants) and streamed.isdisjoint(step.reads)
        if joins and sum(map(len, feeding)) < _MOST_STEPS:
            members = [*[member for group in feeding for member in group], step]
        else:
            members = [step]
            for group in feeding:
                close(group)
        if joins:
            open_groups.update({key: members for member in members for key in member.writes if key is not None})
        else:
            ordered.append(step)
    while open_groups:
        close(next(iter(open_groups.values())))
    return _with_group_steps(ordered, constants, wanted)


def _with_group_steps(
    ordered: Sequence[Step | list[Step]], constants: Mapping[Any, Any], wanted: Sequence[object]
) -> list[Step]:
    needed, steps = set(wanted), []
    for each in reversed(ordered):
        if isinstance(each, list):
            group = Group(each, constants, needed)
            each = Step(each[-1].node, group, group.reads, group.writes)
            each.is_kernel = False  # Its members explain their own failures.
        needed.update(each.reads)
        steps.append(each)
    return steps[::-1]


def _is_fusable(step: Step, constants: Mapping[Any, Any]) -> bool:
    if not step.is_kernel or step.node.operator.domain or not any(step.writes):
        return False
    op_type = step.node.operator.op_type
    if op_type in _REDUCTIONS:
        return all(key in constants for key in step.reads[1:])  # Else its shape would depend on data.
    return op_type in _FUSED or _casts_to_float(step)


def _casts_to_float(step: Step) -> bool:
    """Exporters leave many that change nothing."""
    return step.node.operator.op_type == "Cast" and step.node.given_attributes.get("to") == FLOAT.number


class Group:
    """Runs these steps from the values `reads`, and gives the values `writes`: those of theirs that are `needed`."""

    def __init__(self, steps: Sequence[Step], constants: Mapping[Any, Any], needed: set[object]) -> None:
        reads = dict.fromkeys(key for step in steps for key in step.reads)
        writes = [key for step in steps for key in step.writes if key is not None]
        self.reads: list[Any] = [key for key in reads if key not in constants and key not in writes]
        self.writes: list[Any] = [key for key in writes if key in needed]
        self._steps, self._constants = steps, {key: constants[key] for key in reads if key in constants}
        self._unfused = self._plan(steps)
        self._schedules: dict[object, Plan] = {}

    def _plan(self, steps: Sequence[Step]) -> Plan:
        return Plan(self.reads, self._constants, [step.copy() for step in steps], self.writes, keeps_inputs=False)

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        if not is_worth_fusing(inputs):
            return tuple(self._unfused.run(inputs, None))
        types = tuple([(getattr(each, "shape", None), getattr(each, "dtype", None)) for each in inputs])
        if schedule := self._schedules.get(types):
            return tuple(schedule.run(inputs, None))
        first = _FirstRun(self._constants, dict(zip(self.reads, inputs, strict=True)))
        results = first.run(self._steps, self.writes)
        if len(self._schedules) >= _MOST_SCHEDULES:
            self._schedules.clear()
        self._schedules[types] = self._plan(first.schedule)
        return results


class _FirstRun:
    """Runs a group, and notes in `schedule` the programs and the unfused steps that did so."""

    def __init__(self, constants: Mapping[Any, Any], inputs: dict[Any, Any]) -> None:
        self.schedule: list[Step] = []
        self._constants, self._arrays = constants, {**constants, **inputs}
        self._leaves: dict[object, Traced] = {}
        self._pending: dict[object, Traced] = {}

    def run(self, steps: Sequence[Step], wanted: Sequence[object]) -> tuple[Any, ...]:
        for position, step in enumerate(steps):
            if self._trace(step):
                continue
            if any(key in self._pending for key in step.reads):
                self._flush({*wanted, *[key for later in steps[position:] for key in later.reads]}, step)
                if self._trace(step):
                    continue
            self._run(step)
        self._flush(set(wanted), steps[-1])
        return tuple(map(self._arrays.__getitem__, wanted))

    def _run(self, step: Step) -> None:
        self.schedule.append(step)
        results = step.run([self._arrays[key] for key in step.reads], None)
        self._arrays.update(pair for pair in zip(step.writes, results, strict=False) if pair[0] is not None)

    def _trace(self, step: Step) -> bool:
        if not (any(key in self._pending for key in step.reads) or is_worth_fusing(map(self._arrays.get, step.reads))):
            return False
        try:
            inputs = list(map(self._traced, step.reads))
            results = inputs[0].astype(FLOAT.dtype) if _casts_to_float(step) else step.compute(*inputs)
        except Exception:  # A stand-in lacks most of what an array has. A real failure comes again, with arrays.
            return False
        results = (results if type(results) is tuple else (results,))[: len(step.writes)]
        if len(results) < len(step.writes) or not all(map(_is_computed_float, results)):
            return False
        self._pending.update(pair for pair in zip(step.writes, results, strict=True) if pair[0] is not None)
        return True

    def _traced(self, key: object) -> Any:
        if key in self._constants:
            return self._constants[key]
        if key not in self._pending and key not in self._leaves:
            self._leaves[key] = traced_input(key, self._arrays[key])
        return self._pending[key] if key in self._pending else self._leaves[key]

    def _flush(self, needed: set[object], at: Step) -> None:
        pending, self._pending = {key: each for key, each in self._pending.items() if key in needed}, {}
        for results in partitioned(pending.values()):
            program = Program(results)
            made = {key: results_at for key, each in pending.items() for results_at in _positions(results, each)}
            step = Step(at.node, _Selected(program, list(made.values()), at), program.inputs, list(made))
            step.is_kernel = False
            self._run(step)


def _is_computed_float(result: Any) -> bool:
    return isinstance(result, Traced) and result.dtype == FLOAT.dtype and bool(result.operands)


def _positions(results: Sequence[Traced], wanted: Traced) -> list[int]:
    return [position for position, result in enumerate(results) if result is wanted]


class _Selected:
    """A program's results in the order of a step's writes, two of which may be the same."""

    def __init__(self, program: Program, positions: Sequence[int], at: Step) -> None:
        self._program, self._positions, self._node = program, positions, at.node

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        try:
            return tuple(map(self._program(*inputs).__getitem__, self._positions))
        except MemoryError as error:
            raise EvaluationError(f"there is not enough memory for it ({error})", str(self._node)) from error
