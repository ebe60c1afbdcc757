"""Rounding a layer's weights so that its outputs change little, which is not the same as each weight changing little.

The weights of an output are rounded one by one, and those that remain make up for the errors so far, as far as their
inputs are correlated. That is GPTQ (Frantar et al., 2022), in the form that Chee et al. (2023) call LDLQ, which needs
one Cholesky factor and no inverse.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import FLOAT8E4M3FN
from fastonnx._values import saturate_cast
from fastonnx.compress._rounding.jobs import BLOCK_ELEMENTS, QuantizeJob, Scheme, not_a_number
from fastonnx.compress._rounding.kernels import Floats, Grid, Loss, fit_grid, quantize
from fastonnx.compress._rounding.pipeline import Sink, Task
from fastonnx.graph import Weight

_LONGEST_SPAN = 3072  # Inputs further apart count as unrelated, which bounds the memory for any width.
_TILE_ELEMENTS = 1 << 21
_BATCH = 48  # Rows whose errors are passed on in one product.
# The correlations are trusted less if they come from few rows, and no input is taken to be always zero.
_LEAST_DAMPING, _DAMPING_FOR_FEW_ROWS, _LEAST_SQUARE = 0.01, 0.1, 0.01
_CLIPPINGS = {4: (1.0, 0.95, 0.9, 0.85, 0.8, 0.7), 8: (1.0, 0.9, 0.8, 0.65, 0.5)}
_OFF_CENTRE = 4
_INT8_LARGEST, _NIBBLE_LARGEST = 127, 15
_LARGEST_PAIR = 128  # 255 times this fits the int16 in which x86 without VNNI adds two neighbouring products.


def spans(depth: int) -> list[range]:
    """The runs of a layer's inputs whose correlations are kept."""
    length = -(-depth // -(-depth // _LONGEST_SPAN))
    return [range(start, min(start + length, depth)) for start in range(0, depth, length)]


class Inputs(NamedTuple):
    """What a layer's rows are like."""

    means: Floats
    """For each group of a convolution."""
    feedback: list[tuple[NDArray[np.intp], Floats]]
    """For each span: its inputs, the largest last, and how much each takes over of the errors of those after it."""
    importance: Floats | None
    """What an error in each input's weight costs once the others have made up for it."""
    is_off_centre: bool = False
    """Whether taking the means away would about halve the range of a row."""

    @classmethod
    def of(cls, means: Floats, products: Sequence[Floats], rows: int) -> Inputs:
        """From the sums of the products of `rows` rows, for each of the `spans`."""
        squares = np.concatenate([np.zeros(0), *(each.diagonal() for each in products)])
        if not squares.any():
            return cls(means, [], None)
        typical, importance, feedback = np.median(squares[squares > 0]), np.empty(len(squares), np.float32), []
        for span, sums in zip(spans(len(squares)), products, strict=True):
            order = np.argsort(sums.diagonal(), kind="stable")
            hessian = sums[np.ix_(order, order)] / np.float32(typical)
            damping = _LEAST_DAMPING + _DAMPING_FOR_FEW_ROWS * len(span) / rows
            np.fill_diagonal(hessian, hessian.diagonal() * (1 + damping) + _LEAST_SQUARE)
            factor: Any = np.linalg.cholesky(hessian)
            importance[order + span.start] = factor.diagonal() ** 2
            feedback.append((order + span.start, np.ascontiguousarray((factor / factor.diagonal()).T)))
        variances = squares / rows - np.square(means[0], dtype=np.float64)
        return cls(means, feedback, importance, bool(squares.max() / rows > _OFF_CENTRE * variances.max()))


class FittedJob(QuantizeJob):
    """Chooses each grid by the error in the output, rounds with feedback, and finds the mean error that remains.

    Args:
        partner: For an integer product: how many rows apart the weights are that a processor adds as a pair.
        least_scales: For each output.
    """

    def __init__(
        self, weight: Weight, scheme: Scheme, inputs: Inputs, partner: int = 0, least_scales: Floats | None = None
    ) -> None:
        super().__init__(weight, scheme)
        self.inputs: Inputs | None = inputs
        """Clear it once the job has run."""
        self._partner, self._least_scales = partner, least_scales
        self._depth, outputs = scheme.shape[scheme.axis], scheme.shape[1 - scheme.axis]
        self.shortfall = np.zeros(outputs, np.float32)
        """What each output loses on average, for its bias to make up."""
        self.centre = inputs.means[0] if inputs.is_off_centre else None
        """What to take from a row before it is quantised."""
        self.mean_outputs = np.zeros(outputs, np.float32)
        """Of the rounded weights. They make up for the centre."""

    def tasks(self, sink: Sink) -> Iterator[Task]:
        outputs, width = range(len(self.shortfall)), max(_TILE_ELEMENTS // self._depth // 2, 1) * 2
        return (self._fit(outputs[start : start + width], sink) for start in outputs[::width])

    def _fit(self, outputs: range, sink: Sink) -> Task:
        assert self.inputs is not None
        tile = (outputs, range(self._depth)) if self.scheme.axis else (range(self._depth), outputs)
        groups = np.ascontiguousarray(self._groups(tile))
        peak = float(np.maximum(groups.max(), -groups.min()))
        if not math.isfinite(peak):
            raise not_a_number(self.weight, "NaN" if math.isnan(peak) else "an infinity")
        grid = self._best_grid(groups, outputs)
        steps = self._nearest(groups / grid.scales, *self._bounds(grid))
        for order, shares in self.inputs.feedback:
            self._round_with_feedback(groups, grid, order, shares, steps.reshape(-1, len(outputs)))
        steps *= grid.scales
        self._put_grid(grid, tile, sink)
        self._put_codes(quantize(steps, grid, self.scheme.element)[0], tile, sink)
        errors = (groups - steps).reshape(-1, len(outputs))[: self._depth]
        means = self.inputs.means[np.array(outputs) * len(self.inputs.means) // len(self.shortfall)]
        self.shortfall[outputs.start : outputs.stop] = np.einsum("nk,kn->n", means, errors)
        rounded = steps.reshape(-1, len(outputs))[: self._depth]
        self.mean_outputs[outputs.start : outputs.stop] = np.einsum("nk,kn->n", means, rounded)
        yield errors.size, Loss(_sum_of_squares(errors), _sum_of_squares(groups), peak)

    def _best_grid(self, groups: Floats, outputs: range) -> Grid:
        assert self.inputs is not None
        low, high = groups.min(axis=1, keepdims=True), groups.max(axis=1, keepdims=True)
        if self._partner:
            high = np.maximum(high, np.abs(self._pairs(groups).sum(axis=1)).max(axis=(0, 1)))
        least = 0 if self._least_scales is None else self._least_scales[outputs.start : outputs.stop]
        shares: Any = np.float32(1)

        def grid_for(share: Any) -> Grid:
            grid = fit_grid(low * share, high * share, self.scheme.element, self.scales.element)
            return grid._replace(scales=np.maximum(grid.scales, least))

        if self.inputs.importance is not None and self.scheme.element is not FLOAT8E4M3FN:
            clippings = np.array(_CLIPPINGS[self.scheme.element.bits], np.float32)
            errors = [self._error(groups, grid_for(share), self.inputs.importance) for share in clippings]
            shares = clippings[np.argmin(errors, axis=0)]
        return grid_for(shares)

    def _error(self, groups: Floats, grid: Grid, importance: Floats) -> NDArray[Any]:
        """What the grid costs each group of each output."""
        importance = np.pad(importance, (0, groups.shape[0] * groups.shape[1] - len(importance)))
        importance = importance.reshape(len(groups), 1, -1)
        errors = np.empty_like(grid.scales)
        low, high = self._bounds(grid)
        height = max(BLOCK_ELEMENTS // groups[0].size, 1)
        for part in (slice(start, start + height) for start in range(0, len(groups), height)):
            steps = groups[part] / grid.scales[part]
            changes = steps - self._nearest(steps.copy(), low[part], high[part])
            errors[part] = importance[part] @ np.square(changes, out=changes)
        if self._partner:
            excess = np.maximum(np.abs(self._pairs(steps).sum(axis=1)) - _LARGEST_PAIR, 0)
            errors += np.tensordot(self._pairs(importance[0].T).min(axis=1)[..., 0], np.square(excess), 2)
        return errors * np.square(grid.scales, dtype=np.float64)

    def _round_with_feedback(
        self, groups: Floats, grid: Grid, order: NDArray[np.intp], shares: Floats, steps: Floats
    ) -> None:
        weights = groups.reshape(steps.shape)[order]
        errors = np.empty_like(weights)
        scales, (lows, highs) = grid.scales[:, 0], (bound[:, 0] for bound in self._bounds(grid))
        rows, span, partner = order.tolist(), groups.shape[1], self._partner
        steps[order] = 0
        for stop in range(len(rows), 0, -_BATCH):
            start = max(stop - _BATCH, 0)
            targets = weights[start:stop] + shares[start:stop, stop:] @ errors[stop:]
            for place in range(stop - 1, start - 1, -1):
                row = rows[place]
                target = targets[place - start] + shares[place, place + 1 : stop] @ errors[place + 1 : stop]
                scale, low, high = scales[row // span], lows[row // span], highs[row // span]
                if partner:
                    other = steps[row - partner if row // partner % 2 else row + partner]
                    low, high = np.maximum(low, -_LARGEST_PAIR - other), np.minimum(high, _LARGEST_PAIR - other)
                target /= scale
                steps[row] = target = self._nearest(target, low, high)
                np.subtract(weights[place], target * scale, out=errors[place])

    def _bounds(self, grid: Grid) -> tuple[Floats, Floats]:
        """The least and the greatest number of steps from zero."""
        if grid.zero_points is not None:
            return -grid.zero_points, _NIBBLE_LARGEST - grid.zero_points
        return np.full_like(grid.scales, -_INT8_LARGEST), np.full_like(grid.scales, _INT8_LARGEST)

    def _nearest(self, steps: Floats, low: Floats, high: Floats) -> Floats:
        """It may overwrite the steps."""
        if self.scheme.element is FLOAT8E4M3FN:
            return saturate_cast(steps, FLOAT8E4M3FN.dtype).astype(np.float32)
        np.minimum(np.maximum(np.rint(steps, out=steps), low, out=steps), high, out=steps)
        return steps

    def _pairs(self, rows: Floats) -> Floats:
        return rows.reshape(-1, 2, self._partner, rows.shape[-1])


def _sum_of_squares(values: Floats) -> float:
    return float(np.square(values).sum(dtype=np.float64))
