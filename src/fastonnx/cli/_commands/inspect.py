"""`fastonnx inspect`: what a model is and what it costs."""

from enum import StrEnum
from typing import Annotated

import click

from fastonnx.cli._arguments import (
    HUB,
    DimOption,
    JsonOption,
    ModelArgument,
    model_path,
    open_model,
    parse_dims,
    takes_stdout,
)
from fastonnx.cli._errors import warn
from fastonnx.cli._output import show, show_json
from fastonnx.cli._parameters import Option
from fastonnx.cli._reporting import HtmlOption, SampleOption, refuse_model_files, with_measured, write_page


class Grouping(StrEnum):
    OP = "op"
    CATEGORY = "category"
    MODULE = "module"
    NODE = "node"


def command(
    model: ModelArgument,
    dim: DimOption = None,
    inputs: SampleOption = None,
    by: Annotated[Grouping | None, Option("--by", help="Break the cost down.")] = None,
    depth: Annotated[
        int | None, Option(min=0, metavar="N", help="The levels of --by module. Default: what fits a screen.")
    ] = None,
    cuts: Annotated[bool, Option("--cuts", help="List the narrow places where it can be split.")] = False,
    weights: Annotated[bool, Option("--weights", help="Read the weights and describe their values.")] = False,
    html: HtmlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Summarise a model: its interface, operators and weights, and what a run of it costs."""
    from dataclasses import asdict

    from fastonnx import analysis
    from fastonnx.cli import _inspection, _structure
    from fastonnx.cli._missing_data import warn_of_lost_sizes
    from fastonnx.graph import Model

    sizes = parse_dims(dim)
    if depth is not None and (by := by or Grouping.MODULE) != Grouping.MODULE:
        raise click.BadParameter("it goes with --by module", param_hint="--depth")
    is_piped = takes_stdout(html, as_json)
    path = model_path(model, weights=weights or inputs is not None)
    if html is not None:
        refuse_model_files(html, [path])
    sizes = with_measured(sizes, path, inputs)
    loaded = open_model(path, weights=False)
    opened = Model(loaded)
    try:
        costs = analysis.profile(opened, sizes)
    except analysis.UnknownDimensionError as error:
        raise click.BadParameter(str(error), param_hint="--dim") from None
    summary = analysis.summarize(opened)
    stats = analysis.weight_stats(opened) if weights else None
    places = analysis.cuts(opened) if cuts else None
    if html is not None:
        from fastonnx.viewer import html_report

        has_data = weights or not model.startswith(HUB)  # Files that were not fetched are not missing.
        page = html_report(loaded, sizes, title=path.name, weights=stats, check_external_data_files=has_data)
        write_page(html, page)
    warn_of_lost_sizes(loaded)
    if stats is not None and (errors := [tensor.error for tensor in stats.tensors if tensor.error]):
        warn(f"{len(errors):,} of {len(stats.tensors):,} weights cannot be read: {errors[0]}")

    if is_piped:
        return
    if as_json:
        result = asdict(summary) | _inspection.costs_as_json(costs, by, depth)
        if inputs is not None:
            result["sizes"] = sizes
        if places is not None:
            result["cuts"] = _structure.cuts_as_json(places)
        show_json(result if stats is None else result | {"weight_stats": _inspection.weight_stats_as_json(stats)})
        return
    show(model, "bold")
    _inspection.show_summary(summary)
    _inspection.show_costs(costs, sizes if inputs else {})
    if by is not None:
        _inspection.show_breakdown(costs, by, depth)
    if places is not None:
        _structure.show_cuts(places, model)
    if stats is not None:
        _inspection.show_weight_stats(stats)
    if html is not None:
        show()
        show(f"Wrote {html}")
