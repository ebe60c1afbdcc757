"""The types that are not tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

from fastonnx._element_types import type_name
from fastonnx._limits import MAX_SEQUENCE_MEMBERS
from fastonnx._symbolic.algebra import UNKNOWN, Dim, Formula
from fastonnx._symbolic.algebra.interning import Interner
from fastonnx._symbolic.types import UNTYPED, Type, checked_size

_T = TypeVar("_T", bound=Type)

_types = Interner()


def _intern(cls: type[_T], *fields: object, unnamed: bool = False) -> _T:
    new = object.__new__(cls)
    for name, field in zip(cls._fields, fields, strict=True):
        setattr(new, name, field)
    new.has_unnamed = unnamed
    known: _T = _types.setdefault((cls, *fields), new)
    return known


class SequenceOf(Type):
    """A sequence. `element` holds for every member, with `UNKNOWN` for a dimension in which they may differ.

    `members`, if given, has the type of each one, and sets `length`.
    """

    __slots__ = _fields = ("element", "length", "members")
    kind = "sequence"

    element: Type
    length: Dim
    members: tuple[Type, ...] | None

    def __new__(cls, element: Type = UNTYPED, length: Dim = UNKNOWN, members: Iterable[Type] | None = None) -> Self:
        each = None if members is None else tuple(members)
        if each is not None:
            length = len(each)
            each = each if length <= MAX_SEQUENCE_MEMBERS else None
        own = [dim for dim in (length, *element.all_dims()) if isinstance(dim, Formula) and dim is not UNKNOWN]
        unnamed = any(part.has_unnamed for part in own) or any(member.has_unnamed for member in each or ())
        return _intern(cls, element, checked_size(length), each, unnamed=unnamed)

    def __str__(self) -> str:
        return f"seq({self.element})"

    def all_dims(self) -> Iterator[Dim]:
        return self.element.all_dims()

    def map_dims(self, change: Callable[[Dim], Dim]) -> Self:
        members = None if self.members is None else [member.map_dims(change) for member in self.members]
        return type(self)(self.element.map_dims(change), change(self.length), members)


class OptionalOf(Type):
    """An optional. `present` says whether it holds a value, if that is known."""

    __slots__ = _fields = ("element", "present")
    kind = "optional"

    element: Type
    present: bool | None

    def __new__(cls, element: Type = UNTYPED, present: bool | None = None) -> Self:
        return _intern(cls, element, present, unnamed=element.has_unnamed)

    def __str__(self) -> str:
        return f"optional({self.element})"

    def all_dims(self) -> Iterator[Dim]:
        return self.element.all_dims()

    def map_dims(self, change: Callable[[Dim], Dim]) -> Self:
        return type(self)(self.element.map_dims(change), self.present)


class MapOf(Type):
    """A map from an element type to `element`."""

    __slots__ = _fields = ("key_type", "element")
    kind = "map"

    key_type: int
    element: Type

    def __new__(cls, key_type: int = 0, element: Type = UNTYPED) -> Self:
        return _intern(cls, key_type, element)

    def __str__(self) -> str:
        return f"map({type_name(self.key_type) if self.key_type else '?'}, {self.element})"

    def all_dims(self) -> Iterator[Dim]:
        return self.element.all_dims()

    def map_dims(self, change: Callable[[Dim], Dim]) -> Self:
        return type(self)(self.key_type, self.element.map_dims(change))


class Opaque(Type):
    """A type that only its own domain understands."""

    __slots__ = _fields = ("domain", "name")
    kind = "opaque value"

    domain: str
    name: str

    def __new__(cls, domain: str = "", name: str = "") -> Self:
        return _intern(cls, domain, name)

    def __str__(self) -> str:
        return f"opaque({self.domain}, {self.name})"
