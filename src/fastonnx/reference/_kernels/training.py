"""The ai.onnx.preview.training domain's optimisers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import _registry
from fastonnx.reference._kernels._operands import expect_within, single
from fastonnx.reference._kernels._registry import Array

kernel = partial(_registry.kernel, domain="ai.onnx.preview.training")


def _updated(tensors: Sequence[Array], groups: int, update: Callable[..., tuple[Array, ...]]) -> tuple[Array, ...]:
    """The inputs come in equal groups: parameters, gradients, then states. All but the gradients come out again."""
    count = len(tensors) // groups
    for at in range(count):
        x, gradient, *states = tensors[at::count]
        expect_within(x.shape, "a gradient", gradient)
        if any(state.shape != x.shape for state in states):
            raise Contradiction("input-length", f"the state of parameter {at} must have its shape, {list(x.shape)}")
    results = [[np.asarray(new, tensors[at].dtype) for new in update(*tensors[at::count])] for at in range(count)]
    return tuple(new for group in zip(*results, strict=True) for new in group)


@kernel("Adagrad")
def adagrad(
    rate: Array,
    step: Array,
    *tensors: Array,
    decay_factor: float = 0.0,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
) -> tuple[Array, ...]:
    def update(x: Array, gradient: Array, squares: Array) -> tuple[Array, Array]:
        gradient = norm_coefficient * x + gradient
        squares = squares + gradient * gradient
        return x - decayed * gradient / (np.sqrt(squares) + epsilon), squares

    decayed = np.divide(
        single(rate, "the rate {0}").item(), 1 + single(step, "the step {1}").item() * decay_factor
    ).item()
    return _updated(tensors, 3, update)


@kernel("Momentum")
def momentum(
    rate: Array, step: Array, *tensors: Array, alpha: float, beta: float, mode: str, norm_coefficient: float
) -> tuple[Array, ...]:
    def update(x: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        gradient = norm_coefficient * x + gradient
        velocity = alpha * velocity + (beta if single(step, "the step {1}").item() > 0 else 1) * gradient
        return x - single(rate, "the rate {0}").item() * (
            gradient + alpha * velocity if mode == "nesterov" else velocity
        ), velocity

    expect_choice("mode", mode, ("standard", "nesterov"))
    return _updated(tensors, 3, update)


@kernel("Adam")
def adam(
    rate: Array,
    step: Array,
    *tensors: Array,
    alpha: float = 0.9,
    beta: float = 0.999,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
    norm_coefficient_post: float = 0.0,
) -> tuple[Array, ...]:
    def update(x: Array, gradient: Array, velocity: Array, squares: Array) -> tuple[Array, Array, Array]:
        gradient = norm_coefficient * x + gradient
        velocity = alpha * velocity + (1 - alpha) * gradient
        squares = beta * squares + (1 - beta) * gradient * gradient
        x = x - single(rate, "the rate {0}").item() * correction * velocity / (np.sqrt(squares) + epsilon)
        return (1 - norm_coefficient_post) * x, velocity, squares

    count = single(step, "the step {1}").item()
    correction = float(np.sqrt(1 - np.power(beta, count)) / (1 - np.power(alpha, count))) if count > 0 else 1
    return _updated(tensors, 4, update)
