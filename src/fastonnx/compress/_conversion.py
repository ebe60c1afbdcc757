"""What the conversions have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fastonnx._graph import listed, quote
from fastonnx.compress._report import KeptNodes
from fastonnx.compress._rounding import Job
from fastonnx.graph import Model, Value

Run = Callable[[Sequence[Job]], None]
"""Gives the jobs their losses, and their sections their data."""


class Converted(NamedTuple):
    model: Model
    jobs: Sequence[Job]
    """Those whose results are in it."""
    kept: list[KeptNodes]
    warnings: list[str]


def at_least_opset(model: Model, version: int) -> Model:
    """The model itself if its opset is high enough, else a converted copy."""
    if model.graph.opset() >= version:
        return model
    from fastonnx.version_converter import convert_version

    return Model(convert_version(model.to_proto(), version))


def freeze(weights: Iterable[Value]) -> list[str]:
    """Takes the weights off their graph's inputs. Returns the warning, if one is due."""
    inputs = [value for value in weights if value.is_input]
    for value in inputs:
        value.graph.remove_input(value)
    names = [value.name for value in inputs]
    return [f"{some(names, 'weight')} can no longer be overridden as a graph input"] if names else []


def some(names: Sequence[str], noun: str) -> str:
    """`weight "a"`, or `12 weights ("a", "b", "c", ...)`."""
    if len(names) == 1:
        return f"{noun} {quote(names[0])}"
    return f"{len(names):,} {noun}s ({listed(names[:3], quote)}{', ...' if len(names) > 3 else ''})"
