"""Finding the steps whose results float16 would spoil. It has 11 bits, and holds 6e-5 to 65504 with all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from fastonnx import op_types
from fastonnx._proto import TensorProto
from fastonnx._values import TensorReader
from fastonnx.analysis._exclusion import EXCLUDED
from fastonnx.analysis._weights import Weight
from fastonnx.compress import _operators as operators
from fastonnx.compress._dataflow import Dataflow, Step, Value
from fastonnx.compress._kernels import FLOAT16_LARGEST, FLOAT16_SMALLEST_NORMAL
from fastonnx.compress._operators import is_light, is_move

_DIGITS = "it computes sizes, indices, positions or angles, which need more digits"
_RANGE = "its values can be too large or too small for float16"
_MASK = "it applies an attention mask that float16 cannot hold"

_NEEDS_EXACT_INPUTS = {"Ceil", "Floor", "Mod", "NonMaxSuppression", "OneHot", "Range", "Round"}
_NEEDS_EXACT_INPUTS |= {operators.EXACT, operators.TO_INTEGER}
_PERIODIC = {"Cos", "Sin", "Tan"}
_UNBOUNDED = {"Cosh", "CumProd", "CumSum", "Det", "DFT", "Exp", "Pow", "Reciprocal", "Sinh", "STFT"}
_UNBOUNDED |= {"ReduceL1", "ReduceL2", "ReduceProd", "ReduceSum", "ReduceSumSquare"}
_ACCUMULATING = {
    "ReduceMean",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "NegativeLogLikelihoodLoss",
    "SoftmaxCrossEntropyLoss",
}
_BOUNDED = {"Atan", "Erf", "HardSigmoid", "Log", "LogSoftmax", "Sigmoid", "Sign", "Softmax", "Softsign", "Tanh"}
_BOUNDED |= _PERIODIC
_LIMITING = {"Clip", "Max", "Min"}
_MASK_ARITHMETIC = {"Add", "Div", "Mul", "Neg", "Sub", "Sum", *_LIMITING}

_LARGEST_SAFE_MASK = 2.0**14  # A few of them and a score still add up to a finite float16.
_MOST_ELEMENTS_OF_A_PARAMETER = 1024
_DEFAULT_EPSILON = 1e-5
_SMALLEST_SAFE_VARIANCE = 2.0**-18  # With its epsilon. Below it, float16's steps of 2**-24 change it by 1% or more.


def keep_fragile_steps(flow: Dataflow) -> list[Value]:
    """Mark the steps that stay in float32 for their numerics. Returns the constants that are too large for float16."""
    _keep_weights_of_excluded(flow)
    _keep_exact(flow)
    _keep_integral(flow)
    masks, masked = _keep_masks(flow)
    large, small = _extreme_scalars(flow)
    _keep_wide(flow, [*masked, *large, *small])
    return list(dict.fromkeys(value for value in [*masks, *large] if value.weight))


def _keep(step: Step | None, reason: str) -> None:
    if step and step.op not in (operators.INPUT, operators.OUTPUT):
        step.single = step.single or reason


def _upstream(starts: Iterable[Value], passes: Callable[[Step], bool]) -> dict[Value, None]:
    """The starts, and all that reaches them through steps that pass."""
    found = dict.fromkeys(starts)
    pending, seen = list(found), set()
    while pending:
        maker = pending.pop().maker
        if maker and maker not in seen and passes(maker):
            seen.add(maker)
            pending += [value for value in maker.reads if value not in found]
            found.update(dict.fromkeys(maker.reads))
    return found


def _downstream(starts: Iterable[Value], passes: Callable[[Step], bool]) -> dict[Value, None]:
    """The starts, and all that they reach through steps that pass."""
    found = dict.fromkeys(starts)
    pending, seen = list(found), set()
    while pending:
        for port in pending.pop().ports:
            if port.step not in seen:
                seen.add(port.step)
                if passes(port.step):
                    pending += [value for value in port.step.writes if value not in found]
                    found.update(dict.fromkeys(port.step.writes))
    return found


def _keep_upstream(flow: Dataflow, needs: Callable[[Step], bool], passes: Callable[[Step], bool], reason: str) -> None:
    def keep(step: Step) -> bool:
        if kept := passes(step):
            _keep(step, reason)
        return kept

    needy = [step for step in flow.steps if needs(step)]
    for step in needy:
        _keep(step, reason)
    _upstream((value for step in needy for value in step.reads), keep)


def _is_matrix(weight: Weight | None) -> bool:
    return weight is not None and sum(size > 1 for size in weight.shape) > 1


def _reads_weights(step: Step) -> bool:
    """Such a step goes to float16 whatever is around it: that is the point of the conversion."""
    sources = (value.source for value in step.reads)
    return any(source and source.elements > _MOST_ELEMENTS_OF_A_PARAMETER and _is_matrix(source) for source in sources)


def _keep_weights_of_excluded(flow: Dataflow) -> None:
    def relays_a_weight(step: Step) -> bool:
        return step.op == operators.BOUNDARY or any(value.source for value in step.writes)

    _keep_upstream(flow, lambda step: step.single == EXCLUDED, relays_a_weight, EXCLUDED)


def _keep_exact(flow: Dataflow) -> None:
    """What is rounded to an integer, compared with a tree's thresholds or used as an angle."""

    def is_light_work(step: Step) -> bool:
        return is_light(step.op) and not _reads_weights(step)

    _keep_upstream(flow, lambda step: step.op in _NEEDS_EXACT_INPUTS, is_light_work, _DIGITS)
    _keep_upstream(flow, lambda step: step.op.startswith("ai.onnx.ml."), lambda step: not _reads_weights(step), _DIGITS)
    _keep_upstream(
        flow,
        lambda step: step.op in _PERIODIC,
        lambda step: is_light_work(step) and (is_move(step.op) or step.op in ("Mul", "Div")),
        _DIGITS,
    )


