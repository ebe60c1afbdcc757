"""The arguments and options that several commands share."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fastonnx._proto import ModelProto

_SIZE = re.compile(r"(\d{1,20})(?:\.(\d{1,20}))? *(?:([kmgt])(i?))?b?", re.IGNORECASE | re.ASCII)
_DIM = re.compile(r"(.+)=(\d{1,18})", re.ASCII)


def parse_size(text: str) -> int:
    """The bytes in `4096`, `500MB` or `1.5GiB`. Raises `typer.BadParameter`."""
    match = _SIZE.fullmatch(text.strip())
    if match is None:
        raise typer.BadParameter(f"{text!r} is not a size, such as 500MB or 2GiB")
    whole, fraction, prefix, binary = match.groups("")
    unit: int = (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)
    size: int = int(whole + fraction) * unit // 10 ** len(fraction)
    if size == 0:
        raise typer.BadParameter("the size must be at least one byte")
    return size


def parse_dims(options: Iterable[str] | None) -> dict[str, int]:
    """The sizes that `--dim NAME=SIZE` options give. Raises `typer.BadParameter`."""
    sizes: dict[str, int] = {}
    for option in options or ():
        match = _DIM.fullmatch(option)
        if match is None:
            raise typer.BadParameter(f"{option!r} is not NAME=SIZE, such as batch=8", param_hint="--dim")
        name, size = match[1], int(match[2])
        if sizes.setdefault(name, size) != size:
            raise typer.BadParameter(f"{name!r} is given two sizes", param_hint="--dim")
    return sizes


def parse_output(text: str) -> Path:
    """The file to write. Raises `typer.BadParameter` for `folder/`, which `Path` would turn into a file's name."""
    if not os.path.basename(text):
        raise typer.BadParameter(f"{text!r} does not end in the name of a file")
    return Path(text)


def model_path(argument: str | Path, *, weights: bool = True) -> Path:
    """The file that a model argument names. An `hf://` one is downloaded, with its data files if `weights`."""
    if isinstance(argument, str) and argument.startswith("hf://"):
        from fastonnx.cli._hub import download_model

        return download_model(argument, weights=weights)
    return Path(argument)


def open_model(argument: str | Path, *, weights: bool = True) -> "ModelProto":
    """Map the model. With `weights=False` its data files are not downloaded or opened, and need not exist.

    Raises `ValueError` if it has no graph: a saved tensor or graph often parses as such a model.
    """
    from fastonnx._io import load_model

    model = load_model(model_path(argument, weights=weights), load_external_data=weights, mmap=True)
    if not model.HasField("graph"):
        raise ValueError(f"{argument} has no graph, so it is not a model")
    return model


# A model to read is a string, because `Path` would turn `hf://` into `hf:/`.
ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or hf://ORG/REPO/PATH.")]
InputArgument = Annotated[str, typer.Argument(metavar="IN", help="The model to read: a file, or hf://ORG/REPO/PATH.")]
OutputArgument = Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.", parser=parse_output)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DimOption = Annotated[
    list[str] | None, typer.Option("--dim", metavar="NAME=SIZE", help="The size of a symbolic dimension. Repeatable.")
]
