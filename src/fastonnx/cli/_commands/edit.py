"""`fastonnx edit`: everyday changes to a model's interface."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import click

from fastonnx.cli._arguments import DimOption, InputArgument, OutputArgument, parse_dims, takes_stdout
from fastonnx.cli._parameters import Option
from fastonnx.cli._saving import check_dims, open_for_rewriting, save_to, show_written

_WORDS = {"true": True, "false": False}


def _repeatable(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=f"{text} Repeatable.")


def command(
    source: InputArgument,
    target: OutputArgument,
    dim: DimOption = None,
    freeze: Annotated[
        list[str] | None,
        _repeatable("--freeze", "INPUT=VALUE", "Make an input a constant: a .npy file, or a number that fills it."),
    ] = None,
    add_output: Annotated[list[str] | None, _repeatable("--add-output", "VALUE", "Give an inner value too.")] = None,
    remove_output: Annotated[
        list[str] | None, _repeatable("--remove-output", "NAME", "Remove an output, and what only it needs.")
    ] = None,
    rename: Annotated[list[str] | None, _repeatable("--rename", "OLD=NEW", "Rename an input, output or value.")] = None,
    metadata: Annotated[
        list[str] | None, _repeatable("--metadata", "KEY=VALUE", "Set an entry. An empty VALUE removes it.")
    ] = None,
) -> None:
    """Fix sizes, freeze inputs, add or remove outputs, rename values, and set metadata.

    Every option takes the names that IN has, since renaming comes last. OUT may be IN.
    """
    from fastonnx.editing import edited

    if not (dim or freeze or add_output or remove_output or rename or metadata):
        raise click.BadParameter("give at least one edit, such as --dim batch=1")
    edits: dict[str, Any] = {
        "dims": parse_dims(dim),
        "freeze": {name: _data(text) for name, text in _pairs(freeze, "--freeze", "INPUT=VALUE").items()},
        "rename": _pairs(rename, "--rename", "OLD=NEW"),
        "metadata": {key: value or None for key, value in _pairs(metadata, "--metadata", "KEY=VALUE").items()},
    }
    model, is_external = open_for_rewriting(source)
    check_dims(model, edits["dims"])
    result = edited(model, add_outputs=add_output or (), remove_outputs=remove_output or (), **edits)
    save_to(result, target, external=is_external)
    if not takes_stdout(target, False):
        show_written(result, target)


def _pairs(options: Iterable[str] | None, option: str, form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in options or ():
        name, equals, value = text.partition("=")
        if not equals or not name:
            raise click.BadParameter(f"{text!r} is not {form}", param_hint=option)
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given two values", param_hint=option)
    return pairs


def _data(text: str) -> Any:
    if text.lower().endswith(".npy"):
        import numpy as np

        try:
            return np.load(Path(text).expanduser(), allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise ValueError(f"{text} is not an array that numpy.save wrote without pickling: {error}") from None
    for read in (int, float, lambda word: _WORDS[word.strip().lower()]):
        try:
            return read(text)
        except (ValueError, KeyError):
            continue
    raise click.BadParameter(f"{text!r} is no number, true, false or .npy file", param_hint="--freeze")
