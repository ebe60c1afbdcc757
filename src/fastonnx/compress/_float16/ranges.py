"""Which values float16 can be trusted to hold. It has all its 11 bits from 6e-5 to 65504."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._proto import TensorProto
from fastonnx._values import TensorReader
from fastonnx.analysis import model_weights
from fastonnx.compress._float16.operators import PRODUCTS, SQUASHING, copies, data_slots, is_stable, relays
from fastonnx.graph import Flow, Model, Node, Value, Weight

# A constant outside these magnitudes can take ordinary values out of float16's range.
_SMALLEST_FACTOR, _LARGEST_CONSTANT = 2.0**-10, 2.0**8
_LARGEST_MODEST = 32.0  # Adding more costs a hidden value its digits.
_VARIANCES = (2.0**-14, 2.0**14)
_VARIANCE_SLOT = 4
_MOST_ELEMENTS_READ_AHEAD = 1 << 14
_FEWEST_ELEMENTS_OF_A_WEIGHT = 16  # A smaller default of an input is taken for a setting.
_LONGEST_CHAIN = 16
_FIRST_MASK_SLOT = 3
_LIMITING = ("Clip", "Max", "Min")
_NOT_GROWING = frozenset(
    ("Constant", "ConstantOfShape", "LRN", "ReduceMax", "ReduceMean", "ReduceMin", "Softplus", "Sqrt")
)


class Constants:
    """The float32 tensors that a model stores, and their magnitudes."""

    def __init__(self, model: Model) -> None:
        self.weights: dict[Value, Weight] = {}
        self._magnitudes: dict[Value, tuple[float, float]] = {}
        for weight in model_weights(model):
            value = weight.value
            if value is None or weight.elem_type != FLOAT.number or weight.source == "sparse":
                continue
            if not value.is_input or (weight.elements >= _FEWEST_ELEMENTS_OF_A_WEIGHT and not value.graph.outer):
                self.weights[value] = weight
                if weight.elements <= _MOST_ELEMENTS_READ_AHEAD:
                    self._measure(value, weight.tensor)
        for node in model.all_nodes():
            fill = node.attributes.get("value") if node.op == "ConstantOfShape" else None
            if isinstance(fill, TensorProto) and fill.data_type == FLOAT.number:
                self._measure(node.output, fill)

    def _measure(self, value: Value, tensor: TensorProto) -> None:
        least, peak = np.inf, 0.0
        for sizes in map(np.abs, TensorReader(tensor).blocks()):
            least, peak = np.fmin.reduce(sizes, initial=least), np.fmax.reduce(sizes, initial=peak)
        self._magnitudes[value] = float(least), float(peak)

    def learn(self, peaks: Mapping[Value, float]) -> bool:
        """Takes the peaks of the tensors that were rounded, and reads the others. Returns whether any is new."""
        unread = [value for value in self.weights if value not in self._magnitudes]
        for value in unread:
            if value in peaks:
                self._magnitudes[value] = 0.0, peaks[value]
            else:
                self._measure(value, self.weights[value].tensor)
        return bool(unread)

    def source(self, value: Value) -> Value | None:
        """The constant that the value is, rearranged at most."""
        for _ in range(_LONGEST_CHAIN):
            node = value.producer
            if value in self.weights or value in self._magnitudes:
                return value
            if node is None or not copies(node, 0):
                break
            value = node.required_input(0)
        return None

    def magnitudes(self, constant: Value) -> tuple[float, float]:
        """The least and the greatest. A large tensor is taken to be ordinary until it has been read."""
        return self._magnitudes.get(constant, (0.0, 1.0))

    def is_ordinary(self, constant: Value) -> bool:
        peak = self.magnitudes(constant)[1]
        return peak == 0 or _SMALLEST_FACTOR <= peak <= _LARGEST_CONSTANT

    def is_modest(self, node: Node, slot: int, constant: Value) -> bool:
        """Whether the node loses nothing that matters if it takes this constant in float16."""
        least, peak = self.magnitudes(constant)
        if node.op == "BatchNormalization" and slot == _VARIANCE_SLOT:
            return _VARIANCES[0] <= least and peak <= _VARIANCES[1]
        return peak <= (_LARGEST_CONSTANT if node.op in PRODUCTS or node.op in ("Mul", "Div") else _LARGEST_MODEST)

    def stretches(self, node: Node, slot: int, constant: Value) -> bool:
        """Whether this constant may take the node's result out of range."""
        least, peak = self.magnitudes(constant)
        if node.op == "Div" and slot == 1:
            return least < 1 / _LARGEST_CONSTANT or peak > 1 / _SMALLEST_FACTOR
        if node.op == "Mul" or (node.op in PRODUCTS and slot < 2):
            return not self.is_ordinary(constant)
        return peak > _LARGEST_CONSTANT and node.op not in _LIMITING

    def extremes(self) -> list[Value]:
        return [value for value in self._magnitudes if not self.is_ordinary(value)]


