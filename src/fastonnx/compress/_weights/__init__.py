"""Weight-only quantisation, to int8, int4 or fp8."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import FLOAT8E4M3FN, INT4, INT8, ElementType
from fastonnx.compress._conversion import Converted, Run, at_least_opset, freeze
from fastonnx.compress._weights.choosing import Choice
from fastonnx.compress._weights.layout import speed_warnings
from fastonnx.compress._weights.writing import write_quantized
from fastonnx.graph import Model

ELEMENTS = {"int8": INT8, "int4": INT4, "fp8": FLOAT8E4M3FN}


def quantize(model: Model, element: ElementType, block_size: int | None, exclude: Sequence[str], run: Run) -> Converted:
    """It may change the model that it is given. Raises `CompressError` if no weight qualifies."""
    choice = Choice(model, element, block_size, exclude)
    if (raised := at_least_opset(model, max(layout.opset for layout in choice.layouts))) is not model:
        model, choice = raised, Choice(raised, element, block_size, exclude)
    run([layout.job for layout in choice.layouts])
    choice.keep_extreme_weights()
    jobs = [layout.job for layout in choice.layouts]
    if again := [job for job in jobs if job.widen_scales()]:
        run(again)
    warnings = freeze(layout.value for layout in choice.layouts) + speed_warnings(choice.layouts, block_size)
    kept = choice.kept_nodes()
    write_quantized(model, choice.layouts)
    return Converted(model, jobs, kept, warnings)
