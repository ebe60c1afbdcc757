"""What the specification forbids and onnx refuses, although a runtime may make sense of it."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import DOUBLE, FLOAT, is_float, type_name
from fastonnx._proto import GraphProto
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Tensor,
    Type,
    at_least,
    expect_at_least,
    expect_choice,
    expect_min_rank,
    expect_shape,
    per_axis,
    read_type,
    shape_of_rank,
)
from fastonnx.shape_inference._rules._registry import requirement

_CONVOLUTIONS = ("Conv", "ConvInteger", "ConvTranspose", "DeformConv", "QLinearConv")
_POOLS = ("AveragePool", "LpPool", "MaxPool", "MaxRoiPool", "MaxUnpool")


def _expect_filled(**lists: Sequence[int] | None) -> None:
    """An empty list is not the same as an omitted one."""
    for name, values in lists.items():
        if values is not None and not values:
            raise Contradiction("attribute-length", f"{name} is an empty list; give its values, or leave it out")


def _expect_given_rank(tensor: Tensor | None, rank: int, what: str) -> None:
    """The engine forgives this of a computed value, so it is the last thing that a requirement checks."""
    if tensor is not None and tensor.dims is not None and tensor.rank != rank:
        raise Contradiction("given-rank", f"{what} has rank {tensor.rank}, but must have rank {rank}")


def _expect_scalar_constants(*inputs: tuple[Tensor | None, str]) -> None:
    """A list of one passes for a scalar, in onnx and ONNX Runtime, unless all of these are constants."""
    if all(tensor is not None and tensor.floats for tensor, _ in inputs):
        for tensor, what in inputs:
            _expect_given_rank(tensor, 0, what)


@requirement(*_CONVOLUTIONS, *_POOLS, "Col2Im")
def window_lists(
    *inputs: Tensor | None,
    dilations: Sequence[int] | None = None,
    kernel_shape: Sequence[int] | None = None,
    output_padding: Sequence[int] | None = None,
    output_shape: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    pooled_shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
) -> None:
    _expect_filled(dilations=dilations, kernel_shape=kernel_shape, pads=pads, strides=strides)
    _expect_filled(output_padding=output_padding, output_shape=output_shape, pooled_shape=pooled_shape)


@requirement(*_POOLS)
def pool_lists(
    x: Tensor,
    *rest: Tensor | None,
    kernel_shape: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> None:
    """They must be sound even where `auto_pad` or an output shape leaves them unread."""
    count = len(kernel_shape) or x.rank - 2
    per_axis("pads", pads, 2 * count, 0)
    per_axis("strides", strides, count, 1)


@requirement("ConvTranspose")
def spatial_output_shape(x: Tensor, *rest: Tensor | None, output_shape: Sequence[int] = ()) -> None:
    per_axis("output_shape, which leaves out the batch and the channels,", output_shape, x.rank - 2, 0)


@requirement("Resize", since=11)
def resize_lists(
    x: Tensor, roi: Tensor | None = None, scales: Tensor | None = None, sizes: Tensor | None = None
) -> None:
    _expect_given_rank(sizes, 1, "sizes {3}")


@requirement("Reshape", since=5)
def open_size_of_nothing(data: Tensor, shape: Tensor) -> None:
    target = shape.sizes or ()
    if -1 in target and any(size == dim == 0 for size, dim in zip(target, data.shape, strict=False)):
        raise Contradiction("reshape-target", "the shape {1} copies an empty axis of {0}, so its -1 could be any size")


@requirement("CenterCropPad")
@requirement("Slice", until=9)
def listed_axes(*inputs: Tensor, axes: Sequence[int] | None = None) -> None:
    _expect_filled(axes=axes)


@requirement("Split", since=2, until=12)
def split_attribute(x: Tensor, *, split: Sequence[int] | None = None) -> None:
    _expect_filled(split=split)


@requirement("Split", since=13)
def split_input(x: Tensor, split: Tensor | None = None, *, output_count: int) -> None:
    if split is not None and split.dims == (0,):
        raise Contradiction("split-sizes", f"split {{1}} is empty, but there are {output_count} outputs")


@requirement("ArgMax", "ArgMin", since=11)
@requirement("Compress")
def has_an_axis(x: Tensor, *rest: Tensor) -> None:
    expect_min_rank(x, 1, "input {0}")


@requirement("Flatten", until=10)
def flatten(x: Tensor, *, axis: int = 1) -> None:
    if axis < 0:
        raise Contradiction("axis-range", f"axis is {axis}, but may be negative only from opset 11")


@requirement("Expand")
def expand(x: Tensor, shape: Tensor, *, opset: int) -> None:
    if shape.value is None or opset < 13:  # From then on, onnx and ONNX Runtime both take a constant scalar.
        _expect_given_rank(shape, 1, "the shape {1}")


@requirement("Range")
def range_bounds(start: Tensor, limit: Tensor, delta: Tensor) -> None:
    _expect_scalar_constants((start, "start {0}"), (limit, "limit {1}"), (delta, "delta {2}"))


@requirement("ConcatFromSequence")
def stacking(sequence: Type, *, new_axis: int = 0) -> None:
    expect_choice("new_axis", new_axis, (0, 1))


@requirement("TopK", until=9)
def top_k_by_attribute(x: Tensor, *, k: int) -> None:
    expect_at_least(1, k=k)


@requirement("TopK", since=10)
def top_k(x: Tensor, k: Tensor) -> None:
    expect_at_least(1, k=k.scalar)


@requirement("GatherND")
def index_tuples(data: Tensor, indices: Tensor) -> None:
    if indices.shape[-1:] == (0,):
        raise Contradiction("indices-shape", "the last axis of indices {1} is 0, but each tuple needs an index")


@requirement("OneHot")
def one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, opset: int) -> None:
    if len(depth.dims or ()) > 1:
        raise Contradiction("rank", f"depth {{1}} has rank {depth.rank}, but must have rank 0 or 1")
    if not all(abs(value) < 2**63 for value in depth.floats or ()):
        raise Contradiction("input-value", "depth {1} is not a number that an int64 holds")
    if opset < 11 and min(indices.floats or (0,)) <= -1:
        raise Contradiction("index-range", "indices {0} hold a negative one, which is allowed only from opset 11")


@requirement("Unpack")
def unpack(x: Tensor, count: Tensor) -> None:
    shape_of_rank(count, 0, "count {1}")


@requirement("GroupNormalization", since=21)
def channel_parameters(x: Tensor, scale: Tensor, bias: Tensor) -> None:
    for parameter, what in ((scale, "scale {1}"), (bias, "bias {2}")):
        expect_shape(parameter, x.dims[1:2] if x.dims else (UNKNOWN,), "norm-channels", what)


@requirement("NegativeLogLikelihoodLoss")
def class_weights(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> None:
    expect_shape(weights, scores.shape[1:2], "loss-weights", "for these classes, weights {2}")


@requirement("BlackmanWindow", "HammingWindow", "HannWindow")
def window_size(size: Tensor) -> None:
    _expect_scalar_constants((size, "size {0}"))


@requirement("MelWeightMatrix")
def mel_sizes(bins: Tensor, length: Tensor, *rest: Tensor) -> None:
    _expect_scalar_constants((bins, "the number of bins {0}"), (length, "length {1}"))


@requirement("DFT")
def transform(x: Tensor, length: Tensor | None = None, axis: Tensor | None = None) -> None:
    _expect_scalar_constants((length, "length {1}"))
    _expect_scalar_constants((axis, "axis {2}"))


@requirement("STFT")
def short_transform(
    x: Tensor, step: Tensor, window: Tensor | None = None, length: Tensor | None = None, *, onesided: int = 1
) -> None:
    expect_choice("onesided", onesided, (0, 1))
    if onesided and x.dims and x.rank == 3 and at_least(x.dims[2], 2):
        raise Contradiction("signal-shape", "signal {0} is complex, so onesided must be 0")
    _expect_given_rank(x, 3, "signal {0}")
    _expect_given_rank(length, 0, "frame length {3}")


@requirement("Attention")
def attention_window(*inputs: Tensor | None, left_window_size: int = -1, right_window_size: int = -1) -> None:
    expect_at_least(-1, left_window_size=left_window_size, right_window_size=right_window_size)


@requirement("FlexAttention", domain="ai.onnx.preview")
def modifiers(
    q: Tensor,
    *rest: Tensor,
    prob_mod: GraphProto | None = None,
    score_mod: GraphProto | None = None,
    softmax_precision: int | None = None,
) -> None:
    if softmax_precision is None:
        softmax_precision = q.elem_type and (DOUBLE if q.elem_type == DOUBLE.number else FLOAT).number
    elif not is_float(softmax_precision):
        raise Contradiction("attribute-value", f"softmax_precision is {softmax_precision}, which is no float type")
    for name, graph in (("score_mod", score_mod), ("prob_mod", prob_mod)):
        if graph is not None:
            _expect_modifier(name, graph, softmax_precision)


def _expect_modifier(name: str, graph: GraphProto, elem_type: int) -> None:
    for code, verb, values in (("subgraph-inputs", "takes", graph.input), ("subgraph-outputs", "gives", graph.output)):
        if len(values) != 1:
            raise Contradiction(code, f"its {name} {verb} {len(values)} values, but must have one")
        declared = read_type(values[0].type)
        if declared is UNTYPED or not elem_type:
            continue
        if not isinstance(declared, Tensor) or declared.elem_type not in (0, elem_type):
            raise Contradiction(code, f"its {name} {verb} {declared}, but the scores are {type_name(elem_type)}")
        shape_of_rank(declared, 4, f"the tensor that its {name} {verb}")


def _register_step(*op_types: str, groups: int) -> None:
    @requirement(*op_types, domain="ai.onnx.preview.training")
    def step_outputs(rate: Tensor, step: Tensor, *tensors: Tensor, output_count: int) -> None:
        wanted = len(tensors) // groups * (groups - 1)
        if output_count != wanted:
            raise Contradiction("output-count", f"it updates {wanted} tensors, but has {output_count} outputs")


_register_step("Adagrad", "Momentum", groups=3)
_register_step("Adam", groups=4)
