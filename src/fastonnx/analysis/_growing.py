"""How nodes join regions.

Regions grow backwards from their last node, and a node joins one only if every reader of its results is in it already.
So the last node's results are all that leave a region, which can therefore neither form a cycle nor hide a value.
"""

from __future__ import annotations

from typing import Any

from fastonnx.analysis._executions import Buffer, Execution


class _Growing:
    def __init__(self) -> None:
        self.members: list[Execution] = []  # The last to run first.
        self.roles: set[str] = set()


class Fuser:
    """`roles` has "linear", "normalization", "reduction", "pointwise" or None for each execution."""

    def __init__(self, executions: list[Execution], roles: list[Any], is_broadcast: Any) -> None:
        self._executions, self._roles, self._is_broadcast = executions, roles, is_broadcast
        self._region_at: list[Any] = [None] * len(executions)
        # Whether each leads to a normalisation in its own region, or is one.
        self._before_normalization = [False] * len(executions)

    def regions(self) -> list[tuple[Any, ...]]:
        """The kind, nodes, inputs and outputs of each, and the size of each buffer with how often it is spared."""
        for position in range(len(self._executions) - 1, -1, -1):
            if self._roles[position]:
                self._place(position, self._roles[position])
        return [_finished(region) for region in dict.fromkeys(self._region_at) if region and len(region.members) > 1]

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
        region: Any = self._region_at[readers[0]] if readers and not escapes and role != "reduction" else None
        joins = region is not None and self._can_join(execution, role, readers, region)
        if not joins:
            region = _Growing()
        self._before_normalization[position] = role == "normalization" or (joins and self._is_normalized(readers))
        self._region_at[position] = region
        region.members.append(execution)
        region.roles.add(role)

    def _is_normalized(self, readers: list[int]) -> bool:
        for reader in readers:  # noqa: SIM110 - a generator would be a closure in C
            if self._before_normalization[reader]:
                return True
        return False

    def _can_join(self, execution: Execution, role: str, readers: list[int], region: _Growing) -> bool:
        for reader in readers:
            consumer, its_role = self._executions[reader], self._roles[reader]
            if self._region_at[reader] is not region or consumer.visit is not execution.visit or its_role == "linear":
                return False
            if its_role != "reduction" and self._is_broadcast(execution.writes[0].type, consumer.writes[0].type):
                return False
        if role == "pointwise":
            return True
        skips_normalization = "normalization" in region.roles and not self._is_normalized(readers)
        return region.roles.isdisjoint((role, "linear", "reduction")) and not skips_normalization


def _finished(region: _Growing) -> tuple[Any, ...]:
    members = region.members[::-1]
    # An inner buffer is neither written nor read any more, and an outer one is read only once.
    spared: dict[Buffer, int] = {}
    nodes, inputs = [], []
    for execution in members:
        nodes.append(execution.cost)
        for buffer in execution.reads:
            if buffer not in spared:
                inputs.append(buffer.value.name)
            spared[buffer] = spared.get(buffer, -1) + 1
        for buffer in execution.writes:
            if buffer.readers and execution is not members[-1]:
                spared[buffer] = 1
    kind = "linear" if "linear" in region.roles else "reduction" if "reduction" in region.roles else "pointwise"
    outputs = [written.value.name for written in members[-1].writes]
    sizes = [(each.nbytes, times) for each, times in spared.items() if times]
    return kind, tuple(nodes), tuple(inputs), tuple(outputs), tuple(sizes)
