"""Combining two types: what both say of one value, and what holds whichever of two values it is."""

from __future__ import annotations

from collections.abc import Callable

from fastonnx._element_types import type_name
from fastonnx._errors import Contradiction
from fastonnx._symbolic.algebra import UNKNOWN, Dim
from fastonnx._symbolic.containers import MapOf, OptionalOf, SequenceOf
from fastonnx._symbolic.types import UNTYPED, Shaped, Tensor, Type


def merge_dims(source: Dim, target: Dim) -> Dim:
    """A number beats a name, and the target's name stays."""
    if isinstance(source, int):
        if isinstance(target, int) and source != target:
            raise Contradiction("shape-mismatch", f"a dimension is both {source} and {target}")
        return source
    return source if target is UNKNOWN else target


def merge(source: Type, target: Type, dims: Callable[[Dim, Dim], Dim] = merge_dims) -> Type:
    """The more precise of each part of two types of one value. Raises Contradiction if no value has both."""
    if source is target or target is UNTYPED:
        return source
    if source is UNTYPED:
        return target
    if isinstance(source, Shaped) and isinstance(target, Shaped) and type(source) is type(target):
        elem_type = _same_elem_type(source.elem_type, target.elem_type)
        value = target.value if source.value is None else source.value
        if source.dims is None or target.dims is None:
            return type(source)(elem_type, target.dims if source.dims is None else source.dims, value)
        if len(source.dims) != len(target.dims):
            raise Contradiction("shape-mismatch", f"the rank is both {len(source.dims)} and {len(target.dims)}")
        return type(source)(elem_type, map(dims, source.dims, target.dims), value)
    if isinstance(source, SequenceOf) and isinstance(target, SequenceOf):
        members = target.members if source.members is None else source.members
        return SequenceOf(merge(source.element, target.element, dims), dims(source.length, target.length), members)
    if isinstance(source, OptionalOf) and isinstance(target, OptionalOf):
        present = target.present if source.present is None else source.present
        return OptionalOf(merge(source.element, target.element, dims), present)
    if isinstance(source, MapOf) and isinstance(target, MapOf):
        return MapOf(_same_elem_type(source.key_type, target.key_type), merge(source.element, target.element, dims))
    raise _different_kinds(source, target)


def union(source: Type, target: Type) -> Type:
    """What holds for a value that has either type. Raises Contradiction if the kinds or element types differ."""
    if source is target:
        return source
    if source is UNTYPED or target is UNTYPED:
        return without_shapes(target if source is UNTYPED else source)
    if isinstance(source, Shaped) and isinstance(target, Shaped) and type(source) is type(target):
        elem_type = _same_elem_type(source.elem_type, target.elem_type)
        if source.dims is None or target.dims is None or len(source.dims) != len(target.dims):
            return type(source)(elem_type)
        value = None
        if source.dims == target.dims and source.value is not None and target.value is not None:
            value = [a if a == b else UNKNOWN for a, b in zip(source.value, target.value, strict=True)]
        return type(source)(elem_type, map(_common_dim, source.dims, target.dims), value)
    if isinstance(source, SequenceOf) and isinstance(target, SequenceOf):
        element, members = union(source.element, target.element), None
        if source.length == 0 or target.length == 0:  # An empty sequence has no member to disagree.
            element = merge(without_shapes(element), target.element if source.length == 0 else source.element)
        if source.members is not None and target.members is not None and source.length == target.length:
            members = map(union, source.members, target.members)
        return SequenceOf(element, _common_dim(source.length, target.length), members)
    if isinstance(source, OptionalOf) and isinstance(target, OptionalOf):
        present = source.present if source.present == target.present else None
        return OptionalOf(union(source.element, target.element), present)
    if isinstance(source, MapOf) and isinstance(target, MapOf):
        return MapOf(_same_elem_type(source.key_type, target.key_type), union(source.element, target.element))
    raise _different_kinds(source, target)


def without_shapes(known: Type) -> Type:
    """Only the kinds and element types."""
    if isinstance(known, Shaped):
        return type(known)(known.elem_type)
    if isinstance(known, MapOf):
        return MapOf(known.key_type, without_shapes(known.element))
    return type(known)(without_shapes(known.element)) if isinstance(known, SequenceOf | OptionalOf) else known


def _common_dim(first: Dim, second: Dim) -> Dim:
    return first if first == second else UNKNOWN


def _same_elem_type(first: int, second: int) -> int:
    if first and second and first != second:
        raise Contradiction("type-mismatch", f"the element type is both {type_name(first)} and {type_name(second)}")
    return first or second


def _different_kinds(first: Type, second: Type) -> Contradiction:
    return Contradiction("type-mismatch", f"the type is both {first} and {second}")


def in_common(first: Type, second: Type) -> Type:
    """`union` that never fails: two calls of a function may differ even in their element types."""
    if isinstance(first, Tensor) and isinstance(second, Tensor) and first.elem_type != second.elem_type:
        first, second = Tensor(0, first.dims), Tensor(0, second.dims)
    try:
        return UNTYPED if UNTYPED in (first, second) else union(first, second)
    except Contradiction:
        return UNTYPED
