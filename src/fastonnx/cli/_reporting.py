"""What the commands that write a page share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import click

from fastonnx.cli._arguments import open_model, parse_output
from fastonnx.cli._parameters import Option

HtmlOption = Annotated[
    Path | None,
    Option("--html", metavar="FILE", help="Also write a report for the browser.", parser=parse_output),
]
SampleOption = Annotated[
    Path | None,
    Option(
        "--inputs",
        metavar="FILE.npz",
        help="Take the sizes from these inputs, and measure in a run those that depend on data.",
    ),
]


def with_measured(sizes: Mapping[str, int], path: Path, sample: Path | None) -> dict[str, int]:
    """The sizes of `--dim`, and those of `--inputs`. Raises `click.BadParameter` if they disagree."""
    if sample is None:
        return dict(sizes)
    from fastonnx.running import measure_sizes

    _require_file(path, "--inputs")
    measured = measure_sizes(path, sample)
    for name, size in sizes.items():
        if measured.get(name, size) != size:
            raise click.BadParameter(f"{name!r} is {measured[name]} with {sample}, not {size}", param_hint="--dim")
    return {**measured, **sizes}


def _require_file(path: Path, option: str) -> None:
    if path.exists() and not path.is_file():
        raise click.BadParameter(f"it reads the model twice, so {path} must be a file", param_hint=option)


def refuse_model_files(target: Path, models: Iterable[Path], option: str = "--html") -> None:
    """Raises `click.BadParameter` if writing the page would replace a model or its data."""
    from fastonnx._storage import external_tensors, location_of, same_file

    if target.suffix.lower() == ".onnx":  # As in `--html a.onnx b.onnx`, which takes --html for a flag.
        raise click.BadParameter(
            f"{target} is named as a model. Give the report's file, such as report.html", param_hint=option
        )
    for path in models if target.is_file() else ():
        tensors = external_tensors(open_model(path, weights=False)) if path.is_file() else ()
        if any(same_file(target, file) for file in {path, *(path.parent / location_of(each) for each in tensors)}):
            raise click.BadParameter(f"{target} is a file of the model", param_hint=option)


def prepare_for_two(target: Path | None, first: Path, second: Path) -> None:
    """Before the work of a command that compares two models, refuses a page that could not be made after it."""
    if target is not None:
        for path in (first, second):
            _require_file(path, "--html")
        refuse_model_files(target, [first, second])


def write_page(path: Path, page: str) -> None:
    from fastonnx._proto import Blob
    from fastonnx._storage import write_file

    write_file(str(path), [Blob.of(page.encode())])
