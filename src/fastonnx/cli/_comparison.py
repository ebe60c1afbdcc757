"""What the commands that run models share: their options, and showing a comparison."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastonnx.cli._errors import warn
from fastonnx.cli._output import show, show_heading, show_table
from fastonnx.cli._parameters import Option

if TYPE_CHECKING:
    from fastonnx.compare import Comparison, Difference, DriftSearch

_FIGURES = ("max difference", "relative error", "cosine")
_MOST_LISTED = 10
NOT_COMPARED = 2

InputsOption = Annotated[
    list[Path] | None,
    Option(
        "--inputs",
        metavar="PATH",
        help="A .npz file of arrays by input name, or a folder of such files. Repeatable. Default: seeded.",
    ),
]


def show_comparison(comparison: "Comparison") -> None:
    """Print the inputs, each output's figures, any drifts and a verdict. The notes become warnings."""
    for note in comparison.notes:
        warn(note)
    inputs = [(each["name"], each["type"]) for each in comparison.to_dict()["inputs"]]
    if inputs:
        more = [(f"and {len(inputs) - _MOST_LISTED:,} more", "")] if len(inputs) > _MOST_LISTED else []
        show_table([*inputs[:_MOST_LISTED], *more], header=("input", "type"), indent=0)
        show()
    outputs = comparison.outputs
    rows = [(each.name, each.type, *_figures(each), each.worst or "") for each in outputs]
    worst = "worst sample" if any(each.worst for each in outputs) else ""
    show_table(rows, header=("output", "type", *_FIGURES, worst), right=(2, 3, 4), indent=0)
    if scored := [(each.name, each.scores) for each in outputs if each.scores]:
        show()
        table = [(name, f"{of.answers:,}", f"{of.top1:.1%}", _number(of.kl), _number(of.error)) for name, of in scored]
        header = ("class scores", "answers", "same top-1", "KL divergence", "score error")
        show_table(table, header=header, right=(1, 2, 3, 4), indent=0)
    identical = all(output.relative_error == 0 for output in outputs)
    if comparison.located is not None and not identical:
        _show_drifts(comparison.located)
    show()
    _show_conditions(comparison)
    _show_verdict(comparison, identical)


def exit_status(comparison: "Comparison") -> int:
    return 1 if comparison.failures() else 0 if comparison.conclusive else NOT_COMPARED


def _show_conditions(comparison: "Comparison") -> None:
    runtimes = " against ".join(dict.fromkeys(comparison.runtimes))
    first, second = map(format_seconds, comparison.latencies)
    runs = f"{comparison.samples:,} run{'s' * (comparison.samples != 1)}"
    show(f"Latency: {first} against {second} ({runs} in {runtimes}).")
    tolerance = comparison.tolerance
    cosine = "" if tolerance.min_cosine is None else f"a cosine of {tolerance.min_cosine}, and "
    show(f"Tolerance: {cosine}a relative error of {tolerance.max_error:.3g}, {tolerance.reason}.")
    if tolerance.min_top1 is not None and any(output.scores for output in comparison.outputs):
        show(f"Class scores may have that score error, and must keep {tolerance.min_top1:.0%} of their answers.")


def _show_verdict(comparison: "Comparison", identical: bool) -> None:
    if failures := comparison.failures():
        for output in failures[:_MOST_LISTED]:
            show(f"Failed: {output.name} {comparison.tolerance.objection(output)}.", "red")
        if len(failures) > _MOST_LISTED:
            show(f"Failed: {len(failures) - _MOST_LISTED:,} more outputs.", "red")
    elif not comparison.conclusive:
        show("Nothing was compared: every output is empty or NaN. Give the models other --inputs.", "yellow")
    elif identical:
        show("The outputs are identical.", "green")
    else:
        show("Passed.", "green")


def format_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def _show_drifts(search: "DriftSearch") -> None:
    scope = f"{search.matched:,} of {search.total:,} values are in both models"
    if not search.drifts:
        show()
        show(f"No drift beyond rounding was found ({scope}).")
        return
    show_heading(f"The first nodes that drift ({scope})")
    rows = [
        (
            " > ".join(filter(None, [each.inside, each.node or each.difference.name])),
            each.op_type,
            _number(each.incoming_error),
            *_figures(each.difference),
            "; ".join(filter(None, ["only in the second model" * each.inserted, each.difference.problem])),
        )
        for each in search.drifts[:_MOST_LISTED]
    ]
    show_table(rows, header=("node", "operator", "error upstream", *_FIGURES, ""), right=(2, 3, 4, 5), indent=0)
    if len(search.drifts) > _MOST_LISTED:
        show(f"and {len(search.drifts) - _MOST_LISTED:,} more; --json lists them all")
    if search.matched < search.total:
        show("The cause may also be a node just before these, whose result has no counterpart.", "dim")


def _figures(difference: "Difference") -> tuple[str, str, str]:
    return _number(difference.max_difference), _number(difference.relative_error), _cosine(difference.cosine)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3g}"


def _cosine(value: float | None) -> str:
    """Rounded down, so that a cosine below a threshold never looks as if it reached it."""
    return "-" if value is None else f"{math.floor(round(value * 1e6, 6)) / 1e6:.6f}"
