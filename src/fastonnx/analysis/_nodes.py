"""What the analyses read from a node."""

from __future__ import annotations

from typing import Any

from fastonnx._proto import AttributeProto, NodeProto

KNOWN_DOMAINS = frozenset(("", "ai.onnx.ml", "ai.onnx.preview", "com.microsoft"))
"""The domains whose operators `op_types` describes. Elsewhere a node named Relu may do anything."""


def attributes_of(node: NodeProto) -> dict[str, Any]:
    """The node's integer, float and string attributes, lists as tuples. References and other kinds are left out."""
    values: dict[str, Any] = {}
    for attribute in node.attribute:
        if attribute.ref_attr_name:
            continue
        if attribute.type == AttributeProto.INT:
            values[attribute.name] = attribute.i
        elif attribute.type == AttributeProto.INTS:
            values[attribute.name] = tuple(attribute.ints)
        elif attribute.type == AttributeProto.FLOATS:
            values[attribute.name] = tuple(attribute.floats)
        elif attribute.type == AttributeProto.STRING:
            values[attribute.name] = attribute.s.decode(errors="replace")
    return values
