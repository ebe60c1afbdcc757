"""Linear quantisation, and products of quantised tensors."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, UINT8, element_type_of
from fastonnx._symbolic import Contradiction, element_type, normalize_axis, with_dim
from fastonnx._values import dequantized, nearest_codes
from fastonnx.reference._kernels._indexing import along
from fastonnx.reference._kernels._operands import single
from fastonnx.reference._kernels._quantizing import (
    Factor,
    as_int32,
    by_column,
    by_row,
    constant_factor,
)
from fastonnx.reference._kernels._registry import Array, Compute, Operand, kernel, specialization
from fastonnx.reference._kernels._widening import widened
from fastonnx.reference._kernels.convolution import conv


def spread(parameter: Array | None, x: Array, axis: int, block_size: int = 0) -> Any:
    """A scale or a zero point, shaped to broadcast to `x`: one for it all, for each slice, or for each block."""
    if parameter is None or parameter.size == 1:
        return single(parameter)
    axis = normalize_axis(axis, x.ndim)
    size = x.shape[axis]
    if parameter.shape != (with_dim(x.shape, axis, -(-size // block_size)) if block_size > 0 else (size,)):
        cause = f"scales or zero points of the shape {list(parameter.shape)} do not fit axis {axis} of {{0}}"
        raise Contradiction("quantization-shape", cause)
    if block_size:
        return np.repeat(parameter, min(block_size, size), axis)[along(axis, slice(size))]
    return parameter.reshape(size, *[1] * (x.ndim - 1 - axis))


@kernel("QuantizeLinear")
def quantize(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: bool = True,
) -> Array:
    dtype = UINT8.dtype if zero_point is None else zero_point.dtype
    dtype = ELEMENT_TYPES[element_type("output_dtype", output_dtype)].dtype if output_dtype else dtype
    division = ELEMENT_TYPES[element_type("precision", precision)] if precision else element_type_of(scale.dtype)
    # Integers and powers of two are no precision to divide in.
    working = division.dtype if division.kind == "float" and division.bits >= 16 else np.dtype(np.float64)
    divisor = spread(widened(scale).astype(working), x, axis, block_size)
    steps = np.asarray(widened(widened(x).astype(working, copy=False)) / widened(divisor))
    steps = widened(steps.astype(working, copy=False))
    return nearest_codes(steps, spread(zero_point, x, axis, block_size), dtype, saturate=saturate)


@kernel("DequantizeLinear")
def dequantize(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Array:
    dtype = ELEMENT_TYPES[element_type("output_dtype", output_dtype)].dtype if output_dtype else scale.dtype
    y = dequantized(x, spread(widened(scale), x, axis, block_size), spread(zero_point, x, axis, block_size))
    return y.astype(dtype, copy=False)


@kernel("DynamicQuantizeLinear")
def dynamic_quantize(x: Array) -> tuple[Array, Array, Array]:
    """The function body would divide a tensor of zeros by zero. As in ONNX Runtime, its scale is 1."""
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.asarray((high - low) / np.float32(255) if high != low else 1, np.float32)
    zero_point = nearest_codes(-low / scale, None, UINT8.dtype)
    return nearest_codes(x / scale, zero_point, UINT8.dtype), scale, zero_point


@kernel("MatMulInteger")
def matmul_integer(a: Array, b: Array, a_zero: Array | None = None, b_zero: Array | None = None) -> Array:
    return as_int32(Factor(b, b_zero).applied(a, a_zero))


@specialization("MatMulInteger")
def matmul_integer_by_constant(
    a: Operand, b: Operand, a_zero: Operand | None = None, b_zero: Operand | None = None
) -> Compute | None:
    factor = constant_factor(b, b_zero)
    if factor is None:
        return None
    return lambda a, b, a_zero=None, b_zero=None: as_int32(factor.applied(a, a_zero))


@kernel("QLinearMatMul")
def quantized_matmul(
    a: Array, a_scale: Array, a_zero: Array, b: Array, b_scale: Array, b_zero: Array, y_scale: Array, y_zero: Array
) -> Array:
    sums = Factor(b, b_zero).applied(a, a_zero).astype(np.float32, copy=False)
    multiplier = by_row(widened(a_scale), sums.shape) * by_column(widened(b_scale), sums.shape)
    multiplier = multiplier / by_row(widened(y_scale), sums.shape)
    return nearest_codes(sums * multiplier, by_row(y_zero, sums.shape), y_zero.dtype)


def _convolved(x: Array, x_zero: Array | None, w: Array, w_zero: Array | None, **attributes: Any) -> Array:
    factor = Factor(w, spread(w_zero, w, 0), tuple(range(1, w.ndim)))
    return as_int32(factor.applied(x, single(x_zero), partial(conv, **attributes)))


@kernel("ConvInteger")
def conv_integer(
    x: Array,
    w: Array,
    x_zero: Array | None = None,
    w_zero: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: tuple[int, ...] = (),
    group: int = 1,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    return _convolved(
        x, x_zero, w, w_zero, auto_pad=auto_pad, dilations=dilations, group=group, pads=pads, strides=strides
    )


@kernel("QLinearConv")
def quantized_conv(
    x: Array,
    x_scale: Array,
    x_zero: Array,
    w: Array,
    w_scale: Array,
    w_zero: Array,
    y_scale: Array,
    y_zero: Array,
    bias: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    channels_last: bool = False,  # Only ONNX Runtime's operator of this name has it.
    dilations: tuple[int, ...] = (),
    group: int = 1,
    pads: tuple[int, ...] = (),
    strides: tuple[int, ...] = (),
) -> Array:
    x = np.moveaxis(x, -1, 1) if channels_last else x
    sums = _convolved(
        x, x_zero, w, w_zero, auto_pad=auto_pad, dilations=dilations, group=group, pads=pads, strides=strides
    )
    if bias is not None:
        sums += spread(bias, sums, 1)
    steps = sums.astype(np.float32)
    steps *= spread(single(x_scale) * w_scale / single(y_scale), sums, 1)
    y = nearest_codes(steps, single(y_zero), y_zero.dtype)
    return np.moveaxis(y, 1, -1) if channels_last else y
