"""`fastonnx optimize`: fewer nodes, and the same results."""

from typing import TYPE_CHECKING, Annotated

import click

from fastonnx.cli._arguments import DimOption, InputArgument, JsonOption, OutputArgument, parse_dims, takes_stdout
from fastonnx.cli._comparison import InputsOption
from fastonnx.cli._errors import warn
from fastonnx.cli._output import format_size, show, show_heading, show_json, show_table
from fastonnx.cli._parameters import Option
from fastonnx.cli._progress import progress_bar
from fastonnx.cli._saving import check_dims, open_for_rewriting, save_to

if TYPE_CHECKING:
    from fastonnx.optimizer import Report


def _list(_context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from fastonnx.optimizer import list_rules

        show_table([(rule.name, rule.description) for rule in list_rules()], indent=0)
        raise click.exceptions.Exit


def command(
    source: InputArgument,
    target: OutputArgument,
    dim: DimOption = None,
    opset: Annotated[int | None, Option(metavar="N", help="Convert to opset N first, to allow more.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="NAME", help="Leave a rule out. Repeatable.")] = None,
    strip_metadata: Annotated[
        bool, Option("--strip-metadata", help="Drop the exporter's notes on nodes, such as stack traces.")
    ] = False,
    inputs: InputsOption = None,
    verify: Annotated[bool, Option(help="Run both models, and write nothing if they differ.")] = True,
    as_json: JsonOption = False,
    _: Annotated[bool, Option("--list", is_eager=True, callback=_list, help="Name the rules, and exit.")] = False,
) -> None:
    """Fold constants, drop the arithmetic on sizes, remove what is dead or repeated, and fuse operators.

    OUT has the same inputs, outputs and opset, and computes the same for every input size. It may be IN.
    """
    from fastonnx.optimizer import list_rules, optimize_and_verify

    names = [name.strip() for option in skip or () for name in option.split(",")]
    if unknown := sorted(set(names).difference(rule.name for rule in list_rules())):
        raise click.BadParameter(f"there is no rule {unknown[0]!r}; --list names them", param_hint="--skip")
    if inputs and not verify:
        raise click.BadParameter("they are for the verification, which --no-verify skips", param_hint="--inputs")
    is_piped, dims = takes_stdout(target, as_json), parse_dims(dim)
    model, is_external = open_for_rewriting(source)
    check_dims(model, dims)
    with progress_bar("Optimising", in_bytes=False) as progress:
        report = optimize_and_verify(
            model,
            inputs or None,
            dims=dims,
            opset=opset,
            skip=names,
            strip_metadata=strip_metadata,
            verify=verify,
            progress=progress,
        )
    save_to(report.model, target, external=is_external)
    if verify and report.unverified:
        warn(f"{target} is unverified: {report.unverified}")
    if as_json:
        show_json(report.to_dict())
    elif not is_piped:
        _show_report(report)


def _show_report(report: "Report") -> None:
    before, after = report.before, report.after
    rows = [
        ("nodes", f"{before.nodes:,}", f"{after.nodes:,}", _change(before.nodes, after.nodes)),
        ("size", format_size(before.bytes), format_size(after.bytes), _change(before.bytes, after.bytes)),
    ]
    counts = {
        name: (before.operators.get(name, 0), after.operators.get(name, 0))
        for name in before.operators | after.operators
    }
    for name, (old, new) in sorted(counts.items(), key=lambda item: item[1][1] - item[1][0]):
        rows += [(f"  {name}", f"{old:,}", f"{new:,}", f"{new - old:+,}")] if old != new else []
    show_table(rows, header=("", "before", "after", ""), right=(1, 2, 3), indent=0)
    if report.rules:
        show_heading("Rules that fired")
        show_table([(name, f"{count:,}") for name, count in report.rules.items()], right=(1,))
    show()
    if (comparison := report.comparison) is None:
        return show("Not verified.", "yellow")
    error = max((output.relative_error or 0 for output in comparison.outputs), default=0)
    outcome = (
        f"a relative error of {error:.2g}, within {comparison.tolerance.max_error:g}" if error else "no difference"
    )
    samples = f"{comparison.samples:,} sample{'s' * (comparison.samples != 1)}"
    show(f"Verified on {samples} in {comparison.runtimes[1]}: {outcome}.", "green")


def _change(old: int, new: int) -> str:
    return f"{(new - old) / old:+.1%}" if old else ""
