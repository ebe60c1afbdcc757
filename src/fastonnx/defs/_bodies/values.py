"""What a definition computes with: the values of the body being written, and the attributes of its caller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from fastonnx._element_types import ElementType
    from fastonnx.defs._bodies.writer import Writer
    from fastonnx.defs._parameters import AttrType


class Unwritable(Exception):
    """The node is invalid, or too little is known of it or of its inputs to write its body."""


def require(condition: object) -> None:
    if not condition:
        raise Unwritable


class Reference(NamedTuple):
    """An attribute of the calling node, whose value a fixed body cannot know."""

    name: str
    type: AttrType


@dataclass(frozen=True, eq=False)
class Value:
    """A value in a body. Arithmetic and comparisons on it add nodes, with ONNX's meaning: `/` on integers truncates."""

    op: Writer
    name: str
    element: ElementType | None = None
    rank: int | None = None
    """Known only for inputs, as is `kind`."""
    kind: str | None = None
    """The field of `TypeProto` that is set."""

    def __add__(self, other: Operand) -> Value:
        return self.op.Add(self, other)

    def __sub__(self, other: Operand) -> Value:
        return self.op.Sub(self, other)

    def __mul__(self, other: Operand) -> Value:
        return self.op.Mul(self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self.op.Div(self, other)

    def __neg__(self) -> Value:
        return self.op.Neg(self)

    def __lt__(self, other: Operand) -> Value:
        return self.op.Less(self, other)

    def __gt__(self, other: Operand) -> Value:
        return self.op.Greater(self, other)

    def __le__(self, other: Operand) -> Value:
        return self.op.LessOrEqual(self, other)

    def __ge__(self, other: Operand) -> Value:
        return self.op.GreaterOrEqual(self, other)


Scalar: TypeAlias = float | Reference
Operand: TypeAlias = Value | Scalar | Sequence[float]
