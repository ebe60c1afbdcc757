"""Sizes that one node's rule cannot see, but that follow from the node before it."""

from __future__ import annotations

from fastonnx._graph import canonical_domain
from fastonnx.shape_inference._constants import constant_type
from fastonnx.shape_inference._scope import Outputs, Scope
from fastonnx.shape_inference._types import Tensor


def refine_non_zero(scope: Scope, position: int, outputs: Outputs) -> Outputs:
    """The NonZero of a ConstantOfShape finds all of it or none. PyTorch writes some index ranges that way."""
    inputs, _, _, _, domain, _ = scope.rows[position]
    source = scope.producers.get(inputs[0]) if len(inputs) == len(outputs) == 1 else None
    if source is None or canonical_domain(domain):
        return outputs
    node, filled, found = scope.body.node[source], scope.lookup(inputs[0]), outputs[0]
    if node.op_type != "ConstantOfShape" or canonical_domain(node.domain):
        return outputs
    fill = next((constant_type(each.t).floats for each in node.attribute if each.name == "value"), (0.0,))
    if not (fill and isinstance(filled, Tensor) and isinstance(found, Tensor)) or filled.dims is None:
        return outputs
    return (found.with_shape(filled.rank, filled.size if fill[0] else 0),)
