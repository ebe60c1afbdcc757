"""Static, dynamic and blockwise quantisation."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import BFLOAT16, FLOAT, INT8, INT32, UINT8, UINT16, UINT32
from fastonnx._symbolic import (
    UNKNOWN,
    Tensor,
    broadcast,
    check_broadcasts_to,
    element_type,
    expect_at_least,
    expect_choice,
    expect_min_rank,
    expect_shape,
    from_channels_first,
    normalize_axis,
    shape_of_rank,
    to_channels_first,
    vector_of,
    with_dim,
)
from fastonnx.shape_inference._rules import convolution, quantization, reduction
from fastonnx.shape_inference._rules.linear_algebra import multiplied, transposed
from fastonnx.shape_inference._rules.microsoft._domain import rule
from fastonnx.shape_inference._rules.microsoft.fused import embed_layer_normalization
from fastonnx.shape_inference._rules.pooling import global_pool
from fastonnx.shape_inference._rules.recurrent import recurrence

rule("QuantizeLinear")(quantization.quantize)
rule("DequantizeLinear")(quantization.dequantize)
rule("QLinearConv", elem_from=7)(convolution.quantized_conv)


@rule("QLinearAdd", "QLinearMul", elem_from=0)
def quantized_arithmetic(a: Tensor, a_scale: Tensor, a_zero: Tensor | None, b: Tensor, *rest: Tensor | None) -> Tensor:
    return a.with_shape(*broadcast(a.shape, b.shape))


@rule("QLinearWhere", elem_from=1)
def quantized_where(condition: Tensor, x: Tensor, x_scale: Tensor, x_zero: Tensor, y: Tensor, *rest: Tensor) -> Tensor:
    return x.with_shape(*broadcast(condition.shape, x.shape, y.shape))


@rule("QLinearConcat", elem_from=1)
def quantized_concat(scale: Tensor, zero_point: Tensor, first: Tensor, *rest: Tensor, axis: int) -> Tensor:
    """Each tensor is followed by its scale and its zero point."""
    shape = first.shape
    axis = normalize_axis(axis, len(shape))
    total = shape[axis]
    for position in range(2, len(rest), 3):
        what = f"input {{{position + 3}}}"
        shape = expect_shape(rest[position], with_dim(shape, axis, UNKNOWN), "concat-shapes", what)
        total += shape[axis]
    return zero_point.with_shape(*with_dim(shape, axis, total))


@rule("QLinearGlobalAveragePool", elem_from=0)
def quantized_global_pool(x: Tensor, *rest: Tensor | None, channels_last: int = 0) -> Tensor:
    expect_min_rank(x, 3, "input {0}")
    shape = global_pool(x.with_shape(*to_channels_first(x.shape, channels_last))).shape
    return x.with_shape(*from_channels_first(shape, channels_last))


@rule("QLinearReduceMean", elem_from=0)
def quantized_reduce_mean(x: Tensor, *rest: Tensor | None, axes: Sequence[int], keepdims: int) -> Tensor:
    return reduction.reduce_by_attribute(x, axes=axes, keepdims=keepdims)


@rule("QGemm")
def quantized_gemm(
    a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, *rest: Tensor | None, transA: int = 0, transB: int = 0
) -> Tensor:
    left, right = shape_of_rank(a, 2, "input {0}"), shape_of_rank(b, 2, "input {3}")
    _, _, bias, _, y_zero = [*rest, *[None] * 5][:5]
    shape = multiplied(transposed(left, transA), transposed(right, transB), 3)
    if bias is not None and bias.dims is not None:
        check_broadcasts_to(bias.dims, shape, "bias {6}")
    return Tensor(FLOAT.number if y_zero is None else y_zero.elem_type, shape)


@rule("DynamicQuantizeMatMul", "MatMulIntegerToFloat", elem_from=2)
def dequantizing_matmul(a: Tensor, b: Tensor, scale: Tensor, *rest: Tensor | None) -> Tensor:
    return scale.with_shape(*multiplied(a.shape, b.shape))


@rule("MatMulInteger16")
def matmul_integer16(a: Tensor, b: Tensor) -> Tensor:
    unsigned = a.elem_type == b.elem_type == UINT16.number
    elem_type = (UINT32 if unsigned else INT32).number if a.elem_type and b.elem_type else 0
    return Tensor(elem_type, multiplied(a.shape, b.shape))


@rule("MatMulNBits", "MatMulNBitsQLoRA", "MatMulBnb4", elem_from=0)
def matmul_packed(a: Tensor, b: Tensor, *rest: Tensor | None, K: int, N: int, transB: int = 1) -> Tensor:
    expect_at_least(0, K=K, N=N)
    if b.dims and b.rank == 3:
        expect_shape(b, (N, UNKNOWN, UNKNOWN), "packed-size", "weight {1}")
    return a.with_shape(*multiplied(a.shape, (K, N) if transB else (N, K)))


@rule("GatherBlockQuantized", elem_from=2)
def gather_block_quantized(
    data: Tensor, indices: Tensor, scales: Tensor, *rest: Tensor | None, bits: int = 4, gather_axis: int = 0
) -> Tensor:
    axis, shape = normalize_axis(gather_axis, data.rank), data.shape
    shape_of_rank(scales, len(shape), "scales {2}")
    if data.elem_type == UINT8.number:  # Bytes hold several values along the last axis.
        expect_choice("bits", bits, (2, 4, 8))
        shape = (*shape[:-1], shape[-1] * (8 // bits))
    elif not data.elem_type:
        shape = (*shape[:-1], UNKNOWN)
    return scales.with_shape(*shape[:axis], *indices.shape, *shape[axis + 1 :])


@rule("QEmbedLayerNormalization")
def quantized_embedding(ids: Tensor, segments: Tensor | None, words: Tensor, *rest: Tensor | None) -> list[Tensor]:
    return embed_layer_normalization(ids, segments, words.with_elem_type(FLOAT.number))


@rule("DynamicQuantizeLSTM")
def quantized_lstm(
    x: Tensor, w: Tensor, r: Tensor, *rest: Tensor | None, direction: str = "forward", hidden_size: int | None = None
) -> tuple[Tensor, ...]:
    weights = [Tensor(0, weight.dims and transposed(weight.dims, 1)) for weight in (w, r)]
    return recurrence(4, x, [*weights, *rest[:5]], direction, hidden_size, 0)


@rule("MatMulFpQ4", elem_from=0)
def matmul_blob(a: Tensor, b: Tensor, b_shape: Tensor) -> Tensor:
    return a.with_shape(*multiplied(a.shape, vector_of(b_shape, 2, "input-length", "the weight's shape {2}")))


@rule("MatMulBlockQuantizedFp4Weight", "MatMulBlockQuantizedFp8Weight", elem_from=0)
def matmul_block_floats(a: Tensor, b: Tensor, *rest: Tensor | None) -> Tensor:
    return a.with_shape(*multiplied(a.shape, (UNKNOWN, shape_of_rank(b, 2, "weight {1}")[0])))


@rule("MatMulNBitsMlp", elem_from=0)
def packed_gated_layer(a: Tensor, *rest: Tensor | None, K: int, N: int) -> tuple[Tensor, Tensor]:
    return a.with_shape(*multiplied(a.shape, (K, N), 3)), a.without_value()


@rule("MatMulNBitsQkv", elem_from=0)
def packed_projections(a: Tensor, *rest: Tensor | None, K: int, Nq: int, Nkv: int) -> list[Tensor]:
    return [*[a.with_shape(*multiplied(a.shape, (K, width), 3)) for width in (Nq, Nkv, Nkv)], a.without_value()]


@rule("GatherPacked")
def gather_packed(data: Tensor, indices: Tensor, *, K: int, output_dtype: int = BFLOAT16.number) -> Tensor:
    return Tensor(element_type("output_dtype", output_dtype), None if indices.dims is None else (*indices.dims, K))


@rule("QuantizeWithOrder")
def quantize_ordered(x: Tensor, scale: Tensor) -> Tensor:
    return x.with_elem_type(INT8.number)


@rule("DequantizeWithOrder")
def dequantize_ordered(x: Tensor, scale: Tensor, *, to: int) -> Tensor:
    return x.with_elem_type(element_type("to", to))


@rule("QOrderedMatMul", elem_from=0)
def ordered_matmul(a: Tensor, a_scale: Tensor, b: Tensor, *rest: Tensor | None) -> Tensor:
    """An order says how a matrix is laid out in memory, and leaves its shape as it is."""
    return a.with_shape(*multiplied(a.shape, b.shape, 2))


@rule("QOrderedAttention")
def ordered_attention(x: Tensor, *rest: Tensor | None) -> Tensor:
    values = rest[6] if len(rest) > 6 else None
    _, hidden = shape_of_rank(values or Tensor(), 2, "the value weights {7}")
    return x.with_shape(*shape_of_rank(x, 3, "input {0}")[:2], hidden)
