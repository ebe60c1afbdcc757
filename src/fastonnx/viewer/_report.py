"""The three pages. Each is one file that holds its data, its style and its script."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING

from fastonnx._proto import ModelProto
from fastonnx.analysis import Profile, WeightStats, check_names, checked_sizes, profile, summarize
from fastonnx.checker import diagnose
from fastonnx.graph import Model, collector_paused
from fastonnx.viewer._data import page_data
from fastonnx.viewer._findings import Overlay, changes, drift, problems
from fastonnx.viewer._page import render

if TYPE_CHECKING:
    from fastonnx.compare import Comparison
    from fastonnx.diff import Diff


def html_report(
    model: ModelProto,
    dims: Mapping[str, int] | None = None,
    *,
    title: str = "",
    weights: WeightStats | None = None,
    check_external_data_files: bool = True,
) -> str:
    """A page about the model that works offline. Write it to a file in UTF-8.

    `dims` are the sizes that it opens with; the reader can change them. `weights`, a result of `weight_stats`, adds
    their statistics. `check_external_data_files` is the checker's option. Text from the model stays text.

    Raises:
        ValueError: `dims` has a name that the model lacks, or a negative size.
    """
    sizes = checked_sizes(dims)
    with collector_paused(), closing(Model(model)) as opened:
        return _page(opened, profile(opened), title, None, sizes, weights, check_external_data_files)


def diff_report(old: ModelProto, new: ModelProto, result: Diff, *, title: str = "") -> str:
    """The page of `new`, with its graph coloured by `result`, which is `diff(old, new)`."""
    with collector_paused():
        opened = Model(new)
        costs = profile(opened)
        return _page(opened, costs, title, changes(result, Model(old), costs.trace), {})


def comparison_report(first: ModelProto, result: Comparison, *, title: str = "") -> str:
    """The page of `first`, with its graph coloured by `result`, which is `compare(first, second, locate=True)`.

    Raises:
        ValueError: The comparison was made without `locate`.
    """
    with collector_paused():
        opened = Model(first)
        costs = profile(opened)
        return _page(opened, costs, title, drift(result, costs.trace), costs.trace.sizes_of(result.inputs))


def _page(
    model: Model,
    costs: Profile,
    title: str,
    overlay: Overlay | None,
    sizes: Mapping[str, int],
    weights: WeightStats | None = None,
    check_data_files: bool = False,
) -> str:
    check_names(sizes, costs.dimensions)
    found = diagnose(model.message, full_check=True, check_external_data_files=check_data_files)
    data = page_data(model, costs, sizes, weights, problems(found, model, costs.trace), overlay)
    title = title or model.graph.name or "ONNX model"
    return render(data, title=title, summary=summarize(model), costs=costs, overlay=overlay, weights=weights)
