"""Which weights are quantised, and to what: the plan's, less those whose contents forbid it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import ml_dtypes

from fastonnx._element_types import ELEMENT_TYPES, INT4, INT8, ElementType
from fastonnx.analysis import PlannedWeight, label, quantization_plan
from fastonnx.compress._conversion import OVER_BUDGET, Level, Levels, weight_numbers
from fastonnx.compress._report import QUANTIZED_ALREADY, CompressError, KeptNodes, group_by_reason
from fastonnx.compress._tables import LARGEST_EMBEDDED, NO_EMBEDDING, is_embedding
from fastonnx.compress._weights.layout import Layout, is_look_up, lay_out, types_on_the_way
from fastonnx.graph import Model, Weight

_EXTREME = "its weight is so large that rounding could make it infinite"
_INT8_RESOLUTION = 1 / 256
# Tables of positions and the like touch every token and weigh little. Below this share of the weights they get int8.
_SMALL_TABLE_SHARE = 0.05


class Request(NamedTuple):
    element: ElementType
    block_size: int | None
    exclude: Sequence[str]
    is_calibrated: bool = False
    integers: bool = False
    """Whether activations are quantised too, where that is faster."""


class Choice:
    """Raises `CompressError` if no weight qualifies."""

    def __init__(self, model: Model, request: Request, levels: Levels) -> None:
        self._plan = plan = quantization_plan(model, exclude=request.exclude, depthwise=request.integers)
        self.request, self._numbers = request, weight_numbers(model)
        tables = (planned.weight for planned in plan.weights if _is_table(planned))
        self._spared = {table: NO_EMBEDDING for table in tables if not is_embedding(table, _INT8_RESOLUTION)}
        total = sum(planned.weight.elements for planned in plan.weights)
        self.layouts: list[Layout] = []
        for planned in plan.weights:
            level = levels.get(self.number(planned), Level.ASKED)
            if level is Level.KEPT:
                self._spared[planned.weight] = OVER_BUDGET
            elif planned.weight not in self._spared:
                is_small = any(map(is_look_up, planned.uses)) and planned.weight.elements < _SMALL_TABLE_SHARE * total
                # Feedback would round a tied table for the product at the cost of its rows as embeddings.
                is_tied = request.is_calibrated and any(map(is_look_up, planned.uses)) and not _is_table(planned)
                needs_int8 = level is Level.INT8 or ((is_small or is_tied) and request.element is INT4)
                element = INT8 if needs_int8 else request.element
                self.layouts.append(lay_out(planned, element, request.block_size))
        self._require_some()

    def number(self, planned: PlannedWeight) -> int:
        assert planned.weight.value is not None
        return self._numbers[planned.weight.value]

    def keep_extreme_weights(self) -> None:
        """Once the jobs have run, the largest value of each weight is known."""
        for layout in self.layouts:
            planned, peak = layout.planned, layout.job.loss.peak
            types = {each for use in planned.uses for each in types_on_the_way(planned.weight, use)}
            floats = (ELEMENT_TYPES[each].dtype for each in types if each in ELEMENT_TYPES)
            if _is_table(planned) and peak >= LARGEST_EMBEDDED:
                self._spared[planned.weight] = NO_EMBEDDING
            elif any(peak > float(ml_dtypes.finfo(dtype).max) / 2 for dtype in floats):
                self._spared[planned.weight] = _EXTREME
        self.layouts = [layout for layout in self.layouts if layout.planned.weight not in self._spared]
        self._require_some()

    def kept_nodes(self) -> list[KeptNodes]:
        reasons = (
            (self._why_spared(decision.weights) if decision.quantize else decision.reason, decision.node)
            for decision in self._plan.decisions
            if decision.weights and decision.code != "other-operator"
        )
        return group_by_reason((reason, label(node)) for reason, node in reasons if reason)

    def _why_spared(self, weights: Sequence[Weight]) -> str | None:
        return self._spared[weights[0]] if all(weight in self._spared for weight in weights) else None

    def _require_some(self) -> None:
        if self.layouts:
            return
        codes = {decision.code: decision for decision in self._plan.decisions}
        if "already-quantized" in codes:
            raise CompressError(QUANTIZED_ALREADY)
        if "excluded" in codes:
            raise CompressError("nothing is left to quantise once the excluded nodes are kept")
        cause = "no MatMul, Gemm, Conv or Gather reads a float weight that is large enough"
        for planned in self._plan.weights[:1]:
            cause = f"{planned.uses[0].node} is kept because {self._spared[planned.weight]}"
        if "exact" in codes:
            cause = f"{codes['exact'].node} is kept because {codes['exact'].reason}"
        raise CompressError(f"it has nothing to quantise: {cause}")


def _is_table(planned: PlannedWeight) -> bool:
    """One that a product reads too is a tied embedding."""
    return all(map(is_look_up, planned.uses))
