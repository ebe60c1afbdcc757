"""`fastonnx run`: run a model and show what it gives."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from fastonnx.cli._arguments import (
    DimOption,
    JsonOption,
    ModelArgument,
    model_path,
    parse_dims,
    parse_output,
    takes_stdout,
)
from fastonnx.cli._comparison import InputsOption, format_seconds
from fastonnx.cli._errors import warn
from fastonnx.cli._output import show, show_heading, show_json, show_table
from fastonnx.cli._parameters import Option
from fastonnx.cli._progress import progress_bar

if TYPE_CHECKING:
    from fastonnx.running import NanOrigin, Run, RunReport, Summary

_MOST_TIMES = 15
_LONGEST_STRING = 24


def command(
    model: ModelArgument,
    inputs: InputsOption = None,
    dim: DimOption = None,
    values: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Also show the inner values, or nodes, of this name or pattern. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.npz", help="Save the outputs and those values.", parser=parse_output),
    ] = None,
    profile: Annotated[bool, Option("--profile", help="List the time by operator and by node.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a model, and show each output's shape, range and first values.

    If an output holds a NaN or an infinity, the node that made it is named.
    """
    sizes = parse_dims(dim)
    is_silent = takes_stdout(output, as_json)

    from fastonnx.compare import ArgumentError
    from fastonnx.running import run

    path = model_path(model)
    try:
        with progress_bar(f"Running {path.name}", in_bytes=False) as progress:
            report = run(
                path,
                inputs or None,
                sizes=sizes,
                values=values or (),
                output=output,
                profile=profile,
                keep=False,
                progress=progress,
            )
    except ArgumentError as error:
        raise click.BadParameter(str(error)) from None
    for note in report.notes:
        warn(note)
    if as_json:
        show_json(report.to_dict())
    elif not is_silent:
        for number, each in enumerate(report.runs):
            if len(report.runs) > 1:
                (show_heading if number else partial(show, style="bold"))(f"{number}: {each.label}")
            _show_run(each)
        if profile:
            _show_profile(report)


def _show_run(run: "Run") -> None:
    _show_summaries([("input", run.inputs), ("value", run.values), ("output", run.outputs)])
    if run.origin is not None:
        _show_origin(run.origin)


def _show_summaries(groups: Sequence[tuple[str, Sequence["Summary"]]]) -> None:
    rows = [
        (kind, each.name, each.type, *map(_element, (each.least, each.greatest, each.mean)), _contents(each))
        for kind, summaries in groups
        for each in summaries
    ]
    show_table(rows, header=("", "name", "type", "min", "max", "mean", "first values"), right=(3, 4, 5), indent=0)


def _contents(summary: "Summary") -> str:
    counts = [
        f"{summary.nans:,} NaN" * bool(summary.nans),
        f"{summary.infinities:,} infinite" * bool(summary.infinities),
    ]
    first = ", ".join(map(_element, summary.first))
    return first if summary.is_finite else f"{first}  ({', '.join(filter(None, counts))})"


def _element(element: object) -> str:
    if isinstance(element, str):
        return f'"{element}"' if len(element) <= _LONGEST_STRING else f'"{element[:_LONGEST_STRING]}..."'
    return "-" if element is None else f"{element:.4g}" if isinstance(element, float | complex) else str(element)


def _show_origin(origin: "NanOrigin") -> None:
    made = "NaN" if origin.output.nans else "infinity"
    node = f'node "{origin.node}" ({origin.op_type})'
    if passed := [each.name for each in origin.inputs if not each.is_finite]:
        show_heading(f'No node made it from finite inputs: "{passed[0]}" is not finite when {node} reads it')
    else:
        show_heading(f"The first {made} comes from {node}, whose inputs are finite")
    _show_summaries([("reads", origin.inputs), ("makes", [origin.output])])


def _show_profile(report: "RunReport") -> None:
    total = sum(each.seconds for each in report.profile)

    def figures(calls: int, seconds: float) -> tuple[str, str, str]:
        return f"{calls:,}", format_seconds(seconds), f"{seconds / (total or 1):.1%}"

    show_heading(f"Time by operator ({format_seconds(total)} in all)")
    rows = [(op_type, *figures(calls, seconds)) for op_type, calls, seconds in report.operators[:_MOST_TIMES]]
    show_table(rows, header=("operator", "calls", "time", "share"), right=(1, 2, 3), indent=0)
    show_heading("Time by node")
    slowest = [(each.node, each.op_type, *figures(each.calls, each.seconds)) for each in report.profile[:_MOST_TIMES]]
    show_table(slowest, header=("node", "operator", "calls", "time", "share"), right=(2, 3, 4), indent=0)
    if len(report.profile) > _MOST_TIMES:
        show(f"and {len(report.profile) - _MOST_TIMES:,} more; --json lists them all", "dim")
