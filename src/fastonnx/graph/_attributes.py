"""Attributes as Python values, and back."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

from fastonnx._foreign import refuse_foreign
from fastonnx._graph import copy_of, quote
from fastonnx._proto import AttributeProto, GraphProto, Message, SparseTensorProto, TensorProto, TypeProto
from fastonnx.defs import attribute_argument
from fastonnx.graph._constants import element_of, is_array, tensor_of
from fastonnx.graph._text import decoded, encoded, set_text


class Reference(NamedTuple):
    """In a function, an attribute whose value each call supplies."""

    name: str
    """Of the function's attribute."""
    type: int
    """An `AttributeProto.AttributeType`."""


# For each class of value: the attribute type and field for one, and for a list. Integers are real too, so come first.
_KINDS: tuple[tuple[Any, int, str, int, str], ...] = (
    (Integral, AttributeProto.INT, "i", AttributeProto.INTS, "ints"),
    (Real, AttributeProto.FLOAT, "f", AttributeProto.FLOATS, "floats"),
    (str | bytes, AttributeProto.STRING, "s", AttributeProto.STRINGS, "strings"),
    (TensorProto, AttributeProto.TENSOR, "t", AttributeProto.TENSORS, "tensors"),
    (GraphProto, AttributeProto.GRAPH, "g", AttributeProto.GRAPHS, "graphs"),
    (SparseTensorProto, AttributeProto.SPARSE_TENSOR, "sparse_tensor", AttributeProto.SPARSE_TENSORS, "sparse_tensors"),
    (TypeProto, AttributeProto.TYPE_PROTO, "tp", AttributeProto.TYPE_PROTOS, "type_protos"),
)
_STORED_AS: dict[int, Any] = {AttributeProto.INT: int, AttributeProto.FLOAT: float, AttributeProto.STRING: encoded}


def attribute_value(attribute: AttributeProto) -> Any:
    """A number, a `str`, a message, a tuple of one of these, or a `Reference`."""
    if attribute.ref_attr_name:
        return Reference(decoded(attribute.ref_attr_name), attribute.type)
    return attribute_argument(attribute, {})


def python_value(value: Any) -> Any:
    """With `str` for `bytes`, also in a tuple."""
    if isinstance(value, tuple) and value and isinstance(value[0], bytes):
        return tuple(map(decoded, value))
    return decoded(value) if isinstance(value, bytes) else value


def make_attribute(name: str, value: Any, declared: int | None = None) -> AttributeProto:
    """The attribute that `attribute_value` reads as `value`. What clearly means the `declared` type is converted.

    Raises:
        TypeError: no attribute can hold the value.
    """
    if isinstance(value, AttributeProto):
        attribute = copy_of(value)
    elif isinstance(value, Reference):
        attribute = AttributeProto(type=value.type)
        set_text(attribute, "ref_attr_name", value.name)
    else:
        attribute = _holding(name, _as_declared(name, value, declared), declared)
    set_text(attribute, "name", name)
    return attribute


def _as_declared(name: str, value: Any, declared: int | None) -> Any:
    if declared == AttributeProto.TENSOR or (declared is None and is_array(value) and value.ndim):
        return value if isinstance(value, Message) else tensor_of(value)
    if is_array(value):
        return value.tolist()
    if declared == AttributeProto.INT and (isinstance(value, type) or hasattr(value, "itemsize")):
        return element_of(value).number
    if declared == AttributeProto.INTS and name == "axes" and isinstance(value, Integral):
        return [value]
    return value


def _holding(name: str, value: Any, declared: int | None) -> AttributeProto:
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    values = list(value) if is_list else [value]
    fitting = [kind for kind in _KINDS if all(isinstance(each, kind[0]) for each in values)]
    if not fitting:
        refuse_foreign(*values)
        found = " and ".join(sorted({type(each).__name__ for each in values}))
        raise TypeError(f"the attribute {quote(name)} cannot hold {'a list of' if is_list else 'a'} {found}")
    _, single, field, many, list_field = next((kind for kind in fitting if declared in kind[1::2]), fitting[0])
    if single in _STORED_AS:
        values = list(map(_STORED_AS[single], values))
    if is_list:
        return AttributeProto(type=many, **{list_field: values})  # type: ignore[arg-type]
    return AttributeProto(type=single, **{field: values[0]})
