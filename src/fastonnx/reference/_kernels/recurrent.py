"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import TypeAlias

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import activations as formulas
from fastonnx.reference._kernels._registry import Array, kernel
from fastonnx.reference._kernels._special import logistic
from fastonnx.reference._kernels.linear_algebra import matmul

Activation: TypeAlias = Callable[[Array], Array]
Step: TypeAlias = Callable[..., tuple[Array, ...]]
"""Takes the input's share of the gates and the states, and gives the next states."""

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


def _clipped(function: Activation, clip: float | None) -> Activation:
    return function if clip is None else lambda x: function(np.clip(x, -clip, clip))


def _recur(
    x: Array,
    w: Array,
    bias: Array | None,
    lengths: Array | None,
    first_states: Sequence[Array | None],
    steps: Sequence[Step],
    hidden: int,
    direction: str,
    layout: int,
) -> tuple[Array, ...]:
    """Every step's output, and the last states. Past the end of its sequence an output is zero."""
    expect_choice("direction", direction, ("forward", "reverse", "bidirectional"))
    if len(steps) != 1 + (direction == "bidirectional"):
        raise Contradiction("rnn-weights", f"the weights are for {len(steps)} directions, but it runs {direction}")
    x = x.swapaxes(0, 1) if layout else x
    duration, batch, _ = x.shape
    lengths = np.full(batch, duration) if lengths is None else lengths.reshape(batch)
    shortest, longest = lengths.min(initial=duration), lengths.max(initial=0)
    if shortest < 0 or longest > duration:
        raise Contradiction("sequence-length", f"lengths {{4}} must be between 0 and the {duration} steps of {{0}}")
    y = np.zeros((duration, len(steps), batch, hidden), x.dtype)
    last = np.zeros((len(first_states), *y.shape[1:]), x.dtype)
    for state, first in zip(last, first_states, strict=True):
        if first is not None:
            state[...] = (first.swapaxes(0, 1) if layout else first).reshape(state.shape)
    for index, step in enumerate(steps):
        gates = matmul(x, w[index].T)
        if bias is not None:
            gates += bias[index]
        states = tuple(last[:, index])
        for time in range(longest)[:: -1 if index or direction == "reverse" else 1]:
            following = step(gates[time], *states)
            y[time, index] = following[0]
            if time >= shortest:
                ended = time >= lengths
                y[time, index, ended] = 0
                following = tuple(np.where(ended[:, None], *pair) for pair in zip(states, following, strict=True))
            states = following
        last[:, index] = states
    last[:, :, lengths == 0] = 0
    return (y.transpose(2, 0, 1, 3), *last.swapaxes(1, 2)) if layout else (y, *last)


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
        return (f(gates + h @ r),)

    chosen = _activations(activations, ["Tanh"], len(r), activation_alpha, activation_beta)
    steps = [partial(step, r[index].T, _clipped(f, clip)) for index, [f] in enumerate(chosen)]
    return _recur(x, w, _summed(bias), lengths, [first_h], steps, r.shape[2], direction, layout)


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
        both = f(gates[:, :-hidden] + h @ r[:, :-hidden] + bias[:-hidden])
        update, reset = both[:, :hidden], both[:, hidden:]
        if linear_before_reset:
            recalled = reset * (h @ r[:, -hidden:] + bias[-hidden:])
        else:
            recalled = (reset * h) @ r[:, -hidden:] + bias[-hidden:]
        return ((1 - update) * g(gates[:, -hidden:] + recalled) + update * h,)

    chosen = _activations(activations, ["Sigmoid", "Tanh"], len(r), activation_alpha, activation_beta)
    steps = [
        partial(step, r[index].T, state_bias[index], _clipped(f, clip), _clipped(g, clip))
        for index, (f, g) in enumerate(chosen)
    ]
    return _recur(x, w, input_bias, lengths, [first_h], steps, hidden, direction, layout)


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

    def step(index: int, gates: Array, h: Array, c: Array) -> tuple[Array, Array]:
        f, g, squash = chosen[index]
        f, g = _clipped(f, clip), _clipped(g, clip)
        admit, emit, keep, candidate = (gates + h @ r[index].T).reshape(len(h), 4, hidden).swapaxes(0, 1)
        if peepholes is not None:
            admit, keep = admit + peepholes[index, :hidden] * c, keep + peepholes[index, 2 * hidden :] * c
        admit = f(admit)
        c = (1 - admit if input_forget else f(keep)) * c + admit * g(candidate)
        if peepholes is not None:
            emit = emit + peepholes[index, hidden : 2 * hidden] * c
        return f(emit) * squash(c), c

    chosen = _activations(activations, ["Sigmoid", "Tanh", "Tanh"], len(r), activation_alpha, activation_beta)
    steps = [partial(step, index) for index in range(len(r))]
    return _recur(x, w, _summed(bias), lengths, [first_h, first_c], steps, hidden, direction, layout)
