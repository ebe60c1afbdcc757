"""Reading and making weights without holding them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import STRING, element_type_of
from fastonnx._limits import MAX_FOLDED_BYTES, MAX_HELD_FOLD_BYTES
from fastonnx._proto import TensorProto
from fastonnx._storage import Spool
from fastonnx._values import TensorReader, to_raw
from fastonnx.graph import Node, NodeWriter, Value
from fastonnx.numpy_helper import from_array
from fastonnx.optimizer._facts import byte_size

SMALL_BYTES = 1024
"""A constant up to this size costs about what a few nodes do, so it may be copied or computed ahead freely."""

_BAND_BYTES = 2**23


def contents(value: Value) -> NDArray[Any]:
    """A constant as an array. No page of a mapped file stays resident."""
    tensor = value.tensor
    assert tensor is not None
    if tensor.data_type == STRING.number:
        return np.asarray(value.constant)
    reader = TensorReader(tensor)
    return reader.read(0, reader.size).reshape(reader.shape)


def stored(array: NDArray[Any]) -> TensorProto:
    """A tensor of the array. A large one goes to the temporary folder, a band at a time."""
    element = element_type_of(array.dtype)
    if array.nbytes <= MAX_HELD_FOLD_BYTES or element is STRING or element.is_packed:
        return from_array(array)
    rows = max(1, _BAND_BYTES * len(array) // array.nbytes)
    with Spool() as spool:
        for start in range(0, len(array), rows):
            spool.write(to_raw(array[start : start + rows], element))
        tensor = TensorProto(data_type=element.number, dims=array.shape)
        tensor.raw_data = spool.finish()  # type: ignore[assignment]
    return tensor


def may_change(value: Value | None, reader: Node) -> bool:
    """Whether it is a constant that can be replaced by another of its size without the model growing."""
    size = None if value is None or value.tensor is None else byte_size(value)
    if value is None or size is None or size > MAX_FOLDED_BYTES:
        return False
    return size <= SMALL_BYTES or value.only_reader is reader


def changed(op: NodeWriter, original: Value | None, array: NDArray[Any], hint: str) -> Value:
    """A constant that stands for `original`, and is named after it."""
    return op.constant(stored(array), hint=hint if original is None else original.name)
