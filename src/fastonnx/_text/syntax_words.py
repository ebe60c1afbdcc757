"""The keywords of ONNX's text syntax, and the attribute fields that they stand for."""

from typing import NamedTuple

from fastonnx._element_types import BY_TEXT_NAME


class AttributeKind(NamedTuple):
    """One kind of attribute value. Its list form is spelled, and stored in a field named, with an `s`."""

    word: str
    field: str
    field_number: int
    type: int
    list_field_number: int
    list_type: int


FLOAT = AttributeKind("float", "f", 2, 1, 7, 6)
INT = AttributeKind("int", "i", 3, 2, 8, 7)
STRING = AttributeKind("string", "s", 4, 3, 9, 8)
TENSOR = AttributeKind("tensor", "t", 5, 4, 10, 9)
GRAPH = AttributeKind("graph", "g", 6, 5, 11, 10)
SPARSE_TENSOR = AttributeKind("sparse_tensor", "sparse_tensor", 22, 11, 23, 12)
TYPE_PROTO = AttributeKind("type_proto", "tp", 14, 13, 15, 14)
SCALARS = (FLOAT, INT, STRING)
ATTRIBUTE_KINDS = (*SCALARS, TENSOR, GRAPH, SPARSE_TENSOR, TYPE_PROTO)

TYPE_WORDS = frozenset({*BY_TEXT_NAME, "seq", "map", "optional", "sparse_tensor", "opaque"})
