"""What the specification forbids or leaves without a result, and ONNX Runtime refuses."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import is_float
from fastonnx._symbolic import (
    Contradiction,
    Dim,
    OptionalOf,
    Tensor,
    Type,
    at_least,
    differ,
    expect_choice,
    expect_count,
    expect_min_rank,
    shape_of_rank,
    sizes_in,
)
from fastonnx.shape_inference._rules._registry import requirement

_ACTIVATIONS = "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus"


def _expect_list(tensor: Tensor | None, what: str) -> None:
    if tensor is not None and tensor.dims is not None and len(tensor.dims) != 1:
        found = f"has rank {len(tensor.dims)}" if tensor.dims else "is a scalar"
        raise Contradiction("rank", f"{what} {found}, but must have rank 1, even if it holds one number")


def _expect_within(tensor: Tensor | None, least: Dim, most: Dim, what: str) -> None:
    for value in (tensor.sizes or ()) if tensor and tensor.value else ():
        if at_least(least, value + 1) or at_least(value, most + 1):
            raise Contradiction("index-range", f"{what} hold {value}, but each must be from {least} to {most}")


def _register_lists(op_types: str, since: int, **positions: int) -> None:
    def lists(*inputs: Tensor | None) -> None:
        for name, position in positions.items():
            if position < len(inputs):
                _expect_list(inputs[position], f"{name} {{{position}}}")

    requirement(*op_types.split(), since=since)(lists)


_register_lists("ConstantOfShape", 9, shape=0)
_register_lists("Pad", 18, axes=3)
_register_lists("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare", 18, axes=1)
_register_lists("ReduceMax ReduceMean ReduceMin ReduceProd", 18, axes=1)
_register_lists("ReduceSum Squeeze", 13, axes=1)
_register_lists("Reshape", 5, shape=1)
_register_lists("Slice", 10, starts=1, ends=2, axes=3, steps=4)
_register_lists("Split", 13, sizes=1)
_register_lists("Tile", 6, repeats=1)
_register_lists("TopK", 10, k=1)


@requirement("Unsqueeze", since=13)
def unsqueeze(data: Tensor, axes: Tensor) -> None:
    sizes_in(axes, "axes {1}")  # Here alone, ONNX Runtime takes a scalar for a list.


@requirement("Gather")
def gathered_in_range(data: Tensor, indices: Tensor, *, axis: int = 0) -> None:
    _expect_within(indices, -data.shape[axis], data.shape[axis] - 1, "indices {1}")


@requirement("RoiAlign")
def regions_in_batch(x: Tensor, rois: Tensor, batch_indices: Tensor) -> None:
    _expect_within(batch_indices, 0, x.shape[0] - 1, "batch indices {2}")


@requirement("RotaryEmbedding")
def positions_in_cache(x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None = None) -> None:
    _expect_within(positions, -cos.shape[0], cos.shape[0] - 1, "position ids {3}")


@requirement("Tile", since=6)
def repeats_not_negative(x: Tensor, repeats: Tensor) -> None:
    if any(at_least(-1, count) for count in repeats.sizes or ()):
        raise Contradiction("tile-repeats", "the repeats {1} include a negative one")


@requirement("OptionalGetElement")
def element_present(optional: Type) -> None:
    if isinstance(optional, OptionalOf) and optional.present is False:
        raise Contradiction("input-value", "the optional {0} is empty")


@requirement("Div", "Mod")
def divisor(a: Tensor, b: Tensor) -> None:
    if b.value and 0 in b.value and b.elem_type and not is_float(b.elem_type) and a.size != 0:
        raise Contradiction("zero-divisor", "the divisor {1} holds 0, by which integers cannot be divided")


@requirement("Mod")
def modulo(a: Tensor, b: Tensor, *, opset: int, fmod: int = 0) -> None:
    expect_choice("fmod", fmod, (0, 1))
    if not fmod and opset < 28 and is_float(a.elem_type):
        raise Contradiction("attribute-value", "fmod is 0, but before opset 28 it must be 1 for floating-point inputs")


@requirement("ArgMax", "ArgMin")
def arg_extreme(x: Tensor, *, axis: int = 0) -> None:
    if x.dims and x.dims[axis] == 0 and x.dims.count(0) == 1:
        raise Contradiction("index-range", f"axis {axis} of {{0}} is empty, so it has no index to give")


@requirement("Conv", "ConvInteger", "ConvTranspose", "QLinearConv")
def one_padding(*inputs: Tensor | None, auto_pad: str = "NOTSET", pads: Sequence[int] = ()) -> None:
    if pads and auto_pad not in ("NOTSET", ""):
        raise Contradiction("attribute-value", f"it has both pads and auto_pad {auto_pad!r}, but may have only one")


@requirement("ConvTranspose")
def transposed_padding(
    *inputs: Tensor | None,
    dilations: Sequence[int] = (),
    output_padding: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> None:
    for axis, extra in enumerate(output_padding):
        limit = max([1, *strides[axis : axis + 1], *dilations[axis : axis + 1]])
        if extra >= limit:
            cause = f"output_padding has {extra}, but must be less than the axis's stride or dilation, {limit}"
            raise Contradiction("attribute-value", cause)


@requirement("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "InstanceNormalization")
def spatial_axes(x: Tensor, *parameters: Tensor) -> None:
    expect_min_rank(x, 3, "input {0}")


@requirement("BatchNormalization", since=14)
def training_outputs(*inputs: Tensor, output_count: int, training_mode: int = 0) -> None:
    if training_mode and output_count != 3:
        raise Contradiction("output-count", "with training_mode=1, the running mean and variance must be outputs too")


@requirement("LpNormalization")
def norm_order(x: Tensor, *, p: int = 2) -> None:
    expect_choice("p", p, (1, 2))


@requirement("Dropout", since=12)
def dropout(x: Tensor, ratio: Tensor | None = None, training_mode: Tensor | None = None) -> None:
    for scalar, what in ((ratio, "ratio {1}"), (training_mode, "training mode {2}")):
        if scalar is not None:
            shape_of_rank(scalar, 0, what)
    if ratio and ratio.floats and training_mode and training_mode.scalar == 1 and not 0 <= ratio.floats[0] < 1:
        raise Contradiction("input-value", f"ratio {{1}} is {ratio.floats[0]:g}, but must be at least 0 and below 1")


@requirement("NonMaxSuppression")
def overlap(
    boxes: Tensor, scores: Tensor, limit: Tensor | None = None, threshold: Tensor | None = None, *rest: Tensor | None
) -> None:
    # With no box to select, the threshold is not read.
    if limit and at_least(limit.scalar, 1) and threshold and threshold.floats and not 0 <= threshold.floats[0] <= 1:
        raise Contradiction("input-value", f"iou_threshold {{3}} is {threshold.floats[0]:g}, but must be from 0 to 1")


@requirement("Resize", since=11)
def crop_region(
    x: Tensor,
    roi: Tensor | None = None,
    *rest: Tensor | None,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "",
) -> None:
    if coordinate_transformation_mode == "tf_crop_and_resize":
        expect_count(roi, 2 * (len(axes) or x.rank), "resize-length", "roi {1}")


@requirement("Pad", since=11)
def padding_source(
    x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None, *, mode: str = "constant"
) -> None:
    if mode == "constant" and value is not None and at_least(value.size, 2):
        expect_count(value, 1, "not-scalar", "the constant value {2}")
    padded, amounts = range(x.rank) if axes is None else axes.ints, pads.ints
    for position, axis in enumerate(padded or ()):
        if mode != "constant" and amounts and x.shape[axis] == 0 and sum(amounts[position :: len(amounts) // 2]) > 0:
            raise Contradiction("pad-crop", f"axis {axis} of {{0}} is empty, so mode {mode!r} has nothing to repeat")


@requirement("MatMulInteger")
def integer_product(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> None:
    _expect_one_or_each(a_zero, a, -2, "zero point {2}")
    _expect_one_or_each(b_zero, b, -1, "zero point {3}")


@requirement("QLinearMatMul")
def quantized_product(
    a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor, *rest: Tensor
) -> None:
    _expect_one_or_each(a_scale, a, -2, "scale {1}")
    _expect_one_or_each(a_zero, a, -2, "zero point {2}")
    _expect_one_or_each(b_scale, b, -1, "scale {4}")
    _expect_one_or_each(b_zero, b, -1, "zero point {5}")


def _expect_one_or_each(parameter: Tensor | None, matrix: Tensor, axis: int, what: str) -> None:
    """A list of quantisation parameters is for the whole matrix, or has one for each row or column."""
    if parameter and len(parameter.dims or ()) == 1 and len(matrix.dims or ()) > 1 and differ(parameter.size, 1):
        expect_count(parameter, matrix.shape[axis], "quantization-shape", what)


@requirement("ReverseSequence")
def reversed_lengths(x: Tensor, lengths: Tensor, *, time_axis: int = 0) -> None:
    _expect_within(lengths, 0, x.shape[time_axis], "lengths {1}")


@requirement("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def labels_in_range(scores: Tensor, labels: Tensor, *rest: Tensor | None, ignore_index: int | None = None) -> None:
    used = [label for label in labels.ints or () if label != ignore_index]
    classes = scores.shape[1]
    _expect_within(Tensor(labels.elem_type, [len(used)], used), -classes, classes - 1, "labels {1}")


def _register_recurrent(op_type: str, count: int) -> None:
    def recurrent(
        x: Tensor,
        *parameters: Tensor | None,
        activations: Sequence[str] = (),
        direction: str = "forward",
        layout: int = 0,
    ) -> None:
        for name in activations:
            if name.lower() not in _ACTIVATIONS.lower().split():
                expect_choice("an activation", name, _ACTIVATIONS.split())
        wanted = count * (2 if direction == "bidirectional" else 1)
        # RNN's default lists two, whatever the direction.
        if activations and len(activations) not in (wanted, max(wanted, 2)):
            raise Contradiction("attribute-length", f"activations has {len(activations)} names, but must have {wanted}")
        if len(parameters) > 3:
            _expect_within(parameters[3], 0, x.shape[1 if layout else 0], "lengths {4}")

    requirement(op_type)(recurrent)


_register_recurrent("RNN", 1)
_register_recurrent("GRU", 2)
_register_recurrent("LSTM", 3)
