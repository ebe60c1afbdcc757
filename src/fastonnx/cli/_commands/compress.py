"""`fastonnx compress`: write a smaller form of a model."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from fastonnx.cli._arguments import InputArgument, JsonOption, model_path
from fastonnx.cli._comparison import NOT_COMPARED, show_comparison
from fastonnx.cli._errors import warn
from fastonnx.cli._output import format_size, show, show_heading, show_json, show_table
from fastonnx.cli._parameters import Argument, Option
from fastonnx.cli._progress import progress_bar

if TYPE_CHECKING:
    from fastonnx.compress import Report

_MOST_PLANNED_ROWS, _MOST_RAISED_ROWS = 50, 10


class Target(StrEnum):
    fp16 = "fp16"
    int8 = "int8"
    int4 = "int4"
    fp8 = "fp8"


def command(
    source: InputArgument,
    to: Annotated[Target, Option(case_sensitive=False, help="fp16 converts the computation too.")],
    target: Annotated[Path | None, Argument(metavar="OUT", help="The file to write. A dry run needs none.")] = None,
    calibration: Annotated[
        list[Path] | None,
        Option(metavar="DATA", help="Real inputs: a .npz file, or a folder of them. Repeatable."),
    ] = None,
    weights_only: Annotated[
        bool, Option("--weights-only", help="With int8 and data: keep activations in float.")
    ] = False,
    max_error: Annotated[
        float | None, Option(metavar="X", min=0, help="The budget: a relative error. Default: as for compare.")
    ] = None,
    block_size: Annotated[
        int | None, Option(metavar="N", min=2, help="One scale for every N weights of a channel.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Keep the nodes of this name or pattern. Repeatable.")
    ] = None,
    convert_io: Annotated[bool, Option("--convert-io", help="Make the inputs and outputs float16 too.")] = False,
    external_data: Annotated[
        bool | None, Option("--external-data/--inline", help="Weights in OUT.data or in OUT. Default: as in IN.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and the size to expect.")] = False,
    verify: Annotated[
        bool | None,
        Option("--verify/--no-verify", help="Insist on the check and show all of it, or skip it and the budget."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Shrink a model of any size, within an error budget.

    fp16 converts weights and computation. int8, int4 and fp8 quantise the weights of MatMul, Gemm, Conv and embedding
    tables. The result is run beside IN, and what does too much harm keeps a higher precision. IN is never changed.
    """
    if target is None and not dry_run:
        raise click.BadParameter("it is needed, unless this is a --dry-run", param_hint="OUT")
    if target == Path("/dev/stdout"):
        raise click.BadParameter("the report goes there, so it must be a file", param_hint="OUT")
    if verify and dry_run:
        raise click.BadParameter("a --dry-run writes nothing to verify", param_hint="--verify")
    if verify is False and max_error is not None:
        raise click.BadParameter("with --no-verify there is no budget", param_hint="--max-error")
    if block_size and to is Target.fp16:
        raise click.BadParameter("fp16 has no blocks", param_hint="--block-size")
    if weights_only and to is Target.fp16:
        raise click.BadParameter("fp16 converts the computation too", param_hint="--weights-only")
    if convert_io and to is not Target.fp16:
        raise click.BadParameter("it is for fp16 only", param_hint="--convert-io")
    from fastonnx.compress import compress

    path = model_path(source)
    with progress_bar(f"Compressing {path.name}", in_bytes=False) as bar:
        report = compress(
            path,
            target,
            to.value,
            calibration=calibration or None,
            weights_only=weights_only,
            max_error=max_error,
            verify=verify is not False,
            block_size=block_size,
            exclude=exclude or (),
            convert_io=convert_io,
            external_data=external_data,
            dry_run=dry_run,
            progress=bar and (lambda done, total: bar(100 * done // total, 100)),
        )
    if as_json:
        show_json(report.to_dict())
    else:
        _show_report(report)
        _show_verdict(report, in_full=bool(verify))
    for warning in report.warnings:
        warn(warning)
    if verify and report.comparison is None:
        raise click.exceptions.Exit(NOT_COMPARED)


def _show_verdict(report: "Report", in_full: bool) -> None:
    from fastonnx.checker import counted

    if report.raised:
        show_heading("Kept at a higher precision, to meet the budget")
        rows = [(tensor.name, tensor.kept_as) for tensor in report.raised[:_MOST_RAISED_ROWS]]
        show_table(rows, header=("tensor", "kept as"))
        if len(report.raised) > len(rows):
            show(f"  and {len(report.raised) - len(rows):,} more, which --json lists", "dim")
    if (comparison := report.comparison) is None:
        return
    show()
    if in_full:
        show_comparison(comparison)
        return
    tolerance = comparison.tolerance
    kind = "held-out" if report.calibration_samples else "seeded"
    show(f"Verified on {counted(comparison.samples, f'{kind} sample')}, in {comparison.runtimes[1]}:", "green")
    worst = max(comparison.outputs, key=tolerance.usage)
    for output in comparison.outputs:
        if scores := output.scores:
            kept = f"keeps {scores.top1:.1%} of {counted(scores.answers, 'answer')}"
            show(f"  {output.name} {kept}, with a KL divergence of {scores.kl:.3g} and an error of {scores.error:.3g}")
        elif output is worst and output.relative_error is not None:
            show(f"  {output.name} has a relative error of {output.relative_error:.3g}")
    show(f"  That is {comparison.usage:.0%} of the budget: an error of {tolerance.max_error:.3g}, {tolerance.reason}.")
    if not report.calibration_samples:
        show("Real inputs, with --calibration, give a surer verdict and a better result.", "dim")


def _show_report(report: "Report") -> None:
    from fastonnx.checker import counted

    share = report.bytes_after / max(report.bytes_before, 1)
    after = ("about " if report.dry_run else "") + format_size(report.bytes_after)
    tensors = counted(len(report.tensors), "tensor")
    show(
        f"{format_size(report.bytes_before)} -> {after} ({share:.0%}), {tensors} to {report.to}",
        "bold",
    )
    if report.calibration_samples and not report.dry_run:
        integers = f" {counted(len(report.integer_nodes), 'node')} now multiply integers." * bool(report.integer_nodes)
        show(f"Calibrated on {counted(report.calibration_samples, 'sample')}.{integers}")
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
