"""Making and reading attributes."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastonnx._foreign import refuse_foreign
from fastonnx._proto import AttributeProto, GraphProto, NodeProto, SparseTensorProto, TensorProto, TypeProto, direct
from fastonnx._values import encode_strings


class _Kind(NamedTuple):
    """A kind of value, with the attribute type and field for one of it and for a list of it."""

    classes: tuple[type, ...]
    single_type: int
    single_field: str
    list_type: int
    list_field: str


_INT = _Kind((int, Integral, np.bool_), AttributeProto.INT, "i", AttributeProto.INTS, "ints")
_FLOAT = _Kind((float, Real), AttributeProto.FLOAT, "f", AttributeProto.FLOATS, "floats")
_STRING = _Kind((str, bytes), AttributeProto.STRING, "s", AttributeProto.STRINGS, "strings")

# Integers are real numbers too, so they come first.
_KINDS = (
    _INT,
    _FLOAT,
    _STRING,
    _Kind((TensorProto,), AttributeProto.TENSOR, "t", AttributeProto.TENSORS, "tensors"),
    _Kind(
        (SparseTensorProto,),
        AttributeProto.SPARSE_TENSOR,
        "sparse_tensor",
        AttributeProto.SPARSE_TENSORS,
        "sparse_tensors",
    ),
    _Kind((GraphProto,), AttributeProto.GRAPH, "g", AttributeProto.GRAPHS, "graphs"),
    _Kind((TypeProto,), AttributeProto.TYPE_PROTO, "tp", AttributeProto.TYPE_PROTOS, "type_protos"),
)
_SINGLE_KINDS = {kind.single_type: kind for kind in _KINDS}
_LIST_KINDS = {kind.list_type: kind for kind in _KINDS}


def make_attribute(key: str, value: Any, doc_string: str | None = None, attr_type: int | None = None) -> AttributeProto:
    """An attribute of the type that suits `value`.

    Args:
        key: The attribute's name.
        value: An integer, a float, `str` or `bytes`, a tensor, a sparse tensor, a graph or a type, or an iterable of
            one of these. Integers mixed with floats become floats.
        doc_string: Documentation.
        attr_type: An `AttributeProto.AttributeType`. It chooses the type of a list, and an empty list needs it. For
            a single value it is only checked.

    Raises:
        TypeError: No attribute can hold `value`, or not one of `attr_type`.
        ValueError: The list is empty or mixes kinds, and there is no `attr_type`.
    """
    attribute: AttributeProto | None = None if doc_string or attr_type is not None else direct.attribute(key, value)
    if attribute is not None:
        return attribute
    for kind in _KINDS:
        if isinstance(value, kind.classes):
            if attr_type not in (None, kind.single_type):
                raise _mismatch(key, _type_name(kind.single_type), attr_type)
            [content] = _storable([value], kind)
            attribute = AttributeProto(type=kind.single_type, **{kind.single_field: content})
            break
    else:
        if not isinstance(value, Iterable):
            refuse_foreign(value)
            raise TypeError(f"Attribute {key!r}: a {type(value).__name__} is not an accepted attribute value.")
        values = list(value)
        kind = _kind_of_list(key, values, attr_type)
        attribute = AttributeProto(type=kind.list_type)
        getattr(attribute, kind.list_field).extend(_storable(values, kind))
    attribute.name = key
    if doc_string:
        attribute.doc_string = doc_string
    return attribute


def make_attribute_ref(
    name: str, attr_type: int, doc_string: str | None = None, *, ref_attr_name: str | None = None
) -> AttributeProto:
    """An attribute, for a node in a function, that takes its value from the function's attribute `ref_attr_name`.

    `ref_attr_name` defaults to `name`. Raises `ValueError` if it is empty.
    """
    target = name if ref_attr_name is None else ref_attr_name
    if not target:
        raise ValueError(f"Attribute {name!r}: ref_attr_name must be non-empty.")
    return AttributeProto(name=name, type=attr_type, ref_attr_name=target, doc_string=doc_string or None)


def get_attribute_value(attr: AttributeProto) -> Any:
    """The attribute's value, as a `list` for the list types and None for `UNDEFINED`. Strings are `bytes`.

    Raises:
        ValueError: The attribute is a reference to a function's attribute.
    """
    refuse_foreign(attr)
    if attr.ref_attr_name:
        raise ValueError(f"Cannot get value of reference attribute {attr.name!r}: it refers to {attr.ref_attr_name!r}.")
    attr_type = attr.type
    if attr_type in _SINGLE_KINDS:
        return getattr(attr, _SINGLE_KINDS[attr_type].single_field)
    return list(getattr(attr, _LIST_KINDS[attr_type].list_field)) if attr_type in _LIST_KINDS else None


def get_node_attr_value(node: NodeProto, attr_name: str) -> Any:
    """The value of one of a node's attributes. Raises `ValueError` unless exactly one has that name."""
    refuse_foreign(node)
    matches = [attr for attr in node.attribute if attr.name == attr_name]
    if len(matches) != 1:
        found = "multiple attributes" if matches else "no attribute"
        raise ValueError(f"Node has {found} with name {attr_name} (node {node.name!r}, {node.op_type}).")
    return get_attribute_value(matches[0])


def _kind_of_list(key: str, values: list[Any], attr_type: int | None) -> _Kind:
    if attr_type is not None:
        if attr_type not in _LIST_KINDS:
            raise _mismatch(key, "a list", attr_type)
        return _LIST_KINDS[attr_type]
    if not values:
        raise ValueError(f"Could not infer attribute `{key}` type from empty iterator. Pass attr_type.")
    classes = set(map(type, values))
    for kind in _KINDS:
        if all(issubclass(cls, kind.classes) for cls in classes):
            return kind
    refuse_foreign(*values)
    names = ", ".join(sorted(cls.__name__ for cls in classes))
    raise ValueError(f"Could not infer the attribute type of {key!r} from a list of {names}.")


def _storable(values: list[Any], kind: _Kind) -> list[Any]:
    if kind is _STRING:
        return encode_strings(values)
    # A field takes Python's own numbers quickest, and an integer field refuses booleans.
    if kind in (_INT, _FLOAT) and all(issubclass(cls, kind.classes) for cls in set(map(type, values))):
        return list(map(kind.classes[0], values))
    return values


def _mismatch(key: str, found: str, attr_type: int | None) -> TypeError:
    return TypeError(
        f"Attribute {key!r}: the value is {found}, mismatched with specified type {_type_name(attr_type)}."
    )


def _type_name(attr_type: int | None) -> str:
    names = {number: name for name, number in AttributeProto.AttributeType.items()}
    return names[attr_type] if attr_type in names else str(attr_type)