def wide_values(model: Model, flow: Flow, constants: Constants) -> set[Value]:
    """Those that may be out of range: from whatever is not known to keep values in it, up to what bounds them.

    The model's own inputs are trusted, as are the products of ordinary weights.
    """

    def passes(node: Node, slot: int) -> bool:
        value = node.required_input(slot)
        is_mask = node.traits.attends and slot >= _FIRST_MASK_SLOT
        if is_mask or _bounds(node, constants) or slot not in data_slots(node):
            return False
        if (constant := constants.source(value)) is not None:
            return relays(node, slot) or constants.stretches(node, slot, constant)
        element = ELEMENT_TYPES.get(value.elem_type) if value.elem_type else None
        return element is None or element.kind == "float"

    sources = [node for node in model.all_nodes() if _may_grow(node, constants) and not _bounds(node, constants)]
    return flow.downstream([*constants.extremes(), *(value for node in sources for value in node.outputs)], passes)


def _may_grow(node: Node, constants: Constants) -> bool:
    traits = node.traits
    if traits.casts:
        element = ELEMENT_TYPES.get(node.required_input(0).elem_type)
        return element is None or not (element.kind == "float" or 0 < element.bits <= 8)
    if node.op == "Div":
        divisor = constants.source(node.required_input(1))
        return divisor is None or constants.stretches(node, 1, divisor)
    passes_on = traits.moves or traits.sequences or traits.control_flow or node.operator.function is not None
    is_tame = traits.pools or traits.random or traits.dequantizes or node.op in _NOT_GROWING or node.op in PRODUCTS
    return not (passes_on or is_tame or is_stable(node))


def _bounds(node: Node, constants: Constants) -> bool:
    """Whether its result is in range whatever it is given."""
    traits = node.traits
    if node.op == "Div":
        return _power_of_statistic(node.required_input(1), constants) > 0 and not constants.source(
            node.required_input(0)
        )
    if node.op == "Mul":
        powers = [_power_of_statistic(value, constants) for value in filter(None, node.inputs)]
        return sorted(powers) == [-1, 0] and not any(map(constants.source, filter(None, node.inputs)))
    normalizes = traits.normalizes and node.op not in ("LogSoftmax", "LRN")
    return normalizes or node.op in SQUASHING or traits.compares or traits.reads_type_only


def _power_of_statistic(value: Value, constants: Constants) -> int:
    """1 for such as the root of a variance plus an epsilon, -1 for its reciprocal, and 0 for anything else."""
    sign = 1
    for _ in range(_LONGEST_CHAIN):
        node = value.producer
        if node is None or not (node.traits.elementwise or node.traits.moves or node.traits.reduces):
            break
        if node.traits.reduces:
            return sign
        variable = [slot for slot in data_slots(node) if not constants.source(node.required_input(slot))]
        if len(variable) != 1:
            break
        exponent = node.required_input(1).constant if node.op == "Pow" else None
        inverts = node.op == "Reciprocal" or (node.op == "Div" and variable == [1])
        sign *= -1 if inverts or (exponent is not None and (exponent < 0).all()) else 1
        value = node.required_input(variable[0])
    return 0
