"""`fastonnx diff`: what changed between two models."""

from typing import Annotated

import typer

from fastonnx.cli._arguments import JsonOption, model_path
from fastonnx.cli._output import show, show_json

ERROR_STATUS = 2

_STYLES = {"added": "green", "removed": "red", "changed": "yellow"}


def command(
    a: Annotated[str, typer.Argument(metavar="A", help="The old model: a file or hf://ORG/REPO/PATH.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The new model.")],
    as_json: JsonOption = False,
) -> None:
    """List what changed: the interface, opsets, nodes, attributes and weights.

    Inner names, the order of nodes and the storage of weights make no difference. The exit status is 0 if the models
    are equal, 1 if they differ, and 2 for trouble.
    """
    from fastonnx.diff import diff

    result = diff(model_path(a), model_path(b))
    if as_json:
        show_json(result.to_dict())
    else:
        for change in result:
            show(change, _STYLES[change.action])
        for note in result.notes:
            show(f"note: {note}", "dim")
        show(result.summary, "bold")
    if not result.equal:
        raise typer.Exit(1)
