"""Makes one step of a Conv, maybe an Add, and a Relu or Clip, which most convolutional networks consist of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf, isnan
from typing import Any

import numpy as np

from fastonnx.reference._engine.fusion import Group
from fastonnx.reference._engine.steps import Step
from fastonnx.reference._kernels._products import Finish, is_available
from fastonnx.reference._kernels.convolution import finished_conv


def with_finished_convs(steps: list[Step], constants: Mapping[Any, Any], wanted: Sequence[object]) -> list[Step]:
    if not (any(_is(step, "Conv") for step in steps) and is_available()):
        return steps
    uses = Counter([*wanted, *[key for step in steps for key in step.reads]])
    makers = {step.writes[0]: step for step in steps if len(step.writes) == 1 and uses[step.writes[0]] == 1}
    replaced: dict[Step, Step | None] = {}
    for step in steps:
        if (bounds := _bounds(step, constants)) and (chain := _chain(step, makers)):
            compute = _FinishedConv(chain, bounds, constants)
            joined = Step(step.node, compute, compute.reads, step.writes)
            joined.is_kernel = False
            replaced |= dict.fromkeys(chain) | {step: joined}
    return [kept for step in steps if (kept := replaced.get(step, step))]


def _is(step: Step | None, op_type: str) -> bool:
    return step is not None and step.is_kernel and step.node.op == op_type and len(step.writes) == 1


def _bounds(step: Step, constants: Mapping[Any, Any]) -> tuple[float, float] | None:
    if _is(step, "Relu") and len(step.reads) == 1:
        return 0, inf
    if not (_is(step, "Clip") and len(step.reads) == 3):
        return None
    bounds: list[Any] = [constants.get(key) for key in step.reads[1:]]
    if not all(isinstance(each, np.ndarray) and each.size == 1 and each.dtype == np.float32 for each in bounds):
        return None
    low, high = (each.item() for each in bounds)
    return None if isnan(low) or isnan(high) else (low, high)


def _chain(last: Step, makers: Mapping[object, Step]) -> list[Step] | None:
    """`makers` has the values that only one step reads."""
    if (before := makers.get(last.reads[0])) is None:
        return None
    if _is(before, "Add") and len(before.reads) == 2:
        convs = [makers[key] for key in before.reads if _is(makers.get(key), "Conv")]
        return [convs[0], before, last] if convs else None
    return [before, last] if _is(before, "Conv") else None


class _FinishedConv:
    def __init__(self, chain: Sequence[Step], bounds: tuple[float, float], constants: Mapping[Any, Any]) -> None:
        conv = chain[0]
        addends = [key for step in chain[1:-1] for key in step.reads if key is not conv.writes[0]]
        self.reads = [*conv.reads, *addends]
        self._apart = Group(chain, constants, set(chain[-1].writes))
        self._apart_reads = list(map(self.reads.index, self._apart.reads))
        self._count, self._bounds, self._attributes = len(conv.reads), bounds, getattr(conv.compute, "keywords", {})

    def __call__(self, *inputs: Any) -> Any:
        with suppress(Exception):  # Run apart, the node that is at fault will say what is wrong.
            finish = Finish(inputs[-1] if len(inputs) > self._count else None, *self._bounds)
            if (y := finished_conv(finish, *inputs[: self._count], **self._attributes)) is not None:
                return y
        return self._apart(*[inputs[position] for position in self._apart_reads])
