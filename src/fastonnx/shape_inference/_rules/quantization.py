"""Quantisation, and the packing of bits."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, UINT8, UINT32, type_name
from fastonnx._symbolic import (
    PACKED_BLOCKS,
    UNKNOWN,
    Contradiction,
    Dim,
    Tensor,
    ceil_divide,
    differ,
    divide_evenly,
    element_type,
    expect_at_least,
    expect_choice,
    expect_count,
    expect_shape,
    normalize_axis,
    product,
    same_dim,
    scalar_of,
    with_dim,
)
from fastonnx.shape_inference._rules._registry import rule


def _expect_scales(x: Tensor, scale: Tensor, zero_point: Tensor | None, axis: int, block_size: int) -> None:
    """One scale for the tensor, one for each slice along the axis, or one for each block."""
    expect_at_least(0, block_size=block_size)
    expect_count(zero_point, scale.size, "quantization-shape", "for these scales, zero point {2}")
    if x.dims is None or not differ(scale.size, 1):
        return
    axis = normalize_axis(axis, x.rank)
    wanted = with_dim(x.dims, axis, ceil_divide(x.dims[axis], block_size)) if block_size else (x.dims[axis],)
    expect_shape(scale, wanted, "quantization-shape", f"for axis {axis} of {{0}}, scale {{1}}")


@rule("QuantizeLinear")
def quantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    _expect_scales(x, scale, zero_point, axis, block_size)
    if not output_dtype:
        return x.with_elem_type(UINT8.number if zero_point is None else zero_point.elem_type)
    if zero_point is not None and zero_point.elem_type not in (0, output_dtype):
        cause = f"output_dtype is {type_name(output_dtype)}, but zero point {{2}} is {type_name(zero_point.elem_type)}"
        raise Contradiction("type-mismatch", cause)
    return x.with_elem_type(element_type("output_dtype", output_dtype))


@rule("DequantizeLinear")
def dequantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    _expect_scales(x, scale, zero_point, axis, block_size)
    return x.with_elem_type(element_type("output_dtype", output_dtype) if output_dtype else scale.elem_type)


@rule("DynamicQuantizeLinear")
def dynamic_quantize(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return x.with_elem_type(UINT8.number), Tensor(FLOAT.number, ()), Tensor(UINT8.number, ())


@rule("DequantizePacked")
def dequantize_packed(x: Tensor, *, format: str, shape: Sequence[int], output_dtype: int = FLOAT.number) -> Tensor:
    expect_choice("format", format, [f"gguf:{name}" for name in PACKED_BLOCKS])
    expect_at_least(1, **{"the rank": len(shape)})
    y = Tensor(element_type("output_dtype", output_dtype), shape)
    elements, size = PACKED_BLOCKS[format.removeprefix("gguf:")]
    blocks = product(shape[:-1]) * divide_evenly(shape[-1], elements, "block-size", "the last axis")
    expect_shape(x, (blocks * size,), "packed-size", "for this shape and format, input {0}")
    return y


def _words(count: Dim, word_type: int, bits: int | None, radix: int | None, group_size: int | None) -> Dim:
    """How many words of the type hold `count` codes."""
    if bits is not None and radix is None and group_size is None:
        expect_choice("bits", bits, range(1, 9))
        group_size = 1
    elif bits is None and radix is not None and group_size is not None:
        if not (2 <= radix <= 256 and 1 <= group_size < 64 and radix**group_size < 2**63):
            cause = f"radix {radix} must be 2 to 256, and its power group_size {group_size} must fit in an int64"
            raise Contradiction("attribute-value", cause)
        bits = (radix**group_size - 1).bit_length()
    else:
        raise Contradiction("attribute-value", "it needs either bits, or both radix and group_size")
    word_bits = {UINT8.number: UINT8.bits, UINT32.number: UINT32.bits}.get(word_type)
    return ceil_divide(ceil_divide(count, group_size) * bits, word_bits) if word_bits else UNKNOWN


@rule("Pack")
def pack(
    x: Tensor,
    *,
    axis: int = -1,
    bits: int | None = None,
    group_size: int | None = None,
    output_type: int = UINT8.number,
    radix: int | None = None,
) -> Tensor:
    expect_choice("output_type", output_type, (UINT8.number, UINT32.number))
    if x.dims is None:
        return Tensor(output_type)
    axis = normalize_axis(axis, x.rank)
    return Tensor(output_type, with_dim(x.dims, axis, _words(x.dims[axis], output_type, bits, radix, group_size)))


@rule("Unpack")
def unpack(
    x: Tensor,
    count: Tensor,
    *,
    axis: int = -1,
    bits: int | None = None,
    group_size: int | None = None,
    radix: int | None = None,
) -> Tensor:
    codes = scalar_of(count, "count {1}")
    axis = normalize_axis(axis, x.rank)
    words = _words(codes, x.elem_type, bits, radix, group_size)
    same_dim(x.shape[axis], words, "packed-size", f"input {{0}} has {{a}} words, but {codes} codes take {{b}}")
    return Tensor(UINT8.number, with_dim(x.shape, axis, codes))


@rule("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    source, target = ELEMENT_TYPES.get(x.elem_type), ELEMENT_TYPES[element_type("to", to)]
    if source is not None and source.bits not in (0, target.bits):
        cause = f"{source.text_name} has {source.bits} bits, but {target.text_name} has {target.bits}"
        raise Contradiction("bit-width", cause)
    return x.with_elem_type(to)
