"""How a run says that it cannot go on."""

from __future__ import annotations


class EvaluationError(RuntimeError):
    """The model cannot run on these inputs.

    Attributes:
        cause: What is wrong.
        where: The node, and the subgraphs and calls around it. Empty if no node is at fault.
    """

    def __init__(self, cause: str, where: str = "") -> None:
        super().__init__(cause)
        self.cause, self.where = cause, where

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}" if self.where else self.cause

    def add_place(self, place: str) -> None:
        """Says what is around the place that it names already."""
        self.where = f"{self.where} in {place}" if self.where else place


class InputError(EvaluationError, ValueError):
    """An input is missing, unknown, or not of the type or shape that the model declares."""


class RuntimeImplementationError(NotImplementedError):
    """Nothing here computes an operator, or this use of it."""
