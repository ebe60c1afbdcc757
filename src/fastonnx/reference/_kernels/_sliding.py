"""Where a window's taps fall on an array: the geometry of `_symbolic.windows`, for known sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fastonnx._symbolic import Contradiction, Window, windows
from fastonnx.reference._kernels._registry import Array


class Slide(NamedTuple):
    """Tap `t` of window `n` is at `n*stride + t*dilation - before`, which is padding unless it is in `range(size)`."""

    size: int
    count: int  # type: ignore[assignment]  # Of windows.
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def is_identity(self) -> bool:
        return self.taps == self.stride == 1 and self.before == 0 and self.count == self.size

    def reach(self, tap: int) -> tuple[slice, slice]:
        """The windows in which a tap is not on padding, and the elements that it is on."""
        return _inside(tap * self.dilation - self.before, self.stride, self.count, self.size)

    def cover(self, window: int) -> slice:
        """The elements under one window."""
        return _inside(window * self.stride - self.before, self.dilation, self.taps, self.size)[1]

    def covered_counts(self) -> Array:
        """How many elements are under each window."""
        origins = np.arange(self.count) * self.stride - self.before
        first, stop = -(origins // self.dilation), -((origins - self.size) // self.dilation)
        return np.maximum(np.minimum(stop, self.taps) - np.maximum(first, 0), 0)


def _inside(origin: int, step: int, count: int, size: int) -> tuple[slice, slice]:
    """Which of `count` positions a step apart are in `range(size)`, and those positions."""
    first, stop = max(-(origin // step), 0), min(-((origin - size) // step), count)
    if first >= stop:
        return slice(0, 0), slice(0, 0)
    return slice(first, stop), slice(origin + first * step, origin + (stop - 1) * step + 1, step)


def each_tap(slides: Sequence[Slide]) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...], tuple[Any, ...]]]:
    """A tap's position in the kernel, and its `reach` as indices for the last axes of the output and the input."""
    for reaches in product(*[[(tap, *slide.reach(tap)) for tap in range(slide.taps)] for slide in slides]):
        tap, outputs, inputs = zip(*reaches, strict=True)
        yield tap, (..., *outputs), (..., *inputs)


def slide(window: Window, taps: int, size: int, count: Any, padding: tuple[int, int]) -> Slide:
    return Slide(size, int(count), taps, window.stride, window.dilation, *padding)


@lru_cache(maxsize=1024)
def sliding(
    sizes: tuple[int, ...],
    kernel: tuple[int, ...],
    strides: tuple[int, ...],
    dilations: tuple[int, ...],
    pads: tuple[int, ...],
    auto_pad: str,
    pooling: tuple[bool, bool] | None = None,
) -> tuple[Slide, ...]:
    """The slide along each spatial axis. `pooling` has the two flags of `Window.pooled`, or is None to convolve."""
    if len(sizes) != len(kernel) or not sizes:
        raise Contradiction("rank", f"input {{0}} has {len(sizes)} spatial axes, but the kernel {len(kernel)}")
    slides = []
    for window, taps, size in zip(windows(kernel, strides, dilations, pads, auto_pad), kernel, sizes, strict=True):
        if pooling is None:
            count = window.convolved(size)
        else:
            count = window.pooled(size, ceil_mode=pooling[0], drop_padding_window=pooling[1])
        slides.append(slide(window, taps, size, count, window.padding(size)))
    return tuple(slides)
