"""Which functions the caller wants inlined."""

from typing import NamedTuple

from fastonnx._graph import FunctionKey


class Selection(NamedTuple):
    names: frozenset[tuple[str, str]]
    exclude: bool
    schemas: bool = False
    """Whether operators with a function body count as functions."""
    convert: bool = False
    """Whether a function written for another opset is converted."""
    strict: bool = False
    """Whether such a function is an error, and not just left alone."""

    def asks_for(self, key: FunctionKey) -> bool:
        return not self.exclude and key[:2] in self.names

    def includes(self, key: FunctionKey) -> bool:
        return (key[:2] in self.names) != self.exclude
