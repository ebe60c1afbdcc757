"""What the page's script is given. Counts are formulas, in one table, so that the page can evaluate them exactly."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

from fastonnx._element_types import type_name
from fastonnx._graph import printable
from fastonnx._symbolic import UNKNOWN, Tensor, Type
from fastonnx.analysis._figures import Amount, as_tree, count_of
from fastonnx.analysis._fusion import regions_of
from fastonnx.analysis._profile import Profile
from fastonnx.analysis._quantization import Decision, QuantizationPlan
from fastonnx.analysis._statistics import WeightStats

_T = TypeVar("_T", bound=Hashable)

_NODE_FIGURES = ("weight_bytes", "macs", "flops", "bytes_read", "bytes_written")
_TOTALS = ("parameters", *_NODE_FIGURES, "peak_activation_bytes")


class _Table(dict[_T, int], Generic[_T]):
    """Numbers things in order of first use."""

    def __missing__(self, key: _T) -> int:
        self[key] = len(self)
        return self[key]


def page_data(
    costs: Profile, plan: QuantizationPlan, sizes: Mapping[str, int], weights: WeightStats | None
) -> dict[str, Any]:
    """A count is its position in `figures`, a type its position in `types`, and so on. None is unknown."""
    figures: _Table[Amount | None] = _Table()
    types: _Table[Type] = _Table()
    modules: _Table[tuple[str, ...]] = _Table()
    trace = costs.trace
    rows = {node: row for row, node in enumerate(costs.nodes)}
    data: dict[str, Any] = {
        "dims": _dimensions(costs, sizes),
        "totals": {name: [figures[getattr(costs, name)], printable(str(getattr(costs, name)))] for name in _TOTALS},
        "nodes": [
            [
                printable(node.name),
                printable(node.operator),
                node.category,
                modules[node.module],
                [types[known] for known in node.outputs],
                node.problem and printable(node.problem),
                *[figures[getattr(node, name)] for name in _NODE_FIGURES],
            ]
            for node in costs.nodes
        ],
        "values": [
            [printable(value.value.name), types[value.type], figures[value.nbytes], value.born, value.dies]
            for value in trace.activations
        ],
        "regions": [
            [region.kind, [rows[node] for node in region.nodes], figures[region.saved_bytes]]
            for region in regions_of(trace.executions)
        ],
        "plan": _plan(costs, plan, figures),
        "savedByPlan": figures[plan.saved_bytes],
        "weights": weights and _weights(weights),
    }
    data["modules"] = [list(map(printable, module)) for module in modules]
    data["types"] = [_type(known, figures) for known in types]
    positions = {name: position for position, name in enumerate(costs.dimensions)}
    data["figures"] = [None if figure is None else as_tree(figure, positions) for figure in figures]
    return data


def _dimensions(costs: Profile, sizes: Mapping[str, int]) -> list[dict[str, Any]]:
    shapes = [value.type.dims for value in costs.trace.inputs if isinstance(value.type, Tensor)]
    batches = {str(shape[0]) for shape in shapes if shape and len(shape) > 1}
    images = {str(dim) for shape in shapes if shape and len(shape) == 4 and shape[1] in (1, 3) for dim in shape[2:]}
    return [
        {
            "name": printable(name),
            "origin": origin,
            "isInput": name in costs.trace.input_symbols,
            "isGiven": name in sizes,
            "size": str(sizes.get(name, 1 if name in batches else 224 if name in images else 128)),
        }
        for name, origin in costs.dimensions.items()
    ]


def _type(known: Type, figures: _Table[Amount | None]) -> list[Any]:
    if isinstance(known, Tensor) and known.dims is not None:
        dims = [figures[None if dim is UNKNOWN else count_of(dim)] for dim in known.dims]
        return [printable(str(known)), type_name(known.elem_type) if known.elem_type else "?", dims]
    return [printable(str(known))]


def _plan(costs: Profile, plan: QuantizationPlan, figures: _Table[Amount | None]) -> list[dict[str, Any]]:
    rows = defaultdict(list)
    for row, execution in enumerate(costs.trace.executions):
        rows[execution.node].append(row)
    by_code: dict[str, list[Decision]] = defaultdict(list)
    for decision in plan.decisions:
        by_code[decision.code].append(decision)
    return [
        {
            "quantize": decisions[0].quantize,
            "reason": decisions[0].reason,
            "rows": [row for decision in decisions for row in rows[decision.node]],
            "bytes": figures[sum(weight.nbytes for weight in {w for decision in decisions for w in decision.weights})],
        }
        for decisions in by_code.values()
    ]


def _weights(weights: WeightStats) -> list[list[Any]]:
    return [
        [
            printable(tensor.name),
            f"{type_name(tensor.elem_type)}{list(tensor.shape)}",
            str(tensor.nbytes),
            *(None if figure is None else float(figure) for figure in (tensor.minimum, tensor.maximum, tensor.mean)),
            None if tensor.error else tensor.zero_share,
            printable("; ".join(tensor.remarks)),
        ]
        for tensor in weights.notable
    ]
