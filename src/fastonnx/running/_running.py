"""A run from start to end."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any

from fastonnx._graph import quote_all
from fastonnx._storage import is_stream, same_file
from fastonnx.compare import (
    ArgumentError,
    CompareError,
    EvaluatorRunner,
    Inputs,
    ModelSource,
    Sample,
    Samples,
    Subject,
    assign,
    checked_sizes,
    collect,
    fitted,
    run_seeded,
    seeders,
)
from fastonnx.graph import Value
from fastonnx.reference import NodeRun
from fastonnx.running._archive import archive_at
from fastonnx.running._observers import OriginFinder, Profiler, placed
from fastonnx.running._results import Run, RunReport, Summary
from fastonnx.running._summarizing import badness, summarize


def run(
    model: ModelSource,
    inputs: "Inputs | None" = None,
    *,
    sizes: Mapping[str, int] | None = None,
    values: str | Iterable[str] = (),
    output: str | os.PathLike[str] | None = None,
    profile: bool = False,
    keep: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> RunReport:
    """Run a model in fastonnx's evaluator, once for each sample, and sum up what it gives.

    Args:
        model: A model or its path. It is not changed.
        inputs: As for `compare`. Inputs without a value get seeded ones.
        sizes: Numbers for named dimensions of the seeded inputs.
        values: Names or shell patterns of inner values, or of the nodes that make them, to sum up too.
        output: A .npz file for the outputs and those values.
        profile: Also time each node.
        keep: Whether the report holds the values themselves. If not, memory does not grow with them.
        progress: Called with the samples that are done, and their total.

    Raises:
        CompareError: The model cannot be loaded or run, or the inputs do not fit.
        ValueError: A pattern matches nothing, `sizes` does not fit, or `output` is no .npz file of its own.
        DecodeError, OSError: A file cannot be read or written.
    """
    subject = Subject.of(model)
    sizes = checked_sizes(sizes, subject)
    is_wanted = _selection(subject, [values] if isinstance(values, str) else list(values))
    samples = _samples(subject, inputs)
    path = None if output is None else os.fspath(output)
    if path is not None and not path.lower().endswith(".npz") and not is_stream(path):
        raise ArgumentError(f"the file for the results must end in .npz, and {path} does not")
    if path is not None and os.path.isfile(path):
        read = [subject.label, *(sample.label for sample in samples)]
        if any(same_file(each, path) for each in read):
            raise ArgumentError(f"{path} is read by this run, so the results cannot be written to it")
    watch = [value.name for value in subject.graph.values if is_wanted(value)]
    wants_values = any(is_wanted(value) for graph in subject.model.graphs() for value in graph.values)
    profiler = Profiler() if profile else None
    runs = []
    with EvaluatorRunner(subject, watch) as runner, archive_at(path) if path else nullcontext(None) as save:

        def record(prefix: str, name: str, value: Any) -> Summary:
            if save is not None:
                save(prefix + name, value)
            return summarize(name, value, keep)

        for number, sample in enumerate(samples):
            feeds, results = _first_run(runner, subject, sample, sizes)
            recorded = partial(record, f"{number}/" if len(samples) > 1 else "")
            watcher = _Watcher(is_wanted, recorded)
            if wants_values or profiler or any(map(badness, results.values())):
                # Its outputs are the ones to report: random operators draw anew.
                results = runner.trace(feeds, partial(profiler, other=watcher) if profiler else watcher)
            outputs = tuple(recorded(name, value) for name, value in results.items())
            given = tuple(summarize(name, value, keep) for name, value in feeds.items())
            origin = watcher.finder.origin(subject.graph.outputs)
            runs.append(Run(sample.label, given, outputs, tuple(watcher.summaries), origin))
            if progress:
                progress(number + 1, len(samples))
    return RunReport(tuple(runs), profiler.result() if profiler else (), samples.notes)


class _Watcher:
    def __init__(self, is_wanted: Callable[[Value], bool], record: Callable[[str, Any], Summary]) -> None:
        self._is_wanted, self._record = is_wanted, record
        self.finder = OriginFinder()
        self.summaries: list[Summary] = []

    def __call__(self, run: NodeRun) -> None:
        self.finder(run)
        for value, array in zip(run.node.outputs, run.outputs, strict=True):
            if value is not None and self._is_wanted(value) and (run.path or not value.is_output):
                self.summaries.append(self._record(placed(run, value.name), array))


def _selection(subject: Subject, patterns: list[str]) -> Callable[[Value], bool]:
    def matches(value: Value, pattern: str) -> bool:
        names = () if value.producer is None else filter(None, (value.name, value.producer.name))
        return any(name == pattern or fnmatchcase(name, pattern) for name in names)

    values = [value for graph in subject.model.graphs() for value in graph.values] if patterns else []
    if unmatched := [pattern for pattern in patterns if not any(matches(value, pattern) for value in values)]:
        raise ArgumentError(f"no node of {subject.label}, and no value that one makes, matches {quote_all(unmatched)}")
    return cache(lambda value: any(matches(value, pattern) for pattern in patterns))


def _samples(subject: Subject, inputs: "Inputs | None") -> Samples:
    if inputs is None:
        return Samples([partial(Sample, "", {})])
    names = list(subject.required), list(subject.inputs)
    return collect(inputs, lambda given, notes: fitted(assign(given, *names, notes), subject))


def _first_run(
    runner: EvaluatorRunner, subject: Subject, sample: Sample, sizes: Mapping[str, int]
) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        if all(name in sample.feeds for name in subject.required):
            return sample.feeds, runner.run(sample.feeds)
        return run_seeded(runner, subject, seeders(subject, sample.feeds, {}, sizes))
    except CompareError as error:
        raise CompareError(f"{sample.label}: {error}" if sample.label else str(error)) from error.__cause__
