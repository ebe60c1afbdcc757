"""Rounding the chosen weights by what their layers read on the samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fastonnx._element_types import FLOAT8E4M3FN, INT4
from fastonnx._storage import Progress
from fastonnx.analysis import Exclusion
from fastonnx.compare import Samples
from fastonnx.compress._calibration import Histogram, Layer, Moments, Rounding, layer_of, move_scales, sweep
from fastonnx.compress._conversion import Run
from fastonnx.compress._rounding import FittedJob, Floats, Inputs, QuantizeJob
from fastonnx.compress._weights.choosing import Choice
from fastonnx.compress._weights.integers import can_be_integer, has_grids, is_depthwise, place
from fastonnx.compress._weights.layout import Layout
from fastonnx.graph import Model

_SMALLEST_INPUT_SCALE = 2.0**-10  # As a share of the largest mean of an input: a grid spans at least a quarter of it.
_LARGEST_BIAS_CODE = 2.0**29


class Calibration(NamedTuple):
    samples: Samples
    scaling: Progress
    fitting: Progress


@dataclass
class Findings:
    """What the samples have shown. Weights go by their numbers."""

    jobs: dict[int, QuantizeJob] = field(default_factory=dict)
    work: dict[int, float] = field(default_factory=dict)
    """For each layer that can multiply integers, its share of all such layers' products."""
    grids: dict[str, tuple[float, int]] = field(default_factory=dict)


class _Chosen(NamedTuple):
    layout: Layout
    layer: Layer
    is_integer: bool


def balance(model: Model, choice: Choice, calibration: Calibration) -> bool:
    """Moves scale between activations and weights. Returns whether the model has changed."""
    roundings = []
    for layout, layer, is_integer in _layers(choice):
        scheme = layout.job.scheme
        if scheme.element is not FLOAT8E4M3FN:  # Its error is relative, so it gains nothing.
            weight_steps, is_matrix = 8 if scheme.element is INT4 else 127, not layer.is_convolution
            # Where a matrix's activations are not quantised here, ONNX Runtime's kernel does it.
            activation_steps = 127 if is_matrix else 255 if is_integer else None
            roundings.append(
                Rounding(layer, scheme.block_size, weight_steps, activation_steps, is_integer and is_matrix)
            )
    exclusion = Exclusion(model, choice.request.exclude)
    return move_scales(model, roundings, exclusion, calibration.samples, calibration.scaling)


def calibrate(model: Model, choice: Choice, calibration: Calibration, run: Run) -> Findings:
    findings, chosen, by_input = Findings(), _layers(choice), defaultdict(list)
    for each in chosen:
        by_input[each.layer.input_key].append(each)
    readers = {Moments(sharing[0].layer, len(calibration.samples)): sharing for sharing in by_input.values()}
    convolutions = {each.layer.nodes[0] for each in chosen if each.is_integer and each.layer.is_convolution}
    histograms = [Histogram(value) for value in place(model.graph, convolutions).values]
    for finished in sweep(model, calibration.samples, [*readers, *histograms], calibration.fitting):
        for gauge in finished:
            if isinstance(gauge, Histogram) and (grid := gauge.take()):
                findings.grids[gauge.value.name] = grid
            elif isinstance(gauge, Moments) and (inputs := gauge.take()):
                for each, job in zip(readers[gauge], _fit(readers[gauge], inputs, run), strict=True):
                    number = choice.number(each.layout.planned)
                    findings.jobs[number] = job
                    if each.is_integer:
                        findings.work[number] = gauge.positions * each.layer.weight.elements
    for layout, layer, _ in chosen:
        if layer.is_convolution and not has_grids(layer.nodes[0], findings.grids):
            findings.work.pop(choice.number(layout.planned), None)
    total = sum(findings.work.values())
    findings.work = {number: work / total for number, work in findings.work.items()}
    return findings


def _layers(choice: Choice) -> list[_Chosen]:
    return [
        _Chosen(layout, layer, choice.request.integers and can_be_integer(layout, layer))
        for layout in choice.layouts
        if (layer := layer_of(layout.planned))
    ]


def _fit(sharing: Sequence[_Chosen], inputs: Inputs, run: Run) -> list[FittedJob]:
    jobs = []
    for layout, layer, is_integer in sharing:
        partner = layer.taps if is_integer and not is_depthwise(layer) else 0
        least = _least_scales(layer, inputs) if is_integer and layer.is_convolution else None
        jobs.append(FittedJob(layer.weight, layout.job.scheme, inputs, partner, least))
    run(jobs)
    if again := [job for job in jobs if job.widen_scales()]:
        run(again)
    for job in jobs:
        job.inputs = None
    return jobs


def _least_scales(layer: Layer, inputs: Inputs) -> Floats | None:
    """A channel whose weights are all but zero would have a bias too large for its scale."""
    bias, mean = layer.nodes[0].input(2), float(np.abs(inputs.means).max())
    if bias is None or bias.constant is None or not mean:
        return None
    return np.asarray(np.abs(bias.constant) / (_LARGEST_BIAS_CODE * _SMALLEST_INPUT_SCALE * mean), np.float32)
