"""Finding the stored tensors into which a scale for each channel of a value folds, so that nothing else changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from fastonnx._element_types import FLOAT
from fastonnx.analysis import Exclusion
from fastonnx.compress._calibration.layers import Layer
from fastonnx.graph import Node, Use, Value

# f(s * x) is s * f(x) for these, if s is positive. The pools work on channels along the second axis.
_HOMOGENEOUS = frozenset(("Identity", "LeakyRelu", "Neg", "Relu"))
_POOLS = frozenset(("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "MaxPool"))
_SUMS = frozenset(("Add", "Sub"))
_NORMALIZATION_AXES = {
    "BatchNormalization": 1,
    "InstanceNormalization": 1,
    "LayerNormalization": -1,
    "RMSNormalization": -1,
    "SimplifiedLayerNormalization": -1,
}


class Channels(NamedTuple):
    """Values that can be divided by a number for each channel, all together."""

    values: set[Value]
    constants: list[tuple[Use, int]]
    """Those to divide, each with its axis of channels."""
    makers: list[Layer]
    """The layers whose weights are to be divided."""
    readers: list[Layer]
    """The layers whose weights are to be multiplied."""


class _UnfoldableError(Exception):
    pass


def channels_into(layer: Layer, layers: Mapping[Node, Layer], exclusion: Exclusion) -> tuple[Channels, bool]:
    """What scales with the input of a layer, and whether all of it can. `layers` have weights that may be changed."""
    walk = _Walk(layer.channels, layers, exclusion)
    try:
        walk.start(layer.nodes[0].required_input(0), 1 if layer.is_convolution else -1)
    except _UnfoldableError:
        return walk.found, False
    return walk.found, True


class _Walk:
    def __init__(self, count: int, layers: Mapping[Node, Layer], exclusion: Exclusion) -> None:
        self._count, self._layers, self._exclusion = count, layers, exclusion
        self.found = Channels(set(), [], [], [])
        self._pending: list[tuple[Value, int]] = []
        self._carried: set[Use] = set()

    def start(self, first: Value, axis: int) -> None:
        self._reach(first, axis)
        for value, axis in self._pending:
            self._divide(value, axis)
            for use in value.uses:
                self._follow(use, axis)

    def _reach(self, value: Value, axis: int) -> None:
        """The axis is 1 or -1. Of a matrix it is -1."""
        if value not in self.found.values:
            _require(not value.is_output and value.elem_type == FLOAT.number)
            self.found.values.add(value)
            self._pending.append((value, -1 if value.rank == 2 else axis))

    def _divide(self, value: Value, axis: int) -> None:
        node = value.producer
        if node is None or node in self._exclusion.nodes or any(node.outputs[1:]):
            raise _UnfoldableError
        if (layer := self._layers.get(node)) is not None:
            _require(layer.is_convolution == (axis == 1) and not layer.look_ups)
            self.found.makers.append(layer)
            self._divide_vectors(node, [2])
        elif node.op in _NORMALIZATION_AXES:
            _require(_NORMALIZATION_AXES[node.op] == axis)
            self._divide_vectors(node, [1, 2])
        elif node.op in _SUMS:
            for slot in (0, 1):
                if not self._divides_constant(Use(node, slot), axis):
                    self._reach_operand(node, slot, axis)
        elif node.op == "Mul":
            if not any(self._divides_constant(Use(node, slot), axis) for slot in (0, 1)):
                slots = [slot for slot in (0, 1) if self._is_private_product(node.required_input(slot), node)]
                _require(bool(slots) and node.input(0) is not node.input(1))
                self._carried.add(Use(node, slots[0]))
                self._reach_operand(node, slots[0], axis)
        elif self._flattens(node):
            self._reach(node.required_input(0), 1)
        else:
            _require(node.op in _HOMOGENEOUS or (node.op in _POOLS and axis == 1))
            self._reach(node.required_input(0), axis)

    def _follow(self, use: Use, axis: int) -> None:
        node = use.node
        if (layer := self._layers.get(node)) is not None:
            is_whole = layer.groups == 1 or layer.groups == layer.outputs == self._count
            _require(use.slot == 0 and is_whole and layer.is_convolution == (axis == 1))
            self.found.readers.append(layer)
        elif node.op not in ("Shape", "Size") and use not in self._carried:
            _require(node.op in _HOMOGENEOUS or node.op in _POOLS or node.op in _SUMS or self._flattens(node))
            self._reach(node.output, axis)

    def _reach_operand(self, node: Node, slot: int, axis: int) -> None:
        """It must not be broadcast along the channels."""
        operand = node.required_input(slot)
        shape = operand.shape or ()
        _require(len(shape) > 1 and shape[axis] == self._count and (axis == -1 or operand.rank == node.output.rank))
        self._reach(operand, axis)

    def _divide_vectors(self, node: Node, slots: list[int]) -> None:
        for slot in slots:
            if (value := node.input(slot)) is not None:
                _require(self._dims(value) == [self._count])
                self.found.constants.append((Use(node, slot), 0))

    def _divides_constant(self, use: Use, axis: int) -> bool:
        dims, rank = self._dims(use.node.required_input(use.slot)), use.node.output.rank
        place = len(dims) - 1 if axis == -1 else len(dims) - rank + 1 if rank else -1
        if fits := 0 <= place < len(dims) and dims[place] == self._count:
            self.found.constants.append((use, place))
        return fits

    def _dims(self, value: Value) -> list[int]:
        """Of a constant that may be changed."""
        return [] if value.tensor is None or value in self._exclusion.tensors else list(value.tensor.dims)

    def _is_private_product(self, value: Value, reader: Node) -> bool:
        node = value.producer
        return node is not None and value.only_reader is reader and (node in self._layers or node.op == "Add")

    def _flattens(self, node: Node) -> bool:
        """Whether it drops the axes that a global pool left."""
        shape = node.required_input(0).shape if node.op == "Flatten" and node.attributes["axis"] == 1 else None
        return shape is not None and len(shape) > 2 and all(size == 1 for size in shape[2:])


def _require(condition: bool) -> None:
    if not condition:
        raise _UnfoldableError
