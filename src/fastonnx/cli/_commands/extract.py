"""`fastonnx extract`: save part of a model."""

import argparse
import os
import re
from typing import Annotated, NoReturn

import click

from fastonnx.cli._arguments import model_path, parse_output, takes_stdout
from fastonnx.cli._parameters import Argument, Option
from fastonnx.cli._saving import show_written

# click's options take one value each, so the words are left for argparse.
CONTEXT_SETTINGS = {"ignore_unknown_options": True}


def command(
    words: Annotated[list[str], Argument(metavar="MODEL OUT [--inputs NAME...] [--outputs NAME...]")],
    check: Annotated[bool, Option(help="Check the model and the part.")] = True,
) -> None:
    r"""Save the part of a model that computes some values from others.

    Names are separated by spaces or commas; write a comma inside a name as "\,". Without --inputs, the part has those
    of the model's inputs that it needs. Without --outputs, it has the model's outputs. MODEL and OUT may also follow
    the options.
    """
    from fastonnx.utils import extract_to_file

    parser = _Parser(add_help=False, allow_abbrev=False)
    for option in ("--inputs", "--outputs"):
        parser.add_argument(option, nargs="+", action="append")
    given, paths = parser.parse_known_args(words)
    if unknown := [word for word in paths if word.startswith("-")]:
        parser.error(f"no such option: {unknown[0]}")
    if given.inputs is None and given.outputs is None:
        parser.error("give --inputs, --outputs or both")
    model, out = _paths(paths, [*(given.inputs or ()), *(given.outputs or ())])
    target = parse_output(out)
    part = extract_to_file(model_path(model), target, _names(given.inputs), _names(given.outputs), check_model=check)
    if not takes_stdout(target, False):
        show_written(part, target)


def _paths(loose: list[str], lists: list[list[str]]) -> list[str]:
    """MODEL and OUT. Where they follow a list of names, they are taken off its end."""
    if len(loose) > 2:
        raise click.BadParameter(f"got {len(loose)} paths, but takes only MODEL and OUT: {' '.join(loose)}")
    if len(loose) == 2:
        return loose
    # OUT gets overwritten, so a name must never be mistaken for it.
    candidates = [words for words in lists if len(words) > 2 and _is_model(words[-2])]
    if loose or len(candidates) != 1:
        raise click.BadParameter(
            "cannot tell MODEL and OUT from the names. Put both first, as in "
            "`fastonnx extract model.onnx part.onnx --outputs y`, or both last, where MODEL must be a file that exists"
        )
    [words] = candidates
    paths = words[-2:]
    del words[-2:]
    return paths


def _is_model(word: str) -> bool:
    return word.startswith("hf://") or os.path.isfile(word)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise click.BadParameter(message)


def _names(lists: list[list[str]] | None) -> list[str] | None:
    if lists is None:
        return None
    words = [word for words in lists for word in words]
    return [name.replace(r"\,", ",") for word in words for name in re.split(r"(?<!\\),", word) if name]
