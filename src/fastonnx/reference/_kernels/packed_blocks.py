"""DequantizePacked: the block formats of GGUF. A decoder takes a row of bytes for each block."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, FLOAT8E4M3FN
from fastonnx._symbolic import PACKED_BLOCKS, element_type, expect_choice
from fastonnx.reference._kernels._registry import Array, kernel

_NONLINEAR = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], np.int8)
_DOUBLED_FLOAT4 = np.array([0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], np.int8)


def _field(blocks: Array, start: int, dtype: str = "<f2") -> Array:
    return np.ascontiguousarray(blocks[:, start : start + np.dtype(dtype).itemsize]).view(dtype).astype(np.float32)


def _codes(data: Array, bits: int, run: int = 1) -> Array:
    """Each run of bytes gives its lowest bits first, then the next ones."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)[:, None]
    return (data.reshape(len(data), -1, 1, run) >> shifts & (1 << bits) - 1).view(np.int8).reshape(len(data), -1)


def _trits(data: Array, count: int) -> Array:
    """A byte is a fraction in base 3."""
    shifted = data[:, None] * 3 ** np.arange(count, dtype=np.uint8)[:, None]
    return (shifted.astype(np.int16) * 3 >> 8).reshape(len(data), -1)


def _scaled(scales: Array, codes: Array, offsets: Array | None = None) -> Array:
    """Each scale and offset is for an equal part of the block."""
    values = scales[..., None] * codes.reshape(*scales.shape, -1)
    return values if offsets is None else values + offsets[..., None]


def _five_bits(data: Array) -> Array:
    return _codes(data[:, 4:], 4, 16) | _codes(data[:, :4], 1) << 4


def _q2_k(b: Array) -> Array:
    return _scaled(_field(b, 80) * (b[:, :16] & 15), _codes(b[:, 16:80], 2, 32), -_field(b, 82) * (b[:, :16] >> 4))


def _q3_k(b: Array) -> Array:
    scales = (_codes(b[:, 96:104], 4, 8) | _codes(b[:, 104:108], 2, 4) << 4) - 32
    return _scaled(_field(b, 108) * scales, (_codes(b[:, 32:96], 2, 32) | _codes(b[:, :32], 1, 32) << 2) - 4)


def _with_six_bit_scales(b: Array, codes: Array) -> Array:
    scales = np.hstack([b[:, 4:8] & 63, b[:, 12:16] & 15 | b[:, 4:8] >> 6 << 4])
    minima = np.hstack([b[:, 8:12] & 63, b[:, 12:16] >> 4 | b[:, 8:12] >> 6 << 4])
    return _scaled(_field(b, 0) * scales, codes, -_field(b, 2) * minima)


def _q6_k(b: Array) -> Array:
    codes = (_codes(b[:, :128], 4, 64) | _codes(b[:, 128:192], 2, 32) << 4) - 32
    return _scaled(_field(b, 208) * b[:, 192:208].view(np.int8), codes)


def _iq4_xs(b: Array) -> Array:
    scales = (_codes(b[:, 4:8], 4) | _codes(b[:, 2:4], 2) << 4) - 32
    return _scaled(_field(b, 0) * scales, _NONLINEAR[_codes(b[:, 8:], 4, 16)])


def _nvfp4(b: Array) -> Array:
    scales = np.where(b[:, :4] == 127, 0, b[:, :4] & 127).view(FLOAT8E4M3FN.dtype).astype(np.float32)
    scales[b[:, :4] == 255] = 480  # The format has no NaN.
    return _scaled(scales / 2, _DOUBLED_FLOAT4[_codes(b[:, 4:], 4, 8)])


def _by_codebook(name: str, blocks: Array) -> Array:
    try:
        import gguf
    except ImportError:
        raise ImportError(f"the codebook of {name} is in the gguf package: pip install 'fastonnx[gguf]'") from None
    return gguf.dequantize(np.ascontiguousarray(blocks), gguf.GGMLQuantizationType[name.upper()])


_DECODERS: dict[str, Callable[[Array], Array]] = {
    "q1_0": lambda b: _field(b, 0) * (2 * _codes(b[:, 2:], 1) - 1),
    "q2_0": lambda b: _field(b, 0) * (_codes(b[:, 2:], 2) - 1),
    "q4_0": lambda b: _field(b, 0) * (_codes(b[:, 2:], 4, 16) - 8),
    "q4_1": lambda b: _field(b, 0) * _codes(b[:, 4:], 4, 16) + _field(b, 2),
    "q5_0": lambda b: _field(b, 0) * (_five_bits(b[:, 2:]) - 16),
    "q5_1": lambda b: _field(b, 0) * _five_bits(b[:, 4:]) + _field(b, 2),
    "q8_0": lambda b: _field(b, 0) * b[:, 2:].view(np.int8),
    "q8_1": lambda b: _field(b, 0) * b[:, 4:].view(np.int8),
    "q2_k": _q2_k,
    "q3_k": _q3_k,
    "q4_k": lambda b: _with_six_bit_scales(b, _codes(b[:, 16:], 4, 32)),
    "q5_k": lambda b: _with_six_bit_scales(b, _codes(b[:, 48:], 4, 32) | _codes(b[:, 16:48], 1, 32) << 4),
    "q6_k": _q6_k,
    "q8_k": lambda b: _field(b, 0, "<f4") * b[:, 4:260].view(np.int8),
    "iq4_nl": lambda b: _field(b, 0) * _NONLINEAR[_codes(b[:, 2:], 4, 16)],
    "iq4_xs": _iq4_xs,
    "tq1_0": lambda b: (
        _field(b, 52) * (np.hstack([_trits(b[:, :32], 5), _trits(b[:, 32:48], 5), _trits(b[:, 48:52], 4)]) - 1)
    ),
    "tq2_0": lambda b: _field(b, 64) * (_codes(b[:, :64], 2, 32) - 1),
    "mxfp4": lambda b: (
        np.ldexp(np.float32(1), b[:, :1].astype(np.int32) - 128) * _DOUBLED_FLOAT4[_codes(b[:, 1:], 4, 16)]
    ),
    "nvfp4": _nvfp4,
}


@kernel("DequantizePacked")
def dequantize_packed(x: Array, *, format: str, shape: tuple[int, ...], output_dtype: int = FLOAT.number) -> Array:
    expect_choice("format", format, [f"gguf:{name}" for name in PACKED_BLOCKS])
    name = format.removeprefix("gguf:")
    elements, size = PACKED_BLOCKS[name]
    blocks = x.reshape(prod(shape[:-1]) * (shape[-1] // elements), size)
    values = _DECODERS.get(name, partial(_by_codebook, name))(np.ascontiguousarray(blocks)) if x.size else x
    return values.reshape(shape).astype(ELEMENT_TYPES[element_type("output_dtype", output_dtype)].dtype, copy=False)
