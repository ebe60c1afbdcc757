"""If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._element_types import BOOL, ELEMENT_TYPES, FLOAT, INT64
from fastonnx._symbolic import Contradiction, Tensor, Type, normalize_axis
from fastonnx.reference._kernels._indexing import zero_of
from fastonnx.reference._kernels._registry import Array, Subgraph, kernel
from fastonnx.reference._kernels._value_types import type_of


def _only_element(tensor: Any, what: str) -> Any:
    if not isinstance(tensor, np.ndarray) or tensor.size != 1:
        raise Contradiction("not-scalar", f"{what} is {type_of(tensor)}, but must have one element")
    return tensor.item()


def _counted(outputs: list[Any], count: int) -> list[Any]:
    if len(outputs) != count:
        raise Contradiction("subgraph-outputs", f"its subgraph has {len(outputs)} outputs, but must have {count}")
    return outputs


def _stacked(rows: Sequence[Array], axis: int = 0) -> Array:
    for trip, row in enumerate(rows):
        if not isinstance(row, np.ndarray) or (row.shape, row.dtype) != (rows[0].shape, rows[0].dtype):
            cause = f"a value to be stacked is {type_of(rows[0])} on the first trip, and {type_of(row)} on trip {trip}"
            raise Contradiction("subgraph-outputs", cause)
    return np.stack(rows, normalize_axis(axis, rows[0].ndim + 1))


def _no_rows(row: Type, axis: int = 0) -> Array:
    """What no trip stacks. As in ONNX Runtime, a size that only a trip would show is 0."""
    known = row if isinstance(row, Tensor) else Tensor()
    shape = [dim if isinstance(dim, int) else 0 for dim in known.dims or ()]
    shape.insert(0 if known.dims is None else normalize_axis(axis, len(shape) + 1), 0)
    return np.empty(shape, ELEMENT_TYPES[known.elem_type or FLOAT.number].dtype)


@kernel("If")
def if_(condition: Array, *, then_branch: Subgraph, else_branch: Subgraph, output_count: int) -> tuple[Any, ...]:
    branch = then_branch if _only_element(condition, "the condition {0}") else else_branch
    return tuple(_counted(branch(), output_count))


@kernel("Loop")
def loop(
    limit: Array | None = None, condition: Array | None = None, *initial: Any, body: Subgraph, output_count: int
) -> tuple[Any, ...]:
    trips = None if limit is None else _only_element(limit, "the trip count {0}")
    going = np.array(True) if condition is None else condition
    states, trip = list(initial), 0
    columns: list[list[Array]] = [[] for _ in range(output_count - len(states))]
    while (trips is None or trip < trips) and _only_element(going, "the condition"):
        going, *results = _counted(body(np.array(trip, np.int64), going, *states), output_count + 1)
        states = results[: len(states)]
        for column, row in zip(columns, results[len(states) :], strict=True):
            column.append(row)
        trip += 1
    if trip or not columns:
        return (*states, *map(_stacked, columns))
    types = body.output_types(Tensor(INT64.number, ()), Tensor(BOOL.number, going.shape), *map(type_of, states))
    return (*states, *map(_no_rows, types[1 + len(states) :]))


@kernel("Scan", since=9)
def scan(
    *inputs: Array,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    output_count: int,
) -> tuple[Array, ...]:
    carried = len(inputs) - num_scan_inputs
    if num_scan_inputs < 1 or not 0 <= carried <= output_count:
        raise Contradiction("attribute-value", f"num_scan_inputs is {num_scan_inputs}, which does not fit its values")
    states = list(inputs[:carried])
    scanned = [
        np.moveaxis(x, normalize_axis(axis, x.ndim), 0)[::step]
        for x, (axis, step) in zip(
            inputs[carried:], _courses(scan_input_axes, scan_input_directions, num_scan_inputs), strict=True
        )
    ]
    courses = _courses(scan_output_axes, scan_output_directions, output_count - carried)
    trips = _common_length(scanned, "scanned inputs")
    if not trips:
        rows = [Tensor(type_of(x).elem_type, x.shape[1:]) for x in scanned]  # type: ignore[attr-defined]
        types = body.output_types(*map(type_of, states), *rows)[carried:]
        return (*states, *[_no_rows(row, axis) for row, (axis, _) in zip(types, courses, strict=True)])
    columns: list[list[Array]] = [[] for _ in courses]
    for trip in range(trips):
        results = _counted(body(*states, *[x[trip, ...] for x in scanned]), output_count)
        states = results[:carried]
        for column, row in zip(columns, results[carried:], strict=True):
            column.append(row)
    return (*states, *[_stacked(column[::step], axis) for column, (axis, step) in zip(columns, courses, strict=True)])


def _courses(axes: Sequence[int], directions: Sequence[int], count: int) -> list[tuple[int, int]]:
    """The axis of each scanned or stacked value, and the step along it."""
    if {len(axes), len(directions)} - {0, count}:
        raise Contradiction("attribute-value", "it must have one axis and direction for each scanned or stacked value")
    return [(axes[index] if axes else 0, -1 if directions and directions[index] else 1) for index in range(count)]


def _common_length(values: Sequence[Any], what: str) -> int:
    lengths = sorted(set(map(len, values)))
    if len(lengths) != 1:
        raise Contradiction("scan-length", f"its {what} have the lengths {lengths}, but must have one length")
    return lengths[0]


@kernel("Scan", until=8)
def scan_batches(
    lengths: Array | None,
    *inputs: Array,
    body: Subgraph,
    num_scan_inputs: int,
    directions: Sequence[int] = (),
    output_count: int,
) -> tuple[Array, ...]:
    """Each sample is scanned for its own length, and what it stacks is filled up with zeros."""
    carried, room = len(inputs) - num_scan_inputs, inputs[-1].shape[1]
    batch = _common_length(inputs if lengths is None else (lengths, *inputs), "batches")
    if not batch:
        raise NotImplementedError("a Scan of opset 8 needs at least one sample to show the shapes of its outputs")
    samples = []
    for sample in range(batch):
        length = room if lengths is None else lengths[sample]
        if not 0 <= length <= room:
            raise Contradiction("scan-length", f"lengths {{0}} hold {length}, but the inputs have {room} steps")
        given = [x[sample, ...] if index < carried else x[sample, :length] for index, x in enumerate(inputs)]
        results = scan(
            *given,
            body=body,
            num_scan_inputs=num_scan_inputs,
            scan_input_directions=directions,
            output_count=output_count,
        )
        samples.append([*results[:carried], *[_filled_up(rows, room) for rows in results[carried:]]])
    return tuple(map(_stacked, zip(*samples, strict=True)))


def _filled_up(rows: Array, count: int) -> Array:
    return np.concatenate([rows, np.broadcast_to(zero_of(rows.dtype), (count - len(rows), *rows.shape[1:]))])


@kernel("SequenceMap")
def sequence_map(*inputs: Any, body: Subgraph, output_count: int) -> tuple[list[Array], ...]:
    length = _common_length([each for each in inputs if isinstance(each, list)], "sequences")
    results = [
        _counted(body(*[each[index] if isinstance(each, list) else each for each in inputs]), output_count)
        for index in range(length)
    ]
    return tuple([[outputs[slot] for outputs in results] for slot in range(output_count)])
