"""What is learnt from watching each node of a run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fastonnx.compare import describe_place
from fastonnx.graph import Node, Value
from fastonnx.reference import NodeRun
from fastonnx.running._results import NanOrigin, NodeTime
from fastonnx.running._summarizing import badness, summarize

_MOST_RETURNED = 64  # Causes that are kept of what the trips of one loop return. The earliest are among the first.


def placed(run: NodeRun, name: str) -> str:
    return f"{describe_place(run.path)} > {name}" if run.path else name


def _label(node: Node) -> str:
    return node.name or next((value.name for value in node.outputs if value is not None), "")


class _Cause(NamedTuple):
    """The least of several is the one to name."""

    is_passed_on: bool
    order: int
    origin: NanOrigin


class OriginFinder:
    """Follows each NaN and infinity from where it is made, so that one which a later node absorbs is not blamed."""

    def __init__(self) -> None:
        self._causes: dict[Value | None, tuple[int, _Cause]] = {}  # For each value, with its badness.
        self._returned: dict[int, list[tuple[int, _Cause]]] = {}  # By depth, for the node that has not finished.
        self._count = 0

    def __call__(self, run: NodeRun) -> None:
        node, depth = run.node, len(run.path)
        inner = self._returned.pop(depth + 1, [])
        for value, array in zip(node.outputs, run.outputs, strict=True):
            self._causes.pop(value, None)
            if value is None or node.op == "Constant" or not (level := badness(array)):
                continue
            known = [*inner, *filter(None, map(self._causes.get, node.inputs))]
            # A NaN goes back to a NaN, if there is one, and only else to an infinity.
            causes = [cause for each, cause in known if each == level] or [cause for _, cause in known]
            if not causes:
                self._count += 1
                pairs = zip(node.inputs, run.inputs, strict=True)
                inputs = tuple(summarize(each.name, operand) for each, operand in pairs if each is not None)
                origin = NanOrigin(placed(run, _label(node)), node.op_type, inputs, summarize(value.name, array))
                causes = [_Cause(not all(each.is_finite for each in inputs), self._count, origin)]
            found = self._causes[value] = level, min(causes, key=lambda cause: cause[:2])
            if depth and value.is_output:
                self._returned[depth] = [*self._returned.get(depth, [])[:_MOST_RETURNED], found]

    def origin(self, outputs: Sequence[Value]) -> NanOrigin | None:
        found = sorted(filter(None, map(self._causes.get, outputs)), key=lambda each: (-each[0], *each[1][:2]))
        return found[0][1].origin if found else None


class Profiler:
    """Calls another observer too, whose time it leaves out."""

    def __init__(self) -> None:
        self._times: dict[tuple[Node, ...], NodeTime] = {}
        self._inside: dict[int, float] = {}  # By depth, the seconds spent inside the node that has not finished.

    def __call__(self, run: NodeRun, other: Callable[[NodeRun], None]) -> None:
        start, depth = time.perf_counter(), len(run.path)
        nodes = (*(entry.node for entry in run.path), run.node)
        known = self._times.get(nodes) or NodeTime(" > ".join(map(_label, nodes)), run.node.op_type, 0, 0.0)
        own = max(run.seconds - self._inside.pop(depth + 1, 0.0), 0.0)
        self._times[nodes] = replace(known, calls=known.calls + 1, seconds=known.seconds + own)
        other(run)
        self._inside[depth] = self._inside.get(depth, 0.0) + run.seconds + time.perf_counter() - start

    def result(self) -> tuple[NodeTime, ...]:
        return tuple(sorted(self._times.values(), key=lambda each: -each.seconds))
