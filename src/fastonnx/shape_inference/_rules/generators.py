"""Random tensors, and the identity matrix."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import FLOAT, INT32
from fastonnx._symbolic import Tensor, element_type, expect_at_least, shape_of_rank
from fastonnx.shape_inference._rules._registry import rule


@rule("RandomNormal", "RandomUniform")
def random(*, shape: Sequence[int], dtype: int = FLOAT.number) -> Tensor:
    return Tensor(element_type("dtype", dtype), shape)


@rule("Bernoulli", "RandomNormalLike", "RandomUniformLike")
def random_like(x: Tensor, *, dtype: int | None = None) -> Tensor:
    return x.with_elem_type(x.elem_type if dtype is None else element_type("dtype", dtype))


@rule("Multinomial")
def multinomial(x: Tensor, *, dtype: int = INT32.number, sample_size: int = 1) -> Tensor:
    expect_at_least(0, sample_size=sample_size)
    return Tensor(element_type("dtype", dtype), (shape_of_rank(x, 2, "input {0}")[0], sample_size))


@rule("EyeLike")
def eye_like(x: Tensor, *, dtype: int | None = None) -> Tensor:
    return random_like(x.with_shape(*shape_of_rank(x, 2, "input {0}")), dtype=dtype)
