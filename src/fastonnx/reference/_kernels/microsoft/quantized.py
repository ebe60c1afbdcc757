"""Static and dynamic quantisation. Most decode their inputs, run the standard's kernel and encode its result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._values import dequantized, nearest_codes
from fastonnx.reference._kernels import quantization
from fastonnx.reference._kernels._operands import expect_within, single
from fastonnx.reference._kernels._quantizing import Factor, as_int32, by_column, constant_factor
from fastonnx.reference._kernels._registry import Array, Compute, Operand
from fastonnx.reference._kernels._special import logistic, softmax
from fastonnx.reference._kernels.activations import leaky_relu
from fastonnx.reference._kernels.microsoft._domain import kernel, specialization
from fastonnx.reference._kernels.microsoft.fused import biased, embed_layer_normalization, table_rows
from fastonnx.reference._kernels.pooling import average_pool, global_average_pool, max_pool
from fastonnx.reference._kernels.recurrent import lstm

_POOLING_OPSET = 22

kernel("QuantizeLinear")(quantization.quantize)
kernel("DequantizeLinear")(quantization.dequantize)
kernel("QLinearConv")(quantization.quantized_conv)


def _decoded(x: Array, scale: Array, zero_point: Array | None) -> Array:
    return dequantized(x, single(scale), single(zero_point))


def _encoded(y: Array, scale: Array, zero_point: Array | None, like: Array) -> Array:
    return nearest_codes(y / single(scale), single(zero_point), like.dtype)


def _register_arithmetic(op_type: str, combine: np.ufunc) -> None:
    @kernel(op_type)
    def arithmetic(
        a: Array,
        a_scale: Array,
        a_zero: Array | None,
        b: Array,
        b_scale: Array,
        b_zero: Array | None,
        y_scale: Array,
        y_zero: Array | None = None,
    ) -> Array:
        return _encoded(combine(_decoded(a, a_scale, a_zero), _decoded(b, b_scale, b_zero)), y_scale, y_zero, a)


_register_arithmetic("QLinearAdd", np.add)
_register_arithmetic("QLinearMul", np.multiply)


@kernel("QLinearSigmoid")
def sigmoid(x: Array, x_scale: Array, x_zero: Array | None, y_scale: Array, y_zero: Array | None = None) -> Array:
    return _encoded(logistic(_decoded(x, x_scale, x_zero)), y_scale, y_zero, x)


@kernel("QLinearLeakyRelu")
def leaky(
    x: Array, x_scale: Array, x_zero: Array | None, y_scale: Array, y_zero: Array | None = None, *, alpha: float = 0.01
) -> Array:
    return _encoded(leaky_relu(_decoded(x, x_scale, x_zero), alpha=alpha), y_scale, y_zero, x)


@kernel("QLinearSoftmax")
def quantized_softmax(
    x: Array, x_scale: Array, x_zero: Array | None, y_scale: Array, y_zero: Array, *, opset: int, axis: int = -1
) -> Array:
    axes = axis if opset >= 13 else tuple(range(x.ndim))[axis:]
    return _encoded(softmax(_decoded(x, x_scale, x_zero), axes), y_scale, y_zero, x)


@kernel("QLinearWhere")
def where(condition: Array, *triples: Array) -> Array:
    """Each branch is followed by its scale and its zero point, and those of the output come last."""
    x, x_scale, x_zero, y, y_scale, y_zero, scale, zero_point = triples
    return _encoded(
        np.where(condition, _decoded(x, x_scale, x_zero), _decoded(y, y_scale, y_zero)), scale, zero_point, x
    )


@kernel("QLinearConcat")
def concat(scale: Array, zero_point: Array, *triples: Array, axis: int) -> Array:
    parts = list(map(_decoded, triples[::3], triples[1::3], triples[2::3]))
    return _encoded(np.concatenate(parts, axis), scale, zero_point, zero_point)


@kernel("QLinearReduceMean")
def reduce_mean(
    x: Array,
    x_scale: Array,
    x_zero: Array | None,
    y_scale: Array,
    y_zero: Array | None = None,
    *,
    axes: tuple[int, ...],
    keepdims: bool,
) -> Array:
    return _encoded(_decoded(x, x_scale, x_zero).mean(axes or None, keepdims=bool(keepdims)), y_scale, y_zero, x)


@kernel("QLinearGlobalAveragePool")
def global_pool(
    x: Array, x_scale: Array, x_zero: Array, y_scale: Array, y_zero: Array, *, channels_last: bool = False
) -> Array:
    channels = -1 if channels_last else 1
    y = global_average_pool(_decoded(np.moveaxis(x, channels, 1), x_scale, x_zero))
    return _encoded(np.moveaxis(y, 1, channels), y_scale, y_zero, x)


@kernel("QLinearAveragePool")
def pool(
    x: Array,
    x_scale: Array,
    x_zero: Array | None,
    y_scale: Array,
    y_zero: Array | None = None,
    *,
    kernel_shape: tuple[int, ...],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    channels_last: bool = False,
    count_include_pad: bool = False,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    channels = -1 if channels_last else 1
    window: dict[str, Any] = {"auto_pad": auto_pad, "ceil_mode": ceil_mode, "pads": pads, "strides": strides}
    values = _decoded(np.moveaxis(x, channels, 1), x_scale, x_zero)
    y = average_pool(
        values, opset=_POOLING_OPSET, kernel_shape=kernel_shape, count_include_pad=count_include_pad, **window
    )
    return _encoded(np.moveaxis(y, 1, channels), y_scale, y_zero, x)


@kernel("NhwcMaxPool", widen=True)
def max_pool_with_channels_last(
    x: Array,
    *,
    kernel_shape: tuple[int, ...],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: tuple[int, ...] = (),
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    window: dict[str, Any] = {"auto_pad": auto_pad, "ceil_mode": ceil_mode, "pads": pads, "strides": strides}
    first = np.moveaxis(x, -1, 1)
    y = max_pool(first, opset=_POOLING_OPSET, output_count=1, kernel_shape=kernel_shape, dilations=dilations, **window)
    return np.moveaxis(np.asarray(y), 1, -1)


@kernel("QGemm")
def quantized_gemm(
    a: Array,
    a_scale: Array,
    a_zero: Array,
    b: Array,
    b_scale: Array,
    b_zero: Array | None,
    bias: Array | None = None,
    y_scale: Array | None = None,
    y_zero: Array | None = None,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Array:
    sums = as_int32(Factor(b.T if transB else b, b_zero).applied(a.T if transA else a, a_zero))
    y, multiplier = (
        biased(sums, bias).astype(np.float32),
        np.float32(alpha) * single(a_scale) * by_column(b_scale, sums.shape),
    )
    if y_scale is None or y_zero is None:
        return y * multiplier
    return nearest_codes(y * (multiplier / single(y_scale)), single(y_zero), y_zero.dtype)


def scaled_product(
    factor: Factor, a: Array, a_scale: Array, a_zero: Array | None, b_scale: Array, bias: Array | None
) -> Array:
    y = factor.applied(a, a_zero).astype(np.float32, copy=False)
    y *= by_column(a_scale, y.shape) * by_column(b_scale, y.shape)
    expect_within(y.shape, "the bias", bias)
    return biased(y, bias)


@kernel("MatMulIntegerToFloat", widen=(2,))
def matmul_to_float(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    a_zero: Array | None = None,
    b_zero: Array | None = None,
    bias: Array | None = None,
) -> Array:
    return scaled_product(Factor(b, b_zero), a, a_scale, a_zero, b_scale, bias)


@specialization("MatMulIntegerToFloat")
def matmul_to_float_by_constant(a: Operand, b: Operand, *rest: Operand | None) -> Compute | None:
    factor = constant_factor(b, rest[3] if len(rest) > 3 else None)
    if factor is None:
        return None
    return lambda a, b, a_scale, b_scale, a_zero=None, b_zero=None, bias=None: scaled_product(
        factor, a, a_scale, a_zero, b_scale, bias
    )


@kernel("DynamicQuantizeMatMul")
def dynamic_matmul(a: Array, b: Array, b_scale: Array, b_zero: Array | None = None, bias: Array | None = None) -> Array:
    return scaled_product(Factor(b, b_zero), *quantization.dynamic_quantize(a), b_scale, bias)


@specialization("DynamicQuantizeMatMul")
def dynamic_matmul_by_constant(a: Operand, b: Operand, *rest: Operand | None) -> Compute | None:
    factor = constant_factor(b, rest[1] if len(rest) > 1 else None)
    if factor is None:
        return None
    return lambda a, b, b_scale, b_zero=None, bias=None: scaled_product(
        factor, *quantization.dynamic_quantize(a), b_scale, bias
    )


@kernel("MatMulInteger16")
def matmul_integer16(a: Array, b: Array) -> Array:
    sums = np.asarray(a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64)
    return sums.astype(np.uint32 if a.dtype == b.dtype == np.uint16 else np.int32)


@kernel("QEmbedLayerNormalization")
def quantized_embedding(ids: Array, segment_ids: Array | None, *rest: Any, epsilon: float = 1e-12) -> tuple[Array, ...]:
    """After the ids come three tables, the scale and the shift; the mask; their five scales; and their zero points."""
    codes, mask, grids = list(rest[:5]), rest[5], zip(rest[6:11], rest[11:], strict=True)
    # Only the words that are used are decoded.
    codes[0], places = table_rows(codes[0], ids.ravel(), "word"), np.arange(ids.size).reshape(ids.shape)
    decoded: list[Any] = [None if x is None else _decoded(x, *grid) for x, grid in zip(codes, grids, strict=True)]
    words, positions, segments, scale, shift = decoded
    return embed_layer_normalization(
        places, segment_ids, words, positions, segments, scale, shift, mask, epsilon=epsilon
    )


def _gate_weights(codes: Array, scale: Array, zero_point: Array) -> Array:
    """There is a scale for each direction, or for each of its columns."""
    grid = [by_column(each.T, codes.shape[::-2]) for each in (scale, zero_point)]
    return np.ascontiguousarray(dequantized(codes.transpose(1, 2, 0), *grid).T)


@kernel("DynamicQuantizeLSTM")
def quantized_lstm(
    x: Array,
    w: Array,
    r: Array,
    *rest: Any,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    input_forget: bool = False,
) -> tuple[Array, ...]:
    """Only the weights are rounded. ONNX Runtime also rounds the input and each state to 8 bits."""
    *optional, w_scale, w_zero, r_scale, r_zero = rest
    w, r = _gate_weights(w, w_scale, w_zero), _gate_weights(r, r_scale, r_zero)
    gates: dict[str, Any] = {"activation_alpha": activation_alpha, "activation_beta": activation_beta, "clip": clip}
    return lstm(x, w, r, *optional, activations=activations, direction=direction, input_forget=input_forget, **gates)
