"""Sparse tensors: their values, and indices that are in range and ascend."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import type_name
from fastonnx._proto import SparseTensorProto, TensorProto
from fastonnx._storage import location_of
from fastonnx._values import BLOCK_ELEMENTS, TensorReader
from fastonnx.checker._external import is_in_container
from fastonnx.checker._problems import MessagePath, Problem, counted, error
from fastonnx.checker._run import Run
from fastonnx.checker._sizes import LARGEST_COUNT, describe_shape, element_count
from fastonnx.checker._tensors import check_tensor_at


def check_sparse_at(run: Run, place: MessagePath) -> None:
    sparse, before = place.message, len(run.problems)
    if not sparse.HasField("values"):
        run.report(place, error("required-field-missing", "the sparse tensor has no values"))
        return
    check_tensor_at(run, place.child("values"))
    if sparse.HasField("indices"):
        check_tensor_at(run, place.child("indices"))
    if len(run.problems) == before:
        run.report_all(place, _layout_problems(run, sparse))


def _layout_problems(run: Run, sparse: SparseTensorProto) -> Iterator[Problem]:
    dims, indices = list(sparse.dims), sparse.indices
    if len(sparse.values.dims) != 1:
        yield error("sparse-shape", f"the values must have rank 1, not the shape {describe_shape(sparse.values.dims)}")
        return
    count, dense = sparse.values.dims[0], element_count(dims) if min(dims, default=0) > 0 else 0
    if dense == 0:
        yield error("sparse-shape", f"the dense shape {describe_shape(dims)} must have one or more sizes, all positive")
    elif not sparse.HasField("indices"):
        if count:
            yield error("sparse-indices", f"there are no indices for the {counted(count, 'value')}")
    elif indices.data_type != TensorProto.INT64:
        yield error("sparse-indices", f"the indices must be int64, not {type_name(indices.data_type)}")
    elif list(indices.dims) not in ([count], [count, len(dims)]):
        shapes = f"[{count}] or [{count}, {len(dims)}], not {describe_shape(indices.dims)}"
        yield error("sparse-indices", f"the indices of {counted(count, 'value')} must have the shape {shapes}")
    elif count > (dense or LARGEST_COUNT):
        yield error("sparse-indices", f"{count:,} values do not fit in the dense shape {describe_shape(dims)}")
    elif _is_readable(run, indices):
        limits = dims if len(indices.dims) == 2 else [dense or LARGEST_COUNT]
        try:
            yield from _index_problems(TensorReader(indices), np.array(limits, np.int64))
        except (OSError, ValueError) as failure:
            yield error("sparse-indices", f"the indices cannot be read: {failure}")


def _is_readable(run: Run, tensor: TensorProto) -> bool:
    if tensor.data_location != TensorProto.EXTERNAL:
        return True
    return run.data_files and not is_in_container(run, location_of(tensor))


def _index_problems(reader: TensorReader, limits: NDArray[Any]) -> Iterator[Problem]:
    width = len(limits)
    count, step = reader.size // width, max(BLOCK_ELEMENTS // width, 1)
    for start in range(0, count, step):
        # One row more than the step, to compare across the edge of the block.
        rows = reader.read(start * width, min(start + step + 1, count) * width).reshape(-1, width)
        outside = ((rows < 0) | (rows >= limits)).any(axis=1)
        if outside.any():
            row = int(outside.argmax())
            index, shape = describe_shape(rows[row].tolist()), describe_shape(limits.tolist())
            yield error("sparse-indices", f"the index {index} of value {start + row:,} is outside {shape}")
            return
        steps = np.diff(rows, axis=0)
        unordered = steps[np.arange(len(steps)), (steps != 0).argmax(axis=1)] <= 0
        if unordered.any():
            row = start + int(unordered.argmax()) + 1
            message = f"the index of value {row:,} does not come after the one before it"
            yield error("sparse-indices", message, "Sort the indices, and merge those that are equal")
            return
