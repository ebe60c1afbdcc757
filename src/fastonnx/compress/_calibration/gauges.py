"""The statistics that are kept in place of activations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx.compress._calibration.layers import Layer
from fastonnx.compress._rounding import Floats, Inputs, spans
from fastonnx.graph import Node, Value
from fastonnx.reference import NodeRun

_FEWEST_ROWS, _ROWS_FOR_EACH_COLUMN = 16384, 8  # More rows add time and little else.
_FEWEST_ROWS_OF_A_RUN = 64
_ROWS_OF_A_PRODUCT = 512  # Fewer would spend their time reading and writing the sums.
_KEPT_ROWS = 256
_DROPPED_BITS = 18  # Of a float32. That leaves 32 bins for each power of two.
_MOST_COUNTED = 1 << 17
_CODES = 255


class Moments:
    """The mean of a layer's rows, and the sums of their products: the Hessian of its squared error."""

    def __init__(self, layer: Layer, samples: int) -> None:
        self._layer, self.nodes = layer, layer.nodes
        self._most = max(max(_FEWEST_ROWS, _ROWS_FOR_EACH_COLUMN * layer.depth) // samples, _FEWEST_ROWS_OF_A_RUN)
        self._spans = spans(layer.depth) if layer.groups == 1 else []
        self.nbytes = 4 * (sum(len(span) ** 2 for span in self._spans) + _ROWS_OF_A_PRODUCT * layer.depth)
        self._random = np.random.default_rng(0)
        self._pending: list[Floats] = []
        self._products: list[Floats] = []
        self._sums = np.zeros(layer.depth * layer.groups)
        self._count = 0
        self.positions = 0
        """The rows that the nodes multiplied, sampled or not."""

    def see(self, run: NodeRun) -> None:
        if run.inputs[0].size and run.outputs[0].size:
            self.positions += run.outputs[0].size // self._layer.outputs
            rows = self._layer.rows(run.node, run.inputs[0], self._most, self._random)
            self._sums += rows.sum(axis=0)
            self._count += len(rows)
            self._pending += [rows] if self._spans else []
            if sum(map(len, self._pending)) >= _ROWS_OF_A_PRODUCT:
                self._add_pending()

    def take(self) -> Inputs | None:
        """None if the nodes never ran, or read what is not finite. The gauge is empty afterwards."""
        self._add_pending()
        products, self._products = self._products, []
        if (
            not self._count
            or not np.isfinite(self._sums).all()
            or not all(np.isfinite(each).all() for each in products)
        ):
            return None
        means = (self._sums / self._count).astype(np.float32).reshape(self._layer.groups, -1)
        return Inputs.of(means, products, self._count)

    def _add_pending(self) -> None:
        if self._pending:
            rows, self._pending = np.concatenate(self._pending), []
            self._products = self._products or [np.zeros((len(span),) * 2, np.float32) for span in self._spans]
            for span, sums in zip(self._spans, self._products, strict=True):
                part = rows[:, span.start : span.stop]
                sums += part.T @ part


class ChannelSizes:
    """The peak and the mean square of each channel that a layer reads.

    A matrix's rows are quantised each by its own range, so they count alike, whatever their sizes. Some are kept.
    """

    def __init__(self, layer: Layer, samples: int) -> None:
        self._layer, self.nodes = layer, layer.nodes
        self.nbytes = 0 if layer.is_convolution else 4 * _KEPT_ROWS * layer.depth
        self.peaks, self._squares, self._count = np.zeros(layer.channels), np.zeros(layer.channels), 0
        self.rows: list[Floats] = []
        self._kept_of_a_run, self._random = -(-_KEPT_ROWS // samples), np.random.default_rng(0)

    def see(self, run: NodeRun) -> None:
        if not (x := run.inputs[0]).size:
            return
        if self._layer.is_convolution:
            x = x.reshape(*x.shape[:2], -1)
        else:
            rows = self._layer.rows(run.node, x, _KEPT_ROWS, self._random)
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(np.float32).tiny)
            if sum(map(len, self.rows)) < _KEPT_ROWS:
                self.rows.append(np.abs(self._random.permutation(rows)[: self._kept_of_a_run]))
            x = rows.T[None]
        self.peaks = np.maximum(self.peaks, np.maximum(x.max(axis=(0, 2)), -x.min(axis=(0, 2))))
        self._squares += np.einsum("ncp,ncp->c", x, x)
        self._count += x.size // x.shape[1]

    @property
    def mean_squares(self) -> NDArray[np.float64]:
        return self._squares / max(self._count, 1)

    def squared_range(self, factors: NDArray[np.float64]) -> float:
        """Of the values divided by the factors. For a matrix, the mean over its rows."""
        return float(
            np.mean(np.square(((np.concatenate(self.rows) if self.rows else self.peaks) / factors).max(axis=-1)))
        )


class Histogram:
    """Of one float32 value. The bins are the floats' own leading bits, so no range need be known beforehand."""

    nbytes = 8 << (32 - _DROPPED_BITS)

    def __init__(self, value: Value) -> None:
        self.value = value
        reader, self._slot = min(value.uses, key=lambda use: use.node.graph is not value.graph)
        self.nodes = (reader,)
        self._counts: Any = 0
        self._low = self._high = 0.0
        self._random = np.random.default_rng(0)

    def see(self, run: NodeRun) -> None:
        if (flat := run.inputs[self._slot].ravel()).size:
            self._low, self._high = np.minimum(self._low, flat.min()), np.maximum(self._high, flat.max())
            stride = (flat.size // _MOST_COUNTED) | 1
            bins = flat[self._random.integers(stride) :: stride].view(np.uint32) >> _DROPPED_BITS
            self._counts += stride * np.bincount(bins, minlength=self.nbytes // 8)

    def take(self) -> tuple[float, int] | None:
        """The scale and the zero point of the uint8 grid with the least squared error. None if nothing fits one."""
        counts, self._counts = self._counts, 0
        if not 0 < self._high - self._low < np.inf:
            return None
        bins = np.flatnonzero(counts).astype(np.uint32)
        centres = (bins << _DROPPED_BITS | np.uint32(1 << (_DROPPED_BITS - 1))).view(np.float32).astype(np.float64)
        centres, counts = centres.clip(self._low, self._high), counts[bins]
        ends = [float(self._low), float(self._high)]
        shares = np.geomspace(1, 1 / 16, 64)[:, None]
        for side in (1, 0, 1):
            low, high = (ends[0], float(self._high) * shares) if side else (float(self._low) * shares, ends[1])
            step = (high - low) / _CODES
            clipped = centres - np.clip(centres, low, high)
            errors = (np.minimum(centres**2, step**2 / 12) + clipped**2) @ counts
            ends[side] = float(np.ravel(high if side else low)[errors.argmin()])
        scale = max((ends[1] - ends[0]) / _CODES, float(np.finfo(np.float32).tiny))
        return scale, round(-ends[0] / scale)


class Peaks:
    """The largest finite magnitude of each float32 value that a node reads or makes."""

    nbytes = 0

    def __init__(self, node: Node, values: Sequence[Value]) -> None:
        self.nodes = (node,)
        self.peaks = dict.fromkeys(values, 0.0)

    def see(self, run: NodeRun) -> None:
        for value, array in zip((*run.node.inputs, *run.node.outputs), (*run.inputs, *run.outputs), strict=False):
            if value is not None and value in self.peaks and array.size:
                peak = max(array.max(), -array.min())
                if not np.isfinite(peak):
                    peak = np.abs(array[np.isfinite(array)]).max(initial=0)
                self.peaks[value] = max(self.peaks[value], float(peak))
