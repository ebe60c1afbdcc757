"""Taking a recurrent layer through time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._loops.threads import in_parallel
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.linear_algebra import matmul

Step: TypeAlias = Callable[..., tuple[Array, ...]]
"""Takes the input's share of the gates and the states, and gives the next states."""

# The compiled loop transposes the weights first, and reads them all for each step of each sequence.
_FEWEST_COMPILED_STEPS, _MOST_COMPILED_WEIGHTS = 16, 2**20
_STEPS_AT_A_TIME = 1024  # Ctrl-C waits for them.


def recur(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None,
    lengths: Array | None,
    first_states: Sequence[Array | None],
    steps: Sequence[Step],
    direction: str,
    layout: int,
    state_bias: Array | None = None,
) -> tuple[Array, ...]:
    """Every step's output, and the last states. Past the end of its sequence an output is zero.

    Args:
        steps: For each direction.
        state_bias: Given if `_loops.cells` computes the same as `steps`, for it to add to the state's product.
    """
    expect_choice("direction", direction, ("forward", "reverse", "bidirectional"))
    if len(steps) != 1 + (direction == "bidirectional"):
        raise Contradiction("rnn-weights", f"the weights are for {len(steps)} directions, but it runs {direction}")
    x = x.swapaxes(0, 1) if layout else x
    duration, batch, _ = x.shape
    lengths = np.full(batch, duration) if lengths is None else lengths.reshape(batch)
    if lengths.min(initial=0) < 0 or lengths.max(initial=0) > duration:
        raise Contradiction("sequence-length", f"lengths {{4}} must be between 0 and the {duration} steps of {{0}}")
    y = np.zeros((duration, len(steps), batch, r.shape[2]), x.dtype)
    last = np.zeros((len(first_states), *y.shape[1:]), x.dtype)
    for state, first in zip(last, first_states, strict=True):
        if first is not None:
            state[...] = (first.swapaxes(0, 1) if layout else first).reshape(state.shape)
    gates = [matmul(x, w[index].T) for index in range(len(steps))]
    if bias is not None:
        for each, added in zip(gates, bias, strict=True):
            each += added
    orders = [-1] if direction == "reverse" else [1, -1]
    if state_bias is None or not _ran_compiled(gates, r, state_bias, lengths, orders, last, y):
        for index, step in enumerate(steps):
            _run(step, gates[index], lengths, orders[index], last[:, index], y[:, index])
    last[:, :, lengths == 0] = 0
    return (y.transpose(2, 0, 1, 3), *last.swapaxes(1, 2)) if layout else (y, *last)


def _run(step: Step, gates: Array, lengths: Array, order: int, last: Array, y: Array) -> None:
    states, shortest = tuple(last), lengths.min(initial=len(y))
    for time in range(lengths.max(initial=0))[::order]:
        following = step(gates[time], *states)
        y[time] = following[0]
        if time >= shortest:
            ended = time >= lengths
            y[time, ended] = 0
            following = tuple(np.where(ended[:, None], *pair) for pair in zip(states, following, strict=True))
        states = following
    last[...] = states


def _ran_compiled(
    gates: Sequence[Array], r: Array, bias: Array, lengths: Array, orders: Sequence[int], last: Array, y: Array
) -> bool:
    duration, directions, batch, hidden = y.shape
    width = (2 + len(last)) * hidden
    is_sound = r.shape[1] == bias.shape[1] == gates[0].shape[2] == width
    suits = duration >= _FEWEST_COMPILED_STEPS and 0 < batch * r[0].size <= _MOST_COMPILED_WEIGHTS
    if not (
        _loops.COMPILED and is_sound and suits and r.dtype == bias.dtype == gates[0].dtype == y.dtype == np.float32
    ):
        return False
    from fastonnx.reference._kernels._loops.cells import recur as recur_compiled

    weights, bias = empty((directions, hidden, width), r.dtype), np.ascontiguousarray(bias)
    weights[...] = r.swapaxes(1, 2)
    gates = list(map(np.ascontiguousarray, gates))

    def run_sequences(first: int, stop: int) -> None:
        for index, sample in (divmod(item, batch) for item in range(first, stop)):
            length, order = lengths[sample], orders[index]
            given, outputs = gates[index][:length, sample][::order], y[:length, index, sample][::order]
            h, c, *_ = *last[:, index, sample], None
            for start in range(0, length, _STEPS_AT_A_TIME):
                part = slice(start, start + _STEPS_AT_A_TIME)
                recur_compiled(given[part], weights[index], bias[index], h, c, outputs[part])

    in_parallel(run_sequences, directions * batch, duration * batch * r.size)
    return True
