# cython: cdivision=True, infer_types=True
"""The steps of an LSTM or a GRU with the usual activations, for a batch so small that Python would take most time."""

# The C names are declared in the .pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return"

from typing import Any

import cython

from fastonnx.reference._kernels._loops import vectors

Pointer = Any

if cython.compiled:
    TANH = vectors.codes()["tanh"]
    apply = cython.cast(apply_t, cython.cast(cython.size_t, vectors.entry_address()))


def recur(gates: Any, r: Any, bias: Any, h: Any, c: Any, y: Any) -> None:
    """One sequence of float32, whose rows are contiguous. `h` and `c` are updated, and a GRU has None for `c`.

    Args:
        gates: The input's share of them, for each step.
        r: The contiguous weights of the state, [hidden, gates], to whose product `bias` is added.
    """
    steps, hidden, width, gates_step, y_step = len(gates), len(h), len(bias), gates.strides[0] // 4, y.strides[0] // 4
    given, weights, biases, state, outputs = floats_of(gates), floats_of(r), floats_of(bias), floats_of(h), floats_of(y)
    is_lstm, cell = c is not None, floats_of(h if c is None else c)
    memory = cython.cast(cython.p_char, malloc(8 * width + 64))
    if not memory:
        raise MemoryError
    sums = cython.cast(cython.p_float, aligned(memory))
    with cython.nogil:
        for step in range(steps):
            memcpy(sums, biases, 4 * width)
            _add_product(sums, state, weights, hidden, width, step % 2 == 1)
            if is_lstm:
                _lstm(given + step * gates_step, sums, sums + width, state, cell, hidden)
            else:
                _gru(given + step * gates_step, sums, sums + width, state, hidden)
            memcpy(outputs + step * y_step, state, 4 * hidden)
    free(memory)


def _add_product(sums: Pointer, h: Pointer, r: Pointer, hidden: int, width: int, backward: bool) -> None:
    """Going to and fro, it starts with the weights that are still in the cache."""
    for turn in range(hidden >> 2):
        first = 4 * ((hidden >> 2) - 1 - turn if backward else turn)
        a, b, c, d, row = h[first], h[first + 1], h[first + 2], h[first + 3], r + first * width
        for i in range(width):
            sums[i] += (a * row[i] + b * row[i + width]) + (c * row[i + 2 * width] + d * row[i + 3 * width])
    for left in range(hidden & ~3, hidden):
        a, row = h[left], r + left * width
        for i in range(width):
            sums[i] += a * row[i]


def _open(given: Pointer, sums: Pointer, gates: Pointer, count: int) -> None:
    """The sigmoid of the two shares."""
    half = 0.5
    for i in range(count):
        sums[i] = half * (sums[i] + given[i])
    apply(TANH, gates, sums, sums, sums, count)
    for i in range(count):
        gates[i] = half * gates[i] + half


def _lstm(given: Pointer, sums: Pointer, gates: Pointer, h: Pointer, c: Pointer, hidden: int) -> None:
    admit, emit, keep, candidate = gates, gates + hidden, gates + 2 * hidden, gates + 3 * hidden
    _open(given, sums, gates, 3 * hidden)
    for i in range(hidden):
        sums[i] = sums[3 * hidden + i] + given[3 * hidden + i]
    apply(TANH, candidate, sums, sums, sums, hidden)
    for i in range(hidden):
        c[i] = keep[i] * c[i] + admit[i] * candidate[i]
    apply(TANH, sums, c, c, c, hidden)
    for i in range(hidden):
        h[i] = emit[i] * sums[i]


def _gru(given: Pointer, sums: Pointer, gates: Pointer, h: Pointer, hidden: int) -> None:
    """With `linear_before_reset`."""
    update, reset, candidate = gates, gates + hidden, gates + 2 * hidden
    _open(given, sums, gates, 2 * hidden)
    for i in range(hidden):
        sums[i] = given[2 * hidden + i] + reset[i] * sums[2 * hidden + i]
    apply(TANH, candidate, sums, sums, sums, hidden)
    for i in range(hidden):
        h[i] = (candidate[i] - update[i] * candidate[i]) + update[i] * h[i]
