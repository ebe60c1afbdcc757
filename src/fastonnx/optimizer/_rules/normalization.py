"""Normalisations that are spelled out. GroupNormalization stays so: ONNX Runtime runs it slower than its nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fastonnx._element_types import FLOAT
from fastonnx.graph import Node, NodeWriter, Value
from fastonnx.optimizer._facts import (
    is_plain,
    made_by,
    normal_axes,
    private_producer,
    same_dims,
    since,
    uniform_number,
)
from fastonnx.optimizer._rules.reshaping import covers
from fastonnx.optimizer._tensors import changed, contents
from fastonnx.rewrite import Match, Replacement, Rule, node_rule

_MOST_SCALE_ELEMENTS = 2**14
_LAYER_SINCE, _RMS_SINCE = 17, 23
_SQUARES: list[Callable[[Any], Any]] = [lambda x: x**2, lambda x: x * x]


def _standardized(square: Callable[[Any], Any]) -> Callable[..., Any]:
    def pattern(op: Any, x: Any, axes: Any, epsilon: Any) -> Any:
        centred = x - op.ReduceMean(x, axes=axes)
        return centred / op.Sqrt(op.ReduceMean(square(centred), axes=axes) + epsilon)

    return pattern


def _by_root_mean_square(square: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda op, x, axes, epsilon: x / op.Sqrt(op.ReduceMean(square(x), axes=axes) + epsilon)


def _trailing_axes(x: Value, axes: Any, epsilon: Value, match: Match) -> int | None:
    """How many last axes are normalised, if the pattern is one that a fused operator computes."""
    rank = x.rank
    found = normal_axes(axes, rank) if isinstance(axes, tuple) and rank else None
    if not found or not rank or sorted(found) != list(range(rank - len(found), rank)):
        return None
    is_number = epsilon.tensor is not None and covers([[1] * rank], epsilon.shape)
    # The operators compute in float32, which would be less than doubles ask for, and more than halves do.
    return len(found) if is_number and x.elem_type == FLOAT.number and match.is_exclusive else None


def layer_normalization(op: NodeWriter, x: Value, axes: Any, epsilon: Value, match: Match) -> Replacement:
    """LayerNormalization, or InstanceNormalization where the means are over an image."""
    count, dims = _trailing_axes(x, axes, epsilon, match), x.shape
    if count is None or dims is None:
        return None
    number = uniform_number(epsilon)
    if op.graph.opset() >= _LAYER_SINCE and _is_fixed(dims[-count:]):
        return op.LayerNormalization(x, _filled(op, dims[-count:], 1), axis=-count, epsilon=number)
    if len(dims) - count == 2 and _is_fixed(dims[1:2]):
        return op.InstanceNormalization(x, _filled(op, dims[1:2], 1), _filled(op, dims[1:2], 0), epsilon=number)
    return None


def rms_normalization(op: NodeWriter, x: Value, axes: Any, epsilon: Value, match: Match) -> Replacement:
    """RMSNormalization."""
    count, dims = _trailing_axes(x, axes, epsilon, match), x.shape
    if count is None or dims is None or not _is_fixed(dims[-count:]):
        return None
    return op.RMSNormalization(x, _filled(op, dims[-count:], 1), axis=-count, epsilon=uniform_number(epsilon))


def _is_fixed(dims: Any) -> bool:
    return all(isinstance(dim, int) and dim > 0 for dim in dims) and np.prod(dims) <= _MOST_SCALE_ELEMENTS


def _filled(op: NodeWriter, dims: Any, number: int) -> Value:
    return op.constant(np.full(dims, number, np.float32), hint="ones" if number else "zeros")


_NORMALIZATIONS = ("InstanceNormalization", "LayerNormalization", "RMSNormalization")


@node_rule("Mul", "Add", condition=lambda node: any(made_by(value, *_NORMALIZATIONS) for value in node.inputs))
def gain_or_bias(op: NodeWriter, node: Node) -> Replacement:
    """A gain or a bias joins a normalisation that has none yet."""
    for slot in (0, 1):
        norm, given = private_producer(node, slot, *_NORMALIZATIONS), node.required_input(1 - slot)
        if (
            norm is None
            or not is_plain(norm)
            or any(norm.outputs[1:])
            or (norm.op, node.op) == ("RMSNormalization", "Add")
        ):
            continue
        x, gain, bias = map(norm.input, range(3))
        fitted = _as_parameter(op, norm, given) if bias is None or _holds_only(bias, 0) else None
        if fitted is not None and (node.op == "Add" or _holds_only(gain, 1)):
            inputs = (x, gain, fitted) if node.op == "Add" else (x, fitted, bias)
            return op.call(norm.op, *inputs, **norm.given_attributes)
    return None


def _holds_only(value: Value | None, number: int) -> bool:
    return value is not None and value.tensor is not None and bool((contents(value) == number).all())


def _as_parameter(op: NodeWriter, norm: Node, given: Value) -> Value | None:
    """The operand in the shape of the normalisation's gain, if it varies along just those axes."""
    rank, wanted, dims = norm.output.rank, norm.required_input(1).shape, given.shape
    if rank is None or wanted is None or dims is None or given.elem_type != norm.required_input(1).elem_type:
        return None
    aligned = [*wanted, *[1] * (rank - 2)] if norm.op == "InstanceNormalization" else list(wanted)
    if len(dims) > rank or not same_dims([*[1] * (rank - len(dims)), *dims], [*[1] * (rank - len(aligned)), *aligned]):
        return None
    if same_dims(dims, wanted):
        return given
    return changed(op, given, contents(given).reshape(wanted), "") if given.tensor is not None else None  # type: ignore[arg-type]


RULES = [
    *[Rule(_standardized(each), layer_normalization, name="layer_normalization") for each in _SQUARES],
    *[
        Rule(_by_root_mean_square(each), rms_normalization, name="rms_normalization", opsets=since(_RMS_SINCE))
        for each in _SQUARES
    ],
    gain_or_bias,
]
