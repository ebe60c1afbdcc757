"""A model's outline: its modules, with repeats folded, and with groups where names say too little."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from fastonnx._limits import MAX_BLOCK_PARTS
from fastonnx.analysis._adoption import adopted_modules
from fastonnx.analysis._blocks import Block, Part, named_blocks, rows_of
from fastonnx.analysis._profile import Profile
from fastonnx.analysis._repeats import Run, runs_in
from fastonnx.analysis._stretch import Stretch
from fastonnx.analysis._wiring import Wiring
from fastonnx.graph import collector_paused

_FEWEST_FOLDED_NODES = 12  # Fewer loose nodes are easier to read than a repeat of them.
_FEWEST_SIDE_BY_SIDE = 4  # The three projections of an attention are no repeat.
_FEWEST_CLUSTERED = 4
_SMALLEST_WITH_CLUSTERS = 20
_CLUSTERS_SHARE = 0.35  # Loose nodes that are more of their module than this are what the module is about.
_GROUP_PARTS = 16
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.DOTALL)


def outline(costs: Profile) -> Block:
    """The model as nested blocks. Each node is in one, and none but a repeat has more parts than can be taken in.

    Blocks are alike if they have the same computing operators, attributes and shapes of weights, wired the same way.
    Constants, the arithmetic on shapes, conversions and mere moves of elements may differ.
    """
    with collector_paused():
        return outline_of(costs, Wiring(costs.trace))


def outline_of(costs: Profile, wiring: Wiring) -> Block:
    root = named_blocks(costs.trace.executions, adopted_modules(costs.nodes, wiring))
    _Outliner(costs, wiring).arrange(root)
    return root


class _Outliner:
    def __init__(self, costs: Profile, wiring: Wiring) -> None:
        self._costs, self._wiring = costs, wiring
        self._labels: dict[Block, int] = {}
        self._numbers: dict[tuple[int, ...], int] = {(): 0}
        self._sizes: dict[Block, int] = {}
        self._ends: dict[Block, int] = {}
        self._homes: dict[int, Block] = {}
        """For a row in a group, that group."""

    def arrange(self, root: Block) -> None:
        aside: list[tuple[Block, list[Part], set[Part]]] = []
        self._arrange(root, aside)
        for block, parts, own in aside:  # What is auxiliary joins the group of the node that it serves.
            for part in parts:
                served = self._wiring.served.get(part, -1) if isinstance(part, int) else -1
                (self._homes.get(served, block) if served in own else block).parts.append(part)

    def _arrange(self, block: Block, aside: list[tuple[Block, list[Part], set[Part]]]) -> None:
        while block.name and block.kind == "module" and len(block.parts) == 1:
            only = block.parts[0]
            if not isinstance(only, Block) or only.kind != "module":
                break
            block.name, block.parts = f"{block.name}/{only.name}", only.parts
        main: list[Part] = []
        auxiliary: list[Part] = []
        for part in block.parts:
            if isinstance(part, int):
                (auxiliary if self._wiring.is_auxiliary[part] else main).append(part)
            else:
                self._arrange(part, aside)
                if self._sizes[part]:
                    main += self._calls(part)
                else:
                    auxiliary.append(part)
        if auxiliary:
            aside.append((block, auxiliary, set(main)))
        main.sort(key=self._end)
        self._fill(block, main)

    def _calls(self, module: Block) -> list[Block]:
        """A module of one node that is used at several places, such as an activation, is a block at each."""
        rows = [part for part in module.parts if isinstance(part, int)]
        if len(rows) < max(2, len(module.parts)) or len({self._label(row) for row in rows}) > 1:
            return [module]
        own = set(rows)
        if module.kind != "module" or not all(own.isdisjoint(self._wiring.sources[row]) for row in rows):
            return [module]
        return [self._fill(module, [rows[0]]), *(self._fill(Block(module.name, "module"), [row]) for row in rows[1:])]

    def _fill(self, block: Block, parts: list[Part], *, fold: bool = True) -> Block:
        self._sizes[block] = size = sum(map(self._size, parts))
        self._ends[block] = max(map(self._end, parts), default=0)
        labels = tuple(filter(None, map(self._label, parts)))
        self._labels[block] = self._numbers.setdefault(labels, -len(self._numbers))
        if fold and len(parts) > 1:
            if len(set(labels)) < len(labels) and (size >= _FEWEST_FOLDED_NODES or min(labels) < 0):
                parts = self._folded(Stretch(parts, self._wiring))
            if size >= _SMALLEST_WITH_CLUSTERS:
                parts = self._clustered(parts, size)
            while len(parts) > MAX_BLOCK_PARTS:
                parts = self._divided(Stretch(parts, self._wiring))
        block.parts = parts
        if block.kind == "group":
            self._homes.update({part: block for part in parts if isinstance(part, int)})
        return block

    def _label(self, part: Part) -> int:
        return self._wiring.labels[part] if isinstance(part, int) else self._labels[part]

    def _size(self, part: Part) -> int:
        return 1 if isinstance(part, int) else self._sizes[part]

    def _end(self, part: Part) -> int:
        return part if isinstance(part, int) else self._ends[part]

    def _folded(self, stretch: Stretch) -> list[Part]:
        def left(stretch: Stretch, repeats: list[list[int]]) -> int:
            return len(stretch.parts) - sum(bounds[-1] - bounds[1] for bounds in repeats)

        repeats = self._repeats(stretch)
        if left(stretch, repeats) > max(_GROUP_PARTS, len(stretch.parts) / 3):
            other = stretch.depth_first()
            if left(other, others := self._repeats(other)) < 0.8 * left(stretch, repeats):
                stretch, repeats = other, others
        parts: list[Part] = []
        done = 0
        for bounds in sorted(repeats):
            members = [self._group(stretch.parts[start:end]) for start, end in pairwise(bounds)]
            repeat = self._fill(Block(_range_name(members[0], members[-1]), "repeat"), [*members], fold=False)
            parts += [*stretch.parts[done : bounds[0]], repeat]
            done = bounds[-1]
        return parts + stretch.parts[done:]

    def _repeats(self, stretch: Stretch) -> list[list[int]]:
        """For each, the boundaries of its members."""
        places = [place for place, part in enumerate(stretch.parts) if self._label(part)]
        labels = [self._label(stretch.parts[place]) for place in places]
        taken = bytearray(len(labels))
        repeats = []
        for run in runs_in(labels):
            for free in re.finditer(b"\0+", bytes(taken[run.start : run.end])):
                rest = Run(run.start + free.start(), run.start + free.end(), run.period)
                nodes = rest.times * rest.period
                if rest.times > 1 and (nodes >= _FEWEST_FOLDED_NODES or min(labels[rest.start : rest.end]) < 0):
                    for first, last, bounds in self._members(stretch, places, rest):
                        taken[first:last] = b"\1" * (last - first)
                        repeats.append(bounds)
        repeats.sort()
        for earlier, later in pairwise(repeats):  # Both may have claimed the moves between them.
            later[0] = max(later[0], earlier[-1])
        return repeats

    def _members(self, stretch: Stretch, places: list[int], run: Run) -> Iterator[tuple[int, int, list[int]]]:
        """The repeats in a run that are wired alike: the span of each one's labels, and its boundaries."""

        def boundary(label: int) -> int:
            after = places[label] if label < len(places) else len(stretch.parts)
            before = places[label - 1] + 1 if label else 0
            return stretch.narrowest(before, after)

        slack = (run.end - run.start) % run.period
        starts = range(run.start + slack, run.start - 1, -1)
        start = min(starts, key=lambda label: stretch.widths[boundary(label + run.period)]) if slack else run.start
        bounds = [boundary(start + index * run.period) for index in range(run.times + 1)]
        if run.period == 1:  # Each takes the moves before it, or if the first has none, those after it.
            own, glue = places[run.start : run.end], places[run.start + 1] - places[run.start] - 1
            if own[0] - glue > (places[run.start - 1] if run.start else -1):
                bounds = [own[0] - glue, *(place + 1 for place in own)]
            else:
                bounds = [*own, min(own[-1] + 1 + glue, *places[run.end : run.end + 1], len(stretch.parts))]
        patterns = [self._wiring.pattern(sorted(rows_of(stretch.parts[a:b]))) for a, b in pairwise(bounds)]
        breaks = [index for index in range(1, run.times) if patterns[index] != patterns[index - 1]]
        for first, last in pairwise([0, *breaks, run.times]):
            if last - first < 2:
                continue
            a, b, c = bounds[first : first + 3]
            if last - first == 2 and run.period > 1 and any(isinstance(part, Block) for part in stretch.parts[a:b]):
                continue  # Two modules of each kind are better known by their names.
            is_chain = any(a <= other < b for feeders in stretch.feeders[b:c] for other in feeders)
            has_blocks = any(self._size(part) > 1 for part in stretch.parts[a:b])
            is_large = has_blocks or (last - first) * run.period >= _FEWEST_FOLDED_NODES
            if is_large and (is_chain or last - first >= _FEWEST_SIDE_BY_SIDE):
                yield start + first * run.period, start + last * run.period, bounds[first : last + 1]

    def _clustered(self, parts: list[Part], size: int) -> list[Part]:
        """Puts side work, such as the making of a mask, out of the way of the blocks beside it."""
        if not _FEWEST_CLUSTERED <= sum(isinstance(part, int) for part in parts) < len(parts):
            return parts
        result: list[Part | None] = list(parts)
        for places in Stretch(parts, self._wiring).clusters():
            if _FEWEST_CLUSTERED <= len(places) <= size * _CLUSTERS_SHARE:
                for place in places:
                    result[place] = None
                result[places[-1]] = self._group([parts[place] for place in places])
        return [part for part in result if part is not None]

    def _divided(self, stretch: Stretch) -> list[Part]:
        """In groups that end where the graph is narrow."""
        bounds, count = [0], len(stretch.parts)
        while count - bounds[-1] > _GROUP_PARTS * 2:
            bounds.append(stretch.narrowest(bounds[-1] + _GROUP_PARTS // 2, bounds[-1] + _GROUP_PARTS * 3 // 2))
        return [self._group(stretch.parts[start:end], fold=False) for start, end in pairwise([*bounds, count])]

    def _group(self, parts: list[Part], *, fold: bool = True) -> Block:
        if len(parts) == 1 and isinstance(parts[0], Block):
            return parts[0]
        return self._fill(Block(self._group_name(parts), "group"), parts, fold=fold)

    def _group_name(self, parts: list[Part]) -> str:
        """After its modules, or else its most telling operators."""
        named = [part.name for part in parts if isinstance(part, Block) and part.kind != "group"]
        if named:
            return named[0] if len(named) == 1 else f"{named[0].split(' .. ')[0]} .. {named[-1].split(' .. ')[-1]}"
        ranks: dict[str, int] = {}
        for row in rows_of(parts)[: 4 * MAX_BLOCK_PARTS]:
            node = self._costs.nodes[row]
            if node.op_type not in ranks:
                is_common = node.op_type in ("Add", "Sub", "Mul", "Div")
                ranks[node.op_type] = 0 if node.macs else 3 if not self._wiring.labels[row] else 1 + is_common
        telling = sorted(ranks, key=ranks.__getitem__)[:3]
        return ", ".join(name for name in ranks if name in telling)


def _range_name(first: Block, last: Block) -> str:
    """`layers.0-29` for `layers.0` to `layers.29`."""
    a, b = _NUMBERED.fullmatch(first.name), _NUMBERED.fullmatch(last.name)
    if a and b and (a[1], a[3]) == (b[1], b[3]) and a[2] != b[2]:
        return f"{a[1]}{a[2]}-{b[2]}{a[3]}"
    return first.name
