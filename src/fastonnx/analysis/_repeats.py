"""Finding the stretches of a sequence that repeat back to back."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from operator import eq
from typing import NamedTuple

_SHORT = 48  # Up to this length every period is tried.
_CONTEXTS = (1, 4, 16)
_PERIODS_A_CONTEXT = 8


class Run(NamedTuple):
    """From `start` to `end`, each label equals the one `period` places on. The last repeat may be cut short."""

    start: int
    end: int
    period: int

    @property
    def times(self) -> int:
        return (self.end - self.start) // self.period


def runs_in(labels: Sequence[int]) -> list[Run]:
    """Those of two repeats or more. First come those that leave the least to show. They may overlap."""
    runs = []
    for period in _likely_periods(labels):
        agrees = bytes(map(eq, labels, labels[period:]))
        for match in re.finditer(b"\x01+", agrees):
            if match.end() - match.start() >= period:
                runs.append(Run(match.start(), match.end() + period, period))
    return sorted(runs, key=lambda run: (-(run.times - 1) * run.period, run.period, run.start))


def _likely_periods(labels: Sequence[int]) -> list[int]:
    """A few labels in a row that occur once in a block recur at its period."""
    if len(labels) <= _SHORT:
        return list(range(1, len(labels) // 2 + 1))
    periods = {1}
    for length in _CONTEXTS:
        last: dict[int, int] = {}
        gaps = []
        for place, context in enumerate(map(hash, zip(*(labels[skip:] for skip in range(length)), strict=False))):
            gaps.append(place - last.get(context, place))
            last[context] = place
        counts = Counter(gap for gap in gaps if 0 < 2 * gap <= len(labels))
        periods.update(gap for gap, _ in counts.most_common(_PERIODS_A_CONTEXT))
    return sorted(periods)
