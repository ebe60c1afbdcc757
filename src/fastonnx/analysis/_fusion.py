"""The groups of nodes that a compiler can run as one kernel.

Regions grow backwards from their last node, and a node joins one only if every reader of its results is in it already.
So the last node's results are all that leave a region, which can therefore neither form a cycle nor hide a value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from fastonnx import op_types
from fastonnx._proto import ModelProto
from fastonnx._symbolic import Tensor
from fastonnx.analysis._figures import Amount, total
from fastonnx.analysis._nodes import KNOWN_DOMAINS, as_text
from fastonnx.analysis._profile import profile
from fastonnx.analysis._steps import NodeCost, Step, Value

# Unary by their shapes, but each element of the result needs a whole row.
_ROW_WISE = ("CumProd", "CumSum", "Hardmax", "LogCumSumExp", "LogSoftmax", "QLinearSoftmax", "Softmax")
_ALSO_POINTWISE = ("DequantizeLinear", "Identity", "QuantizeLinear", "Where")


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
    positions: list[int] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    before_normalization: set[int] = field(default_factory=set)


def fusion_regions(model: ModelProto, dims: Mapping[str, int] | None = None) -> list[Region]:
    """The regions of the graph, of its subgraphs and of its calls, in order. No node is in two.

    A region is a linear operator with the normalisation and the pointwise nodes that follow it, or pointwise nodes,
    which may hold a normalisation or end in a reduction. `dims` is as for `profile`.
    """
    return regions_of(profile(model, dims)._trace.steps)


def regions_of(steps: Sequence[Step]) -> list[Region]:
    member_of: dict[int, _Growing] = {}
    for position in reversed(range(len(steps))):
        step = steps[position]
        role = _role(step.node.domain, step.node.op_type)
        if role and any(value.is_activation for value in step.writes):
            readers = [reader for value in step.writes for reader in value.readers]
            region = _region_to_join(step, role, readers, steps, member_of) or _Growing()
            if role == "normalization" or not region.before_normalization.isdisjoint(readers):
                region.before_normalization.add(position)
            region.positions.append(position)
            region.roles.add(role)
            member_of[position] = region
    regions = [region for region in dict.fromkeys(reversed(member_of.values())) if len(region.positions) > 1]
    return [_finished(region, steps) for region in regions]


@lru_cache(maxsize=1024)
def _role(domain: str, op_type: str) -> str | None:
    if domain not in KNOWN_DOMAINS:
        return None
    if op_types.is_linear_op(op_type):
        return "linear"
    if op_types.is_normalization_op(op_type) or op_type in _ROW_WISE:
        return "normalization"
    if op_types.is_fusible_reduction_op(op_type):
        return "reduction"
    return "pointwise" if op_types.is_pointwise_or_elementwise_op(op_type) or op_type in _ALSO_POINTWISE else None


def _region_to_join(
    step: Step, role: str, readers: list[int], steps: Sequence[Step], member_of: dict[int, _Growing]
) -> _Growing | None:
    region = member_of.get(readers[0]) if readers else None
    if region is None or role == "reduction" or any(value.escapes for value in step.writes):
        return None
    for reader in readers:
        consumer = steps[reader]
        if member_of.get(reader) is not region or consumer.graph is not step.graph:
            return None
        its_role = _role(consumer.node.domain, consumer.node.op_type)
        if its_role == "linear" or (its_role != "reduction" and _is_broadcast(step.writes[0], consumer)):
            return None
    if role == "pointwise":
        return region
    if region.roles & {role, "linear", "reduction"}:
        return None
    skips_normalization = "normalization" in region.roles and region.before_normalization.isdisjoint(readers)
    return None if skips_normalization else region


def _is_broadcast(value: Value, consumer: Step) -> bool:
    """A value that is broadcast would be computed again for each copy."""
    small, large = value.type, consumer.writes[0].type
    if not (isinstance(small, Tensor) and isinstance(large, Tensor)) or small.dims is None or large.dims is None:
        return False
    padded = (1,) * (len(large.dims) - len(small.dims)) + small.dims
    return any(mine == 1 != theirs for mine, theirs in zip(padded, large.dims, strict=False))


def _finished(region: _Growing, steps: Sequence[Step]) -> Region:
    members = [steps[position] for position in reversed(region.positions)]
    inside = {value for step in members[:-1] for value in step.writes}
    reads = Counter(value for step in members for value in step.reads)
    # An inner value is neither written nor read any more, and an outer one is read only once.
    spared = [(value.nbytes, count + 1 if value in inside else count - 1) for value, count in reads.items()]
    sizes = [None if size is None else size * times for size, times in spared if times]
    return Region(
        kind="linear" if "linear" in region.roles else "reduction" if "reduction" in region.roles else "pointwise",
        nodes=tuple(step.node for step in members),
        inputs=tuple(as_text(value.name) for value in reads if value not in inside),
        outputs=tuple(as_text(value.name) for value in members[-1].writes),
        saved_bytes=None if None in sizes else total(sizes) * members[0].node.runs,
    )
