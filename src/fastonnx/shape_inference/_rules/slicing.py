"""Operators that join tensors, or take parts of one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import prod

from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Element,
    Formula,
    Shape,
    Tensor,
    as_size,
    at_least,
    ceil_divide,
    is_followed,
    kept_indices,
    maximum,
    minimum,
    normalize_axes,
    normalize_axis,
    same_dim,
    sizes_in,
    split_lengths,
    substitute,
    symbol,
    with_dim,
)
from fastonnx.shape_inference._rules._elements import less
from fastonnx.shape_inference._rules._layout import elements_of, fixed_shape, take
from fastonnx.shape_inference._rules._registry import rule

_NO_BOUND = 2**31 - 1  # Exporters write this, or a larger number, for "to the end".


@rule("Concat", elem_from=0)
def concat(first: Tensor, *others: Tensor, axis: int | None = None, opset: int) -> Tensor:
    if axis is None and opset >= 4:
        raise Contradiction("attribute-missing", 'the attribute "axis" is missing')
    parts = (first, *others)
    elem_type = first.elem_type or max(part.elem_type for part in parts)
    ranked = [(index, part.dims) for index, part in enumerate(parts) if part.dims is not None]
    if not ranked:
        return Tensor(elem_type)
    lead, dims = ranked[0][0], list(ranked[0][1])
    at = normalize_axis(1 if axis is None else axis, len(dims))
    for index, shape in ranked[1:]:
        if len(shape) != len(dims):
            raise Contradiction("rank", f"{{{lead}}} has rank {len(dims)}, but {{{index}}} has rank {len(shape)}")
        for other, size in enumerate(shape):
            if other == at:
                dims[at] += size
            elif size != dims[other]:
                cause = f"axis {other} is not the one that is joined, but it has the sizes {{a}} and {{b}}"
                dims[other] = same_dim(dims[other], size, "concat-sizes", cause)
    if len(ranked) < len(parts):
        dims[at] = UNKNOWN
    result = Tensor(elem_type, dims)
    if not is_followed(result) or not any(part.value for part in parts):
        return result
    return result.with_value(_joined(parts, fixed_shape(result), at))


def _joined(parts: Sequence[Tensor], shape: tuple[int, ...], axis: int) -> list[Element] | None:
    if any(part.elem_type != parts[0].elem_type or not isinstance(part.size, int) for part in parts):
        return None
    rows = prod(shape[:axis])
    blocks = [(elements, len(elements) // rows) for elements in map(elements_of, parts)]
    return [element for row in range(rows) for each, width in blocks for element in each[row * width :][:width]]


@rule("Split", elem_from=0)
def split_(
    x: Tensor,
    sizes: Tensor | None = None,
    *,
    axis: int = 0,
    split: tuple[int, ...] | None = None,
    num_outputs: int | None = None,
    output_count: int,
    opset: int,
) -> list[Tensor]:
    at = normalize_axis(axis, x.rank)
    total = x.shape[at]
    if sizes is not None and num_outputs is not None:
        raise Contradiction("split-sizes", "it has both sizes and num_outputs")
    if sizes is not None and sizes.size != 0:
        lengths = split_lengths(
            total, output_count, sizes_in(sizes, "the sizes {1}") or (UNKNOWN,) * output_count, None
        )
    elif split:
        lengths = split_lengths(total, output_count, split, None)
    elif num_outputs is None and sizes is None and opset >= 18:
        raise Contradiction("split-sizes", "it has neither sizes nor num_outputs")
    else:
        lengths = split_lengths(total, output_count, None, num_outputs)
    parts = [x.with_shape(*with_dim(x.shape, at, length)) for length in lengths]
    if x.value and all(isinstance(length, int) for length in lengths):
        start = 0
        for index, part in enumerate(parts):
            stop = start + fixed_shape(part)[at]
            parts[index], start = part.with_value(take(x, {at: range(start, stop)})), stop
    return parts


@rule("Slice", until=9, elem_from=0)
def slice_by_attributes(
    data: Tensor, *, starts: tuple[int, ...], ends: tuple[int, ...], axes: tuple[int, ...] | None = None
) -> Tensor:
    return _slice(data, starts, ends, axes or range(len(starts)), (1,) * len(starts))


@rule("Slice", since=10, elem_from=0)
def slice_(
    data: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    lists = first, last, strides = starts.sizes, ends.sizes, None if steps is None else steps.sizes
    along: Sequence[int] | None = None
    if axes is not None:
        along = axes.ints
    elif counts := [len(each) for each in lists if each is not None]:
        along = range(counts[0])
    if along is None:
        return data.with_shape(*[UNKNOWN] * data.rank)
    if steps is None:
        strides = (1,) * len(along)
    if first is None or last is None or strides is None:
        first, last, strides = [(UNKNOWN,) * len(along) if each is None else each for each in (first, last, strides)]
    return _slice(data, first, last, along, strides)


def _slice(data: Tensor, starts: Shape, ends: Shape, axes: Sequence[int], steps: Shape) -> Tensor:
    if not len(starts) == len(ends) == len(axes) == len(steps):
        counts = f"{len(starts)} starts, {len(ends)} ends, {len(axes)} axes and {len(steps)} steps"
        raise Contradiction("slice-bounds", f"it has {counts}, but must have as many of each")
    if 0 in steps:
        raise Contradiction("slice-bounds", "a step is 0")
    dims = list(data.shape)
    kept: dict[int, range] = {}
    for axis, start, end, step in zip(normalize_axes(axes, data.rank), starts, ends, steps, strict=True):
        size = dims[axis]
        if isinstance(size, int) and isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
            kept[axis] = range(size)[kept_indices(size, start, end, step)]
            dims[axis] = len(kept[axis])
        else:
            dims[axis] = 0 if size == 0 else _symbolic_length(size, start, end, step)
    result = data.with_shape(*dims)
    return result.with_value(take(data, {**kept})) if data.value and len(kept) == len(axes) else result


def _symbolic_length(size: Dim, start: Dim, end: Dim, step: Dim) -> Dim:
    """An axis of `2*n - 1` shows that `n` is at least 1, and so that an index `n - 1` counts from the front."""
    if isinstance(size, Formula) and len(size.symbols) == 1 and not (isinstance(start, int) and isinstance(end, int)):
        [name] = size.symbols
        with suppress(ZeroDivisionError):
            if at_least(-1, substitute(size, {name: 0})):
                size, start, end, step = (substitute(dim, {name: symbol(name) + 1}) for dim in (size, start, end, step))
                return substitute(_slice_length(as_size(size), start, end, step), {name: symbol(name) - 1})
    return _slice_length(as_size(size), start, end, step)


def _slice_length(size: Dim, start: Dim, end: Dim, step: Dim) -> Dim:
    first, last = _position(start, size), _position(end, size)
    if at_least(step, 0):
        span = minimum(last - first, last, size - first, size)
    elif at_least(0, step):
        first = minimum(maximum(first, 0), size - 1)
        span, step = minimum(first - last, first + 1), -step
    else:
        return UNKNOWN
    return ceil_divide(maximum(span, 0), step)


def _position(index: Dim, size: Dim) -> Dim:
    """An index counted from the front, and not yet clamped."""
    if isinstance(index, int) and abs(index) >= _NO_BOUND and not isinstance(size, int):
        return size if index > 0 else -1
    return index + size * less(index, 0)


@rule("Gather", elem_from=0)
def gather(data: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    at = normalize_axis(axis, data.rank)
    size = data.shape[at]
    result = data.with_shape(*data.shape[:at], *indices.shape, *data.shape[at + 1 :])
    chosen = indices.ints
    if not chosen or not isinstance(size, int):
        return result
    if min(chosen) < -size or max(chosen) >= size:
        index = min(chosen) if min(chosen) < -size else max(chosen)
        raise Contradiction("index-range", f"index {index} is out of range for axis {at} of {{0}}, of size {size}")
    if data.value and is_followed(result):
        return result.with_value(take(data, {at: [index % size for index in chosen]}))
    return result
