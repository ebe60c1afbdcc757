"""Classification losses."""

from collections.abc import Sequence

from fastonnx._bodies.activations import log_softmax
from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    narrowed,
    widened,
)
from fastonnx._bodies.writer import BodyWriter, require
from fastonnx._element_types import INT64
from fastonnx.graph import Value

_REDUCTIONS = (b"none", b"sum", b"mean")


@defines("NegativeLogLikelihoodLoss")
def negative_log_likelihood_loss(
    op: BodyWriter, x: Value, target: Value, weight: Value | None = None, *, ignore_index: int | None, reduction: bytes
) -> Value:
    require(reduction in _REDUCTIONS)
    classes = op.cast(target, INT64)
    ignored = None if ignore_index is None else op.Equal(classes, ignore_index)
    if ignored is not None:
        classes = op.Where(ignored, 0, classes)
    losses = -op.Squeeze(op.GatherElements(widened(op, x), op.Unsqueeze(classes, axes=[1]), axis=1), axes=[1])
    weights = None if weight is None else op.Gather(widened(op, weight), classes)
    if weights is not None:
        losses = losses * weights
    if ignored is not None:
        # A weight of zero would not do: the loss that it multiplies may be infinite.
        losses = op.Where(ignored, 0, losses)
        weights = op.like(op.Not(ignored), losses) if weights is None else op.Where(ignored, 0, weights)
    if reduction == b"sum":
        losses = op.ReduceSum(losses, keepdims=0)
    elif reduction == b"mean" and weights is None:
        losses = op.ReduceMean(losses, keepdims=0)
    elif reduction == b"mean":
        losses = op.ReduceSum(losses, keepdims=0) / op.ReduceSum(weights, keepdims=0)
    return narrowed(op, losses, x)


@defines("SoftmaxCrossEntropyLoss")
def softmax_cross_entropy_loss(
    op: BodyWriter, x: Value, labels: Value, weights: Value | None = None, *, ignore_index: int | None, reduction: bytes
) -> Sequence[Value]:
    require(reduction in _REDUCTIONS)
    log_prob = log_softmax(op, widened(op, x), axis=1)
    wide_weights = None if weights is None else widened(op, weights)
    loss = op.NegativeLogLikelihoodLoss(log_prob, labels, wide_weights, ignore_index=ignore_index, reduction=reduction)
    return narrowed(op, loss, x), narrowed(op, log_prob, x)
