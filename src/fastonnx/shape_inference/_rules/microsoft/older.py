"""What exporters wrote before the standard had an operator for it."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import INT32, INT64
from fastonnx._symbolic import (
    UNKNOWN,
    Tensor,
    broadcast,
    expect_min_rank,
    expect_shape,
    fresh,
    shape_of_rank,
    vector_of,
)
from fastonnx.shape_inference._rules import convolution, image, reshaping, sources
from fastonnx.shape_inference._rules.microsoft._domain import rule


@rule("ExpandDims", elem_from=0)
def expand_dims(x: Tensor, axis: Tensor) -> Tensor:
    return reshaping.unsqueeze(x, axis)


@rule("Range", elem_from=0)
def range_(start: Tensor, limit: Tensor, delta: Tensor | None = None) -> Tensor:
    return sources.range_(start, limit, delta or Tensor(start.elem_type, (), [1]))


@rule("Pad", elem_from=0)
def pad(x: Tensor, pads: Tensor, value: Tensor | None = None, *, mode: str = "constant") -> Tensor:
    """The pads may be a matrix of one row."""
    return image.pad(x, Tensor(pads.elem_type, (pads.size,), pads.value), mode=mode)


@rule("Unique")
def unique(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    count, positions = fresh(), Tensor(INT64.number, shape_of_rank(x, 1, "input {0}"))
    return x.with_shape(count), positions, positions.with_shape(count)


@rule("CropAndResize")
def crop_and_resize(x: Tensor, rois: Tensor, batch_indices: Tensor, crop_size: Tensor) -> Tensor:
    regions, _ = expect_shape(rois, (UNKNOWN, 4), "box-shape", "regions {1}")
    channels = shape_of_rank(x, 4, "input {0}")[1]
    return x.with_shape(regions, channels, *vector_of(crop_size, 2, "input-length", "crop size {3}"))


@rule("ConvTransposeWithDynamicPads", elem_from=0)
def conv_transpose(
    x: Tensor,
    w: Tensor,
    pads: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    group: int = 1,
    output_padding: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> Tensor:
    known = () if pads is None else pads.ints
    y = convolution.conv_transpose(
        x,
        w,
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        output_padding=output_padding,
        pads=known or (),
        strides=strides,
    )
    return y if known is not None else y.with_shape(*y.shape[:2], *[UNKNOWN] * (y.rank - 2))


@rule("TorchEmbedding", elem_from=0)
def embedding(table: Tensor, indices: Tensor, *rest: Tensor | None) -> Tensor:
    return table.with_shape(*indices.shape, shape_of_rank(table, 2, "table {0}")[1])


@rule("WordConvEmbedding")
def word_embedding(words: Tensor, w: Tensor, *rest: Tensor) -> Tensor:
    return w.with_shape(shape_of_rank(words, 2, "words {0}")[0], shape_of_rank(w, 4, "weight {1}")[0])


@rule("ComplexMul", "ComplexMulConj", elem_from=0)
def complex_product(a: Tensor, b: Tensor) -> Tensor:
    return a.with_shape(*broadcast(a.shape, b.shape))


@rule("Rfft", elem_from=0)
def real_transform(x: Tensor) -> Tensor:
    expect_min_rank(x, 1, "input {0}")
    return x.with_shape(*x.shape[:-1], x.shape[-1] // 2 + 1, 2)


@rule("Irfft", elem_from=0)
def inverse_real_transform(x: Tensor) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    return x.with_shape(*x.shape[:-2], 2 * (x.shape[-2] - 1))


@rule("MulInteger")
def integer_product(a: Tensor, a_zero: Tensor | None, b: Tensor, b_zero: Tensor | None = None) -> Tensor:
    return Tensor(INT32.number, None if a.dims is None or b.dims is None else broadcast(a.dims, b.dims))
