"""The HTML report: one file that holds its data, its style and its script."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from fastonnx._graph import printable
from fastonnx._proto import ModelProto
from fastonnx._version import VERSION
from fastonnx.analysis._profile import check_names, checked_sizes, profile
from fastonnx.analysis._quantization import quantization_plan
from fastonnx.analysis._report.data import page_data
from fastonnx.analysis._statistics import WeightStats
from fastonnx.analysis._summary import summarize
from fastonnx.graph import Model

# In order: each may use those before it.
_SCRIPTS = ("page.js", "figures.js", "nodes.js", "treemap.js", "memory.js", "sections.js", "main.js")


def html_report(
    model: ModelProto,
    dims: Mapping[str, int] | None = None,
    *,
    title: str = "",
    weights: WeightStats | None = None,
    check_external_data_files: bool = True,
) -> str:
    """A page about the model that works offline. Write it to a file in UTF-8.

    `dims` are the sizes that it opens with; the reader can change them. `weights`, a result of `weight_stats`, adds a
    section. `check_external_data_files` is the checker's option. Text from the model stays text.

    Raises:
        ValueError: `dims` has a name that the model lacks, or a negative size.
    """
    import jinja2

    from fastonnx.checker import diagnose

    opened = Model(model)
    costs, plan = profile(opened), quantization_plan(opened)
    sizes = checked_sizes(dims)
    check_names(sizes, costs.dimensions)
    script = "".join(map(_read, _SCRIPTS))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_read("page.html")).render(
        title=title or model.graph.name or "ONNX model",
        version=VERSION,
        summary=summarize(opened),
        problems=diagnose(model, full_check=True, check_external_data_files=check_external_data_files),
        costs=costs,
        plan=plan,
        weights=weights,
        data=page_data(costs, plan, sizes, weights),
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