def _keep_integral(flow: Dataflow) -> None:
    """What is computed from integers and small constants alone, such as shapes and rotary embeddings."""
    pending = [value for step in flow.steps if step.op in (operators.FROM_INTEGER, "Range") for value in step.writes]
    waiting: dict[Step, int] = {}
    while pending:
        for port in pending.pop().ports:
            step = port.step
            if step not in waiting:
                waiting[step] = sum(not read.source or _is_matrix(read.source) for read in step.reads)
            waiting[step] -= 1
            if waiting[step] == 0 and step.op != operators.FROM_INTEGER:
                for kept in (step, *(read.maker for read in step.reads)):
                    _keep(kept, _DIGITS)
                pending += step.writes


def _keep_masks(flow: Dataflow) -> tuple[list[Value], list[Value]]:
    """From each mask to the Softmax that it ends in. Returns the masks, and all the values that hold one.

    A saturated mask would overflow when a score or a second mask is added to it, and a full row of that gives NaN.
    """

    def carries(step: Step) -> bool:
        return is_move(step.op) or step.op in _MASK_ARITHMETIC

    def keep(step: Step) -> bool:
        if on_the_way := carries(step) and any(value in scores for value in step.writes):
            _keep(step, _MASK)
        return on_the_way

    scores = _upstream((step.mask for step in flow.steps if step.mask), carries)
    masks = [value for value in scores if _peak(value) > _LARGEST_SAFE_MASK]
    fed = [value for value in scores if value.maker and value.maker.op == operators.INPUT and value.maker.single]
    masked = _downstream(masks + fed, keep)
    for value in masks:
        _keep(value.maker, _MASK)
    for step in flow.steps:
        if step.mask in masked:
            _keep(step, _MASK)
    return masks, list(_downstream(masks, keep))


def _extreme_scalars(flow: Dataflow) -> tuple[list[Value], list[Value]]:
    """Those that are too large, except limits, which mean as much saturated; and those too small, such as epsilons."""
    peaks = {value: _peak(value) for value in flow.values if not value.weight or value.weight.elements == 1}
    large = [
        value
        for value, peak in peaks.items()
        if peak > FLOAT16_LARGEST and not (value.weight and all(port.step.op in _LIMITING for port in value.ports))
    ]
    small = [value for value, peak in peaks.items() if 0 < peak < FLOAT16_SMALLEST_NORMAL]
    return large, small + [value for value in flow.values if _repeats_a_small_scalar(value.weight)]


def _repeats_a_small_scalar(weight: Weight | None) -> bool:
    """Constant folding broadcasts an epsilon to the shape of what it is added to."""
    if weight is None or not 1 < weight.elements <= _MOST_ELEMENTS_OF_A_PARAMETER:
        return False
    values = TensorReader(weight.tensor).whole().ravel()
    return bool(0 < abs(values[0]) < FLOAT16_SMALLEST_NORMAL and (values == values[0]).all())


def _keep_wide(flow: Dataflow, extreme: list[Value]) -> None:
    """From each value that may be out of range to the step that brings it back, as a normalisation's Div does."""
    wide = extreme + [value for value in flow.values if value.is_size]
    for step in flow.steps:
        is_square = step.op == "Mul" and len(step.reads) == 2 and step.reads[0] is step.reads[1]
        if step.op in _UNBOUNDED or is_square:
            wide += step.writes
        elif step.op in _ACCUMULATING or _has_extreme_statistics(step):
            _keep(step, _RANGE)

    def spreads(step: Step) -> bool:
        normalizes = op_types.is_normalization_op(step.op)
        if _reads_weights(step) or not (is_light(step.op) or normalizes):
            return False
        _keep(step, _RANGE)
        rescales = step.op in ("Mul", "Div") and len({value for value in step.reads if not value.source}) == 2
        return not (normalizes or rescales or step.op in _BOUNDED)

    for value in wide:
        _keep(value.maker, _RANGE)
    _downstream(wide, spreads)


def _has_extreme_statistics(step: Step) -> bool:
    if step.op != "BatchNormalization" or not step.reads:
        return False
    epsilon = next((each.f for each in step.node.attribute if each.name == "epsilon"), _DEFAULT_EPSILON)
    if variance := step.reads[-1].source:
        blocks = TensorReader(variance.tensor).blocks()
        if any(block.min(initial=1) + epsilon < _SMALLEST_SAFE_VARIANCE for block in blocks):
            return True
    return any(_peak(value) > FLOAT16_LARGEST for value in step.reads)


def _peak(value: Value) -> float:
    """The largest finite magnitude in a constant; 0 for any other value."""
    tensors: list[TensorProto] = [value.weight.tensor] if value.weight else []
    if value.maker and value.maker.op == "ConstantOfShape":
        tensors = [attribute.t for attribute in value.maker.node.attribute if attribute.name == "value"]
    blocks = (block for tensor in tensors for block in TensorReader(tensor).blocks())
    return max((float(np.abs(block[np.isfinite(block)]).max(initial=0)) for block in blocks), default=0.0)
