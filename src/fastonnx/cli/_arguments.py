"""The arguments and options that several commands share."""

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


def open_model(path: Path, *, weights: bool = True) -> "ModelProto":
    """Map the model at `path`. With `weights=False` its data files are not opened, and need not exist."""
    from fastonnx._io import load_model

    return load_model(path, load_external_data=weights, mmap=True)


# `readable=False` leaves a file that cannot be opened to the library, where it is an error and not wrong usage.
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="The model file.", readable=False)]
InputArgument = Annotated[Path, typer.Argument(metavar="IN", help="The model to read.", readable=False)]
OutputArgument = Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.", readable=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DimOption = Annotated[
    list[str] | None, typer.Option("--dim", metavar="NAME=SIZE", help="The size of a symbolic dimension. Repeatable.")
]
