"""`fastonnx convert`: write a model in another format, or with its weights stored another way."""

from typing import Annotated

import click

from fastonnx.cli._arguments import InputArgument, OutputArgument, parse_size
from fastonnx.cli._output import format_size
from fastonnx.cli._parameters import Option
from fastonnx.cli._saving import open_for_rewriting, save_to


def command(
    source: InputArgument,
    target: OutputArgument,
    external_data: Annotated[bool, Option("--external-data", help="Put the weights in OUT.data.")] = False,
    inline: Annotated[bool, Option("--inline", help="Put the weights in OUT itself.")] = False,
    shard_size: Annotated[
        int | None,
        Option(metavar="SIZE", parser=parse_size, help="Put them in data files of at most SIZE, such as 2GB."),
    ] = None,
    opset: Annotated[int | None, Option(metavar="N", help="Convert the operators to opset N.")] = None,
) -> None:
    """Change a model's format, its opset, or where its weights are stored.

    The extensions choose the formats: .onnx, .onnxtxt, .textproto or .json. Without an option, the weights are
    external in OUT if they are in IN. OUT may be IN.
    """
    from fastonnx._io import PROTOBUF, choose_format
    from fastonnx._limits import MAX_PROTOBUF_BYTES

    if inline and (external_data or shard_size):
        raise click.BadParameter("it cannot be combined with --external-data or --shard-size", param_hint="--inline")
    model, stored_outside = open_for_rewriting(source)
    if opset is not None:
        from fastonnx.version_converter import convert_version

        model = convert_version(model, opset)

    format = choose_format(None, target.name)
    if inline and format == PROTOBUF and (size := model.ByteSize()) > MAX_PROTOBUF_BYTES:
        raise ValueError(
            f"{source} would have {format_size(size)} with its weights inline, and runtimes cannot read a file of more "
            "than 2 GiB. Leave out --inline."
        )
    external = not inline and bool(external_data or shard_size or stored_outside)
    save_to(model, target, external=external, shard_size=shard_size)
