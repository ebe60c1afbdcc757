"""The result of inference as plain data, for the command."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from fastonnx._element_types import type_name
from fastonnx._graph import initializer_names, input_names, printable, quote, quote_all
from fastonnx._proto import ModelProto
from fastonnx._symbolic import UNKNOWN, Element, Shaped, Tensor
from fastonnx.shape_inference._models import infer
from fastonnx.shape_inference._results.faults import DECLARED_CODES, locate
from fastonnx.shape_inference._results.query import Shapes

EXACT, TRACKED, LOST = GRADES = ("exact", "with sizes known only at run time", "of unknown rank")


class UnknownValueError(ValueError):
    """A value is asked for by a name that the model lacks."""


@dataclass
class ValueReport:
    name: str
    made_by: str
    graph: str  # Empty for the main graph.
    depth: int
    type: str
    elem_type: str | None
    shape: list[float | str | None] | None
    contents: list[float | str | None] | None
    why: list[str]


@dataclass
class FaultReport:
    code: str
    message: str


@dataclass
class Report:
    values: list[ValueReport]
    counts: dict[str, int]
    faults: list[FaultReport]
    runs: bool  # Stale declared types do not count against it.


def report_shapes(model: ModelProto, only: str | None = None) -> Report:
    """Every input and node output, those of subgraphs included, or just the values that are named `only`.

    Raises UnknownValueError if there is no such value.
    """
    shapes = infer(model, check_type=True)
    places = list(_values(shapes, 0, with_initializers=only is not None))
    if only is not None:
        names = [printable(name) for _, _, name, _ in places]
        places = [place for place in places if place[2] == only]
        if not places:
            close = get_close_matches(only, names)
            hint = f"; similar names are {quote_all(close)}" if close else ""
            raise UnknownValueError(f"the model has no value named {quote(only)}{hint}")
    values, counts = [], dict.fromkeys(GRADES, 0)
    for graph, depth, name, made_by in places:
        known, losses = graph[name], graph.why(name)
        counts[EXACT if not losses else LOST if losses[0].axis is None else TRACKED] += 1
        values.append(
            ValueReport(
                printable(name),
                printable(made_by),
                locate(graph._visit, None)[0],
                depth,
                str(known),
                type_name(known.elem_type) if isinstance(known, Shaped) and known.elem_type else None,
                _plain(known.dims) if isinstance(known, Shaped) else None,
                _plain(known.value) if isinstance(known, Tensor) else None,
                list(map(str, losses)),
            )
        )
    faults = [FaultReport(fault.code, str(fault)) for fault in shapes.faults]
    return Report(values, counts, faults, all(fault.code in DECLARED_CODES for fault in faults))


def _values(shapes: Shapes, depth: int, *, with_initializers: bool) -> Iterator[tuple[Shapes, int, str, str]]:
    stored = dict.fromkeys(initializer_names(shapes.body))
    yield from [(shapes, depth, name, "input") for name in input_names(shapes.body) if name and name not in stored]
    if with_initializers:
        yield from [(shapes, depth, name, "initializer") for name in stored if name]
    for position, (_, outputs, op_type, *_) in enumerate(shapes._scope.rows):
        for attribute, inner in shapes.inner(position).items():
            if attribute:
                yield from _values(inner, depth + 1, with_initializers=with_initializers)
        yield from [(shapes, depth, name, op_type) for name in outputs if name]


def _plain(elements: tuple[Element, ...] | None) -> list[float | str | None] | None:
    return None if elements is None else list(map(_plain_element, elements))


def _plain_element(element: Element) -> float | str | None:
    if isinstance(element, int | float) and math.isfinite(element):
        return element
    return None if element is UNKNOWN else str(element)
