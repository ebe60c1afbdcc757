"""From the choice of weights, through their rounding, to the new model."""

from __future__ import annotations

import numpy as np

from fastonnx._graph import printable
from fastonnx.analysis import label
from fastonnx.compress._calibration import layer_of
from fastonnx.compress._conversion import Converted, Level, Levels, Original, Run, freeze, units_of
from fastonnx.compress._rounding import FittedJob, QuantizeJob, Scheme
from fastonnx.compress._weights.calibrating import Calibration, Findings, balance, calibrate
from fastonnx.compress._weights.choosing import Choice, Request
from fastonnx.compress._weights.integers import place, write_pairs
from fastonnx.compress._weights.layout import Layout, is_look_up, speed_warnings
from fastonnx.compress._weights.writing import write_quantized


class Quantizer:
    """Raises `CompressError` if no weight qualifies."""

    def __init__(self, original: Original, request: Request, run: Run) -> None:
        choice = Choice(original.model, request, {})
        self._original = original.at_least_opset(max(layout.opset for layout in choice.layouts))
        self._request, self._run = request, run
        self._first = choice if self._original is original else None
        self._jobs: dict[tuple[int, Scheme], QuantizeJob] = {}
        self._findings = Findings()

    def calibrate(self, calibration: Calibration) -> None:
        """Call it before `convert`. Raises `CompressError` if the model cannot be run."""
        model = self._original.model
        choice = self._first or Choice(model, self._request, {})
        if balance(model, choice, calibration):
            self._original = Original(model.to_proto())
            choice = Choice(self._original.model, self._request, {})
        self._first, self._findings = choice, calibrate(self._original.model, choice, calibration, self._run)
        self._jobs = {(number, job.scheme): job for number, job in self._findings.jobs.items()}

    def convert(self, levels: Levels) -> Converted:
        model = self._original.take()
        choice = self._first if self._first and not levels else Choice(model, self._request, levels)
        self._first = None
        self._round(choice, levels)
        choice.keep_extreme_weights()
        layouts = choice.layouts
        total = sum(layout.planned.weight.elements for layout in layouts)
        work = {layout.value: self._findings.work.get(choice.number(layout.planned), 0) for layout in layouts}
        units = units_of(model, {layout.value: layout.costs(total * work[layout.value]) for layout in layouts})
        warnings = freeze(layout.value for layout in layouts) + speed_warnings(layouts, self._request.block_size)
        kept = choice.kept_nodes()
        products = [use.node for each in layouts if each.integer for use in each.planned.uses if not is_look_up(use)]
        labels, convolutions = list(map(label, products)), {node for node in products if node.op == "Conv"}
        _correct_biases(layouts)
        write_quantized(model, layouts)
        if convolutions:
            write_pairs(place(model.graph, convolutions, self._findings.grids), self._findings.grids)
        return Converted(model, [layout.job for layout in layouts], units, kept, warnings, labels)

    def _round(self, choice: Choice, levels: Levels) -> None:
        """Gives each layout a job that has run."""
        for position, layout in enumerate(choice.layouts):
            number = choice.number(layout.planned)
            job = self._jobs.setdefault((number, layout.job.scheme), layout.job)
            integer = number in self._findings.work and levels.get(number, Level.ASKED) is Level.ASKED
            choice.layouts[position] = layout._replace(job=job, integer=integer)
        if fresh := [layout.job for layout in choice.layouts if layout.job.codes.data is None]:
            self._run(fresh)
        if again := [job for job in fresh if job.widen_scales()]:
            self._run(again)


def _correct_biases(layouts: list[Layout]) -> None:
    layers = ((layer_of(each.planned), each.job) for each in layouts if isinstance(each.job, FittedJob))
    for use, job in [(layer.bias, job) for layer, job in layers if layer]:
        if use is not None:
            old = use.node.input(use.slot)
            bias = job.shortfall if old is None else job.shortfall + np.asarray(old.constant)
            hint = f"{printable(old.name)}_corrected" if old else f"{printable(job.weight.name)}_bias"
            use.node.set_input(use.slot, use.node.graph.constant(bias, hint=hint))
