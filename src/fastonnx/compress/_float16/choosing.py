"""Which tensors are stored as float16, and which nodes compute in it. The two are chosen apart."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastonnx._element_types import FLOAT
from fastonnx.analysis import EXCLUDED, Exactness, Exclusion, is_thin, label
from fastonnx.compress._conversion import OVER_BUDGET
from fastonnx.compress._float16.operators import (
    PRODUCTS,
    can_be_float16,
    copies,
    data_slots,
    is_stable,
    looks_up,
    operands,
    relays,
)
from fastonnx.compress._float16.ranges import Constants, wide_values
from fastonnx.compress._report import KeptNodes, group_by_reason
from fastonnx.compress._tables import LARGEST_EMBEDDED, NO_EMBEDDING, is_embedding
from fastonnx.graph import Flow, Model, Node, Value, sorted_nodes

_UNLISTED = "the operator is not known to be safe in float16"
_RANGE = "its values may be too large or too small for float16"
_MEASURED = "its values overflow or vanish in float16 on the samples"
_DIGITS = "its values may need more digits than float16 has"
_NO_GAIN = "it is not between float16 products, so nothing would be gained"

_FEWEST_ELEMENTS_OF_A_MATRIX = 256
_FEWEST_ELEMENTS_OF_A_PARAMETER = 4096
_LARGE_SHARE = 0.125  # A smaller matrix is worth converting too if it is this much of a tiny model.
_SMALLEST_PEAK, _LARGEST_PEAK = 2.0**-12, 2.0**15
_LARGEST_GAIN = 8.0  # Larger weights before a Sin or a Floor are frequencies, and larger biases are offsets.
_RESOLUTION = 2.0**-11


class Limits(NamedTuple):
    """What running the model has shown."""

    out_of_range: set[Value]
    over_budget: set[Value]
    """Weights."""


class Choice:
    """Weights are rounded first. Then their products are converted, and then the stable nodes between those."""

    def __init__(
        self, model: Model, constants: Constants, exclusion: Exclusion, convert_io: bool, limits: Limits
    ) -> None:
        self._limits = limits
        self._constants, self._exclusion, self._flow = constants, exclusion, (flow := Flow(model))
        self._nodes = [node for graph in model.graphs() for node in sorted_nodes(graph)]
        exactness = Exactness(model, flow)
        self._exact, self._wide = exactness.values, wide_values(model, flow, constants)
        self._pinned = exclusion.tensors | self._exact | self._stored_behind(exclusion.nodes | exactness.nodes)
        self._pinned |= flow.upstream(model.graph.outputs, copies) | limits.over_budget
        self._reasons: dict[Node, str] = {}
        ends = (*model.graph.inputs, *model.graph.outputs) if convert_io else ()
        self.interface = {
            each for each in ends if each.elem_type == FLOAT.number and not (each.is_input and each.is_initializer)
        }
        """The inputs and outputs that become float16."""

        self.rounded = set(self._rounded_weights())
        """The stored tensors that become float16."""
        self._copies = flow.downstream(self.rounded, copies)
        given = {value for value in self.interface if value.is_input}
        self._hidden = flow.downstream(self.rounded | given, _reads_elements) - self._copies
        self.rounded.update(self._rounded_parameters())

        self.nodes: dict[Node, dict[int, Value]] = {}
        """Those that compute in float16, with their operands."""
        self._convert_nodes(self.rounded | given)
        self._drop_loose_ends()
        read = (value for each in self.nodes.values() for value in each.values() if value in constants.weights)
        self.rounded.update(filter(self._is_read_only_as_float16, set(read)))

    def kept_nodes(self) -> list[KeptNodes]:
        return group_by_reason((self._reasons[node], label(node)) for node in self._nodes if node in self._reasons)

    def _rounded_weights(self) -> Iterator[Value]:
        """The matrices, kernels and embeddings. Those that are unfit are pinned."""
        products = [node for node in self._nodes if node.op in PRODUCTS]
        multiplied = self._stored_behind(products)
        amplified = self._stored_behind(node for node in products if not self._exact.isdisjoint(node.outputs))
        tables = self._stored_behind(filter(looks_up, self._nodes))
        total = sum(weight.elements for weight in self._constants.weights.values())
        fewest = max(min(_FEWEST_ELEMENTS_OF_A_MATRIX, _LARGE_SHARE * total), 2)
        for value, weight in self._constants.weights.items():
            if value in self._pinned or weight.elements < fewest or not (value in multiplied or value in tables):
                continue
            peak, is_matrix = self._constants.magnitudes(value)[1], len(weight.shape) >= 2
            if value in multiplied:
                fits = peak == 0 or _SMALLEST_PEAK <= peak <= (_LARGEST_PEAK if is_matrix else _LARGEST_GAIN)
                fits = fits and not (value in amplified and (is_thin(weight) or peak > _LARGEST_GAIN))
            elif not (fits := is_matrix and peak < LARGEST_EMBEDDED and is_embedding(weight, _RESOLUTION)):
                self._reasons.update(dict.fromkeys(filter(looks_up, value.readers), NO_EMBEDDING))
            if fits:
                yield value
            else:
                self._pinned.add(value)

    def _rounded_parameters(self) -> Iterator[Value]:
        """Other large tensors that meet hidden values, such as learned positions."""
        for node in self._nodes:
            if is_stable(node) and not self._hidden.isdisjoint(node.inputs):
                for slot, value in operands(node).items():
                    source = self._constants.source(value)
                    if source is None or source in self._pinned or source not in self._constants.weights:
                        continue
                    is_large = self._constants.weights[source].elements >= _FEWEST_ELEMENTS_OF_A_PARAMETER
                    fits = self._constants.is_ordinary(source) and self._constants.is_modest(node, slot, source)
                    if is_large and fits and node.op not in ("Clip", "Div", "Max", "Min"):
                        yield source

    def _stored_behind(self, nodes: Iterable[Node]) -> set[Value]:
        return self._flow.upstream((node.inputs[slot] for node in nodes for slot in data_slots(node)), relays)

    def _convert_nodes(self, halves: set[Value]) -> None:
        """Values cross into and out of subgraphs and functions in float32, so one pass in order decides."""
        unstable = (node for node in self._nodes if not _tolerates_rounding(node))
        delicate = self._flow.upstream((value for node in unstable for value in node.inputs), _passes_errors_on)
        for node in self._nodes:
            if node.traits.reads_type_only or not (floats := operands(node)):
                continue
            if reason := self._reasons.get(node) or self._objection(node, floats, halves, delicate):
                self._reasons[node] = reason
            else:
                self.nodes[node] = floats
                halves.update(filter(None, node.outputs))

    def _objection(self, node: Node, floats: dict[int, Value], halves: set[Value], delicate: set[Value]) -> str | None:
        if node in self._exclusion.nodes:
            return EXCLUDED
        if not can_be_float16(node):
            return _UNLISTED
        if self.rearranges_a_weight(node) and halves.issuperset(floats.values()):
            return None
        sources = {slot: self._constants.source(value) for slot, value in floats.items()}
        variables = [floats[slot] for slot, source in sources.items() if source is None]
        if not self._limits.out_of_range.isdisjoint((*variables, *node.outputs)):
            return _MEASURED
        if not self._wide.isdisjoint((*variables, *node.outputs)):
            return _RANGE
        for slot, source in sources.items():
            if source in self._exclusion.tensors:
                return EXCLUDED
            if source in self._limits.over_budget:
                return OVER_BUDGET
            if source is not None and not self._constants.is_modest(node, slot, source):
                return _DIGITS
        if node.op not in PRODUCTS:
            if not delicate.isdisjoint(node.outputs):
                return _DIGITS
            return None if halves.issuperset(variables) and not halves.isdisjoint(floats.values()) else _NO_GAIN
        has_weight = not self._copies.isdisjoint(floats.values())
        # A product with a weight may take the model's input. Any further one may be a mask or a coordinate.
        outside = [value for value in variables if value not in self._hidden and value not in self._copies]
        if len(outside) > has_weight or not self._exact.isdisjoint(node.outputs):
            return _DIGITS
        return None if has_weight or len(variables) == len(floats) else _NO_GAIN

    def rearranges_a_weight(self, node: Node) -> bool:
        return relays(node, 0) and self._constants.source(node.required_input(0)) in self.rounded

    def _drop_loose_ends(self) -> None:
        """A node that leads to no float16 product would lose digits for nothing."""
        for node in reversed(list(self.nodes)):
            outputs = list(filter(None, node.outputs))
            leads_on = any(each in self.interface or not self.nodes.keys().isdisjoint(each.readers) for each in outputs)
            if not (leads_on or node.op in PRODUCTS or self.rearranges_a_weight(node)):
                del self.nodes[node]
                self._reasons[node] = _NO_GAIN

    def _is_read_only_as_float16(self, constant: Value) -> bool:
        """Any other small constant stays as it is, and gets a Cast."""
        uses = constant.uses
        return not constant.is_output and all(slot in self.nodes.get(node, ()) for node, slot in uses)


def _reads_elements(node: Node, slot: int) -> bool:
    return not node.traits.reads_type_only and slot in data_slots(node)


def _tolerates_rounding(node: Node) -> bool:
    traits = node.traits
    passes_on = traits.control_flow or traits.sequences or node.operator.function is not None
    is_float_cast = traits.casts and node.output.elem_type == FLOAT.number
    return passes_on or is_float_cast or traits.reads_type_only or node.op in PRODUCTS or is_stable(node)


def _passes_errors_on(node: Node, slot: int) -> bool:
    """What a product or a normalisation gives is a hidden value, whatever is done with it next."""
    renews = node.op in PRODUCTS or (node.traits.normalizes and node.op != "Softmax")
    return not renews and _reads_elements(node, slot)
