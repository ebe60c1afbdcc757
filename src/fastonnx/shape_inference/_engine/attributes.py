"""A node's attributes as the keyword arguments of a rule."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from fastonnx._graph import quote
from fastonnx._proto import AttributeProto, NodeProto
from fastonnx._symbolic import Contradiction, constant_type, read_type, sparse_constant_type
from fastonnx.shape_inference._rules._registry import Signature


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _same(value: Any) -> Any:
    return value


# For each word of an annotation: the attribute type and field for one value and for a list, and how to read a value.
_KINDS: dict[str, tuple[int, str, int, str, Callable[[Any], Any]]] = {
    "int": (AttributeProto.INT, "i", AttributeProto.INTS, "ints", _same),
    "float": (AttributeProto.FLOAT, "f", AttributeProto.FLOATS, "floats", _same),
    "str": (AttributeProto.STRING, "s", AttributeProto.STRINGS, "strings", _text),
    "Tensor": (AttributeProto.TENSOR, "t", AttributeProto.TENSORS, "tensors", constant_type),
    "SparseTensor": (
        AttributeProto.SPARSE_TENSOR,
        "sparse_tensor",
        AttributeProto.SPARSE_TENSORS,
        "sparse_tensors",
        sparse_constant_type,
    ),
    "Type": (AttributeProto.TYPE_PROTO, "tp", AttributeProto.TYPE_PROTOS, "type_protos", read_type),
    "GraphProto": (AttributeProto.GRAPH, "g", AttributeProto.GRAPHS, "graphs", _same),
}
_READERS = {
    **{one: (field, False, read) for one, field, _, _, read in _KINDS.values()},
    **{many: (field, True, read) for _, _, many, field, read in _KINDS.values()},
}
_LISTS = frozenset(("tuple", "Sequence", "Iterable", "Collection", "list"))


@cache
def _accepted(annotation: str) -> frozenset[int]:
    """The attribute types that an annotation such as `tuple[int, ...] | None` allows; all, if it names none."""
    accepted: set[int] = set()
    for choice in annotation.split("|"):
        words = ["int" if word == "bool" else word for word in re.findall(r"\w+", choice)]
        accepted |= {kind[0] if _LISTS.isdisjoint(words) else kind[2] for word, kind in _KINDS.items() if word in words}
    return frozenset(accepted or _READERS)


def _stored_type(attribute: AttributeProto) -> int:
    """The first IR versions had no `type`."""
    if attribute.type:
        return attribute.type
    for number, (field, repeated, _) in _READERS.items():
        if len(getattr(attribute, field)) if repeated else attribute.HasField(field):
            return number
    return AttributeProto.INTS


def keyword_arguments(signature: Signature, node: NodeProto, opset: int, *, read_external: bool) -> dict[str, Any]:
    """Raises Contradiction if an attribute that the rule needs is missing or of another type."""
    wanted = signature.attributes
    if not wanted:
        return {}
    arguments: dict[str, Any] = {}
    for attribute in node.attribute:
        name = attribute.name
        if name not in wanted:
            continue
        kind = _stored_type(attribute)
        if kind not in _accepted(wanted[name]):
            found, *expected = map(AttributeProto.AttributeType.Name, (kind, *sorted(_accepted(wanted[name]))))
            cause = f"attribute {quote(name)} is of type {found}, but must be {' or '.join(expected)}"
            raise Contradiction("attribute-type", cause)
        field, repeated, read = _READERS[kind]
        if read is constant_type:
            read = partial(constant_type, read_external=read_external)
        value = getattr(attribute, field)
        arguments[name] = tuple(value if read is _same else map(read, value)) if repeated else read(value)
    if "opset" in wanted:
        arguments["opset"] = opset
    if "output_count" in wanted:
        arguments["output_count"] = len(node.output)
    for name in signature.required:
        if name not in arguments:
            raise Contradiction("attribute-missing", f"the attribute {quote(name)} is missing")
    return arguments
