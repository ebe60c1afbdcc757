"""What the analyses read from a node."""

from __future__ import annotations

import re
from typing import Any

from fastonnx._proto import AttributeProto, NodeProto

KNOWN_DOMAINS = frozenset(("", "ai.onnx.ml", "ai.onnx.preview", "com.microsoft"))
"""The domains whose operators `op_types` describes. Elsewhere a node named Relu may do anything."""

_NO_DYNAMO_MODULE = "_empty_nn_module_stack_from_metadata_hook"  # The scope of nodes that the exporter adds itself.


def attributes_of(node: NodeProto) -> dict[str, Any]:
    """The node's integers, strings and lists of numbers, as tuples. References and other kinds are left out."""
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


def as_text(value: str | bytes) -> str:
    """A string field that is not UTF-8 reads as bytes."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def operator_name(domain: str, op_type: str) -> str:
    """`Conv`, or outside the default domain `com.microsoft.Attention`."""
    return f"{as_text(domain)}.{as_text(op_type)}" if domain else as_text(op_type)


def module_in_name(name: str) -> tuple[str, ...]:
    """The path before the last slash of a name such as `/encoder/layer.0/attention/MatMul`."""
    return tuple(filter(None, name.split("/")[:-1]))


def module_in_metadata(node: NodeProto) -> tuple[str, ...]:
    """The path that PyTorch's dynamo exporter records, in a list such as `['', 'net', 'net.layers.0', 'linear']`."""
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            innermost = re.findall(r"'([^']*)'", as_text(entry.value))[-2:-1]
            path = "".join(innermost).removeprefix(_NO_DYNAMO_MODULE)
            return tuple(filter(None, re.split(r"\.(?!\d)", path)))
    return ()
