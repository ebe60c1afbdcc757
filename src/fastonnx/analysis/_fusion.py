"""The groups of nodes that a compiler can run as one kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from fastonnx._proto import ModelProto
from fastonnx._symbolic import Tensor, Type
from fastonnx.analysis._executions import Execution
from fastonnx.analysis._figures import Amount, total
from fastonnx.analysis._growing import Fuser
from fastonnx.analysis._models import opened
from fastonnx.analysis._node_costs import NodeCost
from fastonnx.analysis._operators import work_of
from fastonnx.analysis._profile import traced
from fastonnx.graph import Model, Operator, collector_paused

_ALSO_POINTWISE = ("BitCast", "CastLike", "DequantizeLinear", "QuantizeLinear", "ai.onnx.ml.Scaler")
_NOT_ONE_PRODUCT = ("Einsum", "ai.onnx.ml.LinearClassifier")


@dataclass(frozen=True, slots=True)
class Region:
    """Two or more nodes that can be one kernel."""

    kind: Literal["linear", "reduction", "pointwise"]
    """Whether it has a linear operator, or else ends in a reduction, or neither."""
    nodes: tuple[NodeCost, ...]
    """In the order in which they run."""
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    saved_bytes: Amount | None
    """The memory traffic that fusing saves in one run of the model; None if a size is unknown."""


def fusion_regions(model: ModelProto | Model, dims: Mapping[str, int] | None = None) -> list[Region]:
    """The regions of the graph, of its subgraphs and of its calls, in order. No node is in two.

    A region is a linear operator with the normalisation and the pointwise nodes that follow it, or pointwise nodes,
    which may hold a normalisation or end in a reduction. `dims` is as for `profile`.
    """
    with collector_paused():
        own = opened(model)
        regions = regions_of(traced(own, dims)[0].executions)
        if own is not model:
            own.close()
        return regions


def regions_of(executions: Sequence[Execution]) -> list[Region]:
    """The regions in a profile's `trace.executions`."""
    role_of, spared_bytes = cache(_role), cache(_spared_bytes)
    roles = [role_of(execution.node.operator) for execution in executions]
    return [
        Region(kind, nodes, inputs, outputs, spared_bytes(spared, nodes[0].runs))
        for kind, nodes, inputs, outputs, spared in Fuser(list(executions), roles, cache(_is_broadcast)).regions()
    ]


def _role(operator: Operator) -> str | None:
    work = work_of(operator)
    if work.multiplies:
        return None if work.attends or operator.name in _NOT_ONE_PRODUCT else "linear"
    if work.normalizes or work.sweeps:
        return "normalization"
    if work.reduces:
        return "reduction"
    return "pointwise" if work.elementwise or operator.name.removeprefix("com.microsoft.") in _ALSO_POINTWISE else None


def _is_broadcast(small: Type, large: Type) -> bool:
    """A value that is broadcast would be computed again for each copy."""
    if not (isinstance(small, Tensor) and isinstance(large, Tensor)) or small.dims is None or large.dims is None:
        return False
    padded = (1,) * (len(large.dims) - len(small.dims)) + small.dims
    return any(mine == 1 != theirs for mine, theirs in zip(padded, large.dims, strict=False))


def _spared_bytes(sizes: tuple[tuple[Amount | None, int], ...], runs: Amount) -> Amount | None:
    spared = [None if size is None else size * times for size, times in sizes]
    return None if None in spared else total(spared) * runs
