"""`fastonnx compare`: run two models and measure how far apart they are."""

from pathlib import Path
from typing import Annotated

import typer

from fastonnx.cli._arguments import DimOption, JsonOption, model_path, parse_dims
from fastonnx.cli._comparison import show_comparison
from fastonnx.cli._output import show_json

ERROR_STATUS = 2


def command(
    first: Annotated[str, typer.Argument(metavar="A", help="The reference model.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The model to judge.")],
    inputs: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="Arrays by input name. Other inputs are seeded.", readable=False),
    ] = None,
    dim: DimOption = None,
    min_cosine: Annotated[
        float | None, typer.Option(metavar="X", help="Fail unless each output's cosine is at least this.")
    ] = None,
    locate: Annotated[bool, typer.Option("--locate", help="Name the first nodes at which they drift apart.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run two models in ONNX Runtime on the same inputs, and compare their outputs.

    The status is 1 if an output is below --min-cosine, is missing, has another shape or turns NaN. It is 2 if the
    models could not be compared.
    """
    if min_cosine is not None and not -1 <= min_cosine <= 1:
        raise typer.BadParameter("a cosine is between -1 and 1", param_hint="--min-cosine")
    sizes = parse_dims(dim)

    from fastonnx.compare import compare

    comparison = compare(model_path(first), model_path(second), inputs, sizes=sizes, locate=locate)
    passed = comparison.passes(min_cosine)
    if as_json:
        show_json({"passed": passed, **comparison.to_dict()})
    else:
        show_comparison(comparison, min_cosine)
    if not passed:
        raise typer.Exit(1)
