"""Steps that the definitions of several families share."""

from __future__ import annotations

from fastonnx._bodies.writer import BodyWriter, Unwritable, known_element
from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT, FLOAT16, ElementType
from fastonnx.graph import Value

END = 2**63 - 1
"""As the end of a slice."""

_HALVES = (FLOAT16, BFLOAT16)


def element_of(x: Value) -> ElementType:
    """The element type of a value that a definition cannot do without."""
    element = known_element(x)
    if element is None:
        raise Unwritable
    return element


def float_type(number: int) -> ElementType:
    """The type that an attribute such as `stash_type` names."""
    element = ELEMENT_TYPES.get(number)
    if element is None or element.kind != "float":
        raise Unwritable
    return element


def widened(op: BodyWriter, x: Value) -> Value:
    """`x` in float32, if it is known to be a 16-bit float."""
    return op.cast(x, FLOAT) if known_element(x) in _HALVES else x


def narrowed(op: BodyWriter, result: Value, original: Value) -> Value:
    """Undoes `widened(op, original)`."""
    return op.like(result, original) if known_element(original) in _HALVES else result


def dim(op: BodyWriter, x: Value, axis: int) -> Value:
    """The length of an axis, as a vector of one element."""
    return op.Shape(x, start=axis, end=None if axis in (-1, END) else axis + 1)


def vector(op: BodyWriter, *parts: Value | int) -> Value:
    """Integers and vectors of them, joined."""
    return op.Concat(*(part if isinstance(part, Value) else [part] for part in parts), axis=0)


def reshaped(op: BodyWriter, x: Value, *dims: Value | int) -> Value:
    """`x` in the shape `vector(op, *dims)`, where 0 is an empty axis and not a copied one."""
    return op.Reshape(x, vector(op, *dims), allowzero=1)


def positions(op: BodyWriter, count: Value) -> Value:
    """0, 1... up to a count that is a vector of one element."""
    return op.Range(0, op.Squeeze(count), 1)


def log1p(op: BodyWriter, x: Value, one: Value | int = 1) -> Value:
    """log(1 + x) for a finite x, accurate near 0. A `one` in the type of `x` saves having to know that type."""
    if op.has("Log1p"):
        return op.Log1p(x)
    rounded = x + one
    return op.Log(rounded) + (x - (rounded - one)) / rounded


def expm1(op: BodyWriter, x: Value) -> Value:
    """exp(x) - 1, accurate near 0."""
    return op.Expm1(x) if op.has("Expm1") else op.Tanh(x / 2) * (op.Exp(x) + 1)
