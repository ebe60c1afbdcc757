"""Attention, linear attention and rotary embeddings."""

from __future__ import annotations

from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Shape,
    Tensor,
    at_least,
    check_broadcasts_to,
    differ,
    divide_evenly,
    expect_at_least,
    expect_choice,
    expect_shape,
    first_rank,
    same_dim,
    shape_of_rank,
    unknown_dims,
    with_dim,
)
from fastonnx.shape_inference._rules._registry import rule


def split_heads(tensor: Tensor, heads: int | None, attribute: str, what: str) -> Shape:
    """(batch, heads, sequence, head size) of a tensor that is so already, or is (batch, sequence, hidden)."""
    if tensor.dims is None or tensor.rank == 4:
        return tensor.dims or unknown_dims(4)
    if tensor.rank != 3:
        raise Contradiction("rank", f"{what} has rank {tensor.rank}, but must have rank 3 or 4")
    if heads is None:
        raise Contradiction("attention-heads", f"{what} has rank 3, so the node needs {attribute}")
    expect_at_least(1, **{attribute: heads})
    batch, sequence, hidden = tensor.dims
    return batch, heads, sequence, divide_evenly(hidden, heads, "attention-heads", f"the hidden size of {what}")


def expect_compatible(query: Shape, key: Shape, value: Shape) -> None:
    """For the shapes of the first three inputs, as `split_heads` gives them."""
    for other, what in ((key, "key {1}"), (value, "value {2}")):
        same_dim(query[0], other[0], "attention-shape", f"the batch is {{a}} in query {{0}}, but {{b}} in {what}")
    same_dim(query[3], key[3], "attention-shape", "the head size is {a} in query {0}, but {b} in key {1}")
    same_dim(key[2], value[2], "attention-shape", "the sequence is {a} long in key {1}, but {b} in value {2}")
    heads = same_dim(key[1], value[1], "attention-heads", "there are {a} heads in key {1}, but {b} in value {2}")
    divide_evenly(query[1], heads, "attention-heads", "the number of query heads")


def appended(past: Tensor | None, new: Shape, what: str) -> Shape:
    """A cache of (..., sequence, head size) after the new steps are added."""
    if past is None:
        return new
    axis = len(new) - 2
    old = expect_shape(past, with_dim(new, axis, UNKNOWN), "cache-shape", what)
    return with_dim(old, axis, old[axis] + new[axis])


@rule("Attention")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    kv_num_heads: int | None = None,
    q_num_heads: int | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    if (past_key is None) != (past_value is None):
        raise Contradiction("cache-shape", "past_key and past_value must be given together")
    batch, heads, steps, _ = query = split_heads(q, q_num_heads, "q_num_heads", "query {0}")
    key = split_heads(k, kv_num_heads, "kv_num_heads", "key {1}")
    value = split_heads(v, kv_num_heads, "kv_num_heads", "value {2}")
    expect_compatible(query, key, value)
    key, value = appended(past_key, key, "past key {4}"), appended(past_value, value, "past value {5}")
    total = same_dim(key[2], value[2], "cache-shape", "the caches would hold {a} keys, but {b} values")
    expect_shape(lengths, (batch,), "input-length", "lengths {6}")
    if mask is not None and mask.dims:
        # A mask that is shorter than the keys is padded.
        longer = at_least(mask.dims[-1], total + 1) and differ(mask.dims[-1], 1)
        check_broadcasts_to(mask.dims, (batch, heads, steps, total if longer else UNKNOWN), "mask {3}")
    shapes = {3: (batch, steps, heads * value[3]), 4: (batch, heads, steps, value[3])}
    y = Tensor(q.elem_type, shapes.get(first_rank(q) or 0))
    return y, q.with_shape(*key), v.with_shape(*value), q.with_shape(batch, heads, steps, total)


@rule("RotaryEmbedding")
def rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    batch, _, steps, head_size = split_heads(x, num_heads, "num_heads", "input {0}")
    if at_least(rotary_embedding_dim, head_size + 1):
        cause = f"rotary_embedding_dim is {rotary_embedding_dim}, but the heads of {{0}} have only {head_size} elements"
        raise Contradiction("attribute-value", cause)
    rotated: Dim = rotary_embedding_dim or head_size
    angles = (*unknown_dims(2 if positions is None else 1), rotated // 2)
    angles = expect_shape(sin, expect_shape(cos, angles, "rotary-cache", "cosines {1}"), "rotary-cache", "sines {2}")
    if positions is None:
        check_broadcasts_to(angles[:2], (batch, steps), "the batch and sequence of cosines {1}")
    else:
        check_broadcasts_to(shape_of_rank(positions, 2, "positions {3}"), (batch, steps), "positions {3}")
    return x.without_value()


@rule("LinearAttention")
def linear_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    past: Tensor | None = None,
    decay: Tensor | None = None,
    beta: Tensor | None = None,
    *,
    kv_num_heads: int,
    q_num_heads: int,
    update_rule: str = "gated_delta",
    v_num_heads: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    expect_choice("update_rule", update_rule, ("linear", "gated", "delta", "gated_delta"))
    expect_at_least(1, kv_num_heads=kv_num_heads, q_num_heads=q_num_heads)
    expect_at_least(0, v_num_heads=v_num_heads)
    state_heads, output_heads = v_num_heads or kv_num_heads, v_num_heads or q_num_heads
    divide_evenly(output_heads, kv_num_heads, "attention-heads", "the number of output heads")
    batch, steps, width = shape_of_rank(q, 3, "query {0}")
    key_size = divide_evenly(width, q_num_heads, "attention-heads", "the hidden size of query {0}")
    batch, steps, width = expect_shape(k, (batch, steps, kv_num_heads * key_size), "attention-shape", "key {1}")
    key_size = width // kv_num_heads if isinstance(width, int) else key_size
    batch, steps, width = expect_shape(v, (batch, steps, UNKNOWN), "attention-shape", "value {2}")
    value_size = divide_evenly(width, state_heads, "attention-heads", "the hidden size of value {2}")
    for gate, kind, other, what in (
        (decay, "gated", state_heads * key_size, "decay {4}"),
        (beta, "delta", 1, "beta {5}"),
    ):
        if (gate is not None) != (kind in update_rule):
            raise Contradiction(
                "input-count", f"update_rule {update_rule!r} takes {'a' if gate is None else 'no'} {what.split()[0]}"
            )
        *_, width = expect_shape(gate, (batch, steps, UNKNOWN), "attention-shape", what)
        if differ(width, state_heads) and differ(width, other):
            raise Contradiction(
                "attention-shape", f"the last axis of {what} is {width}, but must be {state_heads} or {other}"
            )
    batch, *state = expect_shape(past, (batch, state_heads, key_size, value_size), "state-shape", "state {3}")
    like = q if past is None else past
    y = q.with_shape(batch, steps, output_heads * state[-1])
    return y, like.with_shape(batch, *state), like.with_shape(batch, steps, *state)
