"""Finding the weights that take a model over its budget, in few runs of it.

The squared errors of different weights about add up. So the weights are tried in groups, the harmful groups are halved,
and those that save the most for their harm are converted.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastonnx.compress._conversion import Level, Levels, Unit

_MOST_HALVINGS = 14
MOST_TRIALS = 2 * (2 * _MOST_HALVINGS + 7)
"""About as many as a search takes at worst."""

Usage = Callable[[Levels], float]
"""The share of the budget that the model takes with these levels."""


class _Group(NamedTuple):
    units: Sequence[Unit]
    harm: float
    gain: float


def search(units: Sequence[Unit], usage: Usage, goal: float) -> Levels:
    """Levels whose usage is within the goal, or else that keep every weight."""
    levels = dict.fromkeys((unit.number for unit in units), Level.KEPT)
    # Any error in a duration changes the output's length on some input, whether or not it does on the samples.
    units = [unit for unit in units if not unit.decides_sizes] or units
    for level in (Level.INT8, Level.ASKED):
        targets = {unit.number: level if level in unit.costs else Level.ASKED for unit in units}
        kept = {number for number, each in levels.items() if each is Level.KEPT and level is Level.ASKED}
        movable = [unit for unit in units if targets[unit.number] < levels[unit.number] and unit.number not in kept]
        if movable:
            levels = _Descent(levels, targets, usage, goal).of(movable)
    return levels


class _Descent:
    """Moves as many weights as the goal allows from their levels down to their targets."""

    def __init__(self, levels: Levels, targets: Levels, usage: Usage, goal: float) -> None:
        self._levels, self._targets, self._usage, self._goal = levels, targets, usage, goal
        self._start = usage(levels) ** 2

    def of(self, units: Sequence[Unit]) -> dict[int, Level]:
        groups = [self._tried(units)]
        for _ in range(_MOST_HALVINGS):
            left = [group for group in groups[self._affordable(groups) :] if len(group.units) > 1]
            if not left:
                break
            largest = max(left, key=lambda group: group.gain)
            groups.remove(largest)
            middle = len(largest.units) // 2
            groups += self._tried(largest.units[:middle]), self._tried(largest.units[middle:])
            groups.sort(key=lambda group: group.harm / group.gain)
        # The sum was an estimate. Find the longest run of the best groups that is really within the goal.
        low, high = 0, self._affordable(groups)
        count = high
        while low < high:
            low, high = (count, high) if self._usage(self._with(groups[:count])) <= self._goal else (low, count - 1)
            count = (low + high + 1) // 2
        return self._with(groups[:low])

    def _tried(self, units: Sequence[Unit]) -> _Group:
        gain = sum(unit.costs[self._levels[unit.number]] - unit.costs[self._targets[unit.number]] for unit in units)
        group = _Group(units, 0.0, max(gain, 1.0))
        return group._replace(harm=max(self._usage(self._with([group])) ** 2 - self._start, 0.0))

    def _affordable(self, groups: Sequence[_Group]) -> int:
        room = self._goal**2 - self._start
        for count, group in enumerate(groups):
            if (room := room - group.harm) < 0:
                return count
        return len(groups)

    def _with(self, groups: Sequence[_Group]) -> dict[int, Level]:
        return {**self._levels, **{unit.number: self._targets[unit.number] for each in groups for unit in each.units}}
