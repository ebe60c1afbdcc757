"""Rectifiers and gates."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from math import pi, sqrt
from typing import Any, ParamSpec

import numpy as np

from fastonnx._symbolic import Contradiction, check_broadcasts_to, expect_choice
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import erf, logistic

_P = ParamSpec("_P")


def _activation(op_type: str) -> Callable[[Callable[_P, Array]], Callable[_P, Array]]:
    """A kernel whose result has its input's type, to whatever numpy promotes a scalar or an integer."""

    def register(formula: Callable[_P, Array]) -> Callable[_P, Array]:
        @wraps(formula)
        def typed(x: Array, *others: Any, **attributes: Any) -> Array:
            return formula(x, *others, **attributes).astype(x.dtype, copy=False)  # type: ignore[arg-type]

        kernel(op_type, widen=True)(typed)
        return formula

    return register


@_activation("Relu")
def relu(x: Array) -> Array:
    return np.maximum(x, 0)


@_activation("LeakyRelu")
def leaky_relu(x: Array, *, alpha: float = 0.01) -> Array:
    return np.where(x < 0, alpha * x, x)


@_activation("PRelu")
def prelu(x: Array, slope: Array) -> Array:
    check_broadcasts_to(slope.shape, x.shape, "the slope {1}")
    return np.where(x < 0, slope * x, x)


@_activation("ThresholdedRelu")
def thresholded_relu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.where(x > alpha, x, 0)


@_activation("Elu")
def elu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


@_activation("Selu")
def selu(x: Array, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Array:
    return gamma * elu(x, alpha=alpha)


@_activation("Celu")
def celu(x: Array, *, alpha: float = 1.0) -> Array:
    return np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0)


@_activation("Gelu")
def gelu(x: Array, *, approximate: str = "none") -> Array:
    expect_choice("approximate", approximate, ("none", "tanh"))
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(x * sqrt(0.5)))


@_activation("Shrink")
def shrink(x: Array, *, bias: float = 0.0, lambd: float = 0.5) -> Array:
    return np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0))


@_activation("Sigmoid")
def sigmoid(x: Array) -> Array:
    return logistic(x)


@_activation("HardSigmoid")
def hard_sigmoid(x: Array, *, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return np.maximum(np.minimum(alpha * x + beta, 1), 0)


@_activation("Swish")
def swish(x: Array, *, alpha: float = 1.0) -> Array:
    return x * logistic(alpha * x)


@_activation("HardSwish")
def hard_swish(x: Array) -> Array:
    return x * hard_sigmoid(x, alpha=1 / 6)


@_activation("Softplus")
def softplus(x: Array) -> Array:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


@_activation("Mish")
def mish(x: Array) -> Array:
    return x * np.tanh(softplus(x))


@_activation("Softsign")
def softsign(x: Array) -> Array:
    return x / (1 + np.abs(x))


def _gated(gate: Array, value: Array) -> Array:
    if gate.shape != value.shape:
        raise Contradiction("shape-mismatch", "inputs {0} and {1} must have one shape")
    return gate * value


@_activation("GeGLU")
def gelu_gated(gate: Array, value: Array, *, approximate: str = "none") -> Array:
    return _gated(gelu(gate, approximate=approximate), value)


@_activation("SwiGLU")
def swish_gated(gate: Array, value: Array, *, alpha: float = 1.0) -> Array:
    return _gated(swish(gate, alpha=alpha), value)
