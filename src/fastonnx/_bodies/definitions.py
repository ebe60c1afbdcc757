"""Which Python function writes the body of which operator."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fastonnx.graph import Value

Definition = Callable[..., Value | Sequence[Value]]
_D = TypeVar("_D", bound=Definition)

DEFINITIONS: dict[str, Definition] = {}


def defines(op_type: str) -> Callable[[_D], _D]:
    """Registers the definition of every version of an operator that has a body.

    It is called with a `BodyWriter`, the inputs (None for an omitted one) and, by keyword, every attribute of the
    schema, so one that a new version adds cannot be overlooked. In a fixed body each attribute is a `Reference`.
    It returns the output, or all the outputs: those that the node lacks are dropped with the nodes that only they need.
    """

    def register(definition: _D) -> _D:
        DEFINITIONS[op_type] = definition
        return definition

    return register
