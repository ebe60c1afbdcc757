"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastonnx._symbolic import UNKNOWN, Dim, Tensor, expect_at_least, expect_choice, expect_shape, shape_of_rank
from fastonnx.shape_inference._rules._registry import rule


def recurrence(
    gates: int, x: Tensor, parameters: Sequence[Tensor | None], direction: str, hidden_size: int | None, layout: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Every step's output, and the last states. `parameters` are the node's inputs after the first."""
    w, r, bias, lengths, first_h, first_c, peepholes = [*parameters, *[None] * 7][:7]
    # The first GRU's default is misspelt in its schema.
    expect_choice("direction", direction.replace("foward", "forward"), ("forward", "reverse", "bidirectional"))
    directions = 2 if direction == "bidirectional" else 1
    steps, batch, features = shape_of_rank(x, 3, "input {0}")
    if layout:
        steps, batch = batch, steps
    hidden: Dim = UNKNOWN if hidden_size is None else hidden_size
    expect_at_least(1, hidden_size=hidden)
    _, _, hidden = expect_shape(r, (directions, gates * hidden, hidden), "rnn-weights", "recurrence weight {2}")
    _, rows, _ = expect_shape(w, (directions, gates * hidden, features), "rnn-weights", "weight {1}")
    hidden = rows // gates if hidden is UNKNOWN else hidden
    expect_shape(bias, (directions, 2 * gates * hidden), "rnn-weights", "bias {3}")
    expect_shape(peepholes, (directions, 3 * hidden), "rnn-weights", "peephole weight {7}")
    [batch] = expect_shape(lengths, (batch,), "input-length", "lengths {4}")
    state = (batch, directions, hidden) if layout else (directions, batch, hidden)
    last = x.with_shape(*expect_shape(first_h, state, "state-shape", "initial state {5}"))
    expect_shape(first_c, state, "state-shape", "initial cell {6}")
    batch = last.shape[0 if layout else 1]
    every = (batch, steps, directions, hidden) if layout else (steps, directions, batch, hidden)
    return x.with_shape(*every), last, last


def _recurrent_rule(gates: int) -> Callable[..., tuple[Tensor, ...]]:
    def recurrent(
        x: Tensor,
        *parameters: Tensor | None,
        direction: str = "forward",
        hidden_size: int | None = None,
        layout: int = 0,
    ) -> tuple[Tensor, ...]:
        return recurrence(gates, x, parameters, direction, hidden_size, layout)

    return recurrent


rule("RNN")(_recurrent_rule(1))
rule("GRU")(_recurrent_rule(3))
rule("LSTM")(_recurrent_rule(4))
