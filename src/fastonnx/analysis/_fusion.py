"""The groups of nodes that a compiler can run as one kernel.

Regions grow backwards from their last node, and a node joins one only if every reader of its results is in it already.
So the last node's results are all that leave a region, which can therefore neither form a cycle nor hide a value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from fastonnx._proto import ModelProto
from fastonnx._symbolic import Tensor, Type
from fastonnx.analysis._executions import Buffer, Execution, NodeCost
from fastonnx.analysis._figures import Amount, total
from fastonnx.analysis._models import opened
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


@dataclass(eq=False, slots=True)
class _Growing:
    members: list[Execution]
    """The last to run first."""
    roles: set[str]
    before_normalization: set[int]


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
    return _Fuser(executions).regions()


class _Fuser:
    def __init__(self, executions: Sequence[Execution]) -> None:
        self._executions = executions
        role_of = cache(_role)
        self._roles = [role_of(execution.node.operator) for execution in executions]
        self._region_at: list[_Growing | None] = [None] * len(executions)
        self._is_broadcast, self._spared_bytes = cache(_is_broadcast), cache(_spared_bytes)

    def regions(self) -> list[Region]:
        for position in reversed(range(len(self._executions))):
            if role := self._roles[position]:
                self._place(position, role)
        regions = dict.fromkeys(self._region_at)
        return [self._finished(region) for region in regions if region and len(region.members) > 1]

    def _place(self, position: int, role: str) -> None:
        execution = self._executions[position]
        readers: list[int] = []
        is_activation = escapes = False
        for buffer in execution.writes:
            readers += buffer.readers
            is_activation |= buffer.is_activation
            escapes |= buffer.escapes
        if not is_activation:
            return
        region = self._region_at[readers[0]] if readers and not escapes and role != "reduction" else None
        if region is None or not self._can_join(execution, role, readers, region):
            region = _Growing([], set(), set())
        if role == "normalization" or not region.before_normalization.isdisjoint(readers):
            region.before_normalization.add(position)
        region.members.append(execution)
        region.roles.add(role)
        self._region_at[position] = region

    def _can_join(self, execution: Execution, role: str, readers: list[int], region: _Growing) -> bool:
        for reader in readers:
            consumer, its_role = self._executions[reader], self._roles[reader]
            if self._region_at[reader] is not region or consumer.visit is not execution.visit or its_role == "linear":
                return False
            if its_role != "reduction" and self._is_broadcast(execution.writes[0].type, consumer.writes[0].type):
                return False
        if role == "pointwise":
            return True
        skips_normalization = "normalization" in region.roles and region.before_normalization.isdisjoint(readers)
        return region.roles.isdisjoint((role, "linear", "reduction")) and not skips_normalization

    def _finished(self, region: _Growing) -> Region:
        members = region.members[::-1]
        # An inner buffer is neither written nor read any more, and an outer one is read only once.
        spared: dict[Buffer, int] = {}
        inputs = []
        for execution in members:
            for buffer in execution.reads:
                if buffer not in spared:
                    inputs.append(buffer.value.name)
                spared[buffer] = spared.get(buffer, -1) + 1
            for buffer in execution.writes if execution is not members[-1] else ():
                if buffer.readers:
                    spared[buffer] = 1
        sizes = tuple([(buffer.nbytes, times) for buffer, times in spared.items() if times])
        return Region(
            "linear" if "linear" in region.roles else "reduction" if "reduction" in region.roles else "pointwise",
            tuple([execution.cost for execution in members]),
            tuple(inputs),
            tuple([buffer.value.name for buffer in members[-1].writes]),
            self._spared_bytes(sizes, members[0].cost.runs),
        )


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
