"""Operators that keep or repeat the elements and change the shape."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Formula,
    Shape,
    Tensor,
    at_least,
    broadcast,
    differ,
    empty_axes_count,
    is_followed,
    minimum,
    normalize_axes,
    normalize_axis,
    product,
    shape_text,
    sizes_in,
    substitute,
    symbol,
    unmarked,
    with_dim,
)
from fastonnx.shape_inference._rules._layout import broadcast_to, fixed_shape, pick, strides_of, take
from fastonnx.shape_inference._rules._registry import requirement, rule

_LARGE_SIZE = 1 << 16


def _reshaped(x: Tensor, dims: Sequence[Dim]) -> Tensor:
    return x.with_shape(*dims) if x.value is None else Tensor(x.elem_type, dims, x.value)


@rule("Flatten", elem_from=0)
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    if x.dims is None:
        return x.with_shape(1 if axis == 0 else UNKNOWN, UNKNOWN)
    split = normalize_axis(axis, x.rank, inclusive=True)
    return _reshaped(x, (product(x.shape[:split]), product(x.shape[split:])))


@rule("Reshape", until=4, elem_from=0)
def reshape_by_attribute(data: Tensor, *, shape: tuple[int, ...] | None = None) -> Tensor:
    return data.without_shape() if shape is None else _reshape(data, shape, copies_zero=True)


@rule("Reshape", since=5, elem_from=0)
def reshape(data: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    target = sizes_in(shape, "the shape {1}")
    return data.without_shape() if target is None else _reshape(data, target, copies_zero=not allowzero)


def _reshape(data: Tensor, target: Shape, *, copies_zero: bool) -> Tensor:
    if [size for size in target if isinstance(size, int) and size < 0] not in ([], [-1]):
        raise Contradiction("reshape-target", f"the target {shape_text(target)} may have one -1, and no other negative")
    if not copies_zero and -1 in target and 0 in target:
        raise Contradiction("reshape-target", f"with allowzero, the target {shape_text(target)} cannot have 0 and -1")
    dims = [
        size if isinstance(size, int) and size > 0 else _target_size(data, axis, size, copies_zero)
        for axis, size in enumerate(target)
    ]
    if data.dims is None:
        return data.with_shape(*dims)
    count = product(data.dims)
    if UNKNOWN not in dims:
        fits = not differ(count, product(dims))
    else:
        left, right = _without_shared(data.dims, [dim for dim in dims if dim is not UNKNOWN])
        need = product(right)
        fits = not (isinstance(count, int) and isinstance(need, int) and need and count % need)
        is_decided = -1 in target or (at_least(count, 1) if empty_axes_count() else 0 not in dims)
        if dims.count(UNKNOWN) == 1 and need != 0 and is_decided:
            dims[dims.index(UNKNOWN)] = product(left) // need
            fits = fits and not differ(count, product(dims))
    if not fits:
        cause = f"{{0}} has {count} elements, which do not fill the shape {shape_text(target)}"
        raise Contradiction("reshape-count", cause)
    return _reshaped(data, dims)


@requirement("Reshape", since=5)
def reshape_of_named_sizes(data: Tensor, shape: Tensor, *, allowzero: int = 0) -> None:
    """`[n, 6]` fills `[n, 8]` only if it is empty, which nobody means."""
    target = shape.sizes or ()
    dims = [_target_size(data, axis, size, not allowzero) for axis, size in enumerate(target)]
    if not dims or 0 in dims or 0 in data.shape:
        return
    left, right = _without_shared(data.shape, [dim for dim in dims if dim is not UNKNOWN])
    have, need = product(left), product(right)
    fits = not (isinstance(have, int) and have % _fixed_factor(right))
    if UNKNOWN not in dims:
        fits = fits and not differ(have, need) and not (isinstance(need, int) and need % _fixed_factor(left))
    if not fits:
        cause = f"{{0}} has {data.size} elements, which do not fill the shape {shape_text(target)} at any size above 0"
        raise Contradiction("reshape-count", cause)


def _fixed_factor(dims: Sequence[Dim]) -> int:
    return prod([dim for dim in dims if isinstance(dim, int)])


def _target_size(data: Tensor, axis: int, size: Dim, copies_zero: bool) -> Dim:
    if isinstance(size, Formula) and empty_axes_count():
        # Where it comes to 0 it copies a size, which must be 0 too; past the last axis that is an error.
        copied = UNKNOWN if data.dims is None else data.dims[axis] if axis < data.rank else 0
        is_harmless = not copies_zero or at_least(minimum(unmarked(size), 1), minimum(copied, 1))
        return unmarked(size) if is_harmless and at_least(size, 0) else UNKNOWN
    if isinstance(size, Formula):
        return unmarked(size) if _is_plain_size(size) else UNKNOWN
    if size != 0 or not copies_zero:
        return UNKNOWN if size == -1 else size
    if data.dims is not None and axis >= data.rank:
        raise Contradiction("reshape-target", f"the 0 at position {axis} copies an axis that {{0}} does not have")
    return UNKNOWN if data.dims is None else data.dims[axis]


def _is_plain_size(size: Formula) -> bool:
    """Whether a computed size is taken at its word: it could only be a 0 or -1 for inputs too small to be meant."""
    if at_least(size, 0):
        return True
    return at_least(substitute(size, {name: symbol(name) + _LARGE_SIZE for name in size.symbols}), 1)


def _without_shared(first: Sequence[Dim], second: Sequence[Dim]) -> tuple[list[Dim], list[Dim]]:
    """Cancelling whole sizes keeps products small, and also works for those that cannot be factored again."""
    left, right = list(first), []
    for dim in second:
        if dim in left:
            left.remove(dim)
        else:
            right.append(dim)
    return left, right


@rule("Squeeze", until=12, elem_from=0)
def squeeze_by_attribute(data: Tensor, *, axes: tuple[int, ...] | None = None) -> Tensor:
    if axes:
        dropped = {normalize_axis(axis, data.rank) for axis in axes}  # Runtimes allow a repeated axis.
        for axis in dropped:
            if differ(data.shape[axis], 1):
                raise Contradiction("squeeze-size", f"axis {axis} of {{0}} has the size {data.shape[axis]}, not 1")
        return _reshaped(data, [dim for axis, dim in enumerate(data.shape) if axis not in dropped])
    kept = [dim for dim in data.shape if differ(dim, 1)]
    # Runtimes differ on whether an empty list drops every axis of size 1, or none.
    certain = len(kept) + (data.shape.count(1) if axes is None else 0) == data.rank
    return _reshaped(data, kept) if certain else data.without_shape()


@rule("Squeeze", since=13, elem_from=0)
def squeeze(data: Tensor, axes: Tensor | None = None) -> Tensor:
    if axes is None or axes.ints is not None:
        return squeeze_by_attribute(data, axes=None if axes is None else axes.ints)
    if not isinstance(axes.size, int):
        return data.without_shape()
    if axes.size > data.rank:
        raise Contradiction("axis-range", f"{{1}} names {axes.size} axes, but {{0}} has rank {data.rank}")
    kept = [dim for dim in data.shape if differ(dim, 1)]
    rank = data.rank - axes.size
    return _reshaped(data, kept) if len(kept) == rank else data.with_shape(*[UNKNOWN] * rank)


@rule("Unsqueeze", until=12, elem_from=0)
def unsqueeze_by_attribute(data: Tensor, *, axes: tuple[int, ...]) -> Tensor:
    dims = list(data.shape)
    for axis in sorted(normalize_axes(axes, data.rank + len(axes))):
        dims.insert(axis, 1)
    return _reshaped(data, dims)


@rule("Unsqueeze", since=13, elem_from=0)
def unsqueeze(data: Tensor, axes: Tensor) -> Tensor:
    if (known := axes.ints) is not None:
        return unsqueeze_by_attribute(data, axes=known)
    if axes.sizes is None:
        return data.without_shape()
    return data.with_shape(*[1 if data.size == 1 else UNKNOWN] * (data.rank + len(axes.sizes)))


@rule("Transpose", elem_from=0)
def transpose(data: Tensor, *, perm: tuple[int, ...] | None = None) -> Tensor:
    if data.dims is None and perm:
        data = data.with_shape(*[UNKNOWN] * len(perm))
    dims = data.shape
    order = range(len(dims) - 1, -1, -1) if perm is None else perm
    if sorted(order) != list(range(len(dims))):
        raise Contradiction("transpose-perm", f"perm {list(order)} is not an order of the {data.rank} axes of {{0}}")
    result = data.with_shape(*[dims[axis] for axis in order])
    if not data.value:
        return result
    shape = fixed_shape(data)
    strides = strides_of(shape)
    return result.with_value(pick(data.value, [(range(shape[axis]), strides[axis]) for axis in order]))


@rule("Expand", elem_from=0)
def expand(x: Tensor, shape: Tensor) -> Tensor:
    target = sizes_in(shape, "the shape {1}")
    if target is None:
        return x.without_shape()
    result = x.with_shape(*broadcast(x.shape, tuple(map(unmarked, target))))
    return result.with_value(broadcast_to(x, fixed_shape(result))) if x.value and is_followed(result) else result


@rule("Tile", until=5, elem_from=0)
def tile_one_axis(x: Tensor, tiles: Tensor, axis: Tensor) -> Tensor:
    count, along = tiles.floats, axis.floats
    if not along:
        return x.with_shape(*[UNKNOWN] * x.rank)
    at = normalize_axis(int(along[0]), x.rank)
    return x.with_shape(*with_dim(x.shape, at, x.shape[at] * (int(count[0]) if count else UNKNOWN)))


@rule("Tile", since=6, elem_from=0)
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    counts = sizes_in(repeats, "the repeats {1}")
    if counts is None:
        counts = (UNKNOWN,) * x.rank
    if x.dims is None:
        return x.with_shape(*[UNKNOWN * count for count in counts])
    if len(counts) != x.rank:
        raise Contradiction("tile-repeats", f"{{1}} has {len(counts)} repeats, but {{0}} has rank {x.rank}")
    result = x.with_shape(*[dim * count for dim, count in zip(x.shape, counts, strict=True)])
    if not (x.value and is_followed(result)):
        return result
    pairs = enumerate(zip(fixed_shape(x), fixed_shape(result), strict=True))
    return result.with_value(take(x, {axis: [at % old for at in range(new)] for axis, (old, new) in pairs}))
