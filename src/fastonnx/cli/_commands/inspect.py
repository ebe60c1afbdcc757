"""`fastonnx inspect`: what a model is."""

from typing import TYPE_CHECKING

from fastonnx.cli._arguments import JsonOption, ModelArgument, open_model
from fastonnx.cli._output import format_size, show, show_heading, show_json, show_table

if TYPE_CHECKING:
    from fastonnx.analysis._summary import Summary, ValueSummary


def command(model: ModelArgument, as_json: JsonOption = False) -> None:
    """Summarise a model: its producer, opsets, inputs, outputs, operators and weights."""
    from dataclasses import asdict

    from fastonnx.analysis._summary import summarize

    summary = summarize(open_model(model, weights=False))
    if as_json:
        show_json(asdict(summary))
    else:
        show(model, "bold")
        _show_summary(summary)


def _show_summary(summary: "Summary") -> None:
    facts = {
        "producer": f"{summary.producer_name} {summary.producer_version}".strip() or "unknown",
        "IR version": summary.ir_version,
        "opsets": ", ".join(f"{domain} {version}" for domain, version in summary.opsets.items()) or "none",
        "nodes": f"{summary.nodes:,}",
    }
    if summary.functions:
        facts["functions"] = f"{summary.functions:,}"
    show_table(facts.items())
    for title, values in (("Inputs", summary.inputs), ("Outputs", summary.outputs)):
        if values:
            show_heading(title)
            show_table((value.name, value.type, _shape(value)) for value in values)
    if summary.operators:
        show_heading("Operators")
        show_table(((name, f"{count:,}") for name, count in summary.operators.items()), right={1})
    if summary.weights:
        show_heading("Weights")
        rows = [(name, total.tensors, total.elements, total.bytes) for name, total in summary.weights.items()]
        if len(rows) > 1:
            rows.append(
                ("total", sum(row[1] for row in rows), sum(row[2] for row in rows), sum(row[3] for row in rows))
            )
        show_table(
            ((name, f"{tensors:,}", f"{elements:,}", format_size(size)) for name, tensors, elements, size in rows),
            header=("type", "tensors", "elements", "size"),
            right={1, 2, 3},
        )


def _shape(value: "ValueSummary") -> str:
    return "" if value.shape is None else f"[{', '.join('?' if dim is None else str(dim) for dim in value.shape)}]"
