"""Operators that carry a state from one call to the next."""

from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    END,
    dim,
    narrowed,
    positions,
    reshaped,
    vector,
    widened,
)
from fastonnx._bodies.writer import BodyWriter, require
from fastonnx._element_types import FLOAT
from fastonnx.graph import Value

# Whether each rule takes a decay, and a rate.
_UPDATE_RULES = {
    b"linear": (False, False),
    b"gated": (True, False),
    b"delta": (False, True),
    b"gated_delta": (True, True),
}


@defines("CausalConvWithState")
def causal_conv_with_state(
    op: BodyWriter,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    past: Value | None = None,
    *,
    activation: bytes,
    dilation: int = 1,
) -> Sequence[Value]:
    """The windows are gathered, because Conv needs the number of channels as an attribute and refuses empty input."""
    require(activation in (b"none", b"silu", b"swish") and dilation >= 1)
    length, taps = dim(op, x, 2), dim(op, weight, 2)
    history = (taps - 1) * dilation
    samples = op.Pad(x, vector(op, history, 0), axes=[2]) if past is None else op.Concat(past, x, axis=2)
    windows = op.Unsqueeze(positions(op, length), [1]) + positions(op, taps) * dilation
    y = op.ReduceSum(op.Gather(widened(op, samples), windows, axis=2) * widened(op, weight), [3], keepdims=0)
    if bias is not None:
        y += op.Unsqueeze(widened(op, bias), [1])
    if activation != b"none":
        y *= op.Sigmoid(y)
    return narrowed(op, y, x), op.Slice(samples, length, [END], [2])


@defines("LinearAttention")
def linear_attention(
    op: BodyWriter,
    query: Value,
    key: Value,
    value: Value,
    past: Value | None = None,
    decay: Value | None = None,
    beta: Value | None = None,
    *,
    chunk_size: int,
    kv_num_heads: int,
    q_num_heads: int,
    scale: float,
    update_rule: bytes,
    v_num_heads: int = 0,
) -> Sequence[Value]:
    """Token by token, so `chunk_size`, which is only a hint, plays no part."""
    require(_UPDATE_RULES.get(update_rule) == (decay is not None, beta is not None))
    require(
        min(q_num_heads, kv_num_heads) > 0 and v_num_heads >= 0 and (q_num_heads == kv_num_heads or not v_num_heads)
    )
    heads = v_num_heads or kv_num_heads
    output_heads = v_num_heads or q_num_heads
    require(output_heads % kv_num_heads == 0)
    batch_and_length = op.Shape(query, end=2)
    key_size, value_size = dim(op, query, 2) / q_num_heads, dim(op, value, 2) / heads

    def tokens(x: Value, given_heads: int, *per_head: Value | int) -> Value:
        """(1 + length, batch, heads, *per_head). Token 0 is zeros: it changes nothing, and Scan needs one token."""
        unpacked = reshaped(op, op.cast(x, FLOAT), batch_and_length, given_heads, *per_head)
        if given_heads != heads:
            unpacked = op.Gather(unpacked, op.Range(0, heads, 1) / (heads // given_heads), axis=2)
        return op.Pad(op.Transpose(unpacked, perm=[1, 0, 2, 3, 4]), [1, 0], axes=[0])

    def without_token_0(steps: Value) -> Value:
        return op.Transpose(op.Slice(steps, [1], [END], [0]), perm=[1, 0, 2, 3, 4])

    scanned = {
        "query": tokens(query, kv_num_heads, q_num_heads // kv_num_heads, key_size),
        "key": tokens(key, kv_num_heads, 1, key_size),
        "value": tokens(value, heads, 1, value_size),
    }
    if decay is not None:
        scanned["decay"] = tokens(decay, heads, dim(op, decay, 2) / heads, 1)
    if beta is not None:
        scanned["beta"] = tokens(op.Expand(beta, [heads]), heads, 1, 1)
    keeps_states = op.output_count > 2

    def step(state: Value, *token: Value) -> Sequence[Value]:
        updated, read = _linear_attention_step(op, state, **dict(zip(scanned, token, strict=True)))
        return (updated, read, updated) if keeps_states else (updated, read)

    if past is None:
        initial = op.Expand(op.constant(0, FLOAT), vector(op, dim(op, query, 0), heads, key_size, value_size))
    else:
        initial = op.cast(past, FLOAT)
    body = op.subgraph("step", [(FLOAT, 4)] * (1 + len(scanned)), step)
    final, reads, *states = op.call("Scan", initial, *scanned.values(), body=body, num_scan_inputs=len(scanned))
    output = reshaped(op, without_token_0(reads), batch_and_length, value_size * output_heads)
    scaled = output * scale if scale else output / op.Sqrt(op.cast(key_size, FLOAT))
    return op.like(scaled, query), *(op.like(state, past or query) for state in (final, *map(without_token_0, states)))


def _linear_attention_step(
    op: BodyWriter,
    state: Value,
    query: Value,
    key: Value,
    value: Value,
    decay: Value | None = None,
    beta: Value | None = None,
) -> tuple[Value, Value]:
    """The state after one token, and what the queries read from it. Keys and values are row vectors."""
    if decay is not None:
        state *= op.Exp(decay)
    if beta is not None:
        value = beta * (value - op.MatMul(key, state))
    state += op.Transpose(key, perm=[0, 1, 3, 2]) * value
    return state, op.MatMul(query, state)
