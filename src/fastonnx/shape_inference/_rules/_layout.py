"""Moving the elements of small tensors, which are flat tuples in row-major order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod

from fastonnx._symbolic import UNKNOWN, Element, Tensor

Elements = Sequence[Element]


def fixed_shape(tensor: Tensor) -> tuple[int, ...]:
    """The shape of a tensor whose sizes are known to be numbers, as they are if it has contents."""
    return tensor.shape  # type: ignore[return-value]


def elements_of(tensor: Tensor) -> Elements:
    """The contents of a small tensor of fixed shape, with `UNKNOWN` for all if it has none."""
    return (UNKNOWN,) * prod(fixed_shape(tensor)) if tensor.value is None else tensor.value


def strides_of(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


def pick(elements: Elements, axes: Iterable[tuple[Iterable[int], int]]) -> list[Element]:
    """The elements at every combination of indices. Each axis of the result gives its indices and their stride."""
    offsets = [0]
    for indices, stride in axes:
        steps = [index * stride for index in indices]
        offsets = [offset + step for offset in offsets for step in steps]
    return [elements[offset] for offset in offsets]


def take(tensor: Tensor, chosen: dict[int, Iterable[int]]) -> list[Element]:
    """The elements that remain when only some indices are kept along some axes."""
    shape = fixed_shape(tensor)
    indices = [chosen.get(axis, range(size)) for axis, size in enumerate(shape)]
    return pick(elements_of(tensor), zip(indices, strides_of(shape), strict=True))


def broadcast_to(tensor: Tensor, shape: Sequence[int]) -> Elements:
    count = prod(shape)
    if tensor.value is None or not count:
        return (UNKNOWN,) * count
    if len(tensor.value) in (1, count):
        return tensor.value * (count // len(tensor.value))
    own = (1,) * (len(shape) - tensor.rank) + fixed_shape(tensor)
    strides = [0 if size == 1 else stride for size, stride in zip(own, strides_of(own), strict=True)]
    return pick(tensor.value, zip(map(range, shape), strides, strict=True))
