"""Fused normalisations, activations, products and convolutions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fastonnx._symbolic import Contradiction, divide_evenly, expect_at_least
from fastonnx.reference._kernels import activations
from fastonnx.reference._kernels._fusion import fused
from fastonnx.reference._kernels._operands import expect_within
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.convolution import conv
from fastonnx.reference._kernels.linear_algebra import gemm, matmul
from fastonnx.reference._kernels.microsoft._domain import kernel
from fastonnx.reference._kernels.normalization import group_normalization, layer_normalization, rms_normalization

_ACTIVATIONS: dict[str, Callable[[Array, float, float, float], Array]] = {
    "": lambda x, *_: x,
    "Clip": lambda x, low, high, _: np.clip(x, low, high),
    "Elu": lambda x, alpha, *_: activations.elu(x, alpha=alpha),
    "HardSigmoid": lambda x, alpha, beta, _: activations.hard_sigmoid(x, alpha=alpha, beta=beta),
    "HardSwish": lambda x, *_: activations.hard_swish(x),
    "LeakyRelu": lambda x, alpha, *_: activations.leaky_relu(x, alpha=alpha),
    "Relu": lambda x, *_: activations.relu(x),
    "Selu": lambda x, alpha, _, gamma: activations.selu(x, alpha=alpha, gamma=gamma),
    "Sigmoid": lambda x, *_: activations.sigmoid(x),
    "Softplus": lambda x, *_: activations.softplus(x),
    "Softsign": lambda x, *_: activations.softsign(x),
    "Tanh": lambda x, *_: np.tanh(x),
    "ThresholdedRelu": lambda x, alpha, *_: activations.thresholded_relu(x, alpha=alpha),
}


def _activated(x: Array, activation: str, parameters: Sequence[float]) -> Array:
    if activation not in _ACTIVATIONS:
        raise NotImplementedError(f"its activation is none of {', '.join(filter(None, _ACTIVATIONS))}")
    return _ACTIVATIONS[activation](x, *(*parameters, 0, 0, 0)[:3])


def biased(x: Array, bias: Array | None) -> Array:
    return x if bias is None else x + bias


def _given(*inputs: Array | None) -> list[Array]:
    return [each for each in inputs if each is not None]


@fused
def _gelu_of_sum(x: Array, *terms: Array, approximate: str) -> Array:
    return activations.gelu(sum(terms, x), approximate=approximate)


@kernel("Gelu", "BiasGelu", widen=True)
def bias_gelu(x: Array, bias: Array | None = None) -> Array:
    return _gelu_of_sum(*_given(x, bias), approximate="none")


@kernel("FastGelu", widen=True)
def fast_gelu(x: Array, bias: Array | None = None) -> Array:
    return _gelu_of_sum(*_given(x, bias), approximate="tanh")


@kernel("GemmFastGelu", widen=True)
def gemm_fast_gelu(x: Array, weights: Array, bias: Array | None = None) -> Array:
    return fast_gelu(matmul(x, weights), bias)


@kernel("QuickGelu", widen=True)
@fused
def quick_gelu(x: Array, *, alpha: float = 1.702) -> Array:
    return activations.swish(x, alpha=alpha).astype(x.dtype, copy=False)


@kernel("BiasSplitGelu", widen=True)
def bias_split_gelu(x: Array, bias: Array) -> Array:
    value, gate = np.split(x + bias, 2, -1)
    return value * activations.gelu(gate)


@kernel("BiasAdd", widen=True)
def bias_add(x: Array, bias: Array, skip: Array) -> Array:
    expect_within(x.shape, "what is added", bias, skip)
    return x + bias + skip


def _with_skip(x: Array, skip: Array, bias: Array | None) -> Array:
    expect_within((1, *x.shape), "skip {1}", skip)
    return biased(x + skip, bias).reshape(x.shape)


_layer_normalization = fused(layer_normalization)
_rms_normalization = fused(rms_normalization)


@kernel("SkipLayerNormalization", widen=(0, None, None, 0))
def skip_layer_normalization(
    x: Array,
    skip: Array,
    scale: Array,
    shift: Array | None = None,
    bias: Array | None = None,
    *,
    named_outputs: Sequence[bool],
    epsilon: float = 1e-12,
) -> tuple[Array | None, ...]:
    total = _with_skip(x, skip, bias)
    outputs = _layer_normalization(
        *_given(total, scale, shift), output_count=3 if any(named_outputs[1:3]) else 1, epsilon=epsilon
    )
    return *(*outputs, None, None)[:3], total


@kernel("SkipSimplifiedLayerNormalization", widen=(0, None, None, 0))
def skip_rms_normalization(
    x: Array, skip: Array, scale: Array, bias: Array | None = None, *, epsilon: float = 1e-12
) -> tuple[Array, ...]:
    total = _with_skip(x, skip, bias)
    y, factor = _rms_normalization(total, scale, output_count=2, epsilon=epsilon)
    return y, np.zeros_like(factor), factor, total


@kernel("EmbedLayerNormalization", widen=(2, None, 2))
def embed_layer_normalization(
    ids: Array,
    segment_ids: Array | None,
    words: Array,
    positions: Array,
    segments: Array | None,
    scale: Array,
    shift: Array,
    mask: Array | None = None,
    position_ids: Array | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Array, Array, Array]:
    expect_within(words.shape[1:], "a row of a table, the scale or the shift", scale, shift, *positions[:1])
    total = table_rows(words, ids, "word")
    total += table_rows(positions, np.arange(ids.shape[1]) if position_ids is None else position_ids, "position")
    if segments is not None and segment_ids is not None:
        expect_within(words.shape[1:], "a row of the segments' table", *segments[:1])
        total += table_rows(segments, segment_ids, "segment")
    lengths = np.zeros(len(ids), np.int32) if mask is None else (mask == 1).sum(1, np.int32)
    return _layer_normalization(total, scale, shift, output_count=1, epsilon=epsilon)[0], lengths, total


def table_rows(table: Array, indices: Array, what: str) -> Array:
    if indices.size and not 0 <= indices.min() <= indices.max() < len(table):
        cause = f"the {what}s are from {indices.min()} to {indices.max()}, but their table has {len(table)} rows"
        raise Contradiction("index-range", cause)
    return table[indices]


@kernel("GroupNorm", widen=True)
def group_norm(
    x: Array,
    scale: Array,
    shift: Array,
    *,
    activation: bool,
    groups: int,
    channels_last: bool = True,
    epsilon: float = 1e-5,
) -> Array:
    expect_at_least(1, groups=groups)
    channels = x.shape[-1 if channels_last else 1]
    divide_evenly(channels, groups, "norm-channels", "the number of channels")
    expect_within((channels,), "the scale or the shift", scale, shift)
    y = group_normalization(
        np.moveaxis(x, -1, 1) if channels_last else x, scale, shift, num_groups=groups, epsilon=epsilon
    )
    y = activations.swish(y) if activation else y
    return np.moveaxis(y, 1, -1) if channels_last else y


@kernel("SkipGroupNorm", widen=True)
def skip_group_norm(
    x: Array,
    scale: Array,
    shift: Array,
    skip: Array,
    bias: Array | None = None,
    *,
    activation: bool,
    groups: int,
    channels_last: bool = True,
    epsilon: float = 1e-5,
) -> tuple[Array, Array]:
    """`skip` may have one element for each image and channel."""
    pixels = (1, 2) if channels_last else (2, 3)
    skip = np.expand_dims(skip, pixels) if skip.ndim == 2 else skip
    bias = None if bias is None else np.expand_dims(bias[None], pixels)
    expect_within(x.shape, "what is added", skip, bias)
    total = biased(x + skip, bias)
    y = group_norm(
        total, scale, shift, activation=activation, groups=groups, channels_last=channels_last, epsilon=epsilon
    )
    return y, total


@kernel("FusedMatMul", "TransposeMatMul", widen=True)
def fused_matmul(
    a: Array,
    b: Array,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
    transBatchA: bool = False,
    transBatchB: bool = False,
) -> Array:
    def arranged(x: Array, swap: bool, batch_second: bool) -> Array:
        x = np.moveaxis(x, 0, -2) if batch_second and x.ndim > 2 else x
        return x.swapaxes(-1, -2) if swap and x.ndim > 1 else x

    y = matmul(arranged(a, transA, transBatchA), arranged(b, transB, transBatchB))
    return y if alpha == 1 else y * y.dtype.type(alpha)


@kernel("FusedGemm", widen=True)
def fused_gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    activation: str = "",
    activation_alpha: float = 0.0,
    activation_beta: float = 0.0,
    activation_gamma: float = 0.0,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Array:
    y = gemm(a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB)
    return _activated(y, activation, (activation_alpha, activation_beta, activation_gamma))


def _register_conv(op_type: str, *, channels_last: bool, weight_too: bool = False) -> None:
    @kernel(op_type, widen=True)
    def fused_conv(
        x: Array,
        w: Array,
        bias: Array | None = None,
        addend: Array | None = None,
        *,
        activation: str = "",
        activation_params: Sequence[float] = (),
        auto_pad: str = "NOTSET",
        dilations: tuple[int, ...] = (),
        group: int = 1,
        pads: tuple[int, ...] = (),
        strides: tuple[int, ...] = (),
    ) -> Array:
        x, w = np.moveaxis(x, -1, 1) if channels_last else x, np.moveaxis(w, -1, 1) if weight_too else w
        y = conv(x, w, bias, auto_pad=auto_pad, dilations=dilations, group=group, pads=pads, strides=strides)
        return _activated(biased(np.moveaxis(y, 1, -1) if channels_last else y, addend), activation, activation_params)


_register_conv("FusedConv", channels_last=False)
_register_conv("NhwcConv", channels_last=True, weight_too=True)
_register_conv("NhwcFusedConv", channels_last=True)
