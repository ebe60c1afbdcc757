"""Operators that only move, drop or add elements."""

from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    dim,
    reshaped,
    vector,
)
from fastonnx._bodies.writer import BodyWriter, require
from fastonnx._element_types import INT64
from fastonnx.graph import Value


@defines("DepthToSpace")
def depth_to_space(op: BodyWriter, x: Value, *, blocksize: int, mode: bytes) -> Value:
    require(blocksize > 0 and mode in (b"DCR", b"CRD"))
    batch, channels, plane = dim(op, x, 0), dim(op, x, 1) / blocksize / blocksize, op.Shape(x, start=2)
    if mode == b"DCR":
        blocks = op.Transpose(reshaped(op, x, batch, blocksize, blocksize, channels, plane), perm=[0, 3, 4, 1, 5, 2])
    else:
        blocks = op.Transpose(reshaped(op, x, batch, channels, blocksize, blocksize, plane), perm=[0, 1, 4, 2, 5, 3])
    return reshaped(op, blocks, batch, channels, plane * blocksize)


@defines("SpaceToDepth")
def space_to_depth(op: BodyWriter, x: Value, *, blocksize: int, mode: bytes) -> Value:
    require(blocksize > 0 and mode in (b"DCR", b"CRD"))
    batch, channels = dim(op, x, 0), dim(op, x, 1)
    height, width = dim(op, x, 2) / blocksize, dim(op, x, 3) / blocksize
    blocks = reshaped(op, x, batch, channels, height, blocksize, width, blocksize)
    moved = op.Transpose(blocks, perm=[0, 3, 5, 1, 2, 4] if mode == b"DCR" else [0, 1, 3, 5, 2, 4])
    return reshaped(op, moved, batch, channels * blocksize * blocksize, height, width)


@defines("CenterCropPad")
def center_crop_pad(op: BodyWriter, x: Value, shape: Value, *, axes: Sequence[int] | None) -> Value:
    wanted = op.cast(shape, INT64)
    actual = op.Shape(x) if axes is None else op.Gather(op.Shape(x), axes)
    start = op.Max(actual - wanted, 0) / 2
    missing = op.Max(wanted - actual, 0)
    before = missing / 2
    return op.Pad(op.Slice(x, start, start + wanted, axes), vector(op, before, missing - before), axes=axes)
