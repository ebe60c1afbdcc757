"""Giving a precision to the steps that may have either, so that the fewest values need a Cast."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from math import inf

from fastonnx.compress import _operators as operators
from fastonnx.compress._dataflow import INTERFACE, Dataflow, Step, Value

_FEWER_CASTS = "converting it would take more Casts"
_CONTAINER = "it shares a sequence or an optional with a node that stays"

_Vertex = Step | tuple[Value, bool]


def place_casts(flow: Dataflow) -> None:
    """Mark the further steps that stay in float32. Of equally good choices it takes the one with the most float16."""
    joined = {value: _steps_at(value) for value in flow.values if value.maker}
    touching: dict[Step, list[Value]] = defaultdict(list)
    for value, steps in joined.items():
        for step in steps:
            touching[step].append(value)

    def spread(starts: Iterable[Step], across: Callable[[Value], bool], into: Callable[[Step], bool]) -> set[Step]:
        found, crossed = set(starts), set()
        pending = list(found)
        while pending:
            for value in touching[pending.pop()]:
                if value not in crossed and across(value):
                    crossed.add(value)
                    reached = [step for step in joined[value] if step not in found and into(step)]
                    found.update(reached)
                    pending += reached
        return found

    # No operator casts a sequence or an optional.
    for step in spread(_kept(flow), lambda value: not value.is_tensor, lambda _: True):
        step.single = step.single or _CONTAINER
    # Arithmetic stays in float32 to save a Cast only next to a step that has to. A model's own inputs are no reason.
    beside_kept = spread((step for step in _kept(flow) if step.single != INTERFACE), lambda _: True, _may_stay)
    free = {step for step in flow.steps if _may_stay(step) and (operators.is_move(step.op) or step in beside_kept)}
    for step in _MinimumCut(joined, free).float32_side():
        step.single = _FEWER_CASTS
    for step in flow.steps:  # A Cast to float16 and then one back to float32 would lose digits for nothing.
        is_cast = step.op in operators.CASTS and step.node.op_type == "Cast"
        if is_cast and any(other.single for value in step.writes for other in joined[value]):
            step.single = step.single or _FEWER_CASTS


def _kept(flow: Dataflow) -> list[Step]:
    return [step for step in flow.steps if step.single]


def _steps_at(value: Value) -> list[Step]:
    return list(dict.fromkeys(filter(None, [value.maker, *(port.step for port in value.ports if not port.takes_any)])))


def _may_stay(step: Step) -> bool:
    has_parameters = any(value.source and value.source.elements > 1 for value in step.reads)
    is_relay = step.op in operators.RELAYS and step.op != operators.FLOAT_CAST
    return not step.single and operators.is_light(step.op) and (is_relay or not has_parameters)


class _MinimumCut:
    """Each value is an edge of capacity 1, with unlimited edges from all its steps and to all of them.

    A flow from the float32 steps to the float16 ones then fills the edges of the values that need a Cast.
    """

    def __init__(self, joined: dict[Value, list[Step]], free: set[Step]) -> None:
        self._room: dict[_Vertex, dict[_Vertex, float]] = defaultdict(lambda: defaultdict(float))
        self._sources: list[_Vertex] = []
        self._sinks: set[_Vertex] = set()
        self._cut_off: set[_Vertex] = set()
        for value, steps in joined.items():
            if free.isdisjoint(steps):
                continue
            start, end = (value, False), (value, True)
            self._room[start][end] = 1 if value.is_tensor else inf
            for step in steps:
                if step in free:
                    self._room[step][start] = self._room[end][step] = inf
                elif step.single:
                    self._sources.append(start)
                else:
                    self._sinks.add(end)

    def float32_side(self) -> list[Step]:
        for source in self._sources:
            while source not in self._cut_off:
                self._push_from(source)
        return [vertex for vertex in self._cut_off if isinstance(vertex, Step)]

    def _push_from(self, source: _Vertex) -> None:
        """Send one unit to the nearest sink. What cannot reach a sink now never will, so no search returns there."""
        came_from: dict[_Vertex, _Vertex] = {source: source}
        pending = deque([source])
        while pending:
            vertex = pending.popleft()
            if vertex in self._sinks:
                while vertex is not source:
                    previous = came_from[vertex]
                    self._room[previous][vertex] -= 1
                    self._room[vertex][previous] += 1
                    vertex = previous
                return
            for onward, room in self._room[vertex].items():
                if room > 0 and onward not in came_from and onward not in self._cut_off:
                    came_from[onward] = vertex
                    pending.append(onward)
        self._cut_off.update(came_from)
