"""What the commands that read one model and write another share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fastonnx.cli._arguments import model_path, open_model
from fastonnx.cli._errors import warn
from fastonnx.cli._output import format_size, show, show_table
from fastonnx.cli._progress import progress_bar

if TYPE_CHECKING:
    from fastonnx._proto import ModelProto


def open_for_rewriting(source: str) -> "tuple[ModelProto, bool]":
    """The mapped model, and whether it has weights in data files."""
    from fastonnx._storage import external_tensors, load_tensors

    model = open_model(model_path(source), weights=False)
    stored_outside = external_tensors(model)
    load_tensors(stored_outside)
    return model, bool(stored_outside)


def check_dims(model: "ModelProto", dims: dict[str, int]) -> None:
    """Raises `click.BadParameter` for a `--dim` that the model lacks."""
    from fastonnx.shape_inference import fix_input_sizes

    try:
        fix_input_sizes(model, dims)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--dim") from None


def save_to(model: "ModelProto", target: Path, *, external: bool, shard_size: int | None = None) -> None:
    """In the format that the extension names."""
    from fastonnx._io import WeightLayout, choose_format, write_model
    from fastonnx.serialization import registry

    layout = WeightLayout(external, all_weights=True, shard_size=shard_size)
    with progress_bar(f"Writing {target.name}") as progress:
        write_model(model, target, choose_format(None, target.name), layout, progress)
    if target.suffix and registry.get_format_from_file_extension(target.suffix) is None:
        warn(f"{target} is a binary ONNX model: its extension is none of .onnxtxt, .textproto and .json")


def show_written(model: "ModelProto", target: Path) -> None:
    """Its size and its interface."""
    from fastonnx.graph import Model

    opened = Model(model)
    nodes = sum(map(len, opened.graphs()))
    show(f"{target}: {nodes:,} node{'s' * (nodes != 1)}, {format_size(model.ByteSize())}")
    sides = (("input", opened.graph.inputs), ("output", opened.graph.outputs))
    show_table([(role, value.name, value.declared_type) for role, values in sides for value in values])
