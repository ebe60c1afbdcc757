"""What the page's scripts are given.

Nodes and values are columns, which pack well. A count is its position in `figures`, where it is a formula that the page
evaluates exactly; a type is its position in `types`, and so on. None is unknown.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from fastonnx._element_types import type_name
from fastonnx._graph import printable
from fastonnx._symbolic import Type
from fastonnx.analysis import (
    Amount,
    Block,
    Buffer,
    Decision,
    Profile,
    Trace,
    WeightStats,
    Wiring,
    as_tree,
    faults_at,
    model_weights,
    outline_of,
    quantization_plan,
    regions_of,
)
from fastonnx.graph import Model
from fastonnx.viewer._findings import Finding, Overlay
from fastonnx.viewer._sizes import Condition, conditions, examples, leaders
from fastonnx.viewer._tables import Numbering, kind_record, type_record

_TOTALS = ("parameters", "weight_bytes", "macs", "flops", "bytes_read", "bytes_written", "peak_activation_bytes")
_OMITTED = -1


def page_data(
    model: Model,
    costs: Profile,
    sizes: Mapping[str, int],
    stats: WeightStats | None,
    problems: list[Finding],
    overlay: Overlay | None,
) -> dict[str, Any]:
    trace, wiring = costs.trace, Wiring(costs.trace)
    figures: Numbering[Amount | None] = Numbering()
    types: Numbering[Type] = Numbering()
    values: Numbering[Buffer] = Numbering()
    rules = conditions(trace)
    rows = {node: row for row, node in enumerate(costs.nodes)}
    data: dict[str, Any] = {
        "dims": _dimensions(costs, sizes, rules, figures),
        "conditions": [[rule.row, rule.rule, figures[rule.a], figures[rule.b]] for rule in rules],
        "faults": [printable(fault) for fault in faults_at(model.message, sizes)] if sizes else [],
        "totals": {name: figures[getattr(costs, name)] for name in _TOTALS},
        "incomplete": costs.incomplete,
        "overstated": costs.overstated,
        "inputs": [values[buffer] for buffer in trace.inputs],
        "nodes": _nodes(trace, values, figures),
        "auxiliary": list(map(int, wiring.is_auxiliary)),
        "copies": wiring.copies,
        "outputs": [
            [printable(value.name), values[buffer]]
            for value, buffer in zip(model.graph.outputs, trace.outputs, strict=True)
        ],
        "blocks": _blocks(outline_of(costs, wiring)),
        "regions": [
            [region.kind, [rows[node] for node in region.nodes], figures[region.saved_bytes]]
            for region in regions_of(trace.executions)
        ],
        "plan": _plan(model, trace, figures),
        "problems": problems,
        "overlay": overlay and vars(overlay),
    }
    data["values"] = _values(values, types, figures)
    data["weights"] = stats and _weights(model, stats, values)
    data["types"] = [type_record(known, figures) for known in types]
    positions = {name: position for position, name in enumerate(costs.dimensions)}
    data["figures"] = [None if figure is None else as_tree(figure, positions) for figure in figures]
    return data


def _dimensions(
    costs: Profile, sizes: Mapping[str, int], rules: list[Condition], figures: Numbering[Amount | None]
) -> list[dict[str, Any]]:
    tied, chosen = leaders(costs, rules), examples(costs, sizes, rules)
    return [
        {
            "name": printable(name),
            "origin": origin,
            "isInput": name in costs.trace.input_symbols,
            "isGiven": name in sizes,
            "size": str(chosen[name]),
            "leader": figures[tied[name]] if name in tied else None,
        }
        for name, origin in costs.dimensions.items()
    ]


def _nodes(trace: Trace, values: Numbering[Buffer], figures: Numbering[Amount | None]) -> dict[str, Any]:
    kinds: dict[object, int] = {}
    prices: Numbering[tuple[Any, ...]] = Numbering()
    records: list[dict[str, Any]] = []
    kind, price, reads, writes = [], [], [], []
    for execution in trace.executions:
        node, cost = execution.node, execution.cost
        key = (node.operator, cost.op_type == "Constant" or node.attribute_key)
        if (number := kinds.get(key)) is None:
            number = kinds[key] = len(records)
            records.append(kind_record(node, cost.operator, cost.category))
        kind.append(number)
        stored = cost.parameters, cost.weight_bytes
        price.append(
            prices[*stored, cost.macs, cost.flops, cost.bytes_read, cost.bytes_written, cost.runs, cost.problem]
        )
        reads.append(_in_slots(node.inputs, [values[buffer] for buffer in execution.reads]))
        writes.append(_in_slots(node.outputs, [values[buffer] for buffer in execution.writes]))
    return {
        "name": [printable(execution.cost.name) for execution in trace.executions],
        "kinds": records,
        "kind": kind,
        "prices": [[*[figures[figure] for figure in each[:-1]], each[-1] and printable(each[-1])] for each in prices],
        "price": price,
        "reads": reads,
        "writes": writes,
        "results": {
            row: [values[buffer] for buffer in execution.results]
            for row, execution in enumerate(trace.executions)
            if execution.results
        },
    }


def _in_slots(slots: tuple[object, ...], present: list[int]) -> list[int]:
    if len(slots) == len(present):
        return present
    rest = iter(present)
    return [_OMITTED if slot is None else next(rest) for slot in slots]


def _values(values: Numbering[Buffer], types: Numbering[Type], figures: Numbering[Amount | None]) -> dict[str, Any]:
    fed = {number: values[buffer.fed_by] for buffer, number in list(values.items()) if buffer.fed_by is not None}
    return {
        "name": [printable(buffer.value.name) for buffer in values],
        "type": [types[buffer.type] for buffer in values],
        "size": [figures[buffer.nbytes] for buffer in values],
        "role": "".join(["a" if buffer.is_activation else "w" if buffer.is_fixed else "s" for buffer in values]),
        "born": [buffer.born for buffer in values],
        "lifetime": [buffer.dies - buffer.born for buffer in values],
        "fedBy": fed,
    }


def _blocks(root: Block) -> list[Any]:
    """A block is its name, its kind and its parts."""
    return [printable(root.name), root.kind, [part if isinstance(part, int) else _blocks(part) for part in root.parts]]


def _plan(model: Model, trace: Trace, figures: Numbering[Amount | None]) -> dict[str, Any]:
    plan = quantization_plan(model)
    codes = {decision.node: decision.code for decision in plan.decisions}
    rows = defaultdict(list)
    for row, execution in enumerate(trace.executions):
        rows[codes.get(execution.node)].append(row)
    by_code: dict[str, list[Decision]] = defaultdict(list)
    for decision in plan.decisions:
        by_code[decision.code].append(decision)
    groups = [
        {
            "quantize": decisions[0].quantize,
            "reason": decisions[0].reason,
            "rows": rows[code],
            "bytes": figures[sum(weight.nbytes for weight in {w for decision in decisions for w in decision.weights})],
        }
        for code, decisions in by_code.items()
    ]
    return {"groups": groups, "saved": figures[plan.saved_bytes]}


def _weights(model: Model, stats: WeightStats, values: Numbering[Buffer]) -> list[dict[str, Any]]:
    numbers = defaultdict(list)
    for buffer, number in values.items():
        if buffer.is_fixed:
            numbers[buffer.value].append(number)
    weights = model_weights(model)
    holders = {
        id(tensor): weight.value
        for tensor, weight in zip(stats.tensors, weights, strict=False)
        if tensor.name == weight.name
    }
    return [
        {
            "name": printable(tensor.name),
            "type": f"{type_name(tensor.elem_type)}{list(tensor.shape)}",
            "bytes": tensor.nbytes,
            "range": [None if x is None else float(x) for x in (tensor.minimum, tensor.maximum, tensor.mean)],
            "zeros": None if tensor.error else tensor.zero_share,
            "remarks": printable("; ".join(tensor.remarks)),
            "values": numbers[holder] if (holder := holders.get(id(tensor))) else [],
        }
        for tensor in stats.notable
    ]
