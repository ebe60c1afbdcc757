"""`fastonnx inspect`: what a model is and what it costs."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastonnx.cli._arguments import (
    HUB,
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
from fastonnx.cli._output import show, show_json

if TYPE_CHECKING:
    from fastonnx._proto import ModelProto


class Grouping(StrEnum):
    OP = "op"
    CATEGORY = "category"
    MODULE = "module"
    NODE = "node"


def command(
    model: ModelArgument,
    dim: DimOption = None,
    by: Annotated[Grouping | None, typer.Option("--by", help="Break the cost down.")] = None,
    weights: Annotated[bool, typer.Option("--weights", help="Read the weights and describe their values.")] = False,
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="FILE", help="Also write a report for the browser.", parser=parse_output),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Summarise a model: its interface, operators and weights, and what a run of it costs."""
    from dataclasses import asdict

    from fastonnx import analysis
    from fastonnx.cli import _inspection
    from fastonnx.cli._missing_data import warn_of_lost_sizes
    from fastonnx.graph import Model

    sizes = parse_dims(dim)
    is_piped = takes_stdout(html, as_json)
    path = model_path(model, weights=weights)
    loaded = open_model(path, weights=False)
    opened = Model(loaded)
    try:
        costs = analysis.profile(opened, sizes)
    except analysis.UnknownDimensionError as error:
        raise typer.BadParameter(str(error), param_hint="--dim") from None
    summary = analysis.summarize(opened)
    stats = analysis.weight_stats(opened) if weights else None
    if html is not None:
        _refuse_model_files(html, path, loaded)
        has_data = weights or not model.startswith(HUB)  # Files that were not fetched are not missing.
        page = analysis.html_report(loaded, sizes, title=path.name, weights=stats, check_external_data_files=has_data)
        _write(html, page)
    warn_of_lost_sizes(loaded)
    if stats is not None and (errors := [tensor.error for tensor in stats.tensors if tensor.error]):
        warn(f"{len(errors):,} of {len(stats.tensors):,} weights cannot be read: {errors[0]}")

    if is_piped:
        return
    if as_json:
        result = asdict(summary) | _inspection.costs_as_json(costs, by)
        show_json(result if stats is None else result | {"weight_stats": _inspection.weight_stats_as_json(stats)})
        return
    show(model, "bold")
    _inspection.show_summary(summary)
    _inspection.show_costs(costs)
    if by is not None:
        _inspection.show_breakdown(costs, by)
    if stats is not None:
        _inspection.show_weight_stats(stats)
    if html is not None:
        show()
        show(f"Wrote {html}")


def _refuse_model_files(target: Path, path: Path, model: "ModelProto") -> None:
    from fastonnx._storage import external_tensors, location_of, same_file

    if target.suffix.lower() == ".onnx":  # As in `--html a.onnx b.onnx`, which takes --html for a flag.
        raise typer.BadParameter(
            f"{target} is named as a model. Give the report's file, such as report.html", param_hint="--html"
        )
    if target.is_file():
        own = {path, *(path.parent / location_of(tensor) for tensor in external_tensors(model))}
        if any(same_file(target, file) for file in own):
            raise typer.BadParameter(f"{target} is a file of the model", param_hint="--html")


def _write(path: Path, page: str) -> None:
    from fastonnx._proto import Blob
    from fastonnx._storage import write_file

    write_file(str(path), [Blob.of(page.encode())])
