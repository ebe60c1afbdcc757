"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import TypeAlias

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import activations as formulas
from fastonnx.reference._kernels._fusion import fused
from fastonnx.reference._kernels._recurring import Step, recur
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import logistic
from fastonnx.reference._kernels.linear_algebra import matmul

Activation: TypeAlias = Callable[[Array], Array]

_ACTIVATIONS: dict[str, Callable[..., Array]] = {
    "relu": formulas.relu,
    "tanh": np.tanh,
    "sigmoid": logistic,
    "affine": lambda x, alpha=1.0, beta=0.0: alpha * x + beta,
    "leakyrelu": formulas.leaky_relu,
    "thresholdedrelu": formulas.thresholded_relu,
    "scaledtanh": lambda x, alpha=1.0, beta=1.0: alpha * np.tanh(beta * x),
    "hardsigmoid": formulas.hard_sigmoid,
    "elu": formulas.elu,
    "softsign": formulas.softsign,
    "softplus": formulas.softplus,
}


def _activations(
    names: Sequence[str], defaults: Sequence[str], directions: int, alphas: Sequence[float], betas: Sequence[float]
) -> list[list[Activation]]:
    """Those of each direction. Each takes the next alpha and the next beta, if it has any use for them."""
    names, count = names or [*defaults] * directions, len(defaults)
    if len(names) < count * directions:
        raise Contradiction("attribute-length", f"there are {len(names)} activations, not {count * directions}")
    left, functions = {"alpha": list(alphas), "beta": list(betas)}, []
    for name in names:
        expect_choice("an activation", name.lower(), _ACTIVATIONS)
        function = _ACTIVATIONS[name.lower()]
        wanted = [
            key for key in left if left[key] and function is not np.tanh and key in signature(function).parameters
        ]
        functions.append(partial(function, **{key: left[key].pop(0) for key in wanted}) if wanted else function)
    return [functions[index * count : (index + 1) * count] for index in range(directions)]


def _clipped(x: Array, clip: float | None) -> Array:
    return x if clip is None else np.minimum(np.maximum(x, -clip), clip)


def _apart(gates: Array, count: int) -> list[Array]:
    hidden = gates.shape[1] // count
    return [gates[:, index * hidden : (index + 1) * hidden] for index in range(count)]


@fused
def _gru_cell(h: Array, *shares: Array, f: Activation, g: Activation, clip: float | None) -> Array:
    """`shares` are the input's of the three gates, and then the state's."""
    update, reset = (f(_clipped(shares[gate] + shares[gate + 3], clip)) for gate in (0, 1))
    return (1 - update) * g(_clipped(shares[2] + reset * shares[5], clip)) + update * h


@fused
def _lstm_cell(
    c: Array,
    admit: Array,
    emit: Array,
    keep: Array,
    candidate: Array,
    *peepholes: Array,
    f: Activation,
    g: Activation,
    squash: Activation,
    clip: float | None,
    input_forget: bool,
) -> tuple[Array, Array]:
    if peepholes:
        admit, keep = admit + peepholes[0] * c, keep + peepholes[2] * c
    admit = f(_clipped(admit, clip))
    c = (1 - admit if input_forget else f(_clipped(keep, clip))) * c + admit * g(_clipped(candidate, clip))
    return f(_clipped(emit + peepholes[1] * c if peepholes else emit, clip)) * squash(c), c


def _summed(bias: Array | None) -> Array | None:
    """The input's bias plus the state's."""
    return None if bias is None else np.add(*np.split(bias, 2, 1))


@kernel("RNN", widen=True)
def rnn(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    first_h: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    layout: int = 0,
) -> tuple[Array, ...]:
    def step(r: Array, f: Activation, gates: Array, h: Array) -> tuple[Array]:
        return (f(_clipped(gates + matmul(h, r), clip)),)

    chosen = _activations(activations, ["Tanh"], len(r), activation_alpha, activation_beta)
    steps = [partial(step, r[index].T, f) for index, [f] in enumerate(chosen)]
    return recur(x, w, r, _summed(bias), lengths, [first_h], steps, direction, layout)


@kernel("GRU", widen=True)
def gru(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    first_h: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    layout: int = 0,
    linear_before_reset: bool = False,
) -> tuple[Array, ...]:
    hidden = r.shape[2]
    input_bias, state_bias = np.split(np.zeros((len(r), 6 * hidden), x.dtype) if bias is None else bias, 2, 1)

    def step(r: Array, bias: Array, f: Activation, g: Activation, gates: Array, h: Array) -> tuple[Array]:
        if linear_before_reset:
            recalled = _apart(matmul(h, r) + bias, 3)
            return (_gru_cell(h, *_apart(gates, 3), *recalled, f=f, g=g, clip=clip),)
        update, reset = _apart(f(_clipped(gates[:, :-hidden] + matmul(h, r[:, :-hidden]) + bias[:-hidden], clip)), 2)
        candidate = g(_clipped(gates[:, -hidden:] + matmul(reset * h, r[:, -hidden:]) + bias[-hidden:], clip))
        return ((1 - update) * candidate + update * h,)

    chosen = _activations(activations, ["Sigmoid", "Tanh"], len(r), activation_alpha, activation_beta)
    steps = [partial(step, r[index].T, state_bias[index], f, g) for index, (f, g) in enumerate(chosen)]
    is_usual = linear_before_reset and clip is None and chosen == [[logistic, np.tanh]] * len(r)
    return recur(x, w, r, input_bias, lengths, [first_h], steps, direction, layout, state_bias if is_usual else None)


@kernel("LSTM", widen=True)
def lstm(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    first_h: Array | None = None,
    first_c: Array | None = None,
    peepholes: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    input_forget: bool = False,
    layout: int = 0,
) -> tuple[Array, ...]:
    hidden = r.shape[2]

    def step(r: Array, peeps: Sequence[Array], cell: Step, gates: Array, h: Array, c: Array) -> tuple[Array, ...]:
        return cell(c, *_apart(gates + matmul(h, r), 4), *peeps)

    steps = []
    chosen = _activations(activations, ["Sigmoid", "Tanh", "Tanh"], len(r), activation_alpha, activation_beta)
    for index, (f, g, squash) in enumerate(chosen):
        cell = partial(_lstm_cell, f=f, g=g, squash=squash, clip=clip, input_forget=input_forget)
        peeps = () if peepholes is None else tuple(peepholes[index].reshape(3, hidden))
        steps.append(partial(step, r[index].T, peeps, cell))
    has_extras = peepholes is not None or clip is not None or input_forget
    is_usual = not has_extras and chosen == [[logistic, np.tanh, np.tanh]] * len(r)
    state_bias = np.zeros((len(r), 4 * hidden), x.dtype) if is_usual else None
    return recur(x, w, r, _summed(bias), lengths, [first_h, first_c], steps, direction, layout, state_bias)
