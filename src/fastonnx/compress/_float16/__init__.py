"""The conversion to float16. What is known to be safe and worth it is converted, and the rest is kept."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._storage import Progress
from fastonnx.analysis import Exclusion, model_weights, quantization_plan
from fastonnx.compare import Samples
from fastonnx.compress._conversion import (
    Converted,
    Level,
    Levels,
    Original,
    Run,
    freeze,
    units_of,
    weight_numbers,
)
from fastonnx.compress._float16.choosing import Choice, Limits
from fastonnx.compress._float16.measuring import out_of_range
from fastonnx.compress._float16.ranges import Constants
from fastonnx.compress._float16.writing import write_float16
from fastonnx.compress._report import QUANTIZED_ALREADY, CompressError
from fastonnx.compress._rounding import Float16Job
from fastonnx.graph import Model, Value

_OLDEST_OPSET = 7  # Before it, Cast's target was text and runtimes have few kernels.


class Float16Converter:
    def __init__(self, original: Original, exclude: Sequence[str], convert_io: bool, run: Run) -> None:
        _refuse_quantized(original.model)
        self._original = original.at_least_opset(_OLDEST_OPSET)
        self._exclude, self._convert_io, self._run = exclude, convert_io, run
        self._jobs: dict[int, Float16Job] = {}
        self._out_of_range: set[int] = set()

    def measure(self, samples: Samples, progress: Progress) -> None:
        """Call it before `convert`. Raises `UnrunnableError`."""
        model = self._original.model
        choice = Choice(
            model, Constants(model), Exclusion(model, self._exclude), self._convert_io, Limits(set(), set())
        )
        found = out_of_range(model, choice, samples, progress)
        self._out_of_range = {number for number, value in enumerate(_results(model)) if value in found}

    def convert(self, levels: Levels) -> Converted:
        model = self._original.take()
        exclusion, constants, numbers = Exclusion(model, self._exclude), Constants(model), weight_numbers(model)
        limits = Limits(
            {value for number, value in enumerate(_results(model)) if number in self._out_of_range},
            {value for value, number in numbers.items() if levels.get(number) is Level.KEPT},
        )
        jobs = {
            value: self._jobs.setdefault(numbers[value], Float16Job(weight))
            for value, weight in constants.weights.items()
        }
        # Large tensors are read only once, as they are rounded. Then the choice is made again, knowing their sizes.
        while True:
            choice = Choice(model, constants, exclusion, self._convert_io, limits)
            if fresh := [job for value, job in jobs.items() if value in choice.rounded and job.values.data is None]:
                self._run(fresh)
            peaks = {value: job.loss.peak for value, job in jobs.items() if job.values.data is not None}
            if not constants.learn(peaks):
                break
        jobs = {value: job for value, job in jobs.items() if value in choice.rounded}
        if not jobs and not choice.interface:
            cause = "it has no float32 weights that float16 is known to be safe for"
            raise CompressError(
                f"it has nothing to convert: {cause}{', and that are not excluded' * bool(self._exclude)}"
            )
        units = units_of(model, {value: _costs(job) for value, job in jobs.items()})
        kept, warnings = choice.kept_nodes(), freeze(jobs)
        write_float16(model, choice, jobs)
        return Converted(model, list(jobs.values()), units, kept, warnings)


def _costs(job: Float16Job) -> dict[Level, float]:
    return {Level.ASKED: job.values.nbytes, Level.KEPT: job.weight.nbytes}


def _results(model: Model) -> list[Value]:
    """The inputs and all that nodes make, in the same order whenever the model is opened."""
    return [*model.graph.inputs, *(value for node in model.all_nodes() for value in node.outputs if value)]


def _refuse_quantized(model: Model) -> None:
    stored = [(ELEMENT_TYPES.get(each.elem_type), each.nbytes) for each in model_weights(model)]
    floats = sum(size for element, size in stored if element is FLOAT)
    if sum(size for element, size in stored if element and element.bits <= 8) > floats:
        plan = quantization_plan(model)
        if not plan.weights and any(decision.code == "already-quantized" for decision in plan.decisions):
            raise CompressError(QUANTIZED_ALREADY)
