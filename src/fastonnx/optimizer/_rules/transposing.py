"""Transposes: joined, and moved until they cancel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._graph import dependency_order
from fastonnx.graph import Model, Node, NodeWriter, Value, erase_unused, replace_uses
from fastonnx.optimizer._facts import axis_of, integers, is_plain, made_by, normal_axes, parameter, permutation
from fastonnx.optimizer._sensitivity import delicate_values
from fastonnx.optimizer._steps import rounding_pass
from fastonnx.optimizer._tensors import changed, contents, may_change
from fastonnx.rewrite import Replacement, node_rule

_REDUCTIONS = frozenset(["ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"])
_WITH_AXES = _REDUCTIONS | {"Concat", "LogSoftmax", "Pad", "Slice", "Softmax", "Split"}
_SOFTMAX_ON_ONE_AXIS_SINCE = 13


@node_rule("Transpose")
def transpose_chain(op: NodeWriter, node: Node) -> Replacement:
    """Two Transposes become one, and one that moves nothing goes."""
    x, order = node.required_input(0), permutation(node)
    inner = made_by(x, "Transpose")
    first = permutation(inner) if inner is not None and is_plain(inner) else None
    if order is None:
        return None
    if inner is not None and first is not None and len(first) == len(order):
        return _transposed(op, inner.required_input(0), [first[axis] for axis in order])
    dims = x.shape
    if order == sorted(order):
        return x
    if (
        dims is not None
        and len(dims) == len(order)
        and all(a == b or dims[a] == dims[b] == 1 for a, b in enumerate(order))
    ):
        return x
    return None


@rounding_pass
def cancel_transposes(model: Model) -> int:
    """Transposes move through elementwise nodes, Concat, Slice, Pad and reductions, wherever fewer are left."""
    count = 0
    delicate = None
    for graph in list(model.graphs()):
        tried: set[tuple[Node, tuple[int, ...]]] = set()
        for node in list(graph):
            if node.op != "Transpose" or node.is_erased or not is_plain(node):
                continue
            order = permutation(node) if any(map(_may_turn, node.output.readers)) else None
            if order is not None and order != sorted(order) and (node, tuple(order)) not in tried:
                region = _Region(node, order)
                tried.update((entry, tuple(order)) for entry in region.entries)
                if region.gain() > 0:
                    if delicate is None and region.sums:
                        delicate = delicate_values(model)
                    if not region.sums or region.values.keys().isdisjoint(delicate or ()):
                        region.turn()
                        count += 1
    return count


def _may_turn(node: Node) -> bool:
    return node.op in _WITH_AXES or (
        node.traits.elementwise and not node.domain and node.op not in ("Identity", "PRelu")
    )


def _transposed(op: NodeWriter, x: Value, order: Sequence[int]) -> Value:
    return x if list(order) == sorted(order) else op.Transpose(x, perm=list(order))


class _Region:
    """Connected nodes that can just as well work on their values as those were before a Transpose."""

    def __init__(self, start: Node, order: list[int]) -> None:
        self._order, self._graph = order, start.graph
        self._back = [order.index(axis) for axis in range(len(order))]
        self.nodes: dict[Node, dict[str, Any]] = {}  # With the parameters that each would then have.
        self.values: dict[Value, None] = {start.output: None}
        self._known_operands: dict[Node, list[Value]] = {}
        self.entries = [start]
        """The Transposes of this order that lead into it."""
        pending, refused = [start.output], set()
        while pending:
            value = pending.pop()
            is_entry = self._is_entry(value.producer)
            self.entries += [value.producer] if is_entry and value.producer else []
            if value.producer is not None and not is_entry and value.producer not in self.nodes:
                neighbours = [value.producer]
            else:
                neighbours = value.readers if value.producer is not None else []
            for node in neighbours:
                if node not in self.nodes and node not in refused:
                    if (turned := self._turned_parameters(node)) is None:
                        refused.add(node)
                        continue
                    self.nodes[node] = turned
                    joined = [each for each in (*self._operands(node), *node.outputs) if each and each.tensor is None]
                    pending += [each for each in joined if each not in self.values or each.producer is node]
                    self.values.update(dict.fromkeys(joined))
        self.sums = any(node.op in _REDUCTIONS or node.traits.normalizes for node in self.nodes)
        """Whether it adds numbers up, which rounds otherwise in another layout."""

    def _is_entry(self, node: Node | None) -> bool:
        return node is not None and self._is_transpose(node) and permutation(node) == self._order

    def _operands(self, node: Node) -> list[Value]:
        """The inputs that have a layout."""
        found = self._known_operands.get(node)
        if found is None:
            values = node.inputs if node.traits.elementwise or node.op == "Concat" else node.inputs[:1]
            found = self._known_operands[node] = [v for v in values if v and not _is_uniform(v, len(self._order))]
        return found

    def _turned_parameters(self, node: Node) -> dict[str, Any] | None:
        """None if the node cannot be in the region."""
        rank, order = len(self._order), self._order
        if not _may_turn(node) or node.graph is not self._graph or not is_plain(node) or node.output.rank != rank:
            return None
        if None in node.outputs:
            return None
        for value in self._operands(node):
            if not (may_change(value, node) if value.tensor is not None else value.rank == rank):
                return None
        if node.traits.elementwise:
            return {}
        if node.op in ("Concat", "Split"):
            axis = axis_of(node, rank)
            has_uniform = node.op == "Concat" and len(self._operands(node)) < len(node.inputs)
            return None if axis is None or has_uniform else {"axis": order[axis]}
        if node.op == "Pad" and parameter(node, "axes") is None:
            pads = integers(node, "pads")
            fits = pads is not None and len(pads) == 2 * rank and node.attributes["mode"] == "constant"
            return {"pads": [pads[side + axis] for side in (0, rank) for axis in self._back]} if pads and fits else None
        if node.op == "Slice" and (starts := integers(node, "starts")) is not None:
            axes = normal_axes(integers(node, "axes", range(len(starts))), rank)
            return None if axes is None else {"axes": [order[axis] for axis in axes]}
        # Runtimes are quickest along the last axis, and look for a normalisation there.
        if node.op in _REDUCTIONS and (axes := normal_axes(integers(node, "axes"), rank)):
            turned = sorted(order[axis] for axis in axes)
            return {"axes": turned} if rank - 1 in turned or rank - 1 not in axes else None
        if node.op in ("Softmax", "LogSoftmax") and node.operator.opset >= _SOFTMAX_ON_ONE_AXIS_SINCE:
            axis = axis_of(node, rank)
            return {"axis": -1} if axis is not None and order[axis] == rank - 1 else None
        return None

    def _outside(self, value: Value) -> list[Node]:
        return [node for node in value.readers if node not in self.nodes or value not in self._operands(node)]

    def _is_transpose(self, node: Node) -> bool:
        return node.op == "Transpose" and node.graph is self._graph and is_plain(node) and permutation(node) is not None

    def gain(self) -> int:
        """How many fewer Transposes there would be."""
        gain = 0
        for value in self.values if self.nodes else ():
            outside, source = self._outside(value), value.producer
            if source in self.nodes:
                gain += sum(self._is_transpose(node) and permutation(node) == self._back for node in outside)
                gain -= value.is_output or not all(map(self._is_transpose, outside))
            elif source is not None and self._is_transpose(source):
                if source.required_input(0).producer in self.nodes:  # It leads from the region back into it.
                    return 0
                gain += self._is_entry(source) - bool(outside or value.is_output)
            else:
                gain -= 1
        return gain

    def turn(self) -> None:
        """Adds the turned nodes beside the old ones, which then go. `transpose_chain` joins what meets at the edges."""
        turned: dict[Value, Value] = {}
        op = NodeWriter(self._graph)
        for node in _in_order(self.nodes):
            op.before, operands = node, self._operands(node)
            for value in operands:
                if value not in turned:
                    turned[value] = self._turned_source(op, value)
            inputs = [turned[value] if value in operands else value for value in node.inputs]
            keywords = node.given_attributes | self.nodes[node]
            for slot, formal in enumerate(node.operator.schema.inputs if node.operator.schema else ()):
                if formal.name in self.nodes[node] and slot < len(inputs):
                    inputs[slot] = None
            hints = [f"{value.name}_turned" for value in node.outputs if value]
            made = op.call(node.op, *inputs, outputs=hints, **keywords)
            made[0].producer.take_description(node)
            turned.update(zip(filter(None, node.outputs), made, strict=True))
        for value in [value for value in self.values if value.producer in self.nodes]:
            op.before = value.producer
            for node in self._outside(value):
                if self._is_transpose(node) and (order := permutation(node)):
                    result = _transposed(op, turned[value], [self._order[axis] for axis in order])
                    replace_uses(node.output, result, equal=True)
                    node.erase()
            if value.is_output or self._outside(value):
                replace_uses(value, _transposed(op, turned[value], self._order), skip=self.nodes, equal=True)
        erase_unused([*self.values, *turned.values()])

    def _turned_source(self, op: NodeWriter, value: Value) -> Value:
        source = value.producer
        if value.tensor is not None:
            array = contents(value)
            array = np.transpose(array.reshape((1,) * (len(self._order) - array.ndim) + array.shape), self._back)
            return changed(op, value, array, "")
        if source is not None and self._is_transpose(source) and (first := permutation(source)):
            return _transposed(op, source.required_input(0), [first[axis] for axis in self._back])
        return _transposed(op, value, self._back)


def _is_uniform(value: Value, rank: int) -> bool:
    """One element, which is the same in any layout."""
    return value.shape is not None and len(value.shape) <= rank and set(value.shape) <= {1}


def _in_order(nodes: dict[Node, Any]) -> list[Node]:
    def needs(node: Node) -> list[Node]:
        return [value.producer for value in node.inputs if value and value.producer and value.producer in nodes]

    return dependency_order(nodes, needs, str)
