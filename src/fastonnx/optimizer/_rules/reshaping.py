"""Reshape, Squeeze, Unsqueeze, Flatten and Expand."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._symbolic import UNKNOWN, Dim, at_least
from fastonnx.graph import Node, NodeWriter, Value
from fastonnx.optimizer._facts import (
    integers,
    is_formula,
    made_by,
    never_empty,
    permutation,
    private_producer,
    same_dims,
    same_shape,
    sizes_in,
    uniform_number,
)
from fastonnx.rewrite import Replacement, node_rule

_RESHAPING = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")


def _has_computed_target(node: Node) -> bool:
    return node.required_input(1).tensor is None


@node_rule(*_RESHAPING, "Expand", "Tile")
def same_shape_again(op: NodeWriter, node: Node) -> Replacement:
    """A Reshape, Expand, Tile or one of their kin that changes no axis."""
    x = node.required_input(0)
    if same_shape(x, node.output):
        return x
    target = sizes_in(node.input(1)) if node.op == "Reshape" else None
    return x if same_dims(target, x.shape) else None


@node_rule("Reshape", condition=_has_computed_target)
def constant_target(op: NodeWriter, node: Node) -> Replacement:
    """A Reshape's computed target becomes a constant with 0 and -1, where that is exact."""
    x, target = node.required_input(0), sizes_in(node.input(1))
    if target is None:
        return None
    # With allowzero, a size that equals the input's is still a copy. Any other is left to the -1.
    numbers = _as_numbers(x.shape, target, zero_copies=not node.attributes.get("allowzero"))
    if -1 in target and node.output.shape is not None:
        numbers = _with_open_size_filled(x.shape, target, node.output.shape) or numbers
    return None if numbers is None else op.Reshape(x, numbers)


def _as_numbers(have: Sequence[Dim] | None, want: Sequence[Dim], *, zero_copies: bool) -> list[int] | None:
    """A constant target that gives what `want` gives, whenever that runs. A -1 cannot stand beside an empty axis."""
    numbers: list[int] = []
    others: list[Dim] = []
    for axis, size in enumerate(want):
        copied = have[axis] if have is not None and axis < len(have) else UNKNOWN
        if isinstance(size, int) and (size or zero_copies):
            numbers.append(size)
            others += [size or copied] if size != -1 else []
        elif size == copied:
            numbers.append(0)
            others.append(size)
        else:
            numbers.append(-1)
    is_new = -1 in numbers and -1 not in want
    return None if numbers.count(-1) > 1 or (is_new and not never_empty(others)) else numbers


def _with_open_size_filled(have: Sequence[Dim] | None, want: Sequence[Dim], got: Sequence[Dim]) -> list[int] | None:
    """A -1 that stands for a known number is free for another size. None of them is 0, or the original would fail."""
    if not isinstance(size := got[want.index(-1)], int) or size < 1 or UNKNOWN in want:
        return None
    copies = [have is not None and axis < len(have) and dim == have[axis] for axis, dim in enumerate(want)]
    numbers = [size if dim == -1 else dim if isinstance(dim, int) else -(not copy) for dim, copy in zip(want, copies)]  # noqa: B905
    return numbers if numbers.count(-1) <= 1 and 0 not in want else None


@node_rule(*_RESHAPING, condition=lambda node: made_by(node.input(0), *_RESHAPING))
def reshape_chain(op: NodeWriter, node: Node) -> Replacement:
    """Two of Reshape, Squeeze, Unsqueeze and Flatten become one."""
    inner = made_by(node.input(0), *_RESHAPING)
    if inner is None or (x := inner.input(0)) is None:
        return None
    have, want = x.shape, node.output.shape
    if same_dims(have, want):
        return x
    if have is not None and want is not None:
        if (added := _ones_added(have, want)) is not None:
            return op.Unsqueeze(x, axes=added)
        if (dropped := _ones_added(want, have)) is not None:
            return op.Squeeze(x, axes=dropped)
    if node.op == "Reshape" and (node.attributes.get("allowzero") or _never_copies(node, have)):
        return op.Reshape(x, node.inputs[1], **node.given_attributes)
    numbers = None if want is None or UNKNOWN in want else _as_numbers(have, want, zero_copies=False)
    return None if numbers is None else op.Reshape(x, numbers)


def _ones_added(shorter: Sequence[Dim], longer: Sequence[Dim]) -> list[int] | None:
    """The axes of size 1 that make the one shape the other."""
    added, rest = [], list(shorter)
    for axis, dim in enumerate(longer):
        if rest and rest[0] == dim:
            del rest[0]
        elif dim == 1:
            added.append(axis)
        else:
            return None
    return added if added and not rest else None


