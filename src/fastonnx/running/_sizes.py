"""Measuring in a run the sizes that a model's costs depend on."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastonnx._symbolic import Formula, Tensor, Type, symbol_name
from fastonnx.analysis import Trace, profile
from fastonnx.compare import CompareError, Inputs, ModelSource, Subject, open_runner, read_samples
from fastonnx.graph import Value
from fastonnx.reference import EvaluationError, Executor, NodeRun, RuntimeImplementationError


def measure_sizes(model: ModelSource, inputs: Inputs) -> dict[str, int]:
    """The dimensions of `analysis.profile(model)` as they are for one sample, ready to be its `dims`.

    The model is run only if a size depends on data. One that changes from trip to trip gets its largest, and one that
    the run never meets is left out.

    Raises:
        CompareError: There is not exactly one sample, it does not fit, or the model cannot be run.
        OSError: A file cannot be read.
    """
    subject = Subject.of(model)
    samples = read_samples(subject, inputs)
    if len(samples) != 1:
        raise CompareError(f"sizes are measured on one sample, and there are {len(samples):,}")
    feeds, trace = samples[0].feeds, profile(subject.model).trace
    sizes = trace.sizes_of(feeds)
    origins = _origins(trace, sizes)
    if trace.trips.loops or any(value.graph is not subject.graph for value in origins):
        _watch_inside(subject, feeds, trace, origins, sizes)
    elif origins:
        types = {value.name: known for value, known in origins.items()}
        with open_runner(subject, watch=list(types)) as runner:
            runner.run(feeds, lambda name, array: _read(types[name], array, sizes))
    return {name: sizes[name] for name in trace.dimensions if name in sizes}


def _origins(trace: Trace, known: Iterable[str]) -> dict[Value, Type]:
    """The first value in which each other symbol can be seen by itself."""
    seen = set(known)
    origins: dict[Value, Type] = {}
    for execution in trace.executions:
        for buffer in execution.writes:
            if isinstance(kind := buffer.type, Tensor):
                dims = [dim for dim in (*(kind.dims or ()), *(kind.value or ())) if isinstance(dim, Formula)]
                names = set(filter(None, map(symbol_name, dims)))
                if names - seen:
                    origins[buffer.value] = kind
                    seen |= names
    return origins


def _read(known: Type, array: object, sizes: dict[str, int]) -> None:
    if isinstance(known, Tensor) and isinstance(array, np.ndarray | np.generic):
        pairs = [*zip(known.dims or (), array.shape, strict=False), *zip(known.value or (), array.flat, strict=False)]
        for dim, size in pairs:
            if isinstance(dim, Formula) and (name := symbol_name(dim)) and int(size) >= 0:
                sizes[name] = max(int(size), sizes.get(name, 0))


def _watch_inside(
    subject: Subject, feeds: Mapping[str, Any], trace: Trace, origins: Mapping[Value, Type], sizes: dict[str, int]
) -> None:
    """Only our evaluator shows what happens in loops, branches and functions."""
    loops = {node: name for name, node in trace.trips.loops.items()}

    def observe(run: NodeRun) -> None:
        for value, array in zip(run.node.outputs, run.outputs, strict=False):
            if value is not None and value in origins:
                _read(origins[value], array, sizes)
        for node, trips in [(run.node, 0), *((entry.node, (entry.trip or 0) + 1) for entry in run.path)]:
            if node in loops:
                sizes[loops[node]] = max(trips, sizes.get(loops[node], 0))

    given = {subject.graph.value(name): array for name, array in feeds.items()}
    try:
        Executor(subject.model).run(subject.graph.outputs, given, observer=observe)
    except (EvaluationError, RuntimeImplementationError) as error:
        raise CompareError(f"{subject.label} cannot be run: {error}") from error
