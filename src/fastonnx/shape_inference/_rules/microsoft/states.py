"""Layers that carry a state of fixed size from step to step."""

from __future__ import annotations

from fastonnx._symbolic import (
    UNKNOWN,
    Shape,
    Tensor,
    divide_evenly,
    expect_at_least,
    expect_min_rank,
    shape_of_rank,
)
from fastonnx.shape_inference._rules.microsoft._domain import rule


def _windowed(state: Shape, state_window: int) -> Shape:
    """With a window, the states after each of the last few steps are stacked."""
    return (state_window, *state) if state_window > 0 else state


@rule("CausalConvWithState", elem_from=0)
def causal_conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    past: Tensor | None = None,
    *rest: Tensor | None,
    channels_last: int = 0,
    dilation: int = 1,
    input_channels: int = 0,
    state_channels_last: int = -1,
    state_length: int = 0,
    state_update_capacity: int = 0,
    state_window: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    expect_min_rank(x, 3, "input {0}")
    expect_min_rank(w, 3, "weight {1}")
    batch, *axes = (*x.shape[:-1], input_channels) if input_channels > 0 else x.shape
    channels = axes[1:] if channels_last else axes[:-1]
    history = state_length or ((w.dims[-1] if w.dims else UNKNOWN) - 1) * dilation
    history_first = channels_last if state_channels_last < 0 else state_channels_last
    state = _windowed((batch, history, *channels) if history_first else (batch, *channels, history), state_window)
    present = x.with_shape(*state) if past is None or past.dims is None else past.without_value()
    return x.with_shape(batch, *axes), present, x.with_shape(batch, state_update_capacity, channels[0])


@rule("LinearAttention")
def linear_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    past: Tensor | None = None,
    *gates: Tensor | None,
    kv_num_heads: int,
    q_num_heads: int,
    state_window: int = 0,
) -> tuple[Tensor, Tensor]:
    expect_at_least(1, kv_num_heads=kv_num_heads, q_num_heads=q_num_heads)
    batch, steps, queries = shape_of_rank(q, 3, "query {0}")
    *_, values = shape_of_rank(v, 3, "value {2}")
    key_size = divide_evenly(queries, q_num_heads, "attention-heads", "the hidden size of query {0}")
    value_size = divide_evenly(values, kv_num_heads, "attention-heads", "the hidden size of value {2}")
    state = (past or q).with_shape(*_windowed((batch, kv_num_heads, key_size, value_size), state_window))
    return q.with_shape(batch, steps, max(q_num_heads, kv_num_heads) * value_size), state


@rule("LinearAttentionGate")
def linear_attention_gate(decay: Tensor, *rest: Tensor | None) -> tuple[Tensor, Tensor]:
    return decay.without_value(), decay.without_value()


@rule("AttnLSTM")
def attention_lstm(
    x: Tensor, w: Tensor, r: Tensor, *rest: Tensor | None, direction: str = "forward"
) -> tuple[Tensor, Tensor, Tensor]:
    steps, batch, _ = shape_of_rank(x, 3, "input {0}")
    *_, hidden = shape_of_rank(r, 3, "recurrence weight {2}")
    state = (2 if direction == "bidirectional" else 1, batch, hidden)
    return x.with_shape(steps, *state), x.with_shape(*state), x.with_shape(*state)
