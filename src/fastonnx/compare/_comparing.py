"""The comparison from start to end."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import index
from typing import Any

import numpy as np

from fastonnx._graph import input_names, output_names, quote, quote_all
from fastonnx._proto import ModelProto
from fastonnx._symbolic import Dim, Tensor, substitute
from fastonnx.compare._given import assign, fitted, read_arrays, required_inputs
from fastonnx.compare._locating import locate_drift
from fastonnx.compare._measuring import describe_value, has_nan, measure
from fastonnx.compare._randomness import with_same_seeds
from fastonnx.compare._results import CompareError, Comparison, Difference
from fastonnx.compare._runtime import Session, Subject, require_runtime
from fastonnx.compare._seeding import Seeder, seeders
from fastonnx.compare._stepping import Stepper
from fastonnx.shape_inference import input_symbols

Values = dict[str, Any]


def compare(
    first: ModelProto | str | os.PathLike[str],
    second: ModelProto | str | os.PathLike[str],
    inputs: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    *,
    sizes: Mapping[str, int] | None = None,
    locate: bool = False,
) -> Comparison:
    """Run both models on the same inputs, one after the other, in ONNX Runtime on the CPU. Neither is changed.

    Args:
        first: The reference: a model or its path. Seeded inputs are made to suit it.
        second: The model to judge.
        inputs: Values by input name, or the path of a .npz or .npy file. Inputs without a value get seeded ones.
        sizes: Numbers for named dimensions of the seeded inputs.
        locate: Also compare the values inside the models, to find the nodes at which they drift apart.

    Raises:
        CompareError: ONNX Runtime cannot load or run a model, or the inputs do not fit.
        ImportError: ONNX Runtime is not installed.
        ValueError: `sizes` has a negative size, or a name that no input has.
        DecodeError, OSError: A file cannot be read.
    """
    require_runtime()
    a, b = with_same_seeds(Subject.of(first, "first"), Subject.of(second, "second"))
    sizes = _checked_sizes(sizes or {}, a, b)
    notes = ["random operators were given the same seeds in both models"] if a.random or b.random else []
    required = list(required_inputs(a.model))
    input_pairs = _pair(required, list(required_inputs(b.model)), "input", notes)
    output_pairs = _pair(output_names(a.model.graph), output_names(b.model.graph), "output", notes)
    if not output_pairs:
        listings = [f"{each.label} has {quote_all(output_names(each.model.graph)) or 'none'}" for each in (a, b)]
        raise CompareError(f"the models have no output in common: {', and '.join(listings)}")
    given: Values = {}
    if inputs is not None:
        values = inputs if isinstance(inputs, Mapping) else read_arrays(os.fspath(inputs))
        given = assign(values, required, input_names(a.model.graph) + input_names(b.model.graph), notes)
        given |= {name: given[other] for name, other in input_pairs.items() if other in given and name not in given}

    feeds_a = fitted(given, a)
    if all(name in feeds_a for name in required):
        if sizes:
            notes.append("every input was given, so the sizes were ignored")
        results_a = _run(a, feeds_a)
    else:
        feeds_a, results_a = _run_seeded(a, seeders(a, feeds_a, _shapes_in(b, input_pairs, sizes), sizes))
    feeds_b = fitted(given | {input_pairs.get(name, name): value for name, value in feeds_a.items()}, b)
    if own := [name for name in required_inputs(b.model) if name not in feeds_b]:
        notes.append(f"only {b.label} has the input {quote_all(own)}: seeded")
        feeds_b = fitted(next(seeders(b, feeds_b, {}, sizes)).inputs(), b)
    results_b = _run(b, feeds_b)

    outputs = tuple(
        measure(name, value, results_b[output_pairs[name]])
        if name in output_pairs
        else Difference(name, describe_value(value), problem=f"{b.label} has no such output")
        for name, value in results_a.items()
    )
    if extra := [name for name in results_b if name not in output_pairs.values()]:
        notes.append(f"only {b.label} has the output {quote_all(extra)}: not compared")
    if undefined := [output.name for output in outputs if not output.problem and has_nan(results_a[output.name])]:
        notes.append(f"both models give NaN in {quote_all(undefined)}: those elements were not compared")
    if all(isinstance(value, np.ndarray) and value.size == 0 for value in results_a.values()):
        notes.append("every output is empty, so nothing was compared")
    comparison = Comparison(outputs, feeds_a, tuple(notes))
    if not locate:
        return comparison
    del results_a, results_b
    differing = [output.name for output in outputs if output.problem or output.relative_error]
    return replace(comparison, located=locate_drift(Stepper(a, feeds_a), Stepper(b, feeds_b), output_pairs, differing))


def _checked_sizes(sizes: Mapping[str, int], *subjects: Subject) -> dict[str, int]:
    names = list(dict.fromkeys(name for subject in subjects for name in input_symbols(subject.model)))
    for name, size in sizes.items():
        if name not in names:
            raise ValueError(f"no input has a dimension named {quote(name)}; they have {quote_all(names) or 'none'}")
        if index(size) < 0:
            raise ValueError(f"the size of {quote(name)} cannot be {size}")
    return {name: index(size) for name, size in sizes.items()}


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


def _run(subject: Subject, feeds: Values) -> Values:
    with Session(subject) as session:
        return session.run(feeds)


def _run_seeded(subject: Subject, choices: Iterator[Seeder]) -> tuple[Values, Values]:
    """The first inputs that the model accepts, and its outputs. Where those hold NaN, positive inputs are tried."""
    failures = []
    with Session(subject) as session:
        for seeder in choices:
            feeds = fitted(seeder.inputs(), subject)
            try:
                results = session.run(feeds)
                break
            except CompareError as error:
                shapes = ", ".join(f"{quote(name)} {describe_value(value)}" for name, value in list(feeds.items())[:4])
                failures.append(f"{error} (with seeded inputs {shapes}{', ...' if len(feeds) > 4 else ''}).")
        else:
            raise CompareError(f"{failures[0]} Give it sizes with --dim, or real values with --inputs.")
        is_undefined = any(map(has_nan, results.values()))
        if is_undefined:
            positive = fitted(seeder.inputs(positive=True), subject)
            with suppress(CompareError):
                if not any(map(has_nan, (retried := session.run(positive)).values())):
                    feeds, results = positive, retried
    if subject.random and (failures or is_undefined):  # Each run moves a session's generators on.
        results = _run(subject, feeds)
    return feeds, results
