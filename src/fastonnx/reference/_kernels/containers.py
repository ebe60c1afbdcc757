"""Sequences and optionals."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastonnx._symbolic import Contradiction, expect_at_least, normalize_axis, split_lengths
from fastonnx.reference._kernels._indexing import along
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels.slicing import parts_of


def _position(sequence: list[Array], position: Array | None, *, inserting: bool = False) -> int:
    """Counted from the front. Without one, it is the end."""
    length = len(sequence)
    index: int = length - (not inserting) if position is None else position.item()
    if not -length <= index < length + inserting:
        raise Contradiction("index-range", f"position {index} is outside sequence {{0}}, whose length is {length}")
    return index + length if index < 0 else index


@kernel("SequenceConstruct", "SequenceEmpty")
def sequence_construct(*tensors: Array) -> list[Array]:
    return list(tensors)


@kernel("SequenceInsert")
def sequence_insert(sequence: list[Array], tensor: Array, position: Array | None = None) -> list[Array]:
    if sequence and sequence[0].dtype != tensor.dtype:
        raise Contradiction("type-mismatch", "tensor {1} has another element type than the members of {0}")
    longer = sequence.copy()
    longer.insert(_position(sequence, position, inserting=True), tensor)
    return longer


@kernel("SequenceErase")
def sequence_erase(sequence: list[Array], position: Array | None = None) -> list[Array]:
    shorter = sequence.copy()
    del shorter[_position(sequence, position)]
    return shorter


@kernel("SequenceAt")
def sequence_at(sequence: list[Array], position: Array) -> Array:
    return sequence[_position(sequence, position)]


@kernel("SequenceLength")
def sequence_length(sequence: list[Array]) -> Array:
    return np.array(len(sequence), np.int64)


@kernel("SplitToSequence")
def split_to_sequence(x: Array, split: Array | None = None, *, axis: int = 0, keepdims: int = 1) -> list[Array]:
    at = normalize_axis(axis, x.ndim)
    total = x.shape[at]
    if split is not None and split.ndim:
        return parts_of(x, at, split_lengths(total, len(split), tuple(split.tolist()), None))
    if split is None and not keepdims:
        return [x[along(at, index)] for index in range(total)]
    size = 1 if split is None else split.item()
    expect_at_least(1, split=size)
    return [x[along(at, slice(start, start + size))] for start in range(0, total, size)]


@kernel("ConcatFromSequence")
def concat_from_sequence(sequence: list[Array], *, axis: int, new_axis: int = 0) -> Array:
    try:
        return np.stack(sequence, axis) if new_axis else np.concatenate(sequence, axis)
    except ValueError as error:  # The shape rule follows the members of short sequences only.
        raise Contradiction("concat-shapes", f"the members of {{0}} cannot be joined: {error}") from None


@kernel("Optional")
def optional(value: Any = None) -> Any:
    return value


@kernel("OptionalHasElement")
def optional_has_element(value: Any = None) -> Array:
    return np.array(value is not None)


@kernel("OptionalGetElement")
def optional_get_element(value: Any) -> Any:
    if value is None:
        raise Contradiction("input-value", "the optional {0} is empty")
    return value
