"""A model's outputs on some samples, computed once, against which other models are judged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastonnx._graph import quote_all
from fastonnx.compare._describing import describe_value
from fastonnx.compare._given import fitted
from fastonnx.compare._locating import locate_drift
from fastonnx.compare._measuring import has_nan
from fastonnx.compare._pairing import Pairing
from fastonnx.compare._precision import FLOAT32_ERROR, tolerance_for
from fastonnx.compare._randomness import with_seeds
from fastonnx.compare._results import CompareError, Comparison, Difference, DriftSearch, Tolerance
from fastonnx.compare._runner import ModelSource, Subject
from fastonnx.compare._runtimes import Runtime
from fastonnx.compare._samples import Inputs, Sample, Samples, collect
from fastonnx.compare._seeding import checked_sizes, run_seeded, seeders
from fastonnx.compare._shelf import Shelf
from fastonnx.compare._tallying import Tally
from fastonnx.compare._timing import Timer
from fastonnx.compare._tracing import Trace

Progress = Callable[[int, int], object]

_RUINOUS_ERROR = 0.4  # More than any precision explains.


class Baseline:
    """Runs a model on each sample, and keeps the outputs in the temporary folder. `judge` then compares other models.

    Only one model is loaded at a time, and memory does not grow with the samples.
    """

    def __init__(
        self,
        model: ModelSource,
        inputs: "Inputs | None" = None,
        *,
        sizes: Mapping[str, int] | None = None,
        seeded: int = 1,
        suiting: "ModelSource | None" = None,
        runtime: str | None = None,
        runtime_optimizations: bool = True,
        streamed: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """
        Args:
            model: The reference: a model or its path. It is not changed.
            inputs: Anything that `read_samples` takes. Inputs without a value get seeded ones.
            sizes: Numbers for named dimensions of the seeded inputs.
            seeded: How many samples to make if there are no `inputs`. They alternate between two choices of sizes.
            suiting: A model to be judged. Seeded inputs keep the sizes that it fixes, and `inputs` may use its names.
            runtime: As for `open_runner`.
            runtime_optimizations: Whether the runtime may rewrite the graphs, as it does by default.
            streamed: Whether fastonnx's evaluator reads the weights anew for each use, as it does for large models.
            progress: Called with the samples that are done, and their total.

        Raises:
            CompareError: The model cannot be loaded or run, or the inputs do not fit.
            ValueError: `sizes` has a negative size, or a name that no input has.
        """
        self._runtime = Runtime.of(runtime, runtime_optimizations, streamed)
        original = Subject.of(model, "the first model")
        self._subject = a = with_seeds(original)
        self._is_random = a is not original
        b = a if suiting is None else Subject.of(suiting, "the second model")
        self._sizes = checked_sizes(sizes, a, b)
        pairing = Pairing(a, b, self._sizes)
        if inputs is not None:
            given = collect(inputs, pairing.accept)
        elif seeded > 0:
            given = Samples([partial(_unfed, f"seeded sample {number}" * (seeded > 1)) for number in range(seeded)])
        else:
            raise ValueError(f"at least one sample must be seeded, not {seeded}")
        notes = list(given.notes)
        self._shelf = shelf = Shelf()
        readers: list[Callable[[], Sample]] = []
        self._results = []
        with self._runtime.open(a) as runner:
            self._timer = Timer(runner)
            for number, sample in enumerate(given):
                if all(name in sample.feeds for name in a.required):
                    results = self._timer.run(sample.label, fitted(sample.feeds, a))
                    notes += ["every input was given, so the sizes were ignored"] * bool(sizes)
                    readers.append(partial(given.__getitem__, number))
                else:
                    choices = seeders(a, sample.feeds, pairing.demanded_shapes(), self._sizes, number)
                    feeds, results = run_seeded(runner, a, choices)
                    sample.feeds.update(feeds)
                    readers.append(partial(shelf.read, shelf.write(sample)))
                self._results.append(shelf.write(results))
                if progress:
                    progress(number + 1, len(given))
            self._timer.finish(fitted(sample.feeds, a))
        self.samples = Samples(readers, notes)
        """What the model was run on, seeded values included."""
        if self._is_random:  # Each run moves the generators on, also one on sizes that were only tried.
            self._results = self._rerun(self._runtime)

    def judge(
        self,
        model: ModelSource,
        tolerance: Tolerance | None = None,
        *,
        runtime: str | None = None,
        locate: bool = False,
        explain: bool = True,
        progress: Progress | None = None,
    ) -> Comparison:
        """Run another model on the samples, and compare.

        Args:
            model: The model to judge, or its path. It is not changed.
            tolerance: By default, what the lowest precision in either model explains.
            runtime: By default the baseline's.
            locate: Also compare the values inside the models, on the worst sample.
            explain: If the model fails, run both again without the runtime's optimisations. It then passes if they
                agree to float32's rounding, unless the optimisations ruin it and leave the reference as it is.
            progress: Called with the samples that are done, and their total.

        Raises:
            CompareError: The model cannot be loaded or run on the samples.
        """
        a = self._subject
        original = Subject.of(model, "the second model")
        b = with_seeds(original, a)
        pairing = Pairing(a, b, self._sizes)
        tolerance = tolerance or tolerance_for(a, b)
        ours = self._runtime
        theirs = ours if runtime is None else Runtime.of(runtime, ours.optimize, ours.streamed)
        if self._is_random or b is not original:
            alike = "random operators were given the same seeds in both models"
            pairing.notes.append(alike if ours == theirs else "the two runtimes draw different random numbers")
        result, worst = self._compare(pairing, theirs, self._results, tolerance, progress)
        if explain and ours.optimize and result.failures():
            result = self._explained(result, pairing, replace(theirs, optimize=False))
        if not locate:
            return result
        differing = [output.name for output in result.outputs if output.problem or output.relative_error]
        if not differing:
            return replace(result, located=DriftSearch((), 0, 0))
        traces = Trace(a, result.inputs, ours), Trace(b, pairing.second_feeds(worst.feeds), theirs)
        return replace(result, located=locate_drift(*traces, pairing.outputs, differing))

    def _explained(self, failed: Comparison, pairing: Pairing, runtime: Runtime) -> Comparison:
        try:
            plain, _ = self._compare(pairing, runtime, self._plain_results, failed.tolerance, None)
        except CompareError:  # Some operators run only once they are fused.
            return failed
        if not plain.passes():
            return failed
        error = max((output.relative_error or 0.0) for output in failed.outputs)
        gap = f"a relative error of {error:.3g}" if error else "a mismatch"
        if runtime.name != self._runtime.name:
            note = "the runtimes agree with --no-runtime-optimizations, so the fault is in an optimisation"
            return replace(failed, notes=(*failed.notes, note))
        # What spoils the second model alone is what its users will get. A sensitive model is moved as a whole.
        is_spoiled = not failed.passes(max_error=_RUINOUS_ERROR) and self._is_stable
        if plain.passes(max_error=FLOAT32_ERROR) and not is_spoiled:
            note = f"the runtime's own optimisations cause {gap}. The models agree, and the figures are without them"
            return replace(plain, notes=(*plain.notes, note), latencies=failed.latencies)
        note = "the models pass with --no-runtime-optimizations, so the second is sound only if it is run that way"
        return replace(failed, notes=(*failed.notes, note))

    def _compare(
        self,
        pairing: Pairing,
        runtime: Runtime,
        expected: Sequence[int],
        tolerance: Tolerance,
        progress: Progress | None,
    ) -> tuple[Comparison, Sample]:
        a, b, pairs = self._subject, pairing.second, pairing.outputs
        tallies = {name: Tally(a.graph.value(name)) for name in pairs}
        undefined = set()
        is_empty, conclusive = True, False
        with runtime.open(b) as runner:
            timer = Timer(runner)
            for number, (sample, position) in enumerate(zip(self.samples, expected, strict=True)):
                feeds = pairing.second_feeds(sample.feeds)
                ours, theirs = self._shelf.read(position), timer.run(sample.label, feeds)
                batches = {len(each) for each in feeds.values() if isinstance(each, np.ndarray) and each.ndim > 1}
                for name, tally in tallies.items():
                    tally.add(number, sample.label * (len(expected) > 1), ours[name], theirs[pairs[name]], batches)
                    is_empty &= isinstance(ours[name], np.ndarray) and not ours[name].size
                    conclusive |= _says_something(ours[name])
                    if has_nan(ours[name]):
                        undefined.add(name)
                if progress:
                    progress(number + 1, len(expected))
            timer.finish(feeds)
        outputs = tuple(
            tallies[name].difference()
            if name in tallies
            else Difference(name, describe_value(value), problem=f"{b.label} has no such output")
            for name, value in ours.items()
        )
        notes = [*self.samples.notes, *pairing.notes]
        if names := [output.name for output in outputs if output.name in undefined and not output.problem]:
            notes.append(f"both models give NaN in {quote_all(names)}: those elements were not compared")
        if is_empty:
            notes.append("every output is empty, so nothing was compared")
        furthest = max((output for output in outputs if output.name in tallies), key=tolerance.usage)
        worst = self.samples[tallies[furthest.name].worst_sample]
        suffix = "" if runtime.optimize else " without its optimisations"
        comparison = Comparison(
            outputs,
            fitted(worst.feeds, a),
            tolerance,
            len(expected),
            (self._timer.description + suffix, timer.description + suffix),
            (self._timer.latency, timer.latency),
            conclusive,
            tuple(dict.fromkeys(notes)),
        )
        return comparison, worst

    def _rerun(self, runtime: Runtime) -> list[int]:
        with runtime.open(self._subject) as runner:
            return [self._shelf.write(runner.run(fitted(each.feeds, self._subject))) for each in self.samples]

    @cached_property
    def _is_stable(self) -> bool:
        """Whether the model gives the same with and without the runtime's optimisations."""
        pairing, plain = Pairing(self._subject, self._subject, self._sizes), replace(self._runtime, optimize=False)
        return self._compare(pairing, plain, self._results, Tolerance(FLOAT32_ERROR), None)[0].passes()

    @cached_property
    def _plain_results(self) -> list[int]:
        return self._rerun(replace(self._runtime, optimize=False))


def _unfed(label: str) -> Sample:
    return Sample(label, {})


def _says_something(value: Any) -> bool:
    if not isinstance(value, np.ndarray):
        return True
    return bool(value.size) and not (value.dtype.kind == "f" and np.isnan(value).all())
