"""The nodes that define one use of an operator."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._graph import bound_function
from fastonnx._proto import FunctionProto, NodeProto, TypeProto
from fastonnx.defs._schema import OpSchema


def bound_body(schema: OpSchema, opset: int, node: NodeProto, types: Sequence[TypeProto]) -> FunctionProto | None:
    """The schema's function with the node's attributes, or their defaults, written in. None if it has none for it."""
    body = schema._fixed_body(opset) or schema._context_body(opset, node, types)
    if body is None:
        return None
    defaults = [attribute.default_value for attribute in schema.attributes.values()]
    body.attribute_proto.extend(default for default in defaults if default.name)
    return bound_function(body, node)
