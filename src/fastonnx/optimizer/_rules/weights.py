"""Storing each weight once."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastonnx._element_types import STRING
from fastonnx._proto import Projection, TensorProto
from fastonnx._values import TensorReader
from fastonnx.graph import Graph, Model, Value, erase_unused, replace_uses
from fastonnx.optimizer._facts import byte_size
from fastonnx.optimizer._steps import Pass
from fastonnx.optimizer._tensors import SMALL_BYTES

_STORED = Projection(TensorProto, "data_type", "dims", "raw_data")
_SAMPLE = 64
_BAND_BYTES = 2**24


@Pass
def equal_weights(model: Model) -> int:
    """Constants with the same contents are stored once."""
    count = 0
    groups: dict[tuple[Any, ...], list[Value]] = defaultdict(list)
    for value in _constants(model):
        elem_type, dims, raw = _STORED(value.tensor)
        if elem_type != STRING.number:
            groups[elem_type, dims, raw if raw and len(raw) <= SMALL_BYTES else None].append(value)
    for (_, _, raw), values in groups.items():
        if len(values) > 1:
            alike = [values] if raw else [same for near in _split(values, _glance) for same in _split(near, _digest)]
            count += sum(map(_merge, alike))
    return count


@Pass
def transposed_weights(model: Model) -> int:
    """A large matrix that is another one transposed, as a tied embedding is, is computed from that one."""
    groups: dict[tuple[Any, ...], list[Value]] = defaultdict(list)
    for value in _constants(model):
        elem_type, dims, _ = _STORED(value.tensor)
        if (
            len(dims) == 2
            and min(dims) > 1
            and elem_type != STRING.number
            and (byte_size(value) or 0) > 4 * SMALL_BYTES
        ):
            groups[value.graph, elem_type, *sorted(dims)].append(value)
    count = 0
    for values in groups.values():
        for first, *others in _split(values, _corners) if len(values) > 1 else ():
            for other in others:
                # A table stays as it is stored. A runtime prepares the weight of a product anyway.
                kept, turned = (other, first) if any(each.traits.indexes for each in other.readers) else (first, other)
                if not first.is_erased and _is_transposed(first, other):
                    graph = kept.graph
                    node = graph.add_node("Transpose", [kept], {"perm": [1, 0]}, before=next(iter(graph), None))
                    replace_uses(turned, node.output, equal=True)
                    name = turned.name
                    erase_unused([turned])
                    node.output.name = name if turned.is_erased else node.output.name
                    count += 1
    return count


def _constants(model: Model) -> Iterable[Value]:
    def of(graph: Graph) -> list[Value]:
        made = [node.output for node in graph if node.op == "Constant"] if graph.root.is_function else []
        return [value for value in (*graph.initializers, *made) if value.tensor is not None and not value.is_output]

    return [value for graph in model.graphs() for value in of(graph) if value.is_used]


def _split(values: list[Value], key: Callable[[TensorReader], object]) -> list[list[Value]]:
    """The groups of several values with one key."""
    groups = defaultdict(list)
    for value in values:
        groups[key(_reader(value))].append(value)
    return [group for group in groups.values() if len(group) > 1]


def _reader(value: Value) -> TensorReader:
    assert value.tensor is not None
    return TensorReader(value.tensor)


def _glance(reader: TensorReader) -> bytes:
    middle = reader.size // 2
    return reader.read(middle, min(reader.size, middle + _SAMPLE)).tobytes()


def _digest(reader: TensorReader) -> bytes:
    digest = hashlib.sha256()
    for block in reader.blocks():
        digest.update(block.view(np.uint8).data)
    return digest.digest()


def _corners(reader: TensorReader) -> tuple[bytes, ...]:
    """What a matrix and its transpose have in common."""
    columns, size = reader.shape[1], reader.size
    places = (0, 1, columns, columns - 1, size - columns, size - 1)
    return tuple(sorted(reader.read(place, place + 1).tobytes() for place in places))


def _is_transposed(first: Value, second: Value) -> bool:
    """Bands of the tall one's rows are read in one piece, and the wide one has few rows to pick them from."""
    tall, wide = sorted(map(_reader, (first, second)), key=lambda reader: -reader.shape[0])
    rows, columns = tall.shape
    if wide.shape != (columns, rows):
        return False
    step = max(1, _BAND_BYTES // tall.element.dtype.itemsize // columns)
    for start in range(0, rows, step):
        stop = min(rows, start + step)
        band = tall.read(start * columns, stop * columns).reshape(-1, columns)
        for column in range(columns):
            if band[:, column].tobytes() != wide.read(column * rows + start, column * rows + stop).tobytes():
                return False
    return True


def _merge(values: list[Value]) -> int:
    """Outer graphs come first, so each value gives way to the first that it can see."""
    count = 0
    kept: dict[Graph | None, Value] = {}
    for value in values:
        graph: Graph | None = value.graph
        while graph is not None and graph not in kept:
            graph = graph.outer
        if graph is None:
            kept[value.graph] = value
        else:
            replace_uses(value, kept[graph], equal=True)
            erase_unused([value])
            count += 1
    return count
