"""`fastonnx show`"""

from typing import Annotated

from fastonnx.cli._arguments import ModelArgument, open_model
from fastonnx.cli._output import show
from fastonnx.cli._parameters import Option


def command(
    model: ModelArgument,
    max_values: Annotated[
        int, Option("--max-values", metavar="N", min=0, help="Show the tensors that have at most N elements.")
    ] = 16,
) -> None:
    """Print the graph as text, with large weights left out."""
    from fastonnx.printer import outline

    for line in outline(open_model(model, weights=False), max_values=max_values).split("\n"):
        show(line)
