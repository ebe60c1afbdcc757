"""The ai.onnx.preview.training domain."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._symbolic import Contradiction, Tensor
from fastonnx.shape_inference._rules._registry import rule

_DOMAIN = "ai.onnx.preview.training"


def _updated(tensors: Sequence[Tensor], groups: int) -> list[Tensor]:
    """The inputs come in equal groups: parameters, gradients, then states. All but the gradients come out again."""
    count, rest = divmod(len(tensors), groups)
    if rest:
        raise Contradiction("input-count", f"it has {len(tensors)} tensors to update, but takes them in {groups}s")
    return [tensor.without_value() for tensor in (*tensors[:count], *tensors[2 * count :])]


@rule("Adagrad", "Momentum", domain=_DOMAIN)
def step_with_one_state(rate: Tensor, step: Tensor, *tensors: Tensor) -> list[Tensor]:
    return _updated(tensors, 3)


@rule("Adam", domain=_DOMAIN)
def step_with_two_states(rate: Tensor, step: Tensor, *tensors: Tensor) -> list[Tensor]:
    return _updated(tensors, 4)


@rule("Gradient", domain=_DOMAIN)
def gradient(*tensors: Tensor, xs: Sequence[str]) -> list[Tensor]:
    return [tensor.without_value() for tensor in tensors[: len(xs)]]
