"""A named step that is no rewrite of one node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from fastonnx.graph import Model


@dataclass(frozen=True)
class Pass:
    """`run(model)` edits the whole model, and returns how often it did."""

    run: Callable[[Model], int]
    exact: bool = True
    """Whether it keeps every bit of every value."""

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0]


def rounding_pass(run: Callable[[Model], int]) -> Pass:
    """One that may round otherwise. It must spare the model's `delicate_values` itself."""
    return Pass(run, exact=False)
