"""The types that a model declares, and how far they are believed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from fastonnx._graph import Body
from fastonnx._proto import GraphProto
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    SequenceOf,
    Type,
    decode_type,
    encoded_types,
    merge,
    merge_dims,
    symbol_name,
    without_shapes,
)


class Finding(NamedTuple):
    """A contradiction at a node, or, with no position, in what the body declares."""

    position: int | None
    code: str
    cause: str


def declaring_fields(body: Body) -> tuple[str, ...]:
    return ("input", "value_info", "output") if isinstance(body, GraphProto) else ("value_info",)


def declared_in(body: Body, field: str) -> list[tuple[str, Type]]:
    return [(name, decode_type(encoded)) for name, encoded in encoded_types(body, field)]


def believed(found: dict[str, Type], trusted: bool, *, in_loop: bool, in_call: bool) -> dict[str, Type]:
    """As much of each declared type as can be relied on there."""

    def part(declared: Type) -> Type:
        # A sequence that a loop fills is often declared with the shape of one member.
        if not trusted or (in_loop and isinstance(declared, SequenceOf)):
            return without_shapes(declared)
        # A name in a function cannot stand for one size in all its calls.
        return without_names(declared) if in_call else declared

    parts = {declared: part(declared) for declared in set(found.values())}
    return {name: parts[declared] for name, declared in found.items()}


def completed(found: dict[str, Type], earlier: dict[str, Type]) -> dict[str, Type]:
    """The declarations, each merged with an earlier one of the same value unless the two conflict."""
    for name in found.keys() & earlier.keys():
        with suppress(Contradiction):
            found[name] = merge(earlier[name], found[name])
    return found


def reconcile(inferred: Type, declared: Type, is_guess: Callable[[Dim], bool]) -> Type:
    """The inferred type, with its gaps filled from the declared one. Raises Contradiction if they conflict.

    A formula over the inputs beats a declared number, which may date from before those inputs were made dynamic.
    """

    def believe(found: Dim, said: Dim) -> Dim:
        if isinstance(found, int):
            return merge_dims(found, said)
        if said is not UNKNOWN and (found.has_unnamed or (isinstance(said, int) and is_guess(found))):
            return said
        return found

    return merge(inferred, declared, believe)


def placeholder_sizes(inferred: Type, merged: Type) -> dict[str, Dim]:
    """What `reconcile` put in place of each of a rule's placeholders, so that its other outputs can follow."""
    pairs = zip(inferred.all_dims(), merged.all_dims(), strict=False)
    return {
        name: dim
        for found, dim in pairs
        if dim is not found and (name := symbol_name(found)) and found.has_unnamed  # type: ignore[union-attr]
    }


def without_names(declared: Type) -> Type:
    """The type with only the sizes that are numbers."""
    return declared.map_dims(lambda dim: dim if isinstance(dim, int) else UNKNOWN)
