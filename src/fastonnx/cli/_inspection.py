"""How `fastonnx inspect` shows the analyses, as text and as JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from fastonnx._element_types import type_name
from fastonnx._graph import listed, quote_all
from fastonnx.analysis import Figure, NodeCost, Profile, Summary, Totals, WeightStats
from fastonnx.cli._output import format_size, show, show_heading, show_table
from fastonnx.cli._structure import module_lines

_FIGURES = ("parameters", "weight_bytes", "macs", "flops", "bytes_read", "bytes_written")
_BOUNDS = {(False, False): "", (True, False): "at least ", (False, True): "at most ", (True, True): "roughly "}
_LONGEST_FORMULA = 240
_LONGEST_MODULE_FORMULA = 56
_MOST_DIMENSIONS = 30
_MOST_REMARKS = 10
_NOMINAL_SIZE = 64  # Only for putting formulas in order.


def show_summary(summary: Summary) -> None:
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
            show_table((value.name, value.type, value.shape_text) for value in values)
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


def show_costs(costs: Profile, measured: Mapping[str, int]) -> None:
    show_heading("Cost")
    facts = {
        "parameters": ("parameters", _count),
        "MACs": ("macs", _count),
        "FLOPs": ("flops", _count),
        "bytes read": ("bytes_read", _size),
        "bytes written": ("bytes_written", _size),
        "peak activations": ("peak_activation_bytes", _size),
    }
    figures = [getattr(costs, name) for name, _ in facts.values()]
    for (label, (name, short)), figure in zip(facts.items(), figures, strict=True):
        text = f"{figure:,} ({short(figure)})" if isinstance(figure, int) and figure >= 10_000 else short(figure)
        text = _BOUNDS[name in costs.incomplete, name in costs.overstated] + text
        show(f"  {label:<16}  {'?' if name in costs.incomplete and figure == 0 else text}")
    if measured:
        show(f"  Measured: {listed(list(measured.items()), lambda item: f'{item[0]} = {item[1]:,}')}.", "dim")
    for fault in costs.faults[:_MOST_REMARKS]:
        show(f"  Cannot run: {fault}.", "red")
    _show_rest(len(costs.faults) - _MOST_REMARKS)
    for assumption in costs.assumptions[:_MOST_REMARKS]:
        show(f"  Assumed: {assumption}.", "dim")
    _show_rest(len(costs.assumptions) - _MOST_REMARKS)
    used = frozenset().union(*[figure.symbols for figure in figures if isinstance(figure, Figure)])
    if used:
        show_heading("Dimensions (give numbers with --dim NAME=SIZE, or measure them with --inputs FILE.npz)")
        show_table([(name, origin) for name, origin in costs.dimensions.items() if name in used][:_MOST_DIMENSIONS])
        _show_rest(len(used) - _MOST_DIMENSIONS)
    if costs.uncosted:
        show_heading("Not costed")
        names = defaultdict(list)
        for node in costs.uncosted:
            names[node.operator, node.problem].append(node.name)
        for (operator, problem), alike in names.items():
            show(f"  {operator} {quote_all(alike)}: {problem}", "yellow")


def _show_rest(count: int) -> None:
    if count > 0:
        show(f"  and {count:,} more, which --json lists", "dim")


def show_breakdown(costs: Profile, by: str, depth: int | None) -> None:
    """While figures are formulas, a line has room for the MACs alone."""
    rows: list[tuple[str, str, Totals | NodeCost]]
    is_cut = False
    if by == "node":
        rows = [(node.name, node.operator, node) for node in costs.nodes]
    else:
        if by == "module":
            groups, is_cut = module_lines(costs, depth)
        else:
            groups = sorted(_groups(costs, by).items(), key=_by_cost)
        rows = [(name, f"{totals.nodes:,}", totals) for name, totals in groups]
    bound = not any(isinstance(getattr(row, name), Figure) for _, _, row in rows for name in _FIGURES)
    whole = Totals.of(costs.nodes).macs

    def cell(row: Totals | NodeCost, name: str) -> str:
        figure = getattr(row, name)
        text = _size(figure) if name.startswith("bytes") else _count(figure)
        if by == "module" and len(text) > _LONGEST_MODULE_FORMULA:
            text = "a long formula: give --dim"
        if isinstance(row, Totals) and name in row.incomplete:
            return "?" if figure == 0 else f"{'~' if name in costs.overstated else '>='} {text}"
        return text

    def cells(row: Totals | NodeCost) -> list[str]:
        stored = [f"{row.parameters:,}", _size(row.weight_bytes)]
        if not bound:
            return [*stored, cell(row, "macs")]
        share = f"{row.macs / whole:.1%}" if isinstance(row.macs, int) and isinstance(whole, int) and row.macs else ""
        return [*stored, cell(row, "macs"), share, *(cell(row, name) for name in _FIGURES[3:])]

    header = [by, "operator" if by == "node" else "nodes", "parameters", "weights", "MACs"]
    show_heading(f"By {by}")
    show_table(
        ([name, second, *cells(row)] for name, second, row in rows),
        header=[*header, "share", "FLOPs", "read", "written"] if bound else header,
        right=range(2 if by == "node" else 1, 9 if bound else 4),
    )
    if is_cut:
        show("  Some modules have more inside: give a --depth.", "dim")


def _groups(costs: Profile, by: str, depth: int | None = None) -> dict[str, Totals]:
    return costs.by_op() if by == "op" else costs.by_category() if by == "category" else costs.by_module(depth)


def _by_cost(group: tuple[str, Totals]) -> list[int]:
    def nominal(figure: int | Figure) -> int:
        return figure if isinstance(figure, int) else figure.evaluate(dict.fromkeys(figure.symbols, _NOMINAL_SIZE))

    totals = group[1]
    try:
        return [-nominal(figure) for figure in (totals.macs, totals.flops, totals.parameters, totals.nodes)]
    except ValueError:
        return [0]


def show_weight_stats(stats: WeightStats) -> None:
    show_heading("Weight values")
    notable = stats.notable
    show_table(
        (
            (
                tensor.name,
                f"{type_name(tensor.elem_type)}{list(tensor.shape)}",
                *("" if value is None else f"{value:.4g}" for value in (tensor.minimum, tensor.maximum, tensor.mean)),
                "" if tensor.error else f"{tensor.zero_share:.1%}",
                "; ".join(tensor.remarks),
            )
            for tensor in notable
        ),
        header=("tensor", "type", "minimum", "maximum", "mean", "zeros", ""),
        right={2, 3, 4, 5},
    )
    if len(notable) < len(stats.tensors):
        show(f"  and {len(stats.tensors) - len(notable):,} tiny constants, which --json lists", "dim")
    if stats.duplicates:
        show(f"  Storing identical tensors once would save {format_size(stats.duplicate_bytes)}.")


def costs_as_json(costs: Profile, by: str | None, depth: int | None) -> dict[str, Any]:
    result = {name: _plain(getattr(costs, name)) for name in (*_FIGURES, "peak_activation_bytes")}
    result["dimensions"] = costs.dimensions
    result["incomplete"], result["overstated"] = costs.incomplete, costs.overstated
    result["faults"] = costs.faults
    result["assumptions"] = costs.assumptions
    result["uncosted"] = [{"name": node.name, "op": node.operator, "problem": node.problem} for node in costs.uncosted]
    if by == "node":
        result["by_node"] = [
            {"name": node.name, "op": node.operator, "module": "/" + "/".join(node.module)}
            | {"outputs": list(map(str, node.outputs))}
            | {name: _plain(getattr(node, name)) for name in ("runs", *_FIGURES, "live_bytes", "problem")}
            for node in costs.nodes
        ]
    elif by:
        result[f"by_{by}"] = {
            name: {field.name: _plain(getattr(totals, field.name)) for field in fields(totals)}
            for name, totals in _groups(costs, by, depth).items()
        }
    return result


def weight_stats_as_json(stats: WeightStats) -> dict[str, Any]:
    tensors = [
        asdict(tensor) | {"elem_type": type_name(tensor.elem_type), "zero_share": tensor.zero_share}
        for tensor in stats.tensors
    ]
    duplicates = [[tensor.name for tensor in group] for group in stats.duplicates]
    return {"tensors": tensors, "duplicates": duplicates, "duplicate_bytes": stats.duplicate_bytes}


def _plain(value: object) -> object:
    return str(value) if isinstance(value, Figure) else value


def _count(figure: int | Figure | None) -> str:
    text = _size(figure)
    return text.removesuffix("B").rstrip() if isinstance(figure, int) else text


def _size(figure: int | Figure | None) -> str:
    if figure is None:
        return "?"
    text = format_size(figure) if isinstance(figure, int) and figure < 10**15 else str(figure)
    if len(text) > _LONGEST_FORMULA:
        text = f"a formula of {len(text):,} characters, which --json gives"
    return text
