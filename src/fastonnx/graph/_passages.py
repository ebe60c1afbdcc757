"""How values cross into and out of subgraphs and functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._value import Value

_FIRST_SCAN_WITHOUT_LENGTHS = 9


class Passage(NamedTuple):
    """`source` becomes `target` without any node computing it."""

    source: Value
    target: Value
    through: Node | Graph
    """The node whose input `source` is, or the graph whose output it is."""
    slot: int
    """Its position there."""
    whole: bool
    """False where a tensor or a sequence is taken apart for the trips of a loop, or put together from them."""


def passages(node: Node) -> list[Passage]:
    """Each way in, round and out for an If, Loop, Scan, SequenceMap or call. Empty for any other node.

    What a loop carries goes from the node's input and from the body's output, to the body's input and to the node's
    output. Values that a malformed node lacks are passed over.
    """
    return [Passage(*way) for way in _ways(node) if way[0] is not None and way[1] is not None]  # type: ignore[arg-type]


def carried_count(node: Node) -> int:
    """How many values a Loop or a Scan carries from trip to trip, a Loop's condition aside."""
    if node.op == "Loop":
        return max(0, len(node._inputs) - 2)
    scanned = node.attributes.get("num_scan_inputs") if node.op == "Scan" else None
    return max(0, len(node._inputs) - _unbound_inputs(node) - scanned) if isinstance(scanned, int) else 0


def is_random(node: Node) -> bool:
    """Whether two runs on the same inputs may differ, by its own doing or that of a subgraph or function."""
    pending, entered = [node], set()
    while pending:
        current = pending.pop()
        if current.traits.random and not _is_switched_off(current):
            return True
        for graph in [*current.subgraphs, current._operator.function]:
            if graph is not None and graph not in entered:
                entered.add(graph)
                pending += graph
    return False


def _is_switched_off(node: Node) -> bool:
    if node.op != "Dropout":
        return False
    if "is_test" in node.attributes:
        return isinstance(node.attributes["is_test"], int) and node.attributes["is_test"] != 0
    training = node.input(2)
    mode = None if training is None else training.constant
    return training is None or (mode is not None and not mode.any())


def _unbound_inputs(node: Node) -> int:
    return int(node.op == "Scan" and node._operator.opset < _FIRST_SCAN_WITHOUT_LENGTHS)


def _ways(node: Node) -> Iterator[tuple[Value | None, Value | None, Node | Graph, int, bool]]:
    function, is_loop = node._operator.function, node.op == "Loop"
    if function is None and not node.traits.control_flow:
        return
    skipped, carried = _unbound_inputs(node), carried_count(node)
    # A Loop's body takes the trip's number and the condition first, and gives the condition first.
    first_in, first_out = (2, 1) if is_loop else (0, 0)
    as_is = function is not None or node.op == "If"
    for graph in node.subgraphs if function is None else [function]:
        formals = graph.inputs
        for slot, value in enumerate(node._inputs if node.op != "If" else ()):
            place = slot - skipped
            if place >= is_loop:
                is_carried = place < first_in + carried
                yield value, _at(formals, place), node, slot, as_is or (is_carried and not skipped)
                if is_carried and place >= first_in:  # The body may never run.
                    yield value, _at(node._outputs, place - first_in), node, slot, True
        for slot, value in enumerate(graph._outputs):
            is_carried = slot < first_out + carried
            if is_carried:
                yield value, _at(formals, slot - first_out + first_in), graph, slot, True
            if slot >= first_out:
                yield value, _at(node._outputs, slot - first_out), graph, slot, as_is or (is_carried and not skipped)


def _at(values: Sequence[Value | None], position: int) -> Value | None:
    return values[position] if position < len(values) else None
