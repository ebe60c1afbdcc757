"""Modules for the nodes whose names give none, such as those that an optimiser has added."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx.analysis._modules import shared_module
from fastonnx.analysis._node_costs import NodeCost
from fastonnx.analysis._wiring import Wiring

_Module = tuple[str, ...]


def adopted_modules(nodes: Sequence[NodeCost], wiring: Wiring) -> dict[int, _Module]:
    """By row: the module that holds both the nearest named nodes before it and those after it."""
    orphans = [row for row, node in enumerate(nodes) if not node.module and len(node.path) == 1]
    if not orphans or not any(node.module for node in nodes):
        return {}
    before: dict[int, _Module] = {}
    after: dict[int, _Module] = {}

    def meet(found: dict[int, _Module], row: int, neighbour: int) -> None:
        module = nodes[neighbour].module or found.get(neighbour)
        if module is not None:
            found[row] = shared_module(module, found.get(row, module))

    for row in orphans:
        for source in wiring.sources[row]:
            meet(before, row, source)
    for row in reversed(range(len(nodes))):
        for source in wiring.sources[row]:
            if source in before:
                meet(after, source, row)
    return {row: shared_module(before[row], module) for row, module in after.items()}
