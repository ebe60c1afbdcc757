"""Attention and rotary embeddings that are spelled out."""

from __future__ import annotations

import math
from typing import Any

from fastonnx._element_types import FLOAT
from fastonnx.graph import Node, NodeWriter, Value
from fastonnx.optimizer._facts import (
    axis_of,
    is_plain,
    made_by,
    never_empty,
    private_producer,
    same_dims,
    since,
    uniform_number,
)
from fastonnx.optimizer._rules.reshaping import covers
from fastonnx.optimizer._tensors import contents
from fastonnx.rewrite import ANY, Match, Replacement, node_rule, rule

_SINCE = 23
# ONNX Runtime's Attention gives zeros for a row that is masked throughout, where the nodes give the mean or NaN.
_MASKED = -1e30


def _rotated(op: Any, x: Any, cosine: Any, sine: Any, cut: Any, joined: Any) -> Any:
    first, second = op.Split(x, outputs=2, axis=cut, split=ANY, num_outputs=ANY)
    return x * cosine + op.Concat(-second, first, axis=joined) * sine


@rule(_rotated, opsets=since(_SINCE))
def rotary_embedding(op: NodeWriter, x: Value, cosine: Value, sine: Value, cut: int, joined: int, match: Match) -> Any:
    """RotaryEmbedding, where both halves of a head turn by the same angles."""
    dims = x.shape
    if dims is None or len(dims) != 4 or not isinstance(dims[3], int) or x.elem_type != FLOAT.number:
        return None
    split = next(node for node in match.nodes if node.op == "Split")
    halves = [value.shape and value.shape[3] for value in split.outputs if value]
    if cut % 4 != 3 or joined % 4 != 3 or halves != [dims[3] / 2] * 2 or not match.is_exclusive:
        return None
    if not all(same_dims(table.shape, [dims[0], 1, dims[2], dims[3]]) and _repeats(table) for table in (cosine, sine)):
        return None
    tables = [op.Slice(op.Squeeze(table, axes=[1]), [0], [dims[3] // 2], [2]) for table in (cosine, sine)]
    return op.RotaryEmbedding(x, *tables)


def _repeats(table: Value) -> bool:
    """Whether the second half of the last axis is the first again."""
    if table.tensor is not None:
        array = contents(table)
        half = array.shape[-1] // 2
        return bool((array[..., :half] == array[..., half:]).all())
    node = table.producer
    if node is None or not is_plain(node):
        return False
    if node.op == "Concat":
        rank = table.rank
        return len(node.inputs) == 2 and node.inputs[0] is node.inputs[1] and axis_of(node, rank) == (rank or 0) - 1
    x = node.required_input(0) if node.inputs else None
    if x is None or not x.shape or not table.shape or x.shape[-1] != table.shape[-1]:
        return False
    is_scaled = node.op == "Mul" and uniform_number(node.input(1)) is not None
    return (node.traits.reshapes or is_scaled or (node.traits.elementwise and len(node.inputs) == 1)) and _repeats(x)


@node_rule("MatMul", condition=lambda node: private_producer(node, 0, "Softmax"), opsets=since(_SINCE))
def attention(op: NodeWriter, node: Node) -> Replacement:
    """Attention, where no axis can be empty and no row is masked throughout: ONNX Runtime's kernel needs both."""
    softmax = private_producer(node, 0, "Softmax")
    if softmax is None or not is_plain(softmax) or axis_of(softmax, 4) != 3:
        return None
    scores, mask = softmax.required_input(0), None
    if (add := private_producer(softmax, 0, "Add")) is not None:
        scores, mask = sorted(filter(None, add.inputs), key=lambda value: not made_by(_unscaled(value)[0], "MatMul"))
    scores, scale = _unscaled(scores)
    product = made_by(scores, "MatMul")
    if product is None or scores.only_reader is None or product.graph is not node.graph:
        return None
    (queries, first), (keys, second) = map(_unscaled, map(product.required_input, (0, 1)))
    values, scale, dims = node.required_input(1), scale * first * second, scores.shape
    if dims is None or len(dims) != 4 or not never_empty(dims) or not 0 < scale < math.inf:
        return None
    if not all(v.rank == 4 and same_dims((v.shape or ())[:2], dims[:2]) for v in (queries, keys, values)):
        return None
    if queries.elem_type != FLOAT.number or not never_empty([(v.shape or (0,))[-1] for v in (queries, values)]):
        return None
    if mask is not None and not _is_harmless(mask, dims):
        return None
    return op.Attention(queries, op.Transpose(keys, perm=[0, 1, 3, 2]), values, mask, scale=scale)


def _unscaled(value: Value) -> tuple[Value, float]:
    """The value before a multiplication or division by a number that only its reader needs, and that factor."""
    node = made_by(value, "Mul", "Div")
    for slot in () if node is None or value.only_reader is None else (1, 0) if node.op == "Mul" else (1,):
        assert node is not None
        factor, x = node.required_input(slot), node.required_input(1 - slot)
        number = uniform_number(factor) if factor.tensor is not None and covers([x.shape], factor.shape) else None
        if number:
            return x, number if node.op == "Mul" else 1 / number
    return value, 1.0


def _is_harmless(mask: Value, dims: Any) -> bool:
    shape = mask.shape
    if mask.tensor is None or shape is None or not covers([dims], shape) or not same_dims(shape[-2:], dims[-2:]):
        return False
    return bool((contents(mask).max(axis=-1) > _MASKED).all())
