"""The arithmetic of a window that slides over spatial axes, for convolution and pooling."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fastonnx._errors import Contradiction
from fastonnx._symbolic.algebra import Dim, at_least, ceil_divide, maximum, minimum
from fastonnx._symbolic.checks import expect_choice
from fastonnx._symbolic.empty_axes import empty_axes_count
from fastonnx._symbolic.types import Shape


class Window(NamedTuple):
    """A window on one axis."""

    extent: Dim  # From its first tap to its last, dilation included.
    stride: int
    before: int
    after: int
    same: bool  # Whether the padding is chosen so that every stride gives an output.
    dilation: int
    lower: bool  # Whether the odd element of such padding comes first.

    def padding(self, size: int) -> tuple[int, int]:
        """What is added before and after an axis."""
        if not self.same:
            return self.before, self.after
        assert isinstance(self.extent, int)
        return self.share(max((-(-size // self.stride) - 1) * self.stride + self.extent - size, 0))

    def share(self, padding: int) -> tuple[int, int]:
        """How much of a chosen padding goes before the axis, and how much after."""
        before = padding - padding // 2 if self.lower else padding // 2
        return before, padding - before

    def convolved(self, size: Dim) -> Dim:
        if self.same:
            return ceil_divide(size, self.stride)
        room = self._room(size)
        if at_least(-1, room):
            raise self._too_large(size)
        return room // self.stride + 1

    def pooled(self, size: Dim, *, ceil_mode: bool, drop_padding_window: bool) -> Dim:
        """`drop_padding_window` leaves out a last window that `ceil_mode` would start in the padding."""
        if self.same:
            return ceil_divide(size, self.stride)
        size = _not_empty(size)
        room, stride = self._room(size), self.stride
        if isinstance(room, int) and room >= 0 and not ceil_mode:
            return room // stride + 1
        if at_least(-2 * stride, room):
            raise self._too_large(size)
        if ceil_mode:
            count = ceil_divide(room, stride) + 1
            if drop_padding_window and not at_least(self.extent, self.after + stride):
                return maximum(minimum(count, ceil_divide(size + self.before, stride)), count - 1)
            return count
        count, least_room = room // stride + 1, self._room(1)
        if stride == 1 or at_least(least_room, 0):
            return count
        # Runtimes round toward zero, so a window that overhangs by less than a stride still gives one output.
        if at_least(least_room, 1 - stride):
            return maximum(count, 1)
        overhanging = minimum(room + stride, 1)
        return maximum(count, overhanging if at_least(least_room, -stride) else maximum(overhanging, 0))

    def transposed(self, size: Dim, output_padding: int = 0) -> Dim:
        full = self.stride * (size - 1) + self.extent + output_padding
        return minimum(full, size * self.stride) if self.same else full - self.before - self.after

    def _room(self, size: Dim) -> Dim:
        return size + self.before + self.after - self.extent

    def _too_large(self, size: Dim) -> Contradiction:
        padded = size + self.before + self.after
        return Contradiction("window-size", f"the window spans {self.extent}, but the padded axis has only {padded}")


def _not_empty(size: Dim) -> Dim:
    """An empty axis cannot be pooled, so a formula need not cover that case, if it is shorter without."""
    if isinstance(size, int) or empty_axes_count():
        return size
    return min(size, maximum(size, 1), key=lambda dim: len(str(dim)))


def windows(
    kernel: Sequence[Dim], strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int], auto_pad: str
) -> list[Window]:
    """The window on each spatial axis. Raises Contradiction if the attributes do not fit the kernel."""
    return list(_windows(tuple(kernel), tuple(strides), tuple(dilations), tuple(pads), auto_pad))


@lru_cache(maxsize=256)  # A model has few kinds, however many sizes they slide over.
def _windows(
    kernel: Shape, strides: Sequence[int], dilations: Sequence[int], pads: Sequence[int], auto_pad: str
) -> list[Window]:
    count = len(kernel)
    expect_choice("auto_pad", auto_pad or "NOTSET", ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))
    if any(at_least(0, size) for size in kernel):
        raise Contradiction("attribute-value", f"the kernel is {list(kernel)}, but each size must be at least 1")
    strides, dilations = per_axis("strides", strides, count, 1), per_axis("dilations", dilations, count, 1)
    pads = per_axis("pads", pads if auto_pad in ("NOTSET", "") else (), 2 * count, 0)
    same, lower = auto_pad.startswith("SAME"), auto_pad != "SAME_UPPER"
    return [
        Window((size - 1) * dilation + 1, strides[axis], pads[axis], pads[axis + count], same, dilation, lower)
        for axis, (size, dilation) in enumerate(zip(kernel, dilations, strict=True))
    ]


def per_axis(name: str, values: Sequence[int], count: int, least: int) -> Sequence[int]:
    """An attribute that lists `count` numbers of `least` or more, which is also their default."""
    if not values:
        return (least,) * count
    if len(values) != count:
        raise Contradiction("attribute-length", f"{name} has {len(values)} values, but must have {count}")
    if min(values) < least:
        raise Contradiction("attribute-value", f"{name} is {list(values)}, but each must be at least {least}")
    return values


def to_channels_first(shape: Shape, channels_last: int) -> Shape:
    return (shape[0], shape[-1], *shape[1:-1]) if channels_last else shape


def from_channels_first(shape: Shape, channels_last: int) -> Shape:
    return (shape[0], *shape[2:], shape[1]) if channels_last else shape
