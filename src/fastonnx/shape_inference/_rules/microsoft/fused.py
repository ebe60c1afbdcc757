"""Fused normalisations, activations, products and convolutions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastonnx._element_types import BOOL, FLOAT, INT32, UINT32
from fastonnx._symbolic import (
    UNKNOWN,
    Shape,
    Tensor,
    check_broadcasts_to,
    divide_evenly,
    element_type,
    expect_min_rank,
    expect_shape,
    shape_of_rank,
    to_channels_first,
)
from fastonnx.shape_inference._rules import image, linear_algebra, selection
from fastonnx.shape_inference._rules.convolution import convolved
from fastonnx.shape_inference._rules.linear_algebra import multiplied, transposed
from fastonnx.shape_inference._rules.microsoft._domain import rule
from fastonnx.shape_inference._rules.pooling import pooled

rule("FusedGemm")(linear_algebra.gemm_of_matrices)
rule("GatherND")(selection.gather_nd)
rule("Trilu")(selection.trilu)


@rule(
    "BiasAdd",
    "BiasSoftmax",
    "BranchwiseRMSNorm",
    "GatedAdd",
    "GatedRMSNorm",
    "Gelu",
    "GroupNorm",
    "Inverse",
    "LongformerAttention",
    "MoE",
    "MRotaryEmbedding",
    "QLinearLeakyRelu",
    "QLinearSigmoid",
    "QLinearSoftmax",
    "QMoE",
    "QOrderedGelu",
    "QOrderedLayerNormalization",
    "QOrderedLongformerAttention",
    "QuickGelu",
    "ScaledSiLU",
)
def like_first_input(x: Tensor, *rest: Tensor | None) -> Tensor:
    return x.without_value()


def _expect_hidden(x: Tensor, parameter: Tensor | None, what: str) -> None:
    expect_min_rank(x, 1, "input {0}")
    expect_shape(parameter, x.dims[-1:] if x.dims else (UNKNOWN,), "norm-channels", f"for input {{0}}, {what}")


@rule("BiasGelu", "FastGelu")
def biased_activation(x: Tensor, bias: Tensor | None = None) -> Tensor:
    if bias is not None:
        _expect_hidden(x, bias, "bias {1}")
    return x.without_value()


@rule("BiasSplitGelu", elem_from=0)
def halving_activation(x: Tensor, bias: Tensor | None = None) -> Tensor:
    _expect_hidden(x, bias, "bias {1}")
    return x.with_shape(*x.shape[:-1], divide_evenly(x.shape[-1], 2, "split-sizes", "the last axis of input {0}"))


@rule("SwiGLU", elem_from=0)
def swiglu(gate: Tensor, up: Tensor | None = None) -> Tensor:
    return halving_activation(gate) if up is None else gate.without_value()


@rule("BiasDropout")
def bias_dropout(x: Tensor, *rest: Tensor | None) -> tuple[Tensor, Tensor]:
    return x.without_value(), x.with_elem_type(BOOL.number)


@rule("BitmaskDropout", "BitmaskBiasDropout")
def bitmask_dropout(x: Tensor, *rest: Tensor | None) -> tuple[Tensor, Tensor]:
    return x.without_value(), Tensor(UINT32.number)


@rule("SkipGroupNorm")
def skip_group_norm(x: Tensor, *rest: Tensor | None) -> tuple[Tensor, Tensor]:
    return x.without_value(), x.without_value()


@rule("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
def skip_layer_normalization(x: Tensor, skip: Tensor, scale: Tensor, *biases: Tensor | None) -> list[Tensor]:
    _expect_hidden(x, scale, "scale {2}")
    for position, bias in enumerate(biases, 3):
        _expect_hidden(x, bias, f"bias {{{position}}}")
    if x.dims and skip.dims:
        check_broadcasts_to(skip.dims[-2:], x.dims[-2:], "the end of skip {1}")
    statistics = Tensor(FLOAT.number, None if x.dims is None else (*x.dims[:-1], 1))
    return [x.without_value(), statistics, statistics, x.without_value()]


@rule("EmbedLayerNormalization")
def embed_layer_normalization(
    ids: Tensor, segments: Tensor | None, words: Tensor, *rest: Tensor | None
) -> list[Tensor]:
    batch, steps = expect_shape(segments, shape_of_rank(ids, 2, "ids {0}"), "shape-mismatch", "segment ids {1}")
    _, hidden = shape_of_rank(words, 2, "word table {2}")
    for position, table in enumerate(rest[:2], 3):
        expect_shape(table, (UNKNOWN, hidden), "shape-mismatch", f"table {{{position}}}")
    y = words.with_shape(batch, steps, hidden)
    return [y, Tensor(INT32.number, (batch,)), y]


@rule("FusedMatMul", "FusedMatMulActivation", "TransposeMatMul", elem_from=0)
def fused_matmul(
    a: Tensor, b: Tensor, *, transA: int = 0, transB: int = 0, transBatchA: int = 0, transBatchB: int = 0
) -> Tensor:
    def arranged(shape: Shape, swap: int, batch_second: int) -> Shape:
        return transposed((*shape[1:-1], shape[0], shape[-1]) if batch_second and len(shape) > 2 else shape, swap)

    return a.with_shape(*multiplied(arranged(a.shape, transA, transBatchA), arranged(b.shape, transB, transBatchB)))


@rule("GemmFastGelu", elem_from=0)
def gemm_fast_gelu(x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    return linear_algebra.matmul(x, weights)


@rule("GemmFloat8")
def gemm_float8(
    a: Tensor, b: Tensor, *rest: Tensor | None, dtype: int = FLOAT.number, transA: int = 0, transB: int = 0
) -> Tensor:
    product = linear_algebra.gemm_of_matrices(a, b, transA=transA, transB=transB)
    return product.with_elem_type(element_type("dtype", dtype))


@rule("CDist")
def pairwise_distances(a: Tensor, b: Tensor) -> Tensor:
    return linear_algebra.gemm_of_matrices(a, b, transB=1)


def _register_conv(*op_types: str, channels_last: int, weight_too: bool = False) -> None:
    @rule(*op_types, elem_from=0)
    def conv(
        x: Tensor,
        w: Tensor,
        bias: Tensor | None = None,
        addend: Tensor | None = None,
        *,
        auto_pad: str = "NOTSET",
        dilations: Sequence[int] = (),
        group: int = 1,
        kernel_shape: Sequence[int] = (),
        pads: Sequence[int] = (),
        strides: Sequence[int] = (),
    ) -> Tensor:
        if weight_too and w.dims:
            w = w.with_shape(*to_channels_first(w.dims, channels_last))
        shape = convolved(
            x, w, bias, auto_pad, dilations, group, kernel_shape, pads, strides, channels_last=channels_last
        )
        return x.with_shape(*expect_shape(addend, shape, "shape-mismatch", "addend {3}"))


_register_conv("FusedConv", channels_last=0)
_register_conv("NhwcConv", channels_last=1, weight_too=True)
_register_conv("NhwcFusedConv", channels_last=1)


def pool_rule(*, nhwc: bool) -> Callable[..., Tensor]:
    """Unlike the standard's, ONNX Runtime's own pools do not change with the opset."""

    def pool(
        x: Tensor,
        *rest: Tensor | None,
        kernel_shape: Sequence[int],
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
        channels_last: int = nhwc,
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
        strides: Sequence[int] = (),
    ) -> Tensor:
        return x.with_shape(
            *pooled(x, auto_pad, ceil_mode, dilations, kernel_shape, pads, strides, channels_last=channels_last)
        )

    return pool


rule("NhwcMaxPool", elem_from=0)(pool_rule(nhwc=True))
rule("MaxpoolWithMask", "QLinearAveragePool", elem_from=0)(pool_rule(nhwc=False))


@rule("GridSample")
def grid_sample(x: Tensor, grid: Tensor) -> Tensor:
    return image.grid_sample(x, grid, opset=16)


@rule("MurmurHash3")
def murmur_hash(x: Tensor, *, positive: int = 1) -> Tensor:
    return x.with_elem_type((UINT32 if positive == 1 else INT32).number)
