"""Attributes that hold numbers or strings, as the tensors that a Constant node makes of them."""

from fastonnx._element_types import FLOAT, INT64, STRING
from fastonnx._proto import AttributeProto, TensorProto

PLAIN_FIELDS = {
    AttributeProto.FLOAT: (FLOAT, "f"),
    AttributeProto.INT: (INT64, "i"),
    AttributeProto.STRING: (STRING, "s"),
    AttributeProto.FLOATS: (FLOAT, "floats"),
    AttributeProto.INTS: (INT64, "ints"),
    AttributeProto.STRINGS: (STRING, "strings"),
}
"""The element type and the field of each such type of attribute."""

PLAIN_CONSTANTS = {f"value_{AttributeProto.AttributeType.Name(kind).lower()}": kind for kind in PLAIN_FIELDS}
"""The type of each attribute of Constant that holds numbers or strings."""

SINGLE_TYPES = (AttributeProto.FLOAT, AttributeProto.INT, AttributeProto.STRING)


def plain_tensor(attribute: AttributeProto, attribute_type: int) -> TensorProto:
    """A scalar or a vector with what the attribute holds as one of the types in `PLAIN_FIELDS`."""
    element, field = PLAIN_FIELDS[attribute_type]
    values = getattr(attribute, field)
    is_single = attribute_type in SINGLE_TYPES
    tensor = TensorProto(data_type=element.number, dims=[] if is_single else [len(values)])
    getattr(tensor, element.field).extend([values] if is_single else values)
    return tensor
