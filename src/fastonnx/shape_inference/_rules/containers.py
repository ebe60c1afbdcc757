"""Sequences and optionals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from fastonnx._element_types import BOOL, FLOAT, INT64
from fastonnx._limits import MAX_SEQUENCE_MEMBERS
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Dim,
    OptionalOf,
    SequenceOf,
    Shape,
    Tensor,
    Type,
    at_least,
    ceil_divide,
    element_type,
    expect_at_least,
    expect_shape,
    first_rank,
    normalize_axis,
    same_dim,
    scalar_of,
    shape_of_rank,
    union,
    unknown_dims,
    with_dim,
)
from fastonnx.shape_inference._rules._registry import rule


def _holding(members: Sequence[Type], if_empty: Type) -> SequenceOf:
    return SequenceOf(reduce(union, dict.fromkeys(members)) if members else if_empty, members=members)


def _position(sequence: SequenceOf, position: Tensor | None, what: str, *, inserting: bool = False) -> int | None:
    """The position counted from the front, if that is known. Without one, it is the end."""
    length = sequence.length
    end = length if inserting else -1
    index = end if position is None else scalar_of(position, what)
    if at_least(index, length + inserting) or at_least(-1, length + index):
        raise Contradiction("index-range", f"position {index} is outside sequence {{0}}, whose length is {length}")
    if isinstance(index, int) and index < 0:
        index = length + index
    return index if isinstance(index, int) else None


@rule("SequenceEmpty")
def sequence_empty(*, dtype: int = FLOAT.number) -> SequenceOf:
    return SequenceOf(Tensor(element_type("dtype", dtype)), members=())


@rule("SequenceConstruct")
def sequence_construct(*tensors: Tensor) -> SequenceOf:
    return _holding(tensors, Tensor())


@rule("SequenceInsert")
def sequence_insert(sequence: SequenceOf, tensor: Tensor, position: Tensor | None = None) -> SequenceOf:
    index = _position(sequence, position, "position {2}", inserting=True)
    element = union(sequence.element, tensor)
    if sequence.length == 0:
        return SequenceOf(tensor, members=[tensor])
    if sequence.members is None or index is None:
        return SequenceOf(element, sequence.length + 1)
    return SequenceOf(element, members=(*sequence.members[:index], tensor, *sequence.members[index:]))


@rule("SequenceErase")
def sequence_erase(sequence: SequenceOf, position: Tensor | None = None) -> SequenceOf:
    index = _position(sequence, position, "position {1}")
    if sequence.members is None or index is None:
        return SequenceOf(sequence.element, sequence.length - 1)
    return _holding(sequence.members[:index] + sequence.members[index + 1 :], sequence.element)


@rule("SequenceAt")
def sequence_at(sequence: SequenceOf, position: Tensor) -> Type:
    index = _position(sequence, position, "position {1}")
    return sequence.element if sequence.members is None or index is None else sequence.members[index]


@rule("SequenceLength")
def sequence_length(sequence: SequenceOf) -> Tensor:
    return Tensor(INT64.number, (), [sequence.length])


@rule("SplitToSequence")
def split_to_sequence(x: Tensor, split: Tensor | None = None, *, axis: int = 0, keepdims: int = 1) -> SequenceOf:
    if x.dims is None:
        return SequenceOf(x)
    shape, axis = x.dims, normalize_axis(axis, x.rank)
    total = shape[axis]

    def part(size: Dim) -> Tensor:
        return x.with_shape(*with_dim(shape, axis, size))

    if split is None:
        return SequenceOf(part(1) if keepdims else x.with_shape(*shape[:axis], *shape[axis + 1 :]), total)
    if split.dims == ():
        size = split.scalar
        expect_at_least(1, split=size)
        count, rest = ceil_divide(total, size), total % size
        if rest == 0:
            return SequenceOf(part(size), count)
        if isinstance(count, int) and 0 < count <= MAX_SEQUENCE_MEMBERS:
            return _holding([part(size)] * (count - 1) + [part(total - size * (count - 1))], x)
        return SequenceOf(part(UNKNOWN), count)
    if split.dims is None:
        return SequenceOf(part(UNKNOWN))
    [count] = shape_of_rank(split, 1, "split {1}")
    if split.value is None or split.sizes is None:
        return SequenceOf(part(UNKNOWN), count)
    if any(at_least(-1, size) for size in split.sizes):
        raise Contradiction("split-sizes", f"split {{1}} is {list(split.sizes)}, but no size may be negative")
    same_dim(sum(split.sizes), total, "split-sizes", f"the sizes add up to {{a}}, but axis {axis} of {{0}} has {{b}}")
    return _holding([part(size) for size in split.sizes], part(UNKNOWN))


@rule("ConcatFromSequence")
def concat_from_sequence(sequence: SequenceOf, *, axis: int, new_axis: int = 0) -> Tensor:
    element = sequence.element if isinstance(sequence.element, Tensor) else Tensor()
    if sequence.length == 0:
        raise Contradiction("sequence-empty", "sequence {0} is empty")
    members = [member if isinstance(member, Tensor) else Tensor() for member in sequence.members or [element]]
    rank = first_rank(*members)
    if rank is None:
        return element
    axis = normalize_axis(axis, rank + bool(new_axis))
    shape: Shape = unknown_dims(rank)
    total: Dim = 0
    for position, member in enumerate(members):
        wanted = shape if new_axis else with_dim(shape, axis, UNKNOWN)
        shape = expect_shape(member, wanted, "concat-shapes", f"member {position} of {{0}}")
        total += 1 if new_axis else shape[axis]
    if sequence.members is None:
        total *= sequence.length
    return element.with_shape(*shape[:axis], total, *shape[axis + (not new_axis) :])


@rule("Optional")
def optional(value: Type | None = None, *, type: Type | None = None) -> OptionalOf:
    if value is not None:
        return OptionalOf(value, True)
    if type is None:
        raise Contradiction("attribute-missing", "it needs either an input or the attribute type")
    return OptionalOf(type, False)


@rule("OptionalHasElement")
def optional_has_element(value: Type | None = None) -> Tensor:
    present = value.present if isinstance(value, OptionalOf) else None if value is UNTYPED else value is not None
    return Tensor(BOOL.number, (), None if present is None else [int(present)])


@rule("OptionalGetElement")
def optional_get_element(value: Type) -> Type:
    return value.element if isinstance(value, OptionalOf) else value
