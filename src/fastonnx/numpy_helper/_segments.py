"""Tensors stored in segments.

Every segment has the name, type and `dims` of the whole tensor. It holds the elements from `segment.begin` up to but
not including `segment.end`, counted in row-major order and laid out as a tensor of that many elements would be.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from fastonnx._element_types import STRING
from fastonnx._foreign import refuse_foreign
from fastonnx._proto import Blob, TensorProto
from fastonnx._values import ENTRY_DTYPES, BaseDir, TensorReader, describe, to_raw

_STORAGE_FIELDS = (*ENTRY_DTYPES, "string_data", "raw_data", "external_data", "data_location", "segment")


def split_segments(tensor: TensorProto, max_elements: int, base_dir: BaseDir = None) -> list[TensorProto]:
    """Split a tensor into segments of at most `max_elements` elements. An empty tensor gives one empty segment.

    The segments hold `raw_data` (or `string_data`), which they share with the tensor where they can.

    Raises:
        ValueError: `max_elements` is not positive, or the tensor's data does not match its shape.
    """
    refuse_foreign(tensor)
    if max_elements < 1:
        raise ValueError(f"max_elements must be positive, not {max_elements}.")
    reader = TensorReader(tensor, base_dir)
    segments: list[TensorProto] = []
    for begin in range(0, max(reader.size, 1), max_elements):
        end = min(begin + max_elements, reader.size)
        segment = _without_values(segments[0] if segments else tensor)
        segment.segment.begin, segment.segment.end = begin, end
        if reader.element is STRING:
            segment.string_data.extend(reader.read(begin, end).tolist())
        else:
            stored = reader.stored_bytes(begin, end)
            data = to_raw(reader.read(begin, end), reader.element) if stored is None else stored
            segment.raw_data = data  # type: ignore[assignment]
        segments.append(segment)
    return segments


def join_segments(segments: Iterable[TensorProto], base_dir: BaseDir = None) -> TensorProto:
    """The whole tensor, in `raw_data` (or `string_data`), from its segments in any order and any storage.

    Raises:
        ValueError: The segments belong to different tensors, overlap, or leave elements out.
    """
    ordered = sorted(segments, key=lambda part: (part.segment.begin, part.segment.end))
    refuse_foreign(*ordered)
    if not ordered:
        raise ValueError("There are no segments to join.")
    readers = [TensorReader(part, base_dir, segment=True) for part in ordered]
    _check_coverage(ordered, readers)

    element = readers[0].element
    values = np.empty(math.prod(readers[0].shape), element.dtype)
    position = 0
    for reader in readers:
        for block in reader.blocks():
            values[position : position + block.size] = block
            position += block.size

    tensor = _without_values(ordered[0])
    if element is STRING:
        tensor.string_data.extend(values.tolist())
    else:
        data = to_raw(values, element) if element.is_packed else Blob.of(values.view(np.uint8).data)
        tensor.raw_data = data  # type: ignore[assignment]
    return tensor


def _check_coverage(ordered: list[TensorProto], readers: list[TensorReader]) -> None:
    first, whole = ordered[0], readers[0]
    position = 0
    for part, reader in zip(ordered, readers, strict=True):
        if (part.name, reader.element, reader.shape) != (first.name, whole.element, whole.shape):
            raise ValueError(f"{describe(first)} and the segment {part.name!r} differ in name, element type or shape.")
        begin = part.segment.begin
        if begin < position:
            raise ValueError(f"{describe(first)} has segments that overlap at element {begin}.")
        if begin > position:
            raise ValueError(f"{describe(first)} has no segment for elements {position} to {begin}.")
        position += reader.size
    if position < (total := math.prod(whole.shape)):
        raise ValueError(f"{describe(first)} has no segment for elements {position} to {total}.")


def _without_values(tensor: TensorProto) -> TensorProto:
    header = TensorProto()
    header.CopyFrom(tensor)
    for field in _STORAGE_FIELDS:
        header.ClearField(field)
    return header
