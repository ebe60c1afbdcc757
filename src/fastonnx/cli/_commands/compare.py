"""`fastonnx compare`: run two models and judge how far apart they are."""

from typing import Annotated

import typer

from fastonnx.cli._arguments import DimOption, JsonOption, model_path, parse_dims
from fastonnx.cli._comparison import NOT_COMPARED, InputsOption, exit_status, show_comparison
from fastonnx.cli._output import show_json
from fastonnx.cli._progress import progress_bar

ERROR_STATUS = NOT_COMPARED


def command(
    first: Annotated[str, typer.Argument(metavar="A", help="The reference model.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The model to judge.")],
    inputs: InputsOption = None,
    dim: DimOption = None,
    max_error: Annotated[
        float | None,
        typer.Option(metavar="X", help="The relative error that a sample may have. Default: by the lowest precision."),
    ] = None,
    min_cosine: Annotated[
        float | None, typer.Option(metavar="X", help="The cosine that each sample must reach. Bounds the error too.")
    ] = None,
    locate: Annotated[bool, typer.Option("--locate", help="Name the first nodes at which they drift apart.")] = False,
    plain: Annotated[
        bool, typer.Option("--no-runtime-optimizations", help="Run the graphs as they are written.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run two models on the same inputs, and compare their outputs.

    The status is 1 if an output differs by more than the tolerance, is missing, has another shape or turns NaN. It is
    2 if the models could not be compared.
    """
    sizes = parse_dims(dim)

    from fastonnx.compare import compare

    paths = model_path(first), model_path(second)
    with progress_bar("Running", in_bytes=False) as progress:
        comparison = compare(
            *paths,
            inputs or None,
            sizes=sizes,
            max_error=max_error,
            min_cosine=min_cosine,
            locate=locate,
            runtime_optimizations=not plain,
            progress=progress,
        )
    if as_json:
        show_json(comparison.to_dict())
    else:
        show_comparison(comparison)
    if status := exit_status(comparison):
        raise typer.Exit(status)
