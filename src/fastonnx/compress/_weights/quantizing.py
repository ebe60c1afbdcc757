"""From the choice of weights, through their rounding, to the new model."""

from __future__ import annotations

from fastonnx.compress._conversion import Converted, Levels, Original, Run, freeze, units_of
from fastonnx.compress._rounding import QuantizeJob, Scheme
from fastonnx.compress._weights.choosing import Choice, Request
from fastonnx.compress._weights.layout import speed_warnings
from fastonnx.compress._weights.writing import write_quantized


class Quantizer:
    """Raises `CompressError` if no weight qualifies."""

    def __init__(self, original: Original, request: Request, run: Run) -> None:
        choice = Choice(original.model, request, {})
        self._original = original.at_least_opset(max(layout.opset for layout in choice.layouts))
        self._request, self._run = request, run
        self._first = choice if self._original is original else None
        self._jobs: dict[tuple[int, Scheme], QuantizeJob] = {}

    def convert(self, levels: Levels) -> Converted:
        model = self._original.take()
        choice = self._first if self._first and not levels else Choice(model, self._request, levels)
        self._first = None
        self._round(choice)
        choice.keep_extreme_weights()
        layouts = {layout.value: layout for layout in choice.layouts}
        units = units_of(model, {value: layout.costs for value, layout in layouts.items()})
        warnings = freeze(layouts) + speed_warnings(choice.layouts, self._request.block_size)
        kept = choice.kept_nodes()
        write_quantized(model, choice.layouts)
        return Converted(model, [layout.job for layout in choice.layouts], units, kept, warnings)

    def _round(self, choice: Choice) -> None:
        """Gives each layout a job that has run."""
        choice.layouts = [
            layout._replace(job=self._jobs.setdefault((choice.number(layout.planned), layout.job.scheme), layout.job))
            for layout in choice.layouts
        ]
        if fresh := [layout.job for layout in choice.layouts if layout.job.codes.data is None]:
            self._run(fresh)
        if again := [job for job in fresh if job.widen_scales()]:
            self._run(again)