def _never_copies(reshape: Node, instead: Sequence[Dim] | None) -> bool:
    """Whether a 0 in the target, if there can be one, would copy the same size from this other shape."""
    target, have = sizes_in(reshape.input(1)), reshape.required_input(0).shape
    return target is not None and all(
        size == -1
        or at_least(size, 1)
        or (
            have is not None
            and instead is not None
            and axis < min(len(have), len(instead))
            and have[axis] == instead[axis]
        )
        for axis, size in enumerate(target)
    )


@node_rule("Reshape", condition=lambda node: private_producer(node, 0, "Transpose"))
def transpose_of_matrices(op: NodeWriter, node: Node) -> Replacement:
    """Reshape, Transpose and Reshape that only turn the last two axes become one Transpose."""
    turn = private_producer(node, 0, "Transpose")
    merge = None if turn is None else made_by(turn.input(0), "Reshape")
    if turn is None or merge is None or permutation(turn) != [0, 2, 1]:
        return None
    x = merge.required_input(0)
    dims = x.shape
    # An empty batch is copied as it is, and an empty axis of the matrices fails past the third place in the target.
    if dims is None or len(dims) < 4 or not never_empty([*dims[1:-2], dims[-1]]):
        return None
    if not same_dims(sizes_in(merge.input(1)), [-1, *dims[-2:]]):
        return None
    if not same_dims(sizes_in(node.input(1)), [*dims[:-2], dims[-1], dims[-2]]):
        return None
    return op.Transpose(x, perm=[*range(len(dims) - 2), len(dims) - 1, len(dims) - 2])


@node_rule("Expand", condition=_has_computed_target)
def constant_expansion(op: NodeWriter, node: Node) -> Replacement:
    """An Expand's computed target becomes a constant where its formulas only repeat the input's sizes."""
    x, target = node.required_input(0), sizes_in(node.input(1))
    if target is None or x.shape is None:
        return None
    have = [1] * (len(target) - len(x.shape)) + list(x.shape[-len(target) :] if target else ())
    numbers = [1 if is_formula(size) and size == own else size for size, own in zip(target, have, strict=True)]
    return op.Expand(x, numbers) if all(isinstance(size, int) for size in numbers) else None


def _reads_an_expansion(node: Node) -> bool:
    return node.traits.elementwise and len(node.inputs) > 1 and any(made_by(v, *_EXPANDING) for v in node.inputs)


_EXPANDING = ("ConstantOfShape", "Expand")
# All their inputs broadcast against each other.
BROADCASTING = (
    *("Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Mod", "Mul", "Or", "Pow"),
    *("Sub", "Where", "Xor"),
)


@node_rule(*BROADCASTING, condition=_reads_an_expansion)
def implied_expansion(op: NodeWriter, node: Node) -> Replacement:
    """An Expand or ConstantOfShape goes where its reader broadcasts anyway."""
    for slot, value in enumerate(node.inputs):
        if value is None or (source := made_by(value, *_EXPANDING)) is None:
            continue
        small = source.input(0) if source.op == "Expand" else None
        others = [each.shape for place, each in enumerate(node.inputs) if each and place != slot]
        if covers([*others, small.shape if small else ()], value.shape):
            if small is None and (number := uniform_number(value)) is not None:
                small = op.constant(number, value.elem_type)
            if small is not None:
                inputs = [*node.inputs[:slot], small, *node.inputs[slot + 1 :]]
                return op.call(node.op, *inputs, **node.given_attributes)
    return None


def covers(shapes: Sequence[Sequence[Dim] | None], other: Sequence[Dim] | None) -> bool:
    """Whether broadcasting `other` with these shapes adds nothing to them."""
    known = [shape for shape in shapes if shape is not None]
    if other is None or len(other) > max(map(len, known), default=0):
        return False
    return all(
        dim == 1 or any(len(shape) >= back and shape[-back] == dim for shape in known)
        for back, dim in enumerate(reversed(other), 1)
    )


@node_rule("Unsqueeze", condition=lambda node: private_producer(node, 0, "Gather"))
def gather_keeping_axis(op: NodeWriter, node: Node) -> Replacement:
    """A Gather of one index and an Unsqueeze of its axis become one Gather."""
    gather = private_producer(node, 0, "Gather")
    if gather is None:
        return None
    index: Value = gather.required_input(1)
    axis = gather.attributes["axis"]
    if index.tensor is None or index.rank != 0 or integers(node, "axes") != (axis,) or index.constant is None:
        return None
    return op.Gather(gather.inputs[0], index.constant.reshape(1), **gather.given_attributes)
