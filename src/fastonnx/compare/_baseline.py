"""A model's outputs on some samples, computed once, against which other models are judged."""

import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastonnx._graph import input_names, output_names, quote_all
from fastonnx._symbolic import Dim, Tensor, substitute
from fastonnx.compare._given import assign, fitted, required_inputs
from fastonnx.compare._locating import locate_drift
from fastonnx.compare._measuring import describe_value, has_nan
from fastonnx.compare._precision import tolerance_for, tolerance_of
from fastonnx.compare._randomness import with_seeds
from fastonnx.compare._results import CompareError, Comparison, Difference, Tolerance
from fastonnx.compare._runner import Model, Runner, Subject, Values
from fastonnx.compare._runtimes import Runtime
from fastonnx.compare._samples import Inputs, Sample, Samples, collect
from fastonnx.compare._seeding import checked_sizes, run_seeded, seeders
from fastonnx.compare._spool import Spool
from fastonnx.compare._stepping import Stepper
from fastonnx.compare._tallying import Tally

Progress = Callable[[int, int], None]

_LOGITS = re.compile(r"logit|score|prob|pred|class", re.IGNORECASE)
_FEATURES = re.compile(r"embed|hidden|feat|pool|state|box", re.IGNORECASE)
_FEWEST_TIMED_RUNS, _TIMING_SECONDS = 3, 1.0


