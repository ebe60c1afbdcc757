"""Normalisation, softmax and dropout."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._symbolic import Contradiction, check_broadcasts_to, expect_choice, normalize_axis
from fastonnx.reference._kernels._fusion import fused
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import softmax
from fastonnx.reference._kernels._widening import widened
from fastonnx.reference._kernels.reduction import Axes, mean


def _axes_from(axis: int, x: Array) -> Axes:
    return tuple(range(axis, x.ndim))


def _per_channel(parameter: Array, x: Array) -> Array:
    """Shaped to broadcast along axis 1."""
    shape = x.shape[1 : 1 + parameter.ndim] or (1,)
    return parameter.reshape(*shape, *[1] * (x.ndim - 1 - len(shape))).astype(x.dtype, copy=False)


def _inverse_deviation(deviations: Array, axes: Axes, epsilon: float) -> Array:
    return np.reciprocal(np.sqrt(mean(deviations * deviations, axes) + deviations.dtype.type(epsilon)))


def _standardized(x: Array, axes: Axes, epsilon: float) -> Array:
    deviations = x - mean(x, axes)
    return deviations * _inverse_deviation(deviations, axes, epsilon)


@kernel("BatchNormalization", widen=(0, 3, 4, 3, 4))
def batch_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    running_mean: Array,
    running_variance: Array,
    *,
    opset: int,
    output_count: int,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: bool = False,
) -> tuple[Array, ...]:
    centre, variance, statistics = running_mean, running_variance, []
    if training_mode if opset >= 14 else output_count > 1:
        axes = (0, *_axes_from(1 + scale.ndim, x))
        centre, variance = x.mean(axes).reshape(scale.shape), x.var(axes).reshape(scale.shape)
        statistics = [running_mean * momentum + centre * (1 - momentum)]
        statistics += [running_variance * momentum + variance * (1 - momentum), centre, variance]
    factor = scale / np.sqrt(variance + epsilon)
    y = (x - _per_channel(centre, x)) * _per_channel(factor, x) + _per_channel(bias, x)
    return y, *[each.astype(running_mean.dtype) for each in statistics]


@kernel("InstanceNormalization", widen=True)
def instance_normalization(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    return _standardized(x, _axes_from(2, x), epsilon) * _per_channel(scale, x) + _per_channel(bias, x)


@kernel("GroupNormalization", widen=True)
def group_normalization(x: Array, scale: Array, bias: Array, *, num_groups: int, epsilon: float = 1e-5) -> Array:
    """Before opset 21 the scale and the bias have an element for each group, not for each channel."""
    batch, channels, *sizes = x.shape
    groups = x.reshape(batch, num_groups, channels // num_groups, *sizes)
    scale, bias = [each.reshape(min(each.size, num_groups), -1, *[1] * len(sizes)) for each in (scale, bias)]
    return _scaled(_standardized_groups(groups, epsilon=epsilon), scale, bias).reshape(x.shape)


# Two passes, since the scale varies along a group.
@fused
def _standardized_groups(groups: Array, *, epsilon: float) -> Array:
    return _standardized(groups, _axes_from(2, groups), epsilon)


@fused
def _scaled(x: Array, scale: Array, bias: Array) -> Array:
    return x * scale + bias


@kernel("LayerNormalization", widen=(0, None, None))
def layer_normalization(
    x: Array,
    scale: Array,
    bias: Array | None = None,
    *,
    output_count: int,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = FLOAT.number,
) -> tuple[Array, ...]:
    axes = _axes_from(normalize_axis(axis, x.ndim), x)
    centre = mean(x, axes)
    deviations = x - centre
    factor = _inverse_deviation(deviations, axes, epsilon)
    y = deviations * factor * scale
    y = y if bias is None else y + bias
    if y.shape != x.shape:
        check_broadcasts_to(y.shape, x.shape, "the scaled input")
    return y, *[each.astype(ELEMENT_TYPES[stash_type].dtype) for each in (centre, factor)[: output_count - 1]]


# The second is ONNX Runtime's, which puts it in the default domain.
@kernel("RMSNormalization", "SimplifiedLayerNormalization", widen=(1, None))
def rms_normalization(
    x: Array, scale: Array, *, output_count: int, axis: int = -1, epsilon: float = 1e-5, stash_type: int = FLOAT.number
) -> tuple[Array, ...]:
    check_broadcasts_to(scale.shape, x.shape, "scale {1}")
    factor = _inverse_deviation(x, _axes_from(normalize_axis(axis, x.ndim), x), epsilon)
    y = (x * factor).astype(scale.dtype, copy=False) * scale
    return (y, factor.astype(ELEMENT_TYPES[stash_type].dtype)) if output_count > 1 else (y,)


@kernel("LRN", widen=True)
def local_response_normalization(
    x: Array, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Array:
    squares = x * x
    sums = squares.copy()
    for distance in range(1, min(size // 2 + 1, x.shape[1])):
        sums[:, :-distance] += squares[:, distance:]
        if distance <= (size - 1) // 2:
            sums[:, distance:] += squares[:, :-distance]
    return x / (bias + alpha / size * sums) ** beta


@kernel("MeanVarianceNormalization", widen=True)
def mean_variance_normalization(x: Array, *, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9) -> Array:
    reduced = tuple({normalize_axis(axis, x.ndim) for axis in axes or range(x.ndim)})
    deviations = x - mean(x, reduced)
    return deviations / (np.sqrt(mean(deviations * deviations, reduced)) + x.dtype.type(epsilon))


@kernel("LpNormalization", widen=True)
def lp_normalization(x: Array, *, axis: int = -1, p: int = 2) -> Array:
    expect_choice("p", p, (1, 2))
    norm = np.abs(x).sum(axis, keepdims=True) if p == 1 else np.sqrt((x * x).sum(axis, keepdims=True))
    return np.where(norm == 0, 0, x / norm)


def _log_softmax(x: Array, axes: Axes) -> Array:
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    # The peak's 1 is kept out of the sum, where it would round away the small terms of a confident choice.
    peaks = np.where(shifted == 0, *np.array([1, 0], x.dtype))
    return shifted - np.log1p((np.exp(shifted) - peaks).sum(axes, keepdims=True) + (peaks.sum(axes, keepdims=True) - 1))


def _hardmax(x: Array, axes: Axes) -> Array:
    if x.size == 0:
        return x
    rows = x if len(axes) == 1 else x.reshape(*x.shape[: x.ndim - len(axes)], -1)
    axis = axes[0] if len(axes) == 1 else -1
    y = np.zeros(rows.shape, x.dtype)
    np.put_along_axis(y, rows.argmax(axis, keepdims=True), 1, axis)
    return y.reshape(x.shape)


def _register(op_type: str, normalize: Callable[[Array, Axes], Array]) -> None:
    @kernel(op_type, since=13, widen=True)
    def along_axis(x: Array, *, axis: int = -1) -> Array:
        return normalize(x, (normalize_axis(axis, x.ndim),))

    @kernel(op_type, until=12, widen=True)
    def of_rows(x: Array, *, opset: int, axis: int = 1) -> Array:
        return normalize(x, _axes_from(normalize_axis(axis, x.ndim, inclusive=opset < 11), x))


_register("Softmax", softmax)
_register("LogSoftmax", _log_softmax)
_register("Hardmax", _hardmax)


@kernel("Dropout")
def dropout(
    x: Array, ratio: Array | None = None, training_mode: Array | None = None, *, opset: int, seed: int | None = None
) -> tuple[Array, Array]:
    if training_mode is None or not training_mode.item():
        return x, np.broadcast_to(np.ones((), np.bool_ if opset >= 10 else x.dtype), x.shape)
    share = 0.5 if ratio is None else float(ratio.item())
    if not 0 <= share < 1:
        raise Contradiction("dropout-ratio", f"the ratio {{1}} is {share}, but must be at least 0 and below 1")
    mask = np.asarray(np.random.RandomState(None if seed is None else seed % 2**32).random_sample(x.shape) >= share)
    return (widened(x) * mask / (1 - share)).astype(x.dtype), mask
