"""The ai.onnx.preview domain."""

from __future__ import annotations

from fastonnx._symbolic import Tensor, shape_of_rank
from fastonnx.shape_inference._rules._registry import rule
from fastonnx.shape_inference._rules.attention import expect_compatible


@rule("FlexAttention", domain="ai.onnx.preview")
def flex_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    query, value = shape_of_rank(q, 4, "query {0}"), shape_of_rank(v, 4, "value {2}")
    expect_compatible(query, shape_of_rank(k, 4, "key {1}"), value)
    return q.with_shape(*query[:3], value[3])
