"""Sizes that one node's rule cannot see, but that follow from the node before it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from fastonnx._graph import canonical_domain
from fastonnx._proto import NodeProto
from fastonnx._symbolic import UNKNOWN, Tensor, ceil_divide, constant_type, minimum, with_dim
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._rules._elements import less
from fastonnx.shape_inference._rules._registry import Outputs


class _Pair(NamedTuple):
    """A node, and the `source` of its first input."""

    scope: InferredBody
    source: NodeProto
    node: NodeProto

    def input(self, node: NodeProto, index: int) -> Tensor:
        known = self.scope.lookup(node.input[index]) if index < len(node.input) else None
        return known if isinstance(known, Tensor) else Tensor()


def refine(scope: InferredBody, position: int, outputs: Outputs) -> Outputs:
    """The outputs that a node's rule gave, or better ones if it ends an idiom."""
    inputs, _, op_type, _, domain, _ = scope.rows[position]
    if op_type not in _IDIOMS or canonical_domain(domain) or not inputs or len(outputs) != 1:
        return outputs
    (source_type, improve), source, found = _IDIOMS[op_type], scope.producers.get(inputs[0]), outputs[0]
    if source is None or not isinstance(found, Tensor) or found.dims is None or UNKNOWN not in found.dims:
        return outputs
    pair = _Pair(scope, scope.body.node[source], scope.body.node[position])
    if pair.source.op_type != source_type or canonical_domain(pair.source.domain):
        return outputs
    return (improve(pair, found),)


def _integer(node: NodeProto, name: str) -> int:
    return next((each.i for each in node.attribute if each.name == name), 0)


def _non_zero_of_filled(pair: _Pair, found: Tensor) -> Tensor:
    """It finds all of the tensor or none. PyTorch writes some index ranges that way."""
    filled = pair.input(pair.node, 0)
    fill = next((constant_type(each.t).floats for each in pair.source.attribute if each.name == "value"), (0.0,))
    return found.with_shape(filled.rank, filled.size if fill[0] else 0) if fill and filled.dims is not None else found


def _chunk(pair: _Pair, found: Tensor) -> Tensor:
    """Each chunk has the given size, but the last has what is left. PyTorch writes `split` and `chunk` that way."""
    whole, split, index = pair.input(pair.source, 0), pair.input(pair.source, 1), pair.input(pair.node, 1).scalar
    if not whole.dims or split.dims != () or whole.rank != found.rank:
        return found
    axis, size = _integer(pair.source, "axis") % whole.rank, split.scalar
    total = whole.dims[axis]
    before = index + ceil_divide(total, size) * less(index, 0)
    return found.with_shape(*with_dim(found.shape, axis, minimum(size, total - size * before)))


def _rejoined(pair: _Pair, found: Tensor) -> Tensor:
    whole = pair.input(pair.source, 0)
    if not whole.dims or whole.rank != found.rank or _integer(pair.node, "new_axis"):
        return found
    same_axis = (_integer(pair.source, "axis") - _integer(pair.node, "axis")) % whole.rank == 0
    return whole.without_value() if same_axis else found


_IDIOMS: dict[str, tuple[str, Callable[[_Pair, Tensor], Tensor]]] = {
    "NonZero": ("ConstantOfShape", _non_zero_of_filled),
    "SequenceAt": ("SplitToSequence", _chunk),
    "ConcatFromSequence": ("SplitToSequence", _rejoined),
}
