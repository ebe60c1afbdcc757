"""Holding a conversion to the budget."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from fastonnx._graph import quote
from fastonnx._limits import MAX_KEPT_WEIGHT_BYTES, MAX_VERIFIED_IN_RUNTIME_BYTES
from fastonnx._proto import ModelProto
from fastonnx._storage import Progress
from fastonnx.compare import Baseline, CompareError, Comparison, Samples, Tolerance
from fastonnx.compress._budget.banding import in_bands
from fastonnx.compress._budget.searching import MOST_TRIALS, search
from fastonnx.compress._conversion import Converted, Converter, Level, Levels, some
from fastonnx.compress._files import Source
from fastonnx.compress._report import BudgetError, CompressError, RaisedTensor

_LARGEST_SEEDED_TWICE = 256 * 2**20  # A search runs every sample in each of its trials.
# A search fits itself to its samples, so it leaves room for others. A default budget is the line between harmed and
# ruined, and seeded samples say too little about real ones to go near it.
_GOAL, _CAUTIOUS_GOAL = 0.85, 0.5
_LEAST_CONVERTED_SHARE = 0.1


class Outcome(NamedTuple):
    converted: Converted
    result: ModelProto
    comparison: Comparison | None = None
    unverified: str | None = None
    raised: tuple[RaisedTensor, ...] = ()


class Verifier:
    """Runs the original when it is made: on the samples, or else on seeded ones."""

    def __init__(
        self, source: Source, samples: Samples | None, tolerance: Tolerance | None, progress: Progress
    ) -> None:
        self._has_data, self._tolerance = samples is not None, tolerance
        self._streams_all = source.nbytes > MAX_KEPT_WEIGHT_BYTES
        self._baseline: Baseline | None = None
        self._obstacle = ""
        self._preferred = "onnxruntime" if find_spec("onnxruntime") else "fastonnx"
        for runtime in dict.fromkeys([self._runtime_for(source.nbytes), "fastonnx"]):
            is_large = source.nbytes > MAX_VERIFIED_IN_RUNTIME_BYTES
            try:
                self._baseline = Baseline(
                    source.runnable,
                    samples,
                    seeded=2 if source.nbytes <= _LARGEST_SEEDED_TWICE else 1,
                    runtime=runtime,
                    streamed=is_large,
                    progress=progress,
                )
                break
            except CompareError as error:
                self._obstacle, self._preferred = self._obstacle or str(error), "fastonnx"

    @property
    def samples(self) -> Samples | None:
        """What the original was run on, if it can be run."""
        return self._baseline.samples if self._baseline else None

    def within_budget(self, converter: Converter, judging: Progress, searching: Progress) -> Outcome:
        """The conversion as asked if that passes, and else one that keeps what does the harm.

        Raises:
            BudgetError: Too little can be converted within the budget.
            CompressError: Nothing can be converted, or the result cannot be run.
        """
        first = converter.convert({})
        result = first.to_proto()
        if self._baseline is None:
            return Outcome(first, result, unverified=self._obstacle)
        try:
            failed = self._judge(result, self._tolerance, judging)
        except CompareError as error:
            raise CompressError(f"the result cannot be run, though the original can. {error}") from None
        if failed.passes():
            return Outcome(first, result, failed)
        if not failed.failures():
            return Outcome(first, result, unverified="every output is empty or NaN on these inputs")
        usage = _Trials(self._judge, converter, first, failed, searching).usage
        for goal in (_GOAL if self._has_data or self._tolerance else _CAUTIOUS_GOAL, 1.0):
            levels = search(first.units, usage, goal)
            if _converted_share(first, levels) >= _LEAST_CONVERTED_SHARE:
                converted = converter.convert(levels)
                result = converted.to_proto()
                if (comparison := self._judge(result, failed.tolerance)).passes():
                    return Outcome(converted, result, comparison, raised=_raised(first, levels))
        raise self._refusal(failed, [unit.name for unit in first.units if levels[unit.number] is Level.KEPT])

    def _judge(self, result: ModelProto, tolerance: Tolerance | None, progress: Progress | None = None) -> Comparison:
        assert self._baseline is not None
        runtime = self._runtime_for(result.ByteSize())
        result = in_bands(result) if runtime == "fastonnx" else result
        return self._baseline.judge(result, tolerance, runtime=runtime, explain=False, progress=progress)

    def _runtime_for(self, nbytes: int) -> str:
        """ONNX Runtime is what most results will run in, but it holds about twice the weights."""
        return "fastonnx" if self._streams_all or nbytes > MAX_VERIFIED_IN_RUNTIME_BYTES else self._preferred

    def _refusal(self, failed: Comparison, kept: list[str]) -> BudgetError:
        output = max(failed.outputs, key=failed.tolerance.usage)
        advice = ["a format with more bits", "a larger --max-error", "--no-verify, to write it as it is"]
        return BudgetError(
            f"output {quote(output.name)} {failed.tolerance.objection(output)}, and the budget is "
            f"{failed.tolerance.max_error:.3g}, {failed.tolerance.reason}. "
            + (f"Meeting it takes keeping {some(kept, 'weight')}, which leaves too little to gain. " if kept else "")
            + f"Nothing was written. Try {'real inputs with --calibration, ' * (not self._has_data)}"
            + f"{', '.join(advice[:-1])}, or {advice[-1]}.",
            failed,
        )


class _Trials:
    """Each set of levels is run once."""

    def __init__(
        self,
        judge: Callable[[ModelProto, Tolerance], Comparison],
        converter: Converter,
        first: Converted,
        failed: Comparison,
        progress: Progress,
    ) -> None:
        self._judge, self._converter, self._tolerance = judge, converter, failed.tolerance
        self._numbers, self._progress = [unit.number for unit in first.units], progress
        count = len(self._numbers)
        self._known = {(Level.KEPT,) * count: 0.0, (Level.ASKED,) * count: failed.usage}

    def usage(self, levels: Levels) -> float:
        key = tuple(levels[number] for number in self._numbers)
        if key not in self._known:
            try:
                result = self._converter.convert(levels).to_proto()
                self._known[key] = self._judge(result, self._tolerance).usage
            except (CompareError, CompressError):
                self._known[key] = math.inf
            self._progress(len(self._known), MOST_TRIALS)
        return self._known[key]


def _converted_share(first: Converted, levels: Levels) -> float:
    sizes = [(unit.costs[Level.KEPT], levels[unit.number]) for unit in first.units]
    return sum(size for size, level in sizes if level is not Level.KEPT) / max(sum(size for size, _ in sizes), 1)


def _raised(first: Converted, levels: Levels) -> tuple[RaisedTensor, ...]:
    forms = {Level.INT8: "int8, with float activations" if first.integer_nodes else "int8", Level.KEPT: "it was"}
    return tuple(RaisedTensor(unit.name, forms[level]) for unit in first.units if (level := levels[unit.number]))
