"""The contents of small tensors after they are read, written or searched by index."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from math import prod

from fastonnx._element_types import is_integer
from fastonnx._symbolic import UNKNOWN, Tensor, is_followed
from fastonnx.shape_inference._rules import _elements as elements
from fastonnx.shape_inference._rules._layout import Elements, elements_of, fixed_shape, strides_of, take
from fastonnx.shape_inference._rules._registry import value_rule

_REDUCTIONS = {"add": elements.add, "mul": elements.multiply, "min": elements.smaller, "max": elements.larger}


def _coordinates(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape))


def _offset(point: Sequence[int], shape: Sequence[int]) -> int:
    """Where an element is, or the slice starts that a shorter `point` addresses."""
    return sum(at % size * stride for at, size, stride in zip(point, shape, strides_of(shape), strict=False))


def _element_places(data: Tensor, indices: Tensor, axis: int) -> list[int] | None:
    if not data.value or not (chosen := indices.ints):
        return None
    shape, at = fixed_shape(data), axis % data.rank
    points = zip(_coordinates(fixed_shape(indices)), chosen, strict=True)
    return [_offset((*point[:at], index, *point[at + 1 :]), shape) for point, index in points]


def _slice_places(data: Tensor, indices: Tensor) -> list[int] | None:
    if not data.value or not (chosen := indices.ints):
        return None
    shape, depth = fixed_shape(data), fixed_shape(indices)[-1]
    starts = [_offset(chosen[first : first + depth], shape) for first in range(0, len(chosen), depth)]
    return [start + step for start in starts for step in range(prod(shape[depth:]))]


def _read(data: Tensor, places: list[int] | None) -> Elements | None:
    return places and [elements_of(data)[place] for place in places]


def _written(data: Tensor, places: list[int] | None, updates: Tensor, reduction: str) -> Elements | None:
    combine = _REDUCTIONS.get(reduction)
    if places is None or len(set(places)) < len(places):  # The order of the writes is not defined.
        return None
    if reduction != "none" and (combine is None or not is_integer(data.elem_type)):
        return None
    result = list(elements_of(data))
    for place, new in zip(places, updates.value or (UNKNOWN,) * len(places), strict=False):
        result[place] = elements.as_stored(combine(result[place], new), data.elem_type) if combine else new
    return result


@value_rule("GatherElements")
def gather_elements(data: Tensor, indices: Tensor, *, axis: int = 0) -> Elements | None:
    return _read(data, _element_places(data, indices, axis))


@value_rule("GatherND")
def gather_slices(data: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Elements | None:
    return None if batch_dims else _read(data, _slice_places(data, indices))


@value_rule("Scatter", "ScatterElements")
def scatter_elements(
    data: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Elements | None:
    return _written(data, _element_places(data, indices, axis), updates, reduction)


@value_rule("ScatterND")
def scatter_slices(data: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Elements | None:
    return _written(data, _slice_places(data, indices), updates, reduction)


@value_rule("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1, opset: int) -> Elements | None:
    chosen, classes = indices.ints, depth.scalar
    if not chosen or not values.value or not isinstance(classes, int) or (opset < 11 and min(chosen) < 0):
        return None
    width = prod(fixed_shape(indices)[axis % (indices.rank + 1) :])
    rows = [chosen[start : start + width] for start in range(0, len(chosen), width)]
    return [values.value[index in (hot, hot - classes)] for row in rows for hot in range(classes) for index in row]


@value_rule("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Elements | None:
    if not x.value or condition.ints is None:
        return None
    if axis is None:
        return list(itertools.compress(x.value, condition.ints))
    return take(x, {axis % x.rank: itertools.compress(range(fixed_shape(x)[axis]), condition.ints)})


@value_rule("NonZero")
def non_zero(x: Tensor) -> Elements | None:
    if not x.floats:
        return None
    found = list(itertools.compress(_coordinates(fixed_shape(x)), x.floats))
    return [point[axis] for axis in range(x.rank) for point in found]


@value_rule("Pad", since=11)
def pad(
    x: Tensor, pads: Tensor, fill: Tensor | None = None, axes: Tensor | None = None, *, mode: str = "constant"
) -> Elements | None:
    if x.value is None or mode != "constant" or not (widths := pads.ints):
        return None
    padded = range(x.rank) if axes is None else axes.ints
    if padded is None:
        return None
    shape = fixed_shape(x)
    spans = [range(size) for size in shape]
    for position, axis in enumerate(padded):
        spans[axis] = range(-widths[position], shape[axis] + widths[position + len(padded)])
    filler = elements.as_stored(0, x.elem_type) if fill is None else (fill.value or (UNKNOWN,))[0]
    return [
        x.value[_offset(point, shape)] if all(0 <= at < n for at, n in zip(point, shape, strict=True)) else filler
        for point in itertools.product(*spans)
    ]


@value_rule("Pad", since=2, until=10)
def pad_by_attribute(x: Tensor, *, pads: Sequence[int], mode: str = "constant", value: float = 0.0) -> Elements | None:
    if not is_followed(x):
        return None
    return pad(x, Tensor(0, [len(pads)], pads), Tensor(x.elem_type, (), [value]), mode=mode)
