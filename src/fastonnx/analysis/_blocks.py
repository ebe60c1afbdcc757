"""A model as nested blocks, and the blocks that its names and subgraphs give."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from fastonnx._limits import MAX_MODULE_DEPTH
from fastonnx.analysis._executions import Execution


@dataclass(eq=False, slots=True)
class Block:
    """Some of a model's nodes that belong together."""

    name: str
    kind: Literal["module", "subgraph", "repeat", "group"]
    """A module is named by the exporter, or is a call. A group is found by structure. A repeat's parts are alike."""
    parts: list[Part] = field(default_factory=list, repr=False)
    """Smaller blocks, and nodes by their positions in `Profile.nodes`."""

    @property
    def blocks(self) -> list[Block]:
        return [part for part in self.parts if isinstance(part, Block)]

    def rows(self) -> list[int]:
        """The positions in `Profile.nodes` of all its nodes, at any depth."""
        return rows_of(self.parts)


Part: TypeAlias = Block | int


def rows_of(parts: Sequence[Part]) -> list[int]:
    rows: list[int] = []
    for part in parts:
        if isinstance(part, Block):
            rows += rows_of(part.parts)
        else:
            rows.append(part)
    return rows


def named_blocks(executions: Sequence[Execution], adopted: Mapping[int, tuple[str, ...]]) -> Block:
    """The tree of modules, in which a node with subgraphs is a block that holds them and itself."""
    root = Block("", "module")
    inside: dict[tuple[Block, object], Block] = {}
    modules: dict[tuple[Block, tuple[str, ...]], Block] = {}
    holders: dict[tuple[int | str, ...], tuple[Block, tuple[str, ...]]] = {}

    def enter(block: Block, key: object, name: str, kind: Literal["module", "subgraph"]) -> Block:
        if (block, key) not in inside:
            block.parts.append(inside.setdefault((block, key), Block(name, kind)))
        return inside[block, key]

    for row in reversed(range(len(executions))):  # A node comes after its subgraphs.
        cost = executions[row].cost
        start, names = root, cost.module or adopted.get(row, ())
        for length in range(min(len(cost.path) - 2, MAX_MODULE_DEPTH - 1), 0, -2):
            if (holder := holders.get(cost.path[:length])) is not None:
                start, around = holder
                if start.name == "If":
                    start = enter(start, (cost.path[length],), str(cost.path[length]), "subgraph")
                names = names[len(around) :] if names[: len(around)] == around else names
                break
        block = modules.get((start, names))
        if block is None:
            block = start
            for name in names:
                block = enter(block, name, name, "module")
            modules[start, names] = block
        if executions[row].results and len(cost.path) < MAX_MODULE_DEPTH:
            block = enter(block, row, cost.op_type, "subgraph")
            holders[cost.path] = block, cost.module
        block.parts.append(row)
    for block in (root, *inside.values()):
        block.parts.reverse()
    _return_to_callers(root)
    return root


def _return_to_callers(block: Block) -> None:
    """TorchScript numbers only the innermost name of a later call: `attention/query_1` belongs in `attention_1`."""
    inner = block.blocks
    for each in inner:
        _return_to_callers(each)
    for first, *later in _calls(inner) if len(inner) > 1 else ():
        for calls in _calls(first.blocks) if later else ():
            if len(calls) == len(later) + 1:
                moved = set(calls[1:])
                first.parts = [part for part in first.parts if part not in moved]
                for caller, call in zip(later, calls[1:], strict=True):
                    call.name = calls[0].name
                    caller.parts.append(call)


def _calls(blocks: list[Block]) -> Iterator[list[Block]]:
    """Each module with its later calls: `ffn`, `ffn_1`, `ffn_2`."""
    named = {block.name: block for block in blocks if block.kind == "module"}
    for name, block in named.items():
        calls = [block]
        while later := named.get(f"{name}_{len(calls)}"):
            calls.append(later)
        yield calls
