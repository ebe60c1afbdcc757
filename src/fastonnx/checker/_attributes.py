"""The rule that an attribute holds exactly one value, of its declared type, or else refers to a function's."""

from __future__ import annotations

from collections.abc import Iterator

from fastonnx._graph import quote
from fastonnx._proto import AttributeProto, field_length
from fastonnx.checker._problems import Problem, error, warning

_SCALAR_FIELDS = {"f": AttributeProto.FLOAT, "i": AttributeProto.INT, "s": AttributeProto.STRING}
_MESSAGE_FIELDS = {
    "t": AttributeProto.TENSOR,
    "g": AttributeProto.GRAPH,
    "sparse_tensor": AttributeProto.SPARSE_TENSOR,
    "tp": AttributeProto.TYPE_PROTO,
}
_LIST_FIELDS = {
    "floats": AttributeProto.FLOATS,
    "ints": AttributeProto.INTS,
    "strings": AttributeProto.STRINGS,
    "tensors": AttributeProto.TENSORS,
    "graphs": AttributeProto.GRAPHS,
    "sparse_tensors": AttributeProto.SPARSE_TENSORS,
    "type_protos": AttributeProto.TYPE_PROTOS,
}
_SINGLE_FIELDS = _SCALAR_FIELDS | _MESSAGE_FIELDS
_TYPES = _SINGLE_FIELDS | _LIST_FIELDS
_FIELDS = {kind: field for field, kind in _TYPES.items()}


def kind_name(kind: int) -> str:
    return AttributeProto.AttributeType.Name(kind)


def value_fields(attribute: AttributeProto) -> list[str]:
    """The fields that hold a value. An empty list holds none."""
    single = list(filter(attribute.HasField, _SINGLE_FIELDS))
    return single + [field for field in _LIST_FIELDS if field_length(attribute, field)]


def value_problems(attribute: AttributeProto, filled: list[str]) -> Iterator[Problem]:
    """`filled` is `value_fields(attribute)`."""
    if not attribute.name:
        yield error("required-field-empty", "the attribute has no name")
    retype = f"Set its type to {kind_name(_TYPES[filled[0]])}" if len(filled) == 1 else None
    field = _FIELDS.get(attribute.type)
    if not attribute.HasField("type"):
        yield error("required-field-missing", "the attribute has no type", retype)
    elif len(filled) > 1:
        yield error("attribute-value-invalid", f"it must hold one value, but has {' and '.join(filled)}")
    elif field is None:
        yield error("node-schema-mismatch", "its type is UNDEFINED", retype)
    elif filled and filled != [field]:
        message = f"its type is {kind_name(attribute.type)}, but its value is in {filled[0]}, not {field}"
        yield error("attribute-value-invalid", message)
    elif attribute.ref_attr_name:
        if filled:
            message = f"it has both a value and a reference to {quote(attribute.ref_attr_name)}"
            yield error("attribute-value-invalid", message)
    elif not filled and field in _MESSAGE_FIELDS:
        yield error("node-schema-mismatch", f"its type is {kind_name(attribute.type)}, but {field} is not set")
    elif not filled and field in _SCALAR_FIELDS:
        # Writers that are generated from proto3 leave out a zero or an empty string.
        message = f"it has no value, which runtimes read as {getattr(attribute, field)!r}"
        yield warning("attribute-value-omitted", message, f"Set its field {field}")