class Baseline:
    """Runs a model on each sample, and keeps the outputs in the temporary folder. `judge` then compares other models.

    Only one model is loaded at a time, and memory does not grow with the samples.
    """

    def __init__(
        self,
        model: Model,
        inputs: "Inputs | None" = None,
        *,
        sizes: Mapping[str, int] | None = None,
        seeded: int = 1,
        suiting: "Model | None" = None,
        runtime: str | None = None,
        runtime_optimizations: bool = True,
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
            progress: Called with the samples that are done, and their total.

        Raises:
            CompareError: The model cannot be loaded or run, or the inputs do not fit.
            ValueError: `sizes` has a negative size, or a name that no input has.
        """
        self._runtime = Runtime.of(runtime, runtime_optimizations)
        self._subject = a = with_seeds(Subject.of(model, "the first model"))
        b = a if suiting is None else Subject.of(suiting, "the second model")
        self._sizes = checked_sizes(sizes, a, b)
        self._required = list(required_inputs(a.model))
        pairs = _pair(self._required, list(required_inputs(b.model)), "input", [])
        self._pair_outputs(b, [])
        if inputs is None:
            given: Iterable[Sample] = (Sample(f"seeded sample {n}" * (seeded > 1), {}) for n in range(seeded))
            total, notes = seeded, []
        else:
            given = samples = collect(inputs, partial(self._assigned, b, pairs))
            total, notes = len(samples), list(samples.notes)
        self._spool = spool = Spool()
        readers, self._results = [], []
        with self._runtime.open(a) as runner:
            self._timer = _Timer(runner)
            for number, sample in enumerate(given):
                if all(name in sample.feeds for name in self._required):
                    results = self._timer.run(sample.label, fitted(sample.feeds, a))
                    notes += ["every input was given, so the sizes were ignored"] * bool(sizes)
                else:
                    choices = seeders(a, sample.feeds, _shapes_in(b, pairs, self._sizes), self._sizes, number)
                    feeds, results = run_seeded(runner, a, choices)
                    sample.feeds.update(feeds)
                readers.append(partial(spool.read, spool.write(sample)))
                self._results.append(spool.write(results))
                if progress:
                    progress(number + 1, total)
            self._timer.finish(fitted(sample.feeds, a))
        self.samples = Samples(readers, notes)
        """What the model was run on, seeded values included."""
        if a.random:  # Each run moves the generators on, also one on sizes that were only tried.
            self._results = self._rerun(self._runtime)

    def judge(
        self,
        model: Model,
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
                agree to float32's rounding.
            progress: Called with the samples that are done, and their total.

        Raises:
            CompareError: The model cannot be loaded or run on the samples.
        """
        a = self._subject
        b = with_seeds(Subject.of(model, "the second model"), a)
        tolerance = tolerance or tolerance_for(a.model, b.model)
        ours = self._runtime
        theirs = ours if runtime is None else Runtime.of(runtime, ours.optimize)
        result, worst = self._compare(b, theirs, self._results, tolerance, progress)
        if explain and ours.optimize and result.failures():
            result = self._explained(result, b, replace(theirs, optimize=False))
        if not locate:
            return result
        differing = [output.name for output in result.outputs if output.problem or output.relative_error]
        steppers = Stepper(a, result.inputs, ours), Stepper(b, self._feeds_for(b, worst.feeds, []), theirs)
        return replace(result, located=locate_drift(*steppers, self._pair_outputs(b, []), differing))

    def _explained(self, failed: Comparison, b: Subject, runtime: Runtime) -> Comparison:
        try:
            plain, _ = self._compare(b, runtime, self._plain_results, failed.tolerance, None)
        except CompareError:  # Some operators run only once they are fused.
            return failed
        if not plain.passes():
            return failed
        error = max((output.relative_error or 0.0) for output in failed.outputs)
        gap = f"a relative error of {error:.3g}" if error else "a mismatch"
        if plain.passes(max_error=tolerance_of("float32").max_error):
            note = f"the runtime's own optimisations cause {gap}. The models agree, and the figures are without them"
            return replace(plain, notes=(*plain.notes, note), latencies=failed.latencies)
        note = "the models pass with --no-runtime-optimizations, so the second is sound only if it is run that way"
        return replace(failed, notes=(*failed.notes, note))

    def _compare(
        self, b: Subject, runtime: Runtime, expected: Sequence[int], tolerance: Tolerance, progress: Progress | None
    ) -> tuple[Comparison, Sample]:
        a, notes = self._subject, list(self.samples.notes)
        if a.random or b.random:
            notes.append("random operators were given the same seeds in both models")
        pairs = self._pair_outputs(b, notes)
        tallies = {name: Tally(name, name in self._logits) for name in pairs}
        undefined = set()
        is_empty, conclusive = True, False
        with runtime.open(b) as runner:
            timer = _Timer(runner)
            for number, (sample, position) in enumerate(zip(self.samples, expected, strict=True)):
                feeds = self._feeds_for(b, sample.feeds, notes)
                ours, theirs = self._spool.read(position), timer.run(sample.label, feeds)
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
        if extra := [name for name in theirs if name not in pairs.values()]:
            notes.append(f"only {b.label} has the output {quote_all(extra)}: not compared")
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

    def _assigned(self, b: Subject, pairs: Mapping[str, str], values: Mapping[str, Any], notes: list[str]) -> Values:
        known = input_names(self._subject.model.graph) + input_names(b.model.graph)
        ours = {other: name for name, other in pairs.items() if name not in values}
        given = assign({ours.get(name, name): value for name, value in values.items()}, self._required, known, notes)
        given |= fitted(given, self._subject)
        fitted({pairs.get(name, name): value for name, value in given.items()}, b)
        return given

    def _feeds_for(self, b: Subject, values: Values, notes: list[str]) -> Values:
        required = list(required_inputs(b.model))
        pairs = _pair(self._required, required, "input", notes)
        feeds = fitted({pairs.get(name, name): value for name, value in values.items()} | _only(values, required), b)
        if own := [name for name in required if name not in feeds]:
            notes.append(f"only {b.label} has the input {quote_all(own)}: seeded")
            feeds = fitted(next(seeders(b, feeds, {}, self._sizes)).inputs(), b)
        return feeds

    def _pair_outputs(self, b: Subject, notes: list[str]) -> dict[str, str]:
        both = self._subject, b
        if pairs := _pair(output_names(both[0].model.graph), output_names(b.model.graph), "output", notes):
            return pairs
        listings = [f"{each.label} has {quote_all(output_names(each.model.graph)) or 'none'}" for each in both]
        raise CompareError(f"the models have no output in common: {', and '.join(listings)}")

    def _rerun(self, runtime: Runtime) -> list[int]:
        with runtime.open(self._subject) as runner:
            return [self._spool.write(runner.run(fitted(each.feeds, self._subject))) for each in self.samples]

    @cached_property
    def _plain_results(self) -> list[int]:
        return self._rerun(replace(self._runtime, optimize=False))

    @cached_property
    def _logits(self) -> set[str]:
        """The outputs that are named like scores, or that a dense layer or a LogSoftmax gives."""
        graph = self._subject.model.graph
        last = {name for node in graph.node if node.op_type in ("Gemm", "LogSoftmax") for name in node.output}
        return {
            name
            for name in output_names(graph)
            if (_LOGITS.search(name) or name in last) and not _FEATURES.search(name)
        }


class _Timer:
    """Runs samples, and keeps the time that each took."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self.description = runner, runner.description
        self._seconds: list[float] = []

    def run(self, label: str, feeds: Values) -> Values:
        start = time.perf_counter()
        try:
            results = self._runner.run(feeds)
        except CompareError as error:
            raise CompareError(f"{label}: {error}" if label else str(error)) from error.__cause__
        self._seconds.append(time.perf_counter() - start)
        return results

    def finish(self, feeds: Values) -> None:
        """A first run is slow, so a few quick samples are run again."""
        while len(self._seconds) < _FEWEST_TIMED_RUNS and sum(self._seconds) < _TIMING_SECONDS:
            self.run("", feeds)

    @property
    def latency(self) -> float:
        return statistics.median_low(self._seconds)


def _says_something(value: Any) -> bool:
    if not isinstance(value, np.ndarray):
        return True
    return bool(value.size) and not (value.dtype.kind == "f" and np.isnan(value).all())


def _only(values: Values, names: Iterable[str]) -> Values:
    return {name: values[name] for name in names if name in values}


def _pair(first: Sequence[str], second: Sequence[str], kind: str, notes: list[str]) -> dict[str, str]:
    """By name. If as many are then left over in both models, those were renamed and are paired in order."""
    common = set(first).intersection(second)
    pairs = {name: name for name in first if name in common}
    left, right = ([name for name in names if name not in common] for names in (first, second))
    if len(left) == len(right) > 0:
        pairs |= zip(left, right, strict=True)
        notes.append(f"the {kind} names differ: {quote_all(left)} paired in order with {quote_all(right)}")
    return pairs


def _shapes_in(subject: Subject, pairs: Mapping[str, str], sizes: Mapping[str, int]) -> dict[str, list[Dim]]:
    """The shapes that the second model demands, under the first one's input names."""
    declared = required_inputs(subject.model)
    return {
        name: [substitute(dim, sizes) for dim in tensor.dims]
        for name, other in pairs.items()
        if isinstance(tensor := declared[other], Tensor) and tensor.dims is not None
    }
