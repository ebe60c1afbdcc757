"""`fastonnx shapes`: the type and shape of every value."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from fastonnx.cli._arguments import (
    DimOption,
    JsonOption,
    ModelArgument,
    model_path,
    open_model,
    parse_dims,
    parse_output,
    takes_stdout,
)
from fastonnx.cli._errors import warn
from fastonnx.cli._output import show, show_json, show_table
from fastonnx.cli._parameters import Option

if TYPE_CHECKING:
    from fastonnx.shape_inference import Report, ValueReport

_SHAPE = re.compile(r"(.+)=\[?((?:\d{1,18}(?: *[,x] *\d{1,18})*)?)\]?", re.ASCII)
_MOST_WARNINGS = 10


def command(
    model: ModelArgument,
    dim: DimOption = None,
    shape: Annotated[
        list[str] | None,
        Option(metavar="INPUT=1,3,224,224", help="An input's whole shape, named or not. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="Save the model with its shapes.", parser=parse_output),
    ] = None,
    why: Annotated[str | None, Option(metavar="VALUE", help="Say where this value's shape was lost.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Infer the type and shape of every value, with formulas for the sizes that vary.

    With -o and --dim or --shape, those sizes are fixed in the saved model. If a node cannot run, the status is 1 and
    nothing is saved.
    """
    from dataclasses import asdict

    from fastonnx import _io, shape_inference
    from fastonnx.cli._missing_data import warn_of_lost_sizes, warn_of_lost_weights
    from fastonnx.shape_inference import UnknownValueError, report_shapes

    sizes: dict[str, int | list[int]] = {**parse_dims(dim), **_parse_shapes(shape or [])}
    is_piped = takes_stdout(output, as_json)
    loaded = open_model(model_path(model, weights=output is not None), weights=False)
    try:
        loaded = shape_inference.fix_input_sizes(loaded, sizes) if sizes else loaded
    except ValueError as error:
        given = " or ".join(name for name, option in (("--dim", dim), ("--shape", shape)) if option)
        raise click.BadParameter(str(error), param_hint=given) from None
    try:
        report = report_shapes(loaded, why)
    except UnknownValueError as error:
        raise click.BadParameter(str(error), param_hint="--why") from None
    warn_of_lost_sizes(loaded)
    if output is not None and report.runs:
        _io.save(shape_inference.infer_shapes(loaded, data_prop=True), output)
        warn_of_lost_weights(loaded, f"{output} still refers to it.")
    if as_json:
        show_json(asdict(report))
    elif is_piped:
        _warn_of_faults(report)
    else:
        _show_report(report, why is not None, listing=output is None)
        _warn_of_faults(report)
        if output is not None:
            show(f"Saved {output}" if report.runs else f"Did not save {output}: the model cannot run.")
    if not report.runs:
        raise click.exceptions.Exit(1)


def _parse_shapes(options: list[str]) -> dict[str, list[int]]:
    shapes: dict[str, list[int]] = {}
    for option in options:
        match = _SHAPE.fullmatch(option)
        if match is None:
            raise click.BadParameter(f"{option!r} is not INPUT=SIZES, such as image=1,3,224,224", param_hint="--shape")
        sizes = [int(size) for size in re.findall(r"\d+", match[2])]
        if shapes.setdefault(match[1], sizes) != sizes:
            raise click.BadParameter(f"{match[1]!r} is given two shapes", param_hint="--shape")
    return shapes


def _show_report(report: "Report", explain: bool, *, listing: bool) -> None:
    if explain:
        for value in report.values:
            show(f"{value.name}: {_described(value)}" + (f" in {value.graph}" if value.graph else ""), "bold")
            for reason in value.why or ["Nothing was lost: the sizes of the inputs decide this shape."]:
                show(f"  {reason}")
    else:
        if listing:
            rows = (("  " * value.depth + value.name, value.made_by, _described(value)) for value in report.values)
            show_table(rows, header=("value", "made by", "type"), indent=0)
            show()
        counts = ", ".join(f"{count:,} {grade}" for grade, count in report.counts.items() if count)
        show(f"{len(report.values):,} values: {counts or 'none'}")


def _warn_of_faults(report: "Report") -> None:
    for fault in report.faults[:_MOST_WARNINGS]:
        warn(fault.message)
    if len(report.faults) > _MOST_WARNINGS:
        warn(f"and {len(report.faults) - _MOST_WARNINGS:,} more; --json lists them all")


def _described(value: "ValueReport") -> str:
    contents = value.contents
    if contents is None or len(contents) > 8:
        return value.type
    return f"{value.type} = {{{', '.join('?' if element is None else str(element) for element in contents)}}}"
