"""The stages of a compression, in their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fastonnx._storage import Progress
from fastonnx.compare import Samples, Tolerance
from fastonnx.compress._budget import Outcome, Verifier
from fastonnx.compress._calibration import UnrunnableError
from fastonnx.compress._conversion import Original
from fastonnx.compress._files import Source, Target
from fastonnx.compress._float16 import Float16Converter
from fastonnx.compress._preparing import prepared, with_constant_layers
from fastonnx.compress._progress import Meter
from fastonnx.compress._rounding import Job, skip_jobs
from fastonnx.compress._weights import ELEMENTS, Calibration, Quantizer, Request

_HELD_OUT_ONE_IN, _MOST_HELD_OUT = 5, 64


class Options(NamedTuple):
    to: str
    block_size: int | None
    exclude: Sequence[str]
    convert_io: bool
    weights_only: bool
    tolerance: Tolerance | None
    verify: bool


class Workflow:
    """Without a target it is a dry run."""

    def __init__(
        self,
        source: Source,
        target: Target | None,
        options: Options,
        samples: Samples | None,
        progress: Progress | None,
    ) -> None:
        self._source, self._target, self._options, self._samples = source, target, options, samples
        self._verifies = options.verify and target is not None
        self.calibrating = self._held_out = samples
        self.warnings = list(samples.notes) if samples else []
        if samples and options.verify:
            self.calibrating, self._held_out = samples.split(max(_HELD_OUT_ONE_IN, -(-len(samples) // _MOST_HELD_OUT)))
            if len(samples) == 1:
                self.warnings.append(
                    "there is only one sample, so none is held out and the verdict flatters the result"
                )
        # In runs of the model on one sample, roughly.
        verdict, count = (
            2 * (len(self._held_out) if self._held_out else 2) * self._verifies,
            len(self.calibrating or ()),
        )
        is_half = options.to == "fp16"
        costs = {
            "baseline": verdict,
            "scaling": min(count, 32) * (not is_half),
            "fitting": count * (1 if is_half else 4),
        }
        costs |= {"rounding": 4, "judging": verdict, "searching": verdict, "writing": 2}
        self.meter, self._rounded = Meter(progress, source.nbytes, costs), 0
        self._is_fitting = False

    def run(self) -> Outcome:
        options, is_calibrated = self._options, self._samples is not None
        original, fits = Original(self._source.model), is_calibrated and options.to != "fp16"
        if fits and self._samples:
            original, warnings = with_constant_layers(original, options.exclude, self._samples[0].feeds)
            self.warnings += warnings
        original = prepared(original, options.exclude, fits)
        converter: Float16Converter | Quantizer
        if options.to == "fp16":
            converter = Float16Converter(original, options.exclude, options.convert_io, self._round)
        else:
            integers = is_calibrated and options.to == "int8" and not (options.weights_only or options.block_size)
            request = Request(ELEMENTS[options.to], options.block_size, options.exclude, is_calibrated, integers)
            converter = Quantizer(original, request, self._round)
        verifier = None
        if self._verifies:
            verifier = Verifier(self._source, self._held_out, options.tolerance, self.meter.stage("baseline"))
        if self._target:
            self._learn(converter, verifier)
        if verifier:
            return verifier.within_budget(converter, self.meter.stage("judging"), self.meter.stage("searching"))
        converted = converter.convert({})
        return Outcome(converted, converted.to_proto(), unverified="as asked" if self._target else "this is a dry run")

    def _learn(self, converter: Float16Converter | Quantizer, verifier: Verifier | None) -> None:
        """ONNX Runtime computes most float16 nodes in float32, so a verdict alone would miss what overflows."""
        if isinstance(converter, Quantizer):
            if self.calibrating:
                self._is_fitting = True
                converter.calibrate(Calibration(self.calibrating, *map(self.meter.stage, ("scaling", "fitting"))))
                self._is_fitting = False
        elif self._samples:
            converter.measure(self._samples, self.meter.stage("fitting"))
        elif verifier and verifier.samples:
            try:
                converter.measure(verifier.samples, self.meter.stage("fitting"))
            except UnrunnableError as error:
                self.warnings.append(f"the ranges of its values were not measured: {error}")

    def _round(self, jobs: Sequence[Job]) -> None:
        if self._target is None:
            skip_jobs(jobs)
        else:
            self._target.run(jobs, self._advance)

    def _advance(self, count: int) -> None:
        self._rounded += count
        if not self._is_fitting:
            self.meter.stage("rounding")(self._rounded, self._source.nbytes)
