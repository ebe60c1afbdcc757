"""Symbols for the sizes that no formula gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from fastonnx._graph import Body, walk_bodies
from fastonnx._symbolic import (
    UNKNOWN,
    Dim,
    Formula,
    OptionalOf,
    SequenceOf,
    Shaped,
    Type,
    encoded_types,
    is_placeholder,
    substitute,
    symbol,
    symbol_name,
)
from fastonnx.shape_inference._engine.declared import declaring_fields
from fastonnx.shape_inference._engine.scope import InferredBody

PREFIX = "unk__"


class Source(NamedTuple):
    """Where a symbol arose: at output `value` of a node, or, with no position, at an input of the scope."""

    scope: InferredBody
    position: int | None
    value: str


class FreshSymbols:
    def __init__(self, bodies: Iterable[Body], given: set[Type]) -> None:
        """It avoids the names that `bodies` declare, and those in any type that is put into `given`."""
        self._bodies, self._given = bodies, given
        self._reserved_names: set[str] = set()
        self._numbers: dict[str, int] = {}
        self.sources: dict[str, Source] = {}
        self.count = 0
        self._suffix = 0

    @cached_property
    def _declared(self) -> set[str]:
        encodings = {
            encoded
            for root in self._bodies
            for body in walk_bodies(root)
            for field in declaring_fields(body)
            for _, encoded in encoded_types(body, field)
        }
        return {name.decode() for name in re.findall(rb"unk__\d+", b" ".join(encodings))}

    def reserved(self) -> set[str]:
        """The names in the inputs' types. Most runs never ask, so they are collected only now."""
        while self._given:
            self._reserved_names |= symbols_in(self._given.pop())
        return self._reserved_names

    def unused_name(self) -> str:
        while True:
            name = f"{PREFIX}{self._suffix}"
            self._suffix += 1
            if name not in self._declared and name not in self.reserved():
                return name

    def new(self, source: Source) -> Formula:
        name = self.unused_name()
        self._record(name, source)
        return symbol(name)

    def adopt(self, declared: Type, source: Source) -> None:
        """Notes the names that a declared type brings in for sizes that inference could not find."""
        for name in sorted(symbols_in(declared) - self.reserved()):
            if name not in self.sources:
                self._record(name, source)

    def _record(self, name: str, source: Source) -> None:
        self.count += 1
        self._numbers[name], self.sources[name] = self.count, source

    def arose_at_node(self, dim: Dim) -> bool:
        """Whether the size is just a symbol that a node was given for lack of anything better."""
        source = self.sources.get(symbol_name(dim) or "")
        return source is not None and source.position is not None

    def made_since(self, mark: int, dim: Dim) -> list[str]:
        """The symbols in a size that are younger than `mark`, an earlier `count`."""
        return [] if isinstance(dim, int) else sorted([n for n in dim.symbols if self._numbers.get(n, 0) > mark])

    def forget_since(self, mark: int, known: Type) -> Type:
        """The type with `UNKNOWN` for each size that uses a symbol younger than `mark`."""
        if mark == self.count:
            return known
        return known.map_dims(lambda dim: UNKNOWN if self.made_since(mark, dim) else dim)

    def name_sizes(self, known: Type, source: Source, chosen: dict[str, Dim]) -> Type:
        """The type with a symbol for each unknown size. `chosen` has, and gains, those of the rule's placeholders."""

        def fill(dim: Dim) -> Dim:
            if isinstance(dim, int) or dim is UNKNOWN or not dim.has_unnamed:
                return dim
            for name in sorted(filter(is_placeholder, dim.symbols - chosen.keys()), key=lambda n: int(n[1:])):
                chosen[name] = self.new(source)
            return substitute(dim, chosen)

        return _name_unknowns(known.map_dims(fill), lambda: self.new(source)) if known.has_unnamed else known


def symbols_in(known: Type) -> set[str]:
    names = {name for dim in known.all_dims() if isinstance(dim, Formula) for name in dim.symbols}
    return {name for name in names if not is_placeholder(name)}


def _name_unknowns(known: Type, new: Callable[[], Dim]) -> Type:
    """An unknown size of a sequence's `element` stays: the members may differ in it."""
    if isinstance(known, Shaped) and known.dims is not None:
        return type(known)(known.elem_type, [new() if dim is UNKNOWN else dim for dim in known.dims], known.value)
    if isinstance(known, OptionalOf):
        return OptionalOf(_name_unknowns(known.element, new), known.present)
    if isinstance(known, SequenceOf) and known.members is not None:
        return SequenceOf(known.element, known.length, [_name_unknowns(member, new) for member in known.members])
    return known
