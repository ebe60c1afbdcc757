"""`fastonnx compress`: write a smaller form of a model."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastonnx.cli._arguments import InputArgument, JsonOption, model_path
from fastonnx.cli._errors import report_error, warn
from fastonnx.cli._output import format_size, show, show_heading, show_json, show_table
from fastonnx.cli._progress import progress_bar

if TYPE_CHECKING:
    from fastonnx.compress import Report

_MOST_PLANNED_ROWS = 50


class Target(StrEnum):
    fp16 = "fp16"
    int8 = "int8"
    int4 = "int4"
    fp8 = "fp8"


def command(
    source: InputArgument,
    to: Annotated[Target, typer.Option(case_sensitive=False, help="fp16 converts the computation too.")],
    target: Annotated[
        Path | None, typer.Argument(metavar="OUT", help="The file to write. A dry run needs none.", readable=False)
    ] = None,
    block_size: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="One scale for every N weights of a channel.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Keep the nodes of this name or pattern. Repeatable.")
    ] = None,
    convert_io: Annotated[bool, typer.Option("--convert-io", help="Make the inputs and outputs float16 too.")] = False,
    external_data: Annotated[
        bool | None, typer.Option("--external-data/--inline", help="Weights in OUT.data or in OUT. Default: as in IN.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and the size to expect.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Then compare the outputs of IN and OUT.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Shrink a model of any size, in constant memory.

    fp16 converts weights and computation. int8, int4 and fp8 quantise the weights of MatMul, Gemm, Conv and embedding
    tables, and need no calibration data. IN is never changed.
    """
    if target is None and not dry_run:
        raise typer.BadParameter("it is needed, unless this is a --dry-run", param_hint="OUT")
    if target == Path("/dev/stdout"):
        raise typer.BadParameter("the report goes there, so it must be a file", param_hint="OUT")
    if verify and dry_run:
        raise typer.BadParameter("a --dry-run writes nothing to verify", param_hint="--verify")
    if block_size and to is Target.fp16:
        raise typer.BadParameter("fp16 has no blocks", param_hint="--block-size")
    if convert_io and to is not Target.fp16:
        raise typer.BadParameter("it is for fp16 only", param_hint="--convert-io")
    from fastonnx.compress import compress

    path = model_path(source)
    if verify and (stream := next((each for each in (path, target) if each and _is_stream(each)), None)):
        raise typer.BadParameter(f"it must read {stream} again, which is no regular file", param_hint="--verify")
    with progress_bar(f"Compressing {path.name}") as progress:
        report = compress(
            path,
            target,
            to.value,
            block_size=block_size,
            exclude=exclude or (),
            convert_io=convert_io,
            external_data=external_data,
            dry_run=dry_run,
            progress=progress,
        )
    if not as_json:
        _show_report(report)
    for warning in report.warnings:
        warn(warning)
    if verify and target is not None:
        _verify(path, target, report, as_json)
    elif as_json:
        show_json(report.to_dict())


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()


def _verify(source: Path, target: Path, report: "Report", as_json: bool) -> None:
    from fastonnx.cli._comparison import NOT_COMPARED, exit_status, show_comparison
    from fastonnx.compare import CompareError, compare

    try:
        comparison = compare(source, target)
    except CompareError as error:
        if as_json:
            show_json(report.to_dict() | {"comparison": None})
        unverified = CompareError(f"{target} was written, but could not be verified. {error}")
        raise typer.Exit(report_error(unverified, "fastonnx compress", NOT_COMPARED)) from None
    if as_json:
        show_json(report.to_dict() | {"comparison": comparison.to_dict()})
    else:
        show()
        show_comparison(comparison)
    if status := exit_status(comparison):
        raise typer.Exit(status)


def _show_report(report: "Report") -> None:
    share = report.bytes_after / max(report.bytes_before, 1)
    after = ("about " if report.dry_run else "") + format_size(report.bytes_after)
    tensors = f"{len(report.tensors):,} tensor{'s' * (len(report.tensors) != 1)}"
    show(
        f"{format_size(report.bytes_before)} -> {after} ({share:.0%}), {tensors} to {report.to}",
        "bold",
    )
    if report.opset_after != report.opset_before:
        show(f"The opset goes from {report.opset_before} to {report.opset_after}.")
    if report.dry_run:
        _show_plan(report)
    elif worst := report.worst():
        show_heading("Lost the most")
        rows = [(tensor.name, list(tensor.shape), tensor.stored_as, f"{tensor.error:.2%}") for tensor in worst]
        show_table(rows, header=("tensor", "shape", "stored as", "error"), right={3})


def _show_plan(report: "Report") -> None:
    largest = sorted(report.tensors, key=lambda tensor: tensor.bytes_before, reverse=True)
    rows = [
        (each.name, list(each.shape), each.stored_as, format_size(each.bytes_before), format_size(each.bytes_after))
        for each in largest[:_MOST_PLANNED_ROWS]
    ]
    show_heading("To convert")
    show_table(rows, header=("tensor", "shape", "stored as", "before", "after"), right={3, 4})
    if len(largest) > len(rows):
        show(f"  and {len(largest) - len(rows):,} smaller ones, which --json lists", "dim")
    if report.kept:
        show_heading("To keep")
        kept = [(f"{len(group.nodes):,}", group.nodes[0], group.reason) for group in report.kept]
        show_table(kept, header=("nodes", "such as", "reason"), right={0})
