"""`fastonnx view`: a model's graph and costs in the browser."""

import os
import sys
from pathlib import Path
from typing import Annotated

import click

from fastonnx.cli._arguments import (
    HUB,
    DimOption,
    ModelArgument,
    model_path,
    open_model,
    parse_dims,
    parse_output,
    takes_stdout,
)
from fastonnx.cli._output import show
from fastonnx.cli._parameters import Option
from fastonnx.cli._reporting import SampleOption, refuse_model_files, with_measured, write_page

_QUICK_TO_READ = 10**9  # Bytes of weights.


def command(
    model: ModelArgument,
    dim: DimOption = None,
    inputs: SampleOption = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Default: a temporary file.", parser=parse_output),
    ] = None,
    weights: Annotated[
        bool | None, Option(help="Describe the weights' values. Default: if they are local and under 1 GB.")
    ] = None,
    browser: Annotated[bool, Option("--open/--no-open", help="Open the page, if there is a display.")] = True,
) -> None:
    """Show a model's graph and costs in the browser. The page is one file that works offline; its path is printed."""
    import tempfile
    import webbrowser

    from fastonnx import analysis, viewer
    from fastonnx.cli._missing_data import warn_of_lost_sizes

    sizes = parse_dims(dim)
    has_data = bool(weights or inputs) or not model.startswith(HUB)
    path = model_path(model, weights=has_data)
    if output is not None:
        refuse_model_files(output, [path], "--output")
    sizes = with_measured(sizes, path, inputs)
    loaded = open_model(path, weights=False)
    if weights is None:
        weights = (
            has_data and sum(total.bytes for total in analysis.summarize(loaded).weights.values()) < _QUICK_TO_READ
        )
    stats = analysis.weight_stats(loaded) if weights else None
    try:
        page = viewer.html_report(loaded, sizes, title=path.name, weights=stats, check_external_data_files=has_data)
    except analysis.UnknownDimensionError as error:
        raise click.BadParameter(str(error), param_hint="--dim") from None
    target = output or Path(tempfile.mkdtemp(prefix="fastonnx-"), f"{path.stem}.html")
    write_page(target, page)
    warn_of_lost_sizes(loaded)
    if not takes_stdout(target, False):
        show(target)
        if browser and _has_display():
            webbrowser.open(target.resolve().as_uri())


def _has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot show the page."""
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
