"""Showing the stages of a compression as one job."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from fastonnx._storage import Progress


class Meter:
    """Gives each stage a part of `total` by its expected cost, so that the count rises about evenly with time."""

    def __init__(self, progress: Progress | None, total: int, costs: Mapping[str, float]) -> None:
        self._progress, self._total, self._done = progress, total, 0
        self._parts: dict[str, tuple[float, float]] = {}
        start, whole = 0.0, sum(costs.values())
        for name, cost in costs.items():
            self._parts[name] = start / whole, cost / whole
            start += cost

    def stage(self, name: str) -> Progress:
        """The callback for one stage's own counts."""
        return partial(self._report, *self._parts[name])

    def _report(self, start: float, share: float, done: int, total: int) -> None:
        self._done = max(self._done, round(self._total * (start + share * (min(done / total, 1) if total else 1))))
        if self._progress:
            self._progress(self._done, self._total)
