"""What a check finds, and where."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from fastonnx._graph import describe_function, describe_node, quote
from fastonnx._proto import FunctionProto, NodeProto

Severity: TypeAlias = Literal["error", "warning"]

_LABELS = {
    "attribute": "attribute",
    "attribute_proto": "default of attribute",
    "initializer": "initializer",
    "input": "input",
    "output": "output",
    "value_info": "value_info",
}


class Problem(NamedTuple):
    """One thing that is wrong with a model. `str()` gives all of it in a line."""

    code: str
    """A stable name for the rule, such as `input-not-defined`."""
    severity: Severity
    message: str
    fix: str | None = None
    path: tuple[str, ...] = ()
    """The functions, nodes and attributes that lead to the fault, outermost first, as a person would name them."""
    field: str = ""
    """The same place as Python attributes of the model: `graph.node[3].attribute[0].g.node[1]`."""

    def __str__(self) -> str:
        where = f"{' > '.join(self.path)}: " if self.path else ""
        fix = f". {self.fix}" if self.fix else ""
        return f"{where}{self.message}{fix} [{self.code}]"


def error(code: str, message: str, fix: str | None = None) -> Problem:
    """A broken rule of the specification, not yet placed."""
    return Problem(code, "error", message, fix)


def warning(code: str, message: str, fix: str | None = None) -> Problem:
    """Something legal or tolerated that troubles users, not yet placed."""
    return Problem(code, "warning", message, fix)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def repeats(names: Sequence[Hashable]) -> list[int]:
    """The positions of the names that occur earlier too. An empty name is no name."""
    if len(set(names)) == len(names):
        return []
    first: dict[Hashable, int] = {}
    return [position for position, name in enumerate(names) if name and first.setdefault(name, position) != position]


class MessagePath:
    """A message, and the way to it from the one being checked. It is put into words only when it has a problem."""

    __slots__ = ("_field", "_index", "_parent", "_words", "message")

    def __init__(
        self, message: Any, parent: MessagePath | None = None, field: str = "", index: int | None = None
    ) -> None:
        self.message = message
        self._parent, self._field, self._index = parent, field, index
        self._words: tuple[tuple[str, ...], str] | None = None

    def child(self, field: str, index: int | None = None) -> MessagePath:
        value = getattr(self.message, field)
        return MessagePath(value if index is None else value[index], self, field, index)

    def called_from(self, call: MessagePath) -> MessagePath:
        """This function, with a path that leads through one of its calls."""
        reached, (path, field) = MessagePath(self.message), self._describe()
        reached._words = (*call._describe()[0], *path), field
        return reached

    def put(self, problem: Problem) -> Problem:
        return Problem(*problem[:4], *self._describe())

    def _describe(self) -> tuple[tuple[str, ...], str]:
        if self._words is None:
            path, above = ((), "") if self._parent is None else self._parent._describe()
            step = self._field if self._index is None else f"{self._field}[{self._index}]"
            label = self._label(step)
            self._words = (*path, label) if label else path, f"{above}.{step}" if above else step
        return self._words

    def _label(self, step: str) -> str:
        message, field = self.message, self._field
        if isinstance(message, NodeProto):
            return describe_node(message)
        if isinstance(message, FunctionProto):
            return describe_function(message)
        if field == "sparse_initializer" and message.values.name:
            return f"sparse initializer {quote(message.values.name)}"
        if field in _LABELS and message.name:
            return f"{_LABELS[field]} {quote(message.name)}"
        if self._parent is None and hasattr(message, "name") and message.name:
            return f"{type(message).__name__} {quote(message.name)}"
        return "" if field in ("graph", "g", "t", "tp", "sparse_tensor") else step
