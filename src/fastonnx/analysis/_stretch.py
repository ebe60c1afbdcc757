"""The parts of a block in a row, and how they are joined."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from itertools import accumulate

from fastonnx.analysis._blocks import Block, Part
from fastonnx.analysis._wiring import Wiring


class Stretch:
    """Parts in an order in which they can run. A boundary has the number of the part after it."""

    def __init__(self, parts: list[Part], wiring: Wiring) -> None:
        self.parts, self._wiring = parts, wiring

    @cached_property
    def rows(self) -> list[list[int]]:
        return [part.rows() if isinstance(part, Block) else [part] for part in self.parts]

    @cached_property
    def _places(self) -> dict[int, int]:
        return {row: place for place, rows in enumerate(self.rows) for row in rows}

    @cached_property
    def feeders(self) -> list[list[int]]:
        """For each part, the others that it reads from."""
        places, sources = self._places, self._wiring.sources
        return [
            [other for row in rows for source in sources[row] if (other := places.get(source, place)) != place]
            for place, rows in enumerate(self.rows)
        ]

    @cached_property
    def widths(self) -> list[int]:
        """For each boundary, how many results pass it."""
        places, sources = self._places, self._wiring.sources
        last_read = {source: place for place, rows in enumerate(self.rows) for row in rows for source in sources[row]}
        changes = [0] * (len(self.parts) + 2)
        for source, last in last_read.items():
            if (first := places.get(source, -1)) < last:
                changes[first + 1] += 1
                changes[last + 1] -= 1
        return [max(width, 1) for width in accumulate(changes)]

    def narrowest(self, first: int, last: int) -> int:
        """Of the boundaries from `first` to `last`; the latest of equals."""
        return first if first == last else min(range(last, first - 1, -1), key=self.widths.__getitem__)

    def depth_first(self) -> Stretch:
        return Stretch([self.parts[place] for place in depth_first(self.feeders)], self._wiring)

    def clusters(self) -> list[list[int]]:
        """The connected sets of loose nodes, by their places. No path leaves one through a block and comes back."""
        levels: list[int] = []
        leaders = list(range(len(self.parts)))

        def leader(place: int) -> int:
            while leaders[place] != place:
                leaders[place] = leaders[leaders[place]]
                place = leaders[place]
            return place

        is_block = [isinstance(part, Block) for part in self.parts]
        for place, feeders in enumerate(self.feeders):
            earlier = [other for other in feeders if other < place]
            levels.append(max([levels[other] + is_block[other] for other in earlier], default=0))
            for other in earlier:
                if not (is_block[place] or is_block[other]) and levels[other] == levels[place]:
                    leaders[leader(other)] = leader(place)
        members = defaultdict(list)
        for place in range(len(self.parts)):
            members[leader(place)].append(place)
        return list(members.values())


def depth_first(feeders: list[list[int]]) -> list[int]:
    """An order in which a branch is finished before the next starts. It brings together what a file interleaves."""
    depths: list[int] = []
    for place, others in enumerate(feeders):
        depths.append(1 + max([depths[other] for other in others if other < place], default=0))
    order, seen = [], set()
    pending = [(place, False) for place in sorted(range(len(feeders)), key=depths.__getitem__)]
    while pending:
        place, is_ready = pending.pop()
        if is_ready:
            order.append(place)
        elif place not in seen:
            seen.add(place)
            pending.append((place, True))
            pending += [(other, False) for other in sorted(feeders[place], key=depths.__getitem__)]
    return order
