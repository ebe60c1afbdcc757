"""The arguments and options that several commands share."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from fastonnx.cli._parameters import Argument, Option

if TYPE_CHECKING:
    from fastonnx._proto import ModelProto

HUB = "hf://"

_SIZE = re.compile(r"(\d{1,20})(?:\.(\d{1,20}))? *(?:([kmgt])(i?))?b?", re.IGNORECASE | re.ASCII)
_DIM = re.compile(r"(.+?) *= *(\d{1,18})", re.ASCII)
_DIM_LIST = re.compile(r"[^=,]+= *\d+(?:,[^=,]+= *\d+)+", re.ASCII)
_URL = re.compile(r"[a-z][a-z0-9+]+://")
_HUB_PAGE = re.compile(r"https://(?:huggingface|hf)\.co/([^/]+/[^/]+)/(?:blob|resolve)/([^/]+)/([^?#]+)")
_STDIN, _STDOUT = Path("/dev/stdin"), Path("/dev/stdout")


def parse_size(text: str) -> int:
    """The bytes in `4096`, `500MB` or `1.5GiB`. Raises `click.BadParameter`."""
    match = _SIZE.fullmatch(text.strip())
    if match is None:
        raise click.BadParameter(f"{text!r} is not a size, such as 500MB or 2GiB")
    whole, fraction, prefix, binary = match.groups("")
    unit: int = (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)
    size: int = int(whole + fraction) * unit // 10 ** len(fraction)
    if size == 0:
        raise click.BadParameter("the size must be at least one byte")
    return size


def parse_dims(options: Iterable[str] | None) -> dict[str, int]:
    """The sizes that `--dim NAME=SIZE[,NAME=SIZE...]` options give. Raises `click.BadParameter`."""
    sizes: dict[str, int] = {}
    for option in options or ():
        for pair in re.split(", *", option) if _DIM_LIST.fullmatch(option) else [option]:
            match = _DIM.fullmatch(pair)
            if match is None:
                raise click.BadParameter(f"{pair!r} is not NAME=SIZE, such as batch=8", param_hint="--dim")
            name, size = match[1], int(match[2])
            if sizes.setdefault(name, size) != size:
                raise click.BadParameter(f"{name!r} is given two sizes", param_hint="--dim")
    return sizes


def parse_output(text: str) -> Path:
    """The file to write; `-` is stdout. Raises `click.BadParameter`."""
    if text == "-":
        return _STDOUT
    if text.startswith("-"):  # The file's name was left out, and the next option taken for it.
        raise click.BadParameter(f"{text!r} is an option, not a file. For a file of that name, write ./{text}")
    if _URL.match(text):
        raise click.BadParameter(f"{text!r} is an address, and only local files can be written")
    if not os.path.basename(text):  # `Path` would turn `folder/` into a file's name.
        raise click.BadParameter(f"{text!r} does not end in the name of a file")
    return Path(text)


def takes_stdout(output: Path | None, as_json: bool) -> bool:
    """Whether the file to write is stdout, where nothing else may then be printed. Raises `click.BadParameter`."""
    if output == _STDOUT and as_json:
        raise click.BadParameter("the file goes to stdout, so JSON cannot go there too", param_hint="--json")
    return output == _STDOUT


def model_path(argument: str | Path, *, weights: bool = True) -> Path:
    """The file that a model argument names. An `hf://` one is downloaded, with its data files if `weights`."""
    if isinstance(argument, Path):
        return argument
    if argument.startswith(HUB):
        from fastonnx.cli._hub import download_model

        return download_model(argument, weights=weights)
    if page := _HUB_PAGE.match(argument):
        raise click.BadParameter(f"{argument!r} is a web address. Write it as hf://{page[1]}@{page[2]}/{page[3]}")
    if _URL.match(argument):
        raise click.BadParameter(f"{argument!r} is an address, and only hf:// ones are fetched. Download the file")
    if not argument:
        raise click.BadParameter("the name of a model is empty")
    return _STDIN if argument == "-" else Path(argument)


def open_model(argument: str | Path, *, weights: bool = True) -> "ModelProto":
    """Map the model. With `weights=False` its data files are not downloaded or opened, and need not exist.

    Raises `ValueError` if it has no graph.
    """
    from fastonnx._io import load_model, with_graph

    path = model_path(argument, weights=weights)
    return with_graph(load_model(path, load_external_data=weights, mmap=True), argument)


# A model to read is a string, because `Path` would turn `hf://` into `hf:/`.
ModelArgument = Annotated[str, Argument(metavar="MODEL", help="A model file, or hf://ORG/REPO/PATH.")]
InputArgument = Annotated[str, Argument(metavar="IN", help="The model to read: a file, or hf://ORG/REPO/PATH.")]
OutputArgument = Annotated[Path, Argument(metavar="OUT", help="The file to write.", parser=parse_output)]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
DimOption = Annotated[
    list[str] | None, Option("--dim", metavar="NAME=SIZE", help="The size of a symbolic dimension. Repeatable.")
]
