"""The conversion to float16. What is known to be safe and worth it is converted, and the rest is kept."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx.analysis import Exclusion, model_weights, quantization_plan
from fastonnx.compress._conversion import Converted, Run, at_least_opset, freeze
from fastonnx.compress._float16.choosing import Choice
from fastonnx.compress._float16.ranges import Constants
from fastonnx.compress._float16.writing import write_float16
from fastonnx.compress._report import QUANTIZED_ALREADY, CompressError
from fastonnx.compress._rounding import Float16Job
from fastonnx.graph import Model

_OLDEST_OPSET = 7  # Before it, Cast's target was text and runtimes have few kernels.


def to_float16(model: Model, exclude: Sequence[str], convert_io: bool, run: Run) -> Converted:
    """It may change the model that it is given. Raises `CompressError` if nothing can be converted."""
    _refuse_quantized(model)
    model = at_least_opset(model, _OLDEST_OPSET)
    exclusion, constants = Exclusion(model, exclude), Constants(model)
    jobs = {value: Float16Job(weight) for value, weight in constants.weights.items()}
    # Large tensors are read only once, as they are rounded. Then the choice is made again, knowing their sizes.
    while True:
        choice = Choice(model, constants, exclusion, convert_io)
        fresh = {value: job for value, job in jobs.items() if value in choice.rounded and job.values.data is None}
        if fresh:
            run(list(fresh.values()))
        if not constants.learn({value: job.loss.peak for value, job in fresh.items()}):
            break
    jobs = {value: job for value, job in jobs.items() if value in choice.rounded}
    if not jobs and not choice.interface:
        cause = "it has no float32 weights that float16 is known to be safe for"
        raise CompressError(f"it has nothing to convert: {cause}{', and that are not excluded' * bool(exclude)}")
    kept, warnings = choice.kept_nodes(), freeze(jobs)
    write_float16(model, choice, jobs)
    return Converted(model, list(jobs.values()), kept, warnings)


def _refuse_quantized(model: Model) -> None:
    stored = [(ELEMENT_TYPES.get(each.elem_type), each.nbytes) for each in model_weights(model)]
    floats = sum(size for element, size in stored if element is FLOAT)
    if sum(size for element, size in stored if element and element.bits <= 8) > floats:
        plan = quantization_plan(model)
        if not plan.weights and any(decision.code == "already-quantized" for decision in plan.decisions):
            raise CompressError(QUANTIZED_ALREADY)
