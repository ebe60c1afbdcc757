"""What the library call needs of each kind of conversion."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

from fastonnx._graph.describe import listed, quote
from fastonnx._proto import ModelProto
from fastonnx.compress._pipeline import Job
from fastonnx.compress._report import KeptNodes

Run = Callable[[Sequence[Job]], None]
"""Gives the jobs' sections their data."""


class Conversion(Protocol):
    """Making one decides everything. It may change the model that it is given."""

    @property
    def jobs(self) -> Sequence[Job]: ...

    kept: list[KeptNodes]
    warnings: list[str]

    def apply(self, run: Run) -> ModelProto:
        """Convert the tensors and rewrite the graphs."""


def some(names: Sequence[str], noun: str) -> str:
    """`weight "a"`, or `12 weights ("a", "b", "c", ...)`."""
    if len(names) == 1:
        return f"{noun} {quote(names[0])}"
    return f"{len(names):,} {noun}s ({listed(names[:3], quote)}{', ...' if len(names) > 3 else ''})"


def no_longer_inputs(names: Sequence[str]) -> list[str]:
    """The warning, if one is due, that converted weights cannot be overridden any more."""
    return [f"{some(names, 'weight')} can no longer be overridden as a graph input"] if names else []
