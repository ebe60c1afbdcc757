"""Reading and writing elements by index or by condition."""

from __future__ import annotations

from fastonnx._element_types import INT64
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Shape,
    Tensor,
    UnknownRank,
    at_least,
    divide_evenly,
    expect_at_least,
    expect_count,
    expect_min_rank,
    expect_shape,
    first_rank,
    fresh,
    normalize_axis,
    product,
    scalar_of,
    shape_of_rank,
    with_dim,
)
from fastonnx.shape_inference._rules._registry import rule


def _expect_in_range(indices: Tensor, sizes: Shape) -> None:
    """The known indices address axes of these sizes, in turn."""
    for position, index in enumerate(indices.value or ()):
        size = sizes[position % len(sizes)]
        if isinstance(index, int) and isinstance(size, int) and not -size <= index < size:
            raise Contradiction(
                "index-range", f"indices {{1}} hold {index}, but that axis of {{0}} has {size} elements"
            )


def _elements(data: Tensor, indices: Tensor, axis: int) -> tuple[Shape, Shape]:
    """The shapes of the data and the indices of GatherElements or ScatterElements."""
    rank = first_rank(data, indices)
    if rank is None:
        raise UnknownRank
    axis = normalize_axis(axis, rank)
    shape, picked = shape_of_rank(data, rank, "data {0}"), shape_of_rank(indices, rank, "indices {1}")
    for other, (size, wanted) in enumerate(zip(shape, picked, strict=True)):
        if other != axis and at_least(wanted, size + 1):
            raise Contradiction("indices-shape", f"axis {other} is {wanted} in indices {{1}}, but only {size} in {{0}}")
    _expect_in_range(indices, (shape[axis],))
    return shape, picked


@rule("GatherElements", elem_from=0)
def gather_elements(data: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return data.with_shape(*_elements(data, indices, axis)[1])


@rule("Scatter", "ScatterElements", elem_from=0)
def scatter_elements(data: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0) -> Tensor:
    shape, picked = _elements(data, indices, axis)
    expect_shape(updates, picked, "updates-shape", "updates {2}")
    return data.with_shape(*shape)


def _slices(data: Tensor, indices: Tensor, batch_dims: int) -> Shape | None:
    """The shape of the slices that the index tuples of GatherND or ScatterND address."""
    expect_at_least(0, batch_dims=batch_dims)
    expect_min_rank(data, batch_dims + 1, "data {0}")
    expect_min_rank(indices, batch_dims + 1, "indices {1}")
    if data.dims is None or indices.dims is None or not isinstance(depth := indices.dims[-1], int):
        return None
    if batch_dims + depth > data.rank:
        cause = f"indices {{1}} address {depth} axes, but data {{0}} has only {data.rank - batch_dims} to address"
        raise Contradiction("indices-shape", cause)
    batches = product(data.dims[:batch_dims])  # ONNX Runtime only needs to share the tuples out evenly.
    divide_evenly(product(indices.dims[:-1]), batches, "indices-shape", "the number of tuples in indices {1}")
    _expect_in_range(indices, data.dims[batch_dims : batch_dims + depth])
    return (*indices.dims[:-1], *data.dims[batch_dims + depth :])


@rule("GatherND")
def gather_nd(data: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    return Tensor(data.elem_type, _slices(data, indices, batch_dims))


@rule("ScatterND")
def scatter_nd(data: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    slices = _slices(data, indices, 0)
    if slices is not None:
        expect_shape(updates, slices, "updates-shape", "updates {2}")
    return data.without_value()


@rule("TensorScatter", elem_from=0)
def tensor_scatter(cache: Tensor, update: Tensor, write_indices: Tensor | None = None, *, axis: int = -2) -> Tensor:
    shape = shape_of_rank(cache, update.rank if cache.dims is None else cache.rank, "cache {0}")
    axis = normalize_axis(axis, len(shape))
    if axis == 0:
        raise Contradiction("axis-range", "the sequence axis cannot be axis 0, which is the batch")
    written = expect_shape(update, with_dim(shape, axis, UNKNOWN), "updates-shape", "update {1}")
    if at_least(written[axis], shape[axis] + 1):
        raise Contradiction("updates-shape", f"update {{1}} has {written[axis]} steps, but {{0}} holds {shape[axis]}")
    expect_shape(write_indices, written[:1], "indices-shape", "write indices {2}")
    return cache.with_shape(*with_dim(written, axis, shape[axis]))


def _count_true(tensor: Tensor, limit: Dim | None = None) -> Dim:
    """How many of the first `limit` elements are not zero."""
    values = tensor.floats
    if values is None or not isinstance(limit, int | None):
        return UNKNOWN
    return sum(value != 0 for value in values[:limit])


@rule("NonZero")
def non_zero(x: Tensor) -> Tensor:
    return Tensor(INT64.number, (UNKNOWN if x.dims is None else x.rank, _count_true(x)))


@rule("Compress", elem_from=0)
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    if axis is None:
        return x.with_shape(_count_true(condition, x.size))
    axis = normalize_axis(axis, x.rank)
    return x.with_shape(*with_dim(x.shape, axis, _count_true(condition, x.shape[axis])))


@rule("Unique")
def unique(x: Tensor, *, axis: int | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    count = fresh()
    if axis is None:
        values, total = x.with_shape(count), x.size
    elif x.dims is None:
        values, total = x, UNKNOWN
    else:
        axis = normalize_axis(axis, x.rank)
        values, total = x.with_shape(*with_dim(x.dims, axis, count)), x.dims[axis]
    each = Tensor(INT64.number, (count,))
    return values, each, each.with_shape(total), each


@rule("OneHot", elem_from=2)
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1) -> Tensor:
    classes = scalar_of(depth, "depth {1}")
    if classes is UNKNOWN and depth.floats and abs(depth.floats[0]) < 2**63:
        classes = int(depth.floats[0])
    expect_at_least(1, depth=classes)
    expect_shape(values, (2,), "input-length", "values {2}")
    axis = normalize_axis(axis, indices.rank + 1)
    return values.with_shape(*indices.shape[:axis], classes, *indices.shape[axis:])


@rule("Trilu")
def trilu(x: Tensor, k: Tensor | None = None) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    expect_count(k, 1, "not-scalar", "k {1}")
    return x.without_value()


@rule("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0) -> Tensor:
    if {batch_axis, time_axis} != {0, 1}:
        raise Contradiction("axis-range", f"batch_axis and time_axis are {batch_axis} and {time_axis}, not 0 and 1")
    expect_min_rank(x, 2, "input {0}")
    expect_shape(lengths, (x.dims[batch_axis] if x.dims else UNKNOWN,), "input-length", "lengths {1}")
    return x.without_value()
