"""The nodes that define one use of an operator."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._graph import bound_function, copy_of
from fastonnx._proto import FunctionProto, NodeProto, TypeProto
from fastonnx.defs._schema import OpSchema


def bound_body(schema: OpSchema, opset: int, node: NodeProto, types: Sequence[TypeProto]) -> FunctionProto | None:
    """The schema's function with the node's attributes, or their defaults, written in. None if it has none for it."""
    body = schema.fixed_body(opset) or schema.context_body(opset, node, types)
    return None if body is None else bound_function(with_defaults(schema, body), node)


def with_defaults(schema: OpSchema, body: FunctionProto) -> FunctionProto:
    """A copy of one of the schema's functions that has the defaults of its attributes."""
    body = copy_of(body)
    for name, attribute in schema.attributes.items():
        if attribute.default_value.type:
            body.attribute_proto.append(attribute.default_value)
            body.attribute_proto[-1].name = name
    return body
