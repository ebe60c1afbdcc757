"""Slice, Split, Concat, Pad and sequences."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastonnx.graph import Node, NodeWriter, Value, erase_unused, replace_uses
from fastonnx.optimizer._facts import (
    END,
    axis_of,
    byte_size,
    integers,
    is_plain,
    made_by,
    normal_axes,
    parameter,
    private_producer,
    same_shape,
)
from fastonnx.optimizer._tensors import SMALL_BYTES, contents
from fastonnx.rewrite import Replacement, node_rule


class _Cut(NamedTuple):
    start: int
    end: int
    step: int


def _cuts(node: Node) -> dict[int, _Cut] | None:
    """A Slice's bounds by axis, if they are constants."""
    starts, ends = integers(node, "starts"), integers(node, "ends")
    if starts is None or ends is None:
        return None
    axes = normal_axes(integers(node, "axes", range(len(starts))), node.required_input(0).rank)
    steps = integers(node, "steps", [1] * len(starts))
    if axes is None or steps is None or not len(starts) == len(ends) == len(axes) == len(steps):
        return None
    return dict(zip(axes, map(_Cut, starts, ends, steps), strict=True))


def _sliced(op: NodeWriter, x: Value, cuts: dict[int, _Cut]) -> Value:
    starts, ends, steps = map(list, zip(*cuts.values(), strict=True))
    return op.Slice(x, starts=starts, ends=ends, axes=list(cuts), steps=None if set(steps) == {1} else steps)


@node_rule("Slice")
def whole_slice(op: NodeWriter, node: Node) -> Replacement:
    """A Slice that takes everything, in order."""
    x, cuts, steps = node.required_input(0), _cuts(node), integers(node, "steps", [1])
    if cuts is not None and all(cut == (0, END, 1) for cut in cuts.values()):
        return x
    return x if steps is not None and set(steps) <= {1} and same_shape(x, node.output) else None


@node_rule("Slice", condition=lambda node: private_producer(node, 0, "Slice"))
def slice_chain(op: NodeWriter, node: Node) -> Replacement:
    """Two Slices become one."""
    inner = private_producer(node, 0, "Slice")
    first, second = inner and is_plain(inner) and _cuts(inner), _cuts(node)
    if inner is None or not first or not second:
        return None
    for axis in first.keys() & second.keys():
        outer, cut = first[axis], second[axis]
        if min(*outer, *cut) < 0 or outer.step != 1 or cut.step != 1:
            return None
        second[axis] = _Cut(min(END, outer.start + cut.start), min(outer.end, outer.start + cut.end), 1)
    return _sliced(op, inner.required_input(0), first | second)


@node_rule("Slice")
def slices_to_split(op: NodeWriter, node: Node) -> Replacement:
    """Slices that share out one axis among them become one Split."""
    x, cuts = node.required_input(0), _cuts(node)
    if cuts is None or len(cuts) != 1 or x.shape is None or x.tensor is not None:
        return None
    [(axis, own)] = cuts.items()
    size = x.shape[axis]
    if not isinstance(size, int) or own.start != 0:
        return None
    parts: dict[int, tuple[int, Node]] = {}
    for reader in x.readers:
        is_sibling = reader.op == "Slice" and reader.graph is node.graph and reader.inputs[0] is x and is_plain(reader)
        bounds = _cuts(reader) if is_sibling else None
        cut = bounds[axis] if bounds is not None and list(bounds) == [axis] else None
        if cut is not None and cut.step == 1 and (span := range(size)[cut.start : cut.end]):
            parts.setdefault(span.start, (span.stop, reader))
    edges, nodes = [0], []
    while edges[-1] in parts:
        stop, reader = parts[edges[-1]]
        edges.append(stop)
        nodes.append(reader)
    if edges[-1] != size or len(nodes) < 2 or nodes[0] is not node:
        return None
    pieces = op.Split(x, split=[stop - start for start, stop in pairwise(edges)], axis=axis, outputs=len(nodes))
    for reader, piece in zip(nodes[1:], pieces[1:], strict=True):
        replace_uses(reader.output, piece, equal=True)
        erase_unused(reader.outputs)
    return pieces[0]


@node_rule("Concat", "Split", "Sum", "Max", "Min")
def single_part(op: NodeWriter, node: Node) -> Replacement:
    """A Concat, Sum, Max or Min of one input, or a Split into one part."""
    return node.inputs[0] if len(node.outputs if node.op == "Split" else node.inputs) == 1 else None


@node_rule("Concat")
def shorter_concat(op: NodeWriter, node: Node) -> Replacement:
    """A Concat loses its empty inputs, takes in a Concat before it, and joins neighbouring small constants."""
    rank = node.output.rank
    axis = axis_of(node, rank)
    if axis is None:
        return None
    parts: list[Value] = []
    for slot, value in enumerate(filter(None, node.inputs)):
        inner = private_producer(node, slot, "Concat")
        if inner is not None and is_plain(inner) and axis_of(inner, rank) == axis:
            parts += filter(None, inner.inputs)
        elif value.shape is None or len(value.shape) <= axis or value.shape[axis] != 0:
            parts.append(value)
    if parts and parts != list(node.inputs):
        return op.Concat(*parts, axis=axis)
    for place, pair in enumerate(pairwise(parts)):
        are_vectors = all(each.tensor is not None and each.rank == 1 for each in pair)
        if are_vectors and sum(byte_size(each) or 0 for each in pair) <= SMALL_BYTES // 8:
            joined = op.constant(np.concatenate(list(map(contents, pair))))
            return op.Concat(*parts[:place], joined, *parts[place + 2 :], axis=axis)
    return None


@node_rule("Concat", condition=lambda node: made_by(node.input(0), "Split"))
def split_and_concat(op: NodeWriter, node: Node) -> Replacement:
    """A Concat that puts the parts of a Split together again."""
    split, rank = made_by(node.input(0), "Split"), node.output.rank
    if split is None or split.outputs != node.inputs or not is_plain(split):
        return None
    return split.inputs[0] if axis_of(split, rank) == axis_of(node, rank) is not None else None


@node_rule("Pad")
def no_padding(op: NodeWriter, node: Node) -> Replacement:
    """A Pad that adds and removes nothing."""
    pads = integers(node, "pads")
    return node.inputs[0] if pads is not None and not any(pads) else None


@node_rule("SequenceAt", "ConcatFromSequence", condition=lambda node: made_by(node.input(0), "SequenceConstruct"))
def sequence_of_known_members(op: NodeWriter, node: Node) -> Replacement:
    """A sequence that is built only to be indexed or joined."""
    builder = made_by(node.input(0), "SequenceConstruct")
    members = list(filter(None, builder.inputs)) if builder else []
    if node.op == "SequenceAt":
        position = parameter(node, "position")
        return members[position] if isinstance(position, int) and -len(members) <= position < len(members) else None
    return None if node.attributes["new_axis"] else op.Concat(*members, axis=node.attributes.get("axis"))
