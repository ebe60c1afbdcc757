"""A run as one list of executions, with calls and subgraphs written out, and the buffers that flow between them.

Nothing that they refer to leads back to them, so the collector need not see them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastonnx._symbolic import UNTYPED
from fastonnx._wire import primitives

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

if TYPE_CHECKING:
    from fastonnx._symbolic import Type
    from fastonnx.analysis._figures import Amount
    from fastonnx.analysis._node_costs import NodeCost
    from fastonnx.graph import Node, Value, Weight


@cython.no_gc
@cython.cclass
class Buffer:
    """One tensor in memory, under whatever names the functions that it passes through give it."""

    def __init__(self, value: Value, known: Type, nbytes: Amount | None, born: int) -> None:
        self.value = value  # The one that it is made as.
        self.type = known  # At the given sizes.
        self.nbytes = nbytes
        # The positions of the first and the last execution during which it is in memory, and of those that read it.
        self.born = self.dies = born
        self.readers: list[int] = primitives.empty_slots(0)
        self.is_activation = False
        self.is_fixed = False  # Whether it is a weight, or a weight in another type or arrangement.
        self.escapes = False  # Whether it is the output of a graph, or is read where its readers cannot be listed.
        self.is_known = False  # Whether inference follows its elements, as in the arithmetic on shapes.
        # What a fixed one is made of, until a node that computes with it takes those weights as its own.
        self.sources: tuple[Weight | Buffer, ...] = ()
        self.fed_by: Buffer | None = None  # For an input of a subgraph, what its node is given for it.


@cython.no_gc
@cython.cclass
class Execution:
    """A node at one place in a run. A node of a function has one for each call."""

    def __init__(self, cost: NodeCost, node: Node, visit: object) -> None:
        self.cost, self.node = cost, node
        self.reads: list[Buffer] = primitives.empty_slots(0)
        self.writes: list[Buffer] = primitives.empty_slots(0)
        self.visit = visit  # Alike for the executions of one visit to a graph, and of the functions that it calls.
        self.results: tuple[Buffer, ...] = ()  # The outputs of its subgraphs.


class Timeline:
    """The executions so far. `buffers` are always those that the values of one graph, or one call, stand for."""

    def __init__(self, ownership: Any) -> None:
        self.executions: list[Execution] = []
        self.activations: list[Buffer] = []
        self.read_too_early: set[Value] = set()
        self._ownership = ownership

    def buffer(self, buffers: dict[Value, Buffer], value: Value) -> Buffer:
        buffer = buffers.get(value)
        if buffer is None:  # The graph is not sorted, or lacks it.
            self.read_too_early.add(value)
            buffer = Buffer(value, UNTYPED, None, 0)
        return buffer

    def define(self, buffers: dict[Value, Buffer], value: Value, sized: Any, is_fixed: bool, runs: bool) -> Buffer:
        known, nbytes, is_known = sized.type, sized.nbytes, sized.is_known
        buffers[value] = buffer = Buffer(value, known, nbytes, len(self.executions))
        buffer.is_fixed, buffer.is_known, buffer.escapes = is_fixed, is_known, value in self.read_too_early
        if runs and not is_fixed and not is_known:
            buffer.is_activation = True
            self.activations.append(buffer)
        return buffer

    def execute(self, buffers: dict[Value, Buffer], execution: Execution, price: Any, runs: bool) -> None:
        """Connects a new execution to its buffers, and gives it the weights that it is the first to compute with."""
        now, node, reads = len(self.executions), execution.node, execution.reads
        is_fixed, reads_weights = price.relays, False
        for value in node.inputs:
            if value is not None:
                buffer = self.buffer(buffers, value)
                buffer.dies = now
                buffer.readers.append(now)
                reads.append(buffer)
                reads_weights = reads_weights or buffer.is_fixed
                is_fixed = is_fixed and buffer.is_fixed
        if reads_weights:
            (self._ownership.note_reader if is_fixed else self._ownership.claim)(execution.cost, reads)
        if node in self._ownership.in_attributes:
            self._ownership.claim(execution.cost, self._ownership.in_attributes[node])
        sizes = price.sizes
        for position, value in enumerate(node.outputs):
            if value is not None:
                stored = buffers.get(value) if is_fixed and not reads else None  # That of a Constant.
                buffer = self.define(buffers, value, sizes[position], is_fixed, runs)
                execution.writes.append(buffer)
                if is_fixed:
                    buffer.sources = tuple(reads) if stored is None else stored.sources
        self.executions.append(execution)
