"""Showing the result of a comparison."""

import math
from typing import TYPE_CHECKING

from fastonnx.cli._errors import warn
from fastonnx.cli._output import safe, show, show_heading, show_table

if TYPE_CHECKING:
    from fastonnx.compare import Comparison, Difference, DriftSearch

_FIGURES = ("max difference", "relative error", "cosine")
_MOST_LISTED = 10


def show_comparison(comparison: "Comparison", min_cosine: float | None = None) -> None:
    """Print the inputs, each output's figures, any drifts and a verdict. The notes become warnings."""
    for note in comparison.notes:
        warn(note)
    inputs = [(each["name"], each["type"]) for each in comparison.to_dict()["inputs"]]
    if inputs:
        more = [(f"and {len(inputs) - _MOST_LISTED:,} more", "")] if len(inputs) > _MOST_LISTED else []
        show_table([*inputs[:_MOST_LISTED], *more], header=("input", "type"), indent=0)
        show()
    rows = [(output.name, output.type, *_figures(output), output.problem or "") for output in comparison.outputs]
    show_table(rows, header=("output", "type", *_FIGURES, ""), right=(2, 3, 4), indent=0)
    identical = all(output.relative_error == 0 for output in comparison.outputs)
    if comparison.located is not None and not identical:
        _show_drifts(comparison.located)
    show()
    if failures := comparison.failures(min_cosine):
        demand = "not match" if all(output.problem for output in failures) else f"not reach a cosine of {min_cosine}"
        names = ", ".join(safe(output.name) for output in failures[:_MOST_LISTED])
        show(f"Failed: {len(failures):,} of {len(rows):,} outputs did {demand}: {names}", "red")
    elif identical:
        show("The outputs are identical.", "green")
    elif comparison.cosine is None:
        show("An output is NaN throughout, so it has no cosine.", "yellow")
    elif min_cosine is None:
        show(f"The lowest cosine is {_cosine(comparison.cosine)}.")
    else:
        show(f"Passed: the lowest cosine is {_cosine(comparison.cosine)}.", "green")


def _show_drifts(search: "DriftSearch") -> None:
    scope = f"{search.matched:,} of {search.total:,} values are in both models"
    if not search.drifts:
        show()
        show(f"No drift beyond rounding was found ({scope}).")
        return
    show_heading(f"The first nodes that drift ({scope})")
    rows = [
        (
            each.node or each.difference.name,
            each.op_type,
            _number(each.incoming_error),
            *_figures(each.difference),
            each.difference.problem or "",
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
