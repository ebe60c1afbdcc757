"""`fastonnx extract`: save part of a model."""

import argparse
import re
from typing import Annotated, NoReturn

import typer

from fastonnx.cli._arguments import model_path

# typer's options take one value each, so the words are left for argparse.
CONTEXT_SETTINGS = {"ignore_unknown_options": True}


def command(
    words: Annotated[list[str], typer.Argument(metavar="MODEL OUT [--inputs NAME...] [--outputs NAME...]")],
    check: Annotated[bool, typer.Option(help="Check the model and the part.")] = True,
) -> None:
    r"""Save the part of a model that computes some values from others.

    Names are separated by spaces or commas; write a comma inside a name as "\,". Without --inputs, the part has those
    of the model's inputs that it needs. Without --outputs, it has the model's outputs.
    """
    from fastonnx.utils import extract_model

    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("out", metavar="OUT")
    for option in ("--inputs", "--outputs"):
        parser.add_argument(option, nargs="+", action="extend")
    given = parser.parse_args(words)
    if given.inputs is None and given.outputs is None:
        parser.error("give --inputs, --outputs or both")
    extract_model(model_path(given.model), given.out, _names(given.inputs), _names(given.outputs), check_model=check)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise typer.BadParameter(message)


def _names(words: list[str] | None) -> list[str] | None:
    if words is None:
        return None
    return [name.replace(r"\,", ",") for word in words for name in re.split(r"(?<!\\),", word) if name]
