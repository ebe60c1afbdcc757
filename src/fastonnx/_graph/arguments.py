"""Checking that a caller passed the right kind of message."""

from collections.abc import Iterable
from typing import TypeVar

from fastonnx._foreign import refuse_foreign
from fastonnx._proto import FunctionProto, GraphProto, ModelProto

_T = TypeVar("_T")


def expect(value: _T, parameter: str, *kinds: type) -> _T:
    """The value, if it is of one of these classes. Otherwise raises TypeError, with the likely remedy."""
    if isinstance(value, kinds):
        return value
    refuse_foreign(value)
    problem = f"{parameter} must be a {' or '.join(kind.__name__ for kind in kinds)}, not {type(value).__name__}"
    if isinstance(value, ModelProto) and GraphProto in kinds:
        problem += ": pass model.graph"
    raise TypeError(problem)


def expect_names(names: Iterable[str], parameter: str) -> list[str]:
    """The names as a list. Raises TypeError for anything but strings, and for one string in place of several."""
    listed = list(names)
    if isinstance(names, str | bytes) or not all(isinstance(name, str | bytes) for name in listed):
        raise TypeError(f"{parameter} must be a list of strings")
    return listed


def expect_body(graph: _T) -> _T:
    """The argument `graph`, if it is a graph or a function."""
    return expect(graph, "graph", GraphProto, FunctionProto)
