"""Large float32 products and convolutions in `_loops.products`, where the processor has what that needs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache, partial
from math import inf, prod
from typing import NamedTuple

import numpy as np

from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._loops.threads import in_parallel
from fastonnx.reference._kernels._planes import Layout, layout_of, slid
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels._sliding import Slide

_DEEPEST_LAYER, _THIN_LAYER, _MOST_THIN_ROWS = 1024, 32, 24
_FEWEST_ROWS, _FEWEST_COLUMNS, _FEWEST_PRODUCTS = 2, 8, 2**18  # Below these BLAS is as fast, and starts sooner.
_PRODUCTS_PER_OPERATION = 3


@cache
def is_available() -> bool:
    if not _loops.COMPILED:
        return False
    from fastonnx.reference._kernels._loops.products import is_supported

    return is_supported()


class Finish(NamedTuple):
    """What is done to a result while it is still in registers: a contiguous array is added, and the sum is clipped."""

    addend: Array | None = None
    low: float = -inf
    high: float = inf


_AS_IT_IS = Finish()


class Product:
    """A stack of products. All is in elements.

    Row `k` of a right matrix starts at `k // len(taps) * down + taps[k % len(taps)]`, and is made of runs that start
    `pitch` apart. That covers a plain matrix, and the windows over a staged image.

    Args:
        steps: Down and across the left matrices, and the right ones. One of the right's is 1.
        origins: For each product, where its left matrix, its right matrix and the bias of its rows start.
    """

    def __init__(
        self, sizes: tuple[int, int, int], steps: Sequence[int], origins: Sequence[Array], image: Layout | None = None
    ) -> None:
        self.rows, self.depth, self.columns = sizes
        self.steps, self.origins = steps, np.stack(np.broadcast_arrays(*origins), -1).reshape(-1, 3).astype(np.int64)
        self.taps = np.zeros(1, np.int64) if image is None else image.taps
        is_one_run = image is None or image.columns == image.pitch
        self.run, self.pitch = (self.columns, 0) if image is None or is_one_run else (image.columns, image.pitch)
        # With few rows the time goes to reading the right matrix, which is fastest along a few of its rows at a time.
        is_thin = self.rows <= _MOST_THIN_ROWS and image is None and steps[3] == 1 and len(self.origins) == 1
        self.lookahead = 128 if is_thin else 16 * steps[2]
        self.panels, layers = -(-self.columns // 64), -(-self.depth // (_THIN_LAYER if is_thin else _DEEPEST_LAYER))
        self.layer = -(-self.depth // (16 * layers)) * 16

    def __call__(self, a: Array, b: Array, bias: Array | None, finish: Finish, y: Array) -> None:
        from fastonnx.reference._kernels._loops.products import multiply

        blocks = len(self.origins) * self.panels * -(-self.rows // 6)
        work = len(self.origins) * (self.rows + 16) * self.depth * self.columns // _PRODUCTS_PER_OPERATION
        in_parallel(partial(multiply, self, a, b, bias, finish, y), blocks, work)


def _suits(y: Array, rows: int, depth: int, columns: int) -> bool:
    is_large = rows >= _FEWEST_ROWS and columns >= _FEWEST_COLUMNS and y.size * depth >= _FEWEST_PRODUCTS
    return is_large and y.dtype == np.float32 and is_available()


def rivals_blas(matrix: Array) -> bool:
    """Whether even its product with a vector is best kept from BLAS, whose threads would then spin against ours."""
    return matrix.size >= _FEWEST_PRODUCTS and matrix.dtype == np.float32 and is_available()


def _origins(shape: Sequence[int], strides: Sequence[int]) -> Array:
    origins = np.zeros((), np.int64)
    for size, stride in zip(shape, strides, strict=True):
        origins = np.add.outer(origins, np.arange(size) * (stride // 4))
    return origins


@lru_cache(maxsize=256)
def _stack(a: tuple[int, ...], a_strides: tuple[int, ...], b: tuple[int, ...], b_strides: tuple[int, ...]) -> Product:
    origins = _origins(a[:-2], a_strides[:-2]), _origins(b[:-2], b_strides[:-2]), _origins((), ())
    return Product((*a[-2:], b[-1]), [stride // 4 for stride in (*a_strides[-2:], *b_strides[-2:])], origins)  # type: ignore[arg-type]


def multiplied(a: Array, b: Array, y: Array) -> bool:
    """Fills the contiguous `y`, which has the shape of `a @ b`. False if that is left to BLAS."""
    (rows, depth), (inner, columns) = a.shape[-2:], b.shape[-2:]
    if not (_suits(y, rows, depth, columns) and depth == inner and a.dtype == b.dtype == y.dtype):
        return False
    b = b if 4 in b.strides[-2:] else np.ascontiguousarray(b)
    _stack(a.shape, a.strides, b.shape, b.strides)(a, b, None, _AS_IT_IS, y)
    return True


@lru_cache(maxsize=256)
def _convolution(batch: int, group: int, maps: int, channels: int, columns: int, image: Layout | None) -> Product:
    """The maps and the channels are those of one group."""
    plane, depth = (columns, channels) if image is None else (image.stage_size, channels * len(image.taps))
    groups, planes = np.arange(group), np.arange(batch * group).reshape(batch, group) * channels
    origins = groups * maps * depth, planes * plane, groups * maps
    return Product((maps, depth, columns), (depth, 1, plane, 1), origins, image)


def convolved(
    x: Array, w: Array, bias: Array | None, slides: Sequence[Slide], y: Array, finish: Finish = _AS_IT_IS
) -> bool:
    """Fills the contiguous `y`. False if that is left to BLAS. The channels of `x` are a multiple of those of `w`."""
    group, columns = x.shape[1] // w.shape[1], prod(y.shape[2:])
    if not (_suits(y, len(w) // group, prod(w.shape[1:]), columns) and len(w) % group == 0 and x.dtype == w.dtype):
        return False
    if bias is not None and (bias.shape, bias.dtype) != (w.shape[:1], w.dtype):
        return False
    if finish.addend is not None and (finish.addend.shape, finish.addend.dtype) != (y.shape, y.dtype):
        return False
    image = None
    if not all(each.is_identity for each in slides):
        if (image := layout_of(*slides)) is None:
            return False
        x, unstaged = empty((*x.shape[:2], image.stage_size), x.dtype), x
        slid("stage", unstaged, slides, x)
    product = _convolution(len(x), group, len(w) // group, w.shape[1], columns, image)
    bias, addend = (None if each is None else np.ascontiguousarray(each) for each in (bias, finish.addend))
    product(np.ascontiguousarray(w), np.ascontiguousarray(x), bias, Finish(addend, *finish[1:]), y)
    return True
