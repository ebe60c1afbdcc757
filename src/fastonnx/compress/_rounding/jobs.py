"""Converting one tensor of any size, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import FLOAT, FLOAT16, INT4, UINT8, ElementType
from fastonnx._graph import quote
from fastonnx._values import TensorReader
from fastonnx.compress._report import CompressError
from fastonnx.compress._rounding.kernels import Floats, Grid, Loss, fit_grid, quantize, to_float16
from fastonnx.compress._rounding.pipeline import Section, Sink, Task
from fastonnx.graph import Weight

BLOCK_ELEMENTS = 1 << 18  # A block and its temporaries stay in the processor's cache.
# Transposing takes a system call for each row and column of a tile, so tiles are large and about square.
_TILE_ELEMENTS = 1 << 21
_TILE_SIDE = 1536
_LONGEST_WHOLE_ROW = 4096
_MOST_HELD_ELEMENTS = 1 << 22  # Groups that are longer than a block are read twice if they have more than this.
# Outside these magnitudes, a tensor's scales would overflow float16 or keep too few of their bits.
_PEAKS_FOR_FLOAT16_SCALES = (2.0**-10, 2.0**15)
_LONGEST_SHORT_GROUP = 32  # numpy's loops are slow along so few neighbours, and fast across them.
_NIBBLE_SIGN = 8

_Rectangle = tuple[range, range]


class Float16Job:
    """Rounds a float tensor to float16."""

    description = "float16"

    def __init__(self, weight: Weight) -> None:
        self.weight = weight
        self.loss = Loss()
        self.values = Section(FLOAT16, 1, weight.elements)
        self.sections = [self.values]
        self._reader = TensorReader(weight.tensor)

    def tasks(self, sink: Sink) -> Iterator[Task]:
        return (self._convert(part, sink) for part in _split(range(self._reader.size), BLOCK_ELEMENTS))

    def _convert(self, part: range, sink: Sink) -> Task:
        codes, loss = to_float16(self._reader.read(part.start, part.stop))
        if math.isnan(loss.peak) and self._reader.size > 1:  # One NaN by itself is there on purpose.
            raise not_a_number(self.weight, "NaN")
        sink.put(self.values, 0, part.start, codes[None])
        yield len(part), loss


@dataclass(frozen=True)
class Scheme:
    """How a weight is stored as a matrix of codes, in which runs along one axis share a scale."""

    element: ElementType
    shape: tuple[int, int]
    axis: int
    block_size: int | None
    """None for one scale along the whole axis."""
    transposed: bool = False
    """Whether the matrix is the weight's transpose."""
    paired: bool = False
    """Whether a row's halves are the low and the high nibbles of uint8 elements, which Gather accepts."""

    @property
    def span(self) -> int:
        return min(self.block_size or self.shape[self.axis], self.shape[self.axis])

    @property
    def grid_shape(self) -> tuple[int, int]:
        rows, columns = self.shape
        return (rows, -(-columns // self.span)) if self.axis else (-(-rows // self.span), columns)


class QuantizeJob:
    """Turns a weight into codes, scales and, for four bits, zero points."""

    def __init__(self, weight: Weight, scheme: Scheme) -> None:
        self.weight, self.scheme = weight, scheme
        self.loss = Loss()
        rows, columns = scheme.shape
        stored = UINT8 if scheme.paired else scheme.element
        self.codes = Section(stored, rows, columns // 2 if scheme.paired else columns)
        self.scales = Section(FLOAT16 if scheme.block_size else FLOAT, *scheme.grid_shape)
        self.zero_points = Section(stored, *scheme.grid_shape) if scheme.element is INT4 else None
        self._reader = TensorReader(weight.tensor)

    @property
    def description(self) -> str:
        grouping = f"in blocks of {self.scheme.block_size}" if self.scheme.block_size else "per channel"
        return f"{self.scheme.element.text_name} {grouping}"

    @property
    def sections(self) -> Sequence[Section]:
        return [section for section in (self.codes, self.scales, self.zero_points) if section]

    def widen_scales(self) -> bool:
        """After a run: if float16 did not suit the scales, prepare to run again with float32 ones, and say so."""
        low, high = _PEAKS_FOR_FLOAT16_SCALES
        suits = not self.loss.peak or low <= self.loss.peak <= high
        if suits or self.scales.element is FLOAT:
            return False
        self.scales.element, self.loss = FLOAT, Loss()
        return True

    def tasks(self, sink: Sink) -> Iterator[Task]:
        """Each takes whole groups: a tile of them, or else one group's length of the axis as several tiles."""
        scheme, tile = self.scheme, self._tile()
        axis, steps = scheme.axis, list(tile)
        if tile[axis] < scheme.shape[axis]:
            steps[axis] = max(tile[axis] // scheme.span, 1) * scheme.span
        for rows, columns in product(*map(_split, map(range, scheme.shape), steps)):
            yield self._convert(list(product(_split(rows, tile[0]), _split(columns, tile[1]))), sink)

    def _tile(self) -> tuple[int, int]:
        rows, columns = self.scheme.shape
        if not self.scheme.transposed:
            width = min(columns, BLOCK_ELEMENTS)
            return BLOCK_ELEMENTS // width, width
        height = rows if rows <= _LONGEST_WHOLE_ROW else _TILE_SIDE
        width = min(columns, _TILE_ELEMENTS // height // 2 * 2)  # Nibbles are written fastest in pairs.
        return _TILE_ELEMENTS // width, width

    def _convert(self, tiles: list[_Rectangle], sink: Sink) -> Task:
        held = sum(len(rows) * len(columns) for rows, columns in tiles) <= _MOST_HELD_ELEMENTS
        kept, low, high = [], np.array(np.inf, np.float32), np.array(-np.inf, np.float32)
        for tile in tiles:
            groups = self._groups(tile)
            low = np.minimum(low, groups.min(axis=1, keepdims=True))
            high = np.maximum(high, groups.max(axis=1, keepdims=True))
            if held:
                kept.append(groups)
            else:
                yield 0, Loss()
        peak = float(np.maximum(high.max(), -low.min()))
        if not math.isfinite(peak):
            raise not_a_number(self.weight, "NaN" if math.isnan(peak) else "an infinity")
        grid = fit_grid(low, high, self.scheme.element, self.scales.element)
        self._put_grid(grid, tiles[0], sink)
        for tile, groups in zip(tiles, kept if held else map(self._groups, tiles), strict=True):
            codes, loss = quantize(groups, grid, self.scheme.element)
            self._put_codes(codes, tile, sink)
            loss.peak = peak
            yield len(tile[0]) * len(tile[1]), loss

    def _groups(self, tile: _Rectangle) -> Floats:
        """The tile as [groups along the axis, members, the other axis], with zeros to fill the last groups."""
        rows, columns = self.scheme.shape
        values = self._read(tile[1], tile[0], rows).T if self.scheme.transposed else self._read(*tile, columns)
        values = values.T if self.scheme.axis else values
        span = min(self.scheme.span, len(values))
        if span <= _LONGEST_SHORT_GROUP:
            values = np.ascontiguousarray(values)
        if missing := -len(values) % span:
            values = np.pad(values, [(0, missing), (0, 0)])
        return values.reshape(-1, span, values.shape[1])

    def _read(self, rows: range, columns: range, width: int) -> Floats:
        if len(columns) == width:
            flat = self._reader.read(rows.start * width, rows.stop * width)
            return flat.astype(np.float32, copy=False).reshape(-1, width)
        values = np.empty((len(rows), len(columns)), np.float32)
        for index, row in enumerate(rows):
            values[index] = self._reader.read(row * width + columns.start, row * width + columns.stop)
        return values

    def _put_grid(self, grid: Grid, tile: _Rectangle, sink: Sink) -> None:
        corner = [side.start for side in tile]
        corner[self.scheme.axis] //= self.scheme.span
        sink.put(self.scales, corner[0], corner[1], self._upright(grid.scales[:, 0].astype(self.scales.element.dtype)))
        if self.zero_points and grid.zero_points is not None:
            codes = self._signed(grid.zero_points[:, 0].astype(np.uint8))
            sink.put(self.zero_points, corner[0], corner[1], self._upright(codes))

    def _put_codes(self, codes: NDArray[np.uint8], tile: _Rectangle, sink: Sink) -> None:
        matrix = self._upright(self._signed(codes.reshape(-1, codes.shape[2])[: len(tile[self.scheme.axis])]))
        if self.scheme.paired:
            low, high = np.hsplit(matrix, 2)
            matrix = low | high << 4
        sink.put(self.codes, tile[0].start, tile[1].start, matrix)

    def _upright(self, matrix: NDArray[Any]) -> NDArray[Any]:
        return matrix.T if self.scheme.axis else matrix

    def _signed(self, codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Codes and zero points both move down by 8 to be int4."""
        return codes ^ np.uint8(_NIBBLE_SIGN) if self.codes.element is INT4 else codes


def _split(whole: range, step: int) -> Iterator[range]:
    return (whole[start : start + step] for start in range(0, len(whole), step))


def not_a_number(weight: Weight, what: str) -> CompressError:
    return CompressError(
        f"weight {quote(weight.name)} holds {what}. Repair it, or exclude the nodes that read it to keep it as it is."
    )
