"""Normalisation, softmax, dropout, gated activations and losses."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import BOOL, FLOAT
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Shape,
    Tensor,
    at_least,
    check_broadcasts_to,
    differ,
    divide_evenly,
    element_type,
    expect_at_least,
    expect_axis,
    expect_choice,
    expect_count,
    expect_min_rank,
    expect_shape,
    normalize_axis,
)
from fastonnx.shape_inference._rules._registry import rule


def _per_channel(shape: Shape, **parameters: Tensor) -> Shape:
    """Checks the inputs after the first, in order, which must all have this shape."""
    for position, (name, parameter) in enumerate(parameters.items(), 1):
        shape = expect_shape(parameter, shape, "norm-channels", f"for the channels of {{0}}, {name} {{{position}}}")
    return shape


@rule("BatchNormalization")
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    opset: int,
    output_count: int,
    spatial: int = 1,
    training_mode: int = 0,
) -> list[Tensor]:
    if opset >= 14 and output_count > 1 and not training_mode:
        raise Contradiction("output-count", "the running mean and variance are outputs only with training_mode=1")
    expect_min_rank(x, 1, "input {0}")
    shape: Shape | None = (UNKNOWN,) if x.dims is None else x.dims[1:2] or (1,)
    if spatial != 1:
        shape = x.dims[1:] if x.dims and opset >= 7 else scale.dims
    if shape is not None:
        shape = _per_channel(shape, scale=scale, bias=bias, mean=mean, variance=variance)
    return [x.without_value(), *[Tensor(mean.elem_type, shape)] * 4]


@rule("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    _per_channel(x.dims[1:2] if x.dims else (UNKNOWN,), scale=scale, bias=bias)
    return x.without_value()


@rule("GroupNormalization")
def group_normalization(x: Tensor, scale: Tensor, bias: Tensor, *, opset: int, num_groups: int) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    expect_at_least(1, num_groups=num_groups)
    channels = x.dims[1] if x.dims else UNKNOWN
    divide_evenly(channels, num_groups, "norm-groups", "the number of channels of input {0}")
    for parameter, what in ((scale, "scale {1}"), (bias, "bias {2}")):
        if differ(parameter.size, 1):  # The operator's function body broadcasts a single number.
            expect_count(parameter, channels if opset >= 21 else num_groups, "norm-channels", what)
    return x.without_value()


@rule("LayerNormalization")
def layer_normalization(
    x: Tensor, scale: Tensor, bias: Tensor | None = None, *, axis: int = -1, stash_type: int = FLOAT.number
) -> tuple[Tensor, Tensor, Tensor]:
    stashed, dims = element_type("stash_type", stash_type), x.dims
    if dims is not None:
        kept = normalize_axis(axis, len(dims))
        for parameter, what in ((scale, "scale {1}"), (bias, "bias {2}")):
            if parameter is not None and parameter.dims is not None:
                check_broadcasts_to(parameter.dims, dims, what)
        dims = dims[:kept] + (1,) * (len(dims) - kept)
    statistics = Tensor(stashed, dims)
    return x.without_value(), statistics, statistics


# The second is ONNX Runtime's, which puts it in the default domain.
@rule("RMSNormalization", "SimplifiedLayerNormalization")
def rms_normalization(
    x: Tensor, scale: Tensor, *, axis: int = -1, stash_type: int = FLOAT.number
) -> tuple[Tensor, Tensor]:
    y, statistics, _ = layer_normalization(x, scale, axis=axis, stash_type=stash_type)
    return y.with_elem_type(scale.elem_type), statistics


@rule("LRN")
def local_response_normalization(x: Tensor, *, size: int) -> Tensor:
    expect_at_least(1, size=size)
    expect_min_rank(x, 2, "input {0}")
    return x.without_value()


@rule("MeanVarianceNormalization")
def mean_variance_normalization(x: Tensor, *, axes: Sequence[int] = ()) -> Tensor:
    for axis in axes:
        expect_axis(x, axis)
    return x.without_value()


@rule("Hardmax", "LogSoftmax", "Softmax", since=13)
@rule("LpNormalization")
def along_axis(x: Tensor, *, axis: int = -1) -> Tensor:
    expect_axis(x, axis)
    return x.without_value()


@rule("Hardmax", "LogSoftmax", "Softmax", until=12)
def softmax_of_rows(x: Tensor, *, opset: int, axis: int = 1) -> Tensor:
    if x.dims is not None:
        normalize_axis(axis, x.rank, inclusive=opset < 11)
    return x.without_value()


@rule("Dropout")
def dropout(
    x: Tensor, ratio: Tensor | None = None, training_mode: Tensor | None = None, *, opset: int
) -> tuple[Tensor, Tensor]:
    expect_count(ratio, 1, "not-scalar", "ratio {1}")
    expect_count(training_mode, 1, "not-scalar", "training mode {2}")
    return x.without_value(), x.with_elem_type(BOOL.number if opset >= 10 else x.elem_type)


@rule("GeGLU", "SwiGLU")
def gated_unit(gate: Tensor, value: Tensor) -> Tensor:
    if gate.dims is None:
        return Tensor(gate.elem_type or value.elem_type, value.dims)
    return gate.with_shape(*expect_shape(value, gate.dims, "shape-mismatch", "input {1}"))


@rule("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(
    scores: Tensor, labels: Tensor, weights: Tensor | None = None, *, reduction: str = "mean"
) -> tuple[Tensor, Tensor]:
    expect_choice("reduction", reduction, ("none", "sum", "mean"))
    expect_min_rank(scores, 2, "scores {0}")
    samples = labels.dims
    if scores.dims is not None:
        batch, classes, *rest = scores.dims
        samples = expect_shape(labels, (batch, *rest), "loss-labels", "for these scores, labels {1}")
        [weighted] = expect_shape(weights, (UNKNOWN,), "loss-weights", "weights {2}")
        if at_least(classes, weighted + 1):
            raise Contradiction("loss-weights", f"there are {classes} classes, but weights {{2}} has only {weighted}")
    return Tensor(scores.elem_type, samples if reduction == "none" else ()), scores.without_value()
