"""Products and look-ups with weights of a few bits, which have a scale for each block."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from fastonnx._symbolic import (
    Contradiction,
    check_broadcasts_to,
    expect_at_least,
    expect_choice,
    normalize_axis,
    with_dim,
)
from fastonnx._values import dequantized, unpack
from fastonnx.reference._kernels._indexing import along
from fastonnx.reference._kernels._quantizing import are_constant
from fastonnx.reference._kernels._registry import Array, Compute, Operand
from fastonnx.reference._kernels._widening import widened
from fastonnx.reference._kernels.linear_algebra import matmul
from fastonnx.reference._kernels.microsoft._domain import kernel, specialization
from fastonnx.reference._kernels.microsoft.fused import biased

_BAND = 2**18  # Weights that are decoded at a time, few enough to stay in the processor's cache.
_FLOAT4 = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3], np.float32) / 12
# The quantiles of a normal distribution, from the QLoRA paper.
_NORMAL_FLOAT4 = np.array([
    -1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0,
    0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
], np.float32)  # fmt: skip


def _codes(packed: Array, bits: int) -> Array:
    """Along the last axis, low bits first."""
    expect_choice("bits", bits, (2, 4, 8))
    if bits == 8:
        return packed
    codes = unpack(packed.ravel(), bits, packed.size * 8 // bits)
    return codes.reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits)


def _decoder(
    b: Array,
    scales: Array,
    zero_points: Array | None,
    groups: Array | None,
    depth: int,
    width: int,
    bits: int,
    block: int,
) -> Callable[[slice], Array]:
    """Gives the weights of some of the `width` outputs, with a row for each."""
    expect_at_least(1, block_size=block, K=depth, N=width)
    blocks = -(-depth // block)
    if b.size * 8 != width * blocks * block * bits or scales.size != width * blocks:
        cause = f"weight {{1}} or scales {{2}} do not hold {width} rows of {blocks} blocks of {block} times {bits} bits"
        raise Contradiction("packed-size", cause)
    b, scales = b.reshape(width, blocks, -1), scales.reshape(width, blocks, 1)
    if zero_points is None:
        zeros = np.broadcast_to(np.uint8(1 << bits - 1), scales.shape)
    else:
        zeros = zero_points.reshape(width, -1)
        zeros = (_codes(zeros, bits) if zeros.dtype == np.uint8 else zeros)[:, :blocks, None]

    def decode(rows: slice) -> Array:
        codes = _codes(b[rows], bits)
        if groups is None:
            return dequantized(codes, scales[rows], zeros[rows]).reshape(len(codes), -1)[:, :depth]
        chosen = groups[:depth]
        return dequantized(codes.reshape(len(codes), -1)[:, :depth], scales[rows, chosen, 0], zeros[rows, chosen, 0])

    return decode


@kernel("MatMulNBits", widen=True)
def matmul_n_bits(
    a: Array,
    b: Array,
    scales: Array,
    zero_points: Array | None = None,
    groups: Array | None = None,
    bias: Array | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    weight_prepacked: int = 0,
) -> Array:
    """It computes in float32, which is at least any `accuracy_level`."""
    if weight_prepacked:
        raise NotImplementedError("its weight is laid out for a GPU")
    if not b.size:
        return biased(np.zeros((*a.shape[:-1], N), a.dtype), bias)
    decode = _decoder(b, scales, zero_points, groups, K, N, bits, block_size)
    height = max(_BAND // K, 16)
    return biased(
        np.concatenate([matmul(a, decode(slice(top, top + height)).T) for top in range(0, N, height)], -1), bias
    )


@specialization("MatMulNBits")
def matmul_decoded_once(
    a: Operand,
    b: Operand,
    scales: Operand,
    zero_points: Operand | None = None,
    groups: Operand | None = None,
    bias: Operand | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    weight_prepacked: int = 0,
) -> Compute | None:
    if weight_prepacked or not are_constant(b, scales, zero_points, groups, growth=32 // bits):
        return None
    arrays: list[Any] = [None if each is None else each.constant for each in (b, scales, zero_points, groups)]
    weights = _decoder(arrays[0], arrays[1], arrays[2], arrays[3], K, N, bits, block_size)(slice(None)).T
    return lambda a, b, scales, zero_points=None, groups=None, bias=None: biased(matmul(a, weights), bias)


@kernel("MatMulBnb4", widen=True)
def matmul_bnb4(
    a: Array, b: Array, peaks: Array, *, K: int, N: int, block_size: int, quant_type: int, transB: bool = True
) -> Array:
    """The high bits of a byte come first."""
    expect_choice("quant_type", quant_type, (0, 1))
    expect_at_least(1, block_size=block_size)
    if b.size != (N * K + 1) // 2 or peaks.size != -(-N * K // block_size):
        raise Contradiction("packed-size", f"weight {{1}} or scales {{2}} do not hold {N} rows of {K} elements")
    levels = _NORMAL_FLOAT4 if quant_type else np.concatenate([_FLOAT4, -_FLOAT4])
    pairs = np.stack([np.repeat(levels, 16), np.tile(levels, 16)], 1)
    weights = pairs.take(b.ravel(), 0).ravel()[: N * K] * np.repeat(peaks, min(block_size, N * K))[: N * K]
    return matmul(a, weights.reshape(N, K).T if transB else weights.reshape(N, K))


@kernel("GatherBlockQuantized")
def gather_block_quantized(
    data: Array,
    indices: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Array:
    """Only what is gathered is decoded. Unlike Gather, it gives zeros for an index that is out of range."""
    axis, blocked = normalize_axis(gather_axis, data.ndim), normalize_axis(quantize_axis, data.ndim)
    count, in_bytes = data.shape[axis], data.dtype == np.uint8
    if in_bytes and bits < 8 and axis == data.ndim - 1:
        raise Contradiction("axis-range", "it gathers along the axis in which the bytes of {0} hold several values")
    wanted = indices.ravel().astype(np.int64)
    inside = (wanted >= -count) & (wanted < count)
    wanted = np.where(inside, wanted % max(count, 1), 0)
    codes = _codes(data.take(wanted, axis), bits) if in_bytes else data.take(wanted, axis)
    sizes = (*codes.shape[:axis], count, *codes.shape[axis + 1 :])
    block = block_size or sizes[blocked]
    wanted_blocks = with_dim(sizes, blocked, -(-sizes[blocked] // max(block, 1)))
    check_broadcasts_to(scales.shape, wanted_blocks, "for these blocks, scales {2}")

    def of_each_code(parameter: Array, *, is_packed: bool = False) -> Array:
        if parameter.shape[axis] > 1:
            parameter = parameter.take(wanted // block if axis == blocked else wanted, axis)
        parameter = _codes(parameter, bits)[..., : scales.shape[-1]] if is_packed else parameter
        return (
            parameter
            if axis == blocked or parameter.shape[blocked] == 1
            else parameter.take(np.arange(codes.shape[blocked]) // block, blocked)
        )

    default = np.array(1 << bits - 1) if in_bytes else None
    y = dequantized(
        codes,
        widened(of_each_code(scales)),
        default if zero_points is None else of_each_code(zero_points, is_packed=in_bytes),
    )
    y[along(axis, ~inside)] = 0
    return y.reshape(*y.shape[:axis], *indices.shape, *y.shape[axis + 1 :]).astype(scales.dtype, copy=False)
