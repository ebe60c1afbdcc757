"""Windows over float32 images of one or two spatial axes, in compiled loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import product

import numpy as np

from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._loops.threads import in_parallel
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels._sliding import Slide

_SINGLE_ROW = Slide(size=1, count=1, taps=1, stride=1, dilation=1, before=0, after=0)
_MOST_TAPS = 2**10
_ONES = np.ones((1, _MOST_TAPS), np.float32)


def _staged_length(slide: Slide) -> int:
    return slide.count + (slide.taps - 1) * slide.dilation // slide.stride


def _remainders(slide: Slide) -> list[int]:
    return sorted({tap * slide.dilation % slide.stride for tap in range(slide.taps)})


class Layout:
    """Where a plane goes on the stage of `_loops.planes`, and where each tap then starts. All is in elements."""

    def __init__(self, vertical: Slide, horizontal: Slide) -> None:
        self.rows, self.columns, self.pitch = vertical.count, horizontal.count, _staged_length(horizontal)
        self.down, self.across = vertical.stride * horizontal.size, horizontal.stride
        self.plane_size, height = vertical.size * horizontal.size, _staged_length(vertical)
        parts = product(_remainders(vertical), _remainders(horizontal))
        starts = {remainders: index * height * self.pitch for index, remainders in enumerate(parts)}
        self.stage_size = len(starts) * height * self.pitch
        copies, taps = [], []
        for (row, column), start in starts.items():
            to_rows, rows = vertical._replace(count=height, dilation=1).reach(row)
            to_columns, columns = horizontal._replace(count=self.pitch, dilation=1).reach(column)
            source = rows.start * horizontal.size + columns.start
            target = start + to_rows.start * self.pitch + to_columns.start
            copies.append((source, target, to_rows.stop - to_rows.start, to_columns.stop - to_columns.start))
        for i, j in product(range(vertical.taps), range(horizontal.taps)):
            top, row = divmod(i * vertical.dilation, vertical.stride)
            left, column = divmod(j * horizontal.dilation, horizontal.stride)
            taps.append(starts[row, column] + top * self.pitch + left)
        self.copies, self.taps = np.array(copies, np.int64), np.array(taps, np.int64)


@lru_cache(maxsize=1024)
def layout_of(*slides: Slide) -> Layout | None:
    """None where the stage would be mostly padding, or there are too many axes or taps."""
    if len(slides) > 2:
        return None
    vertical, horizontal = (_SINGLE_ROW, *slides)[-2:]
    for slide in slides:
        if _staged_length(slide) > 2 * slide.count + 64 or slide.stride > slide.size:
            return None
    return Layout(vertical, horizontal) if vertical.taps * horizontal.taps <= _MOST_TAPS else None


def slid(action: str, x: Array, slides: Sequence[Slide], y: Array, weights: Array = _ONES) -> bool:
    """Fills the contiguous `y`, as `_loops.planes.slide` does. False if that cannot, and numpy must."""
    if not (_loops.COMPILED and x.dtype == weights.dtype == np.float32 and x.size and y.size):
        return False
    if (layout := layout_of(*slides)) is None:
        return False
    from fastonnx.reference._kernels._loops.planes import slide

    planes = x.size // layout.plane_size
    loop = partial(slide, layout, action, np.ascontiguousarray(x), np.ascontiguousarray(weights), y)
    each_plane = 4 * layout.stage_size + (action in ("sum", "max")) * layout.rows * layout.pitch * len(layout.taps)
    in_parallel(loop, planes, 4 * y.size + planes * each_plane)
    return True
