"""Which nodes use a weight: in subgraphs, in functions that it is passed to, and behind nodes that only relay it."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import NamedTuple

from fastonnx._limits import MAX_NESTING
from fastonnx.graph import Node, Value


class Reading(NamedTuple):
    """One use of a weight."""

    node: Node | None
    """None if it is the output of a graph or a function."""
    input: int
    axes: tuple[int, ...]
    """For each axis as the node sees it, the stored tensor's axis."""
    through: tuple[Node, ...]
    """The relaying nodes and the calls on the way."""


def readings(stored: Value, rank: int, also_uses: Container[Node]) -> Iterator[Reading]:
    """Identity, Cast, Transpose, (de)quantisation and calls are looked through. Those in `also_uses` are uses too."""
    pending = [(stored, Reading(None, 0, tuple(range(rank)), ()))]
    seen = {stored}
    while pending:
        value, so_far = pending.pop()
        if value.is_output:
            yield so_far
        for node, slot in value.uses:
            onward, axes = _relayed(node, slot), _axes_after(node, so_far.axes)
            if onward is None or axes is None or len(so_far.through) >= MAX_NESTING:
                yield so_far._replace(node=node, input=slot)
                continue
            if node in also_uses:
                yield so_far._replace(node=node, input=slot)
            if onward not in seen:
                seen.add(onward)
                pending.append((onward, Reading(None, 0, axes, (*so_far.through, node))))


def _relayed(node: Node, slot: int) -> Value | None:
    if (function := node.operator.function) is not None:
        return next(iter(function.inputs[slot:]), None)
    relays = node.op in ("Identity", "Cast", "Transpose", "QuantizeLinear") or node.traits.dequantizes
    return next(iter(node.outputs), None) if relays and slot == 0 else None


def _axes_after(node: Node, axes: tuple[int, ...]) -> tuple[int, ...] | None:
    if node.op != "Transpose":
        return axes
    order = node.attributes.get("perm") or tuple(range(len(axes)))[::-1]
    is_order = type(order) is tuple and len(order) == len(axes) and all(axis in order for axis in range(len(axes)))
    return tuple(axes[int(axis)] for axis in order) if is_order else None
