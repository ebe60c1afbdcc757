"""How `fastonnx inspect` shows a model's modules and the places where it can be cut."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from fastonnx.analysis import Block, Cut, Profile, Totals, outline
from fastonnx.cli._output import format_size, show, show_heading, show_table

_SCREEN_LINES = 32
_LONGEST_COMMAND = 300


class _Line:
    """A block, or the same block in each member of a repeat."""

    def __init__(self, blocks: Sequence[Block], depth: int) -> None:
        first = blocks[0]
        self.label = f"{first.name} x {len(first.parts):,}" if first.kind == "repeat" else first.name or "/"
        self.label = f"({self.label})" if first.kind == "group" else self.label
        self.rows, self.depth = [row for block in blocks for row in block.rows()], depth
        members = [each for block in blocks for each in (block.blocks if first.kind == "repeat" else [block])]
        self._alike = [_inside(member) if first.kind == "repeat" else member.blocks for member in members]
        self.width = min(map(len, self._alike))
        """The lines that opening it adds."""
        self.below: list[_Line] = []

    def open(self) -> list[_Line]:
        self.below = [_Line(blocks, self.depth + 1) for blocks in zip(*self._alike, strict=False)]
        return self.below

    def __iter__(self) -> Iterator[_Line]:
        yield self
        for line in self.below:
            yield from line


def _inside(member: Block) -> list[Block]:
    """A member that is one module with a few nodes around it stands for that module."""
    return member.blocks[0].blocks if member.kind == "group" and len(member.blocks) == 1 else member.blocks


def module_lines(costs: Profile, depth: int | None) -> tuple[list[tuple[str, Totals]], bool]:
    """Each block with all that is in it, indented, and whether any was left closed. No `depth` fills a screen."""
    root = _Line([outline(costs)], 0)
    closed, room, is_cut = [root], _SCREEN_LINES - 1, False
    while closed:
        line = closed.pop()
        if line.depth < depth if depth is not None else line.width <= room or line is root:
            closed += line.open()
            room -= line.width
            if depth is None:
                closed.sort(key=lambda line: len(line.rows))
        else:
            is_cut |= line.width > 0
    lines = [("  " * line.depth + line.label, Totals.of([costs.nodes[row] for row in line.rows])) for line in root]
    return [*lines, *list(costs.by_module(depth=0).items())[1:]], is_cut  # Last, any weights that no node reads.


def show_cuts(cuts: Sequence[Cut], model: str) -> None:
    show_heading("Cuts")
    if not cuts:
        show("  The model has no place at which it can be split.")
        return
    rows = []
    for cut in cuts:
        for index, (name, known) in enumerate(cut.values.items()):
            rows.append([*(("", "") if index else map(format_size, cut.weight_bytes)), name, known])
    show_table(rows, header=("weights before", "after", "values that cross", ""), right={0, 1})
    even = min(cuts, key=lambda cut: max(cut.weight_bytes))
    commands = [
        f"{_extract(model, 'first.onnx')} {_option('--outputs', even.first_outputs)}",
        f"{_extract(model, 'second.onnx')} {_option('--inputs', even.second_inputs)} "
        + _option("--outputs", even.second_outputs),
    ]
    show()
    if max(map(len, commands)) > _LONGEST_COMMAND:
        show("  --json gives the inputs and outputs of each part, for fastonnx extract.", "dim")
    else:
        show("  To split it most evenly (--json has the names for every cut):", "dim")
        for command in commands:
            show(f"    {command}")


def _extract(model: str, target: str) -> str:
    return shlex.join(["fastonnx", "extract", model, target])


def _option(flag: str, names: Sequence[str]) -> str:
    return shlex.join([flag, *(name.replace(",", r"\,") for name in names)])


def cuts_as_json(cuts: Sequence[Cut]) -> list[dict[str, Any]]:
    return [
        {
            "values": {name: str(known) for name, known in cut.values.items()},
            "first": {"weight_bytes": cut.weight_bytes[0], "outputs": cut.first_outputs},
            "second": {"weight_bytes": cut.weight_bytes[1], "inputs": cut.second_inputs, "outputs": cut.second_outputs},
        }
        for cut in cuts
    ]
