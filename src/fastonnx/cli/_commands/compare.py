"""`fastonnx compare`: run two models and judge how far apart they are."""

from enum import StrEnum
from typing import Annotated

import click

from fastonnx.cli._arguments import DimOption, JsonOption, model_path, open_model, parse_dims, takes_stdout
from fastonnx.cli._comparison import NOT_COMPARED, InputsOption, exit_status, show_comparison
from fastonnx.cli._output import show, show_json
from fastonnx.cli._parameters import Argument, Option
from fastonnx.cli._progress import progress_bar
from fastonnx.cli._reporting import HtmlOption, prepare_for_two, write_page

ERROR_STATUS = NOT_COMPARED


class RuntimeName(StrEnum):
    fastonnx = "fastonnx"
    onnxruntime = "onnxruntime"


def command(
    first: Annotated[str, Argument(metavar="A", help="The reference model.")],
    second: Annotated[
        str | None, Argument(metavar="B", help="The model to judge. With two runtimes, A by default.")
    ] = None,
    inputs: InputsOption = None,
    dim: DimOption = None,
    max_error: Annotated[
        float | None,
        Option(metavar="X", help="The relative error that a sample may have. Default: by the lowest precision."),
    ] = None,
    min_cosine: Annotated[
        float | None, Option(metavar="X", help="The cosine that each sample must reach. Bounds the error too.")
    ] = None,
    locate: Annotated[bool, Option("--locate", help="Name the first nodes at which they drift apart.")] = False,
    runtime: Annotated[
        list[RuntimeName] | None,
        Option(
            case_sensitive=False,
            help="What runs the models: ONNX Runtime by default, where it is installed. Twice: one for A, one for B.",
        ),
    ] = None,
    plain: Annotated[bool, Option("--no-runtime-optimizations", help="Run the graphs as they are written.")] = False,
    html: HtmlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run two models on the same inputs, and compare their outputs.

    The status is 1 if an output differs by more than the tolerance, is missing, has another shape or turns NaN. It is
    2 if the models could not be compared.
    """
    sizes = parse_dims(dim)
    runtimes = [each.value for each in runtime or ()]
    if len(runtimes) > 2:
        raise click.BadParameter("give it once, or once for each model", param_hint="--runtime")
    if second is None and len(runtimes) < 2:
        raise click.BadParameter("it is needed, unless --runtime is given twice", param_hint="B")

    from fastonnx.compare import compare

    path = model_path(first)
    other = path if second is None else model_path(second)
    is_piped = takes_stdout(html, as_json)
    prepare_for_two(html, path, other)
    with progress_bar("Running", in_bytes=False) as progress:
        comparison = compare(
            path,
            other,
            inputs or None,
            sizes=sizes,
            max_error=max_error,
            min_cosine=min_cosine,
            locate=locate or html is not None,
            runtime=(runtimes[0], runtimes[-1]) if runtimes else None,
            runtime_optimizations=not plain,
            progress=progress,
        )
    if html is not None:
        from fastonnx.viewer import comparison_report

        title = f"{path.name} against {other.name}"
        write_page(html, comparison_report(open_model(path, weights=False), comparison, title=title))
    if as_json:
        show_json(comparison.to_dict())
    elif not is_piped:
        show_comparison(comparison)
        if html is not None:
            show(f"Wrote {html}")
    if status := exit_status(comparison):
        raise click.exceptions.Exit(status)
