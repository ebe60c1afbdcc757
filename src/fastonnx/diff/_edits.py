"""All that differs under a pairing, short of reading the weights."""

from __future__ import annotations

from collections import Counter
from functools import cache
from itertools import zip_longest

from fastonnx.diff._attributes import AttributeDifference, Attributes
from fastonnx.diff._pairing import Pairing
from fastonnx.diff._structure import Operand, Port, Vertex
from fastonnx.diff._tensors import StoredTensor

_MOST_SEARCHED = 64


class Edits:
    """Each dictionary is keyed by a vertex of the first model. What is inside an unpaired node is not listed."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self._partner = partner = pairing.partner
        self.removed, self.added = (
            [vertex for vertex in side if vertex.role not in ("body", "undefined") and vertex.parent in partner]
            for side in pairing.left()
        )
        self.replaced: dict[Vertex, Vertex] = {}
        """Nodes with another operator or other outputs."""
        self.rewired: dict[Vertex, list[int]] = {}
        """The slots that read something else."""
        self.attributes: dict[Vertex, list[AttributeDifference]] = {}
        self.weights: dict[tuple[StoredTensor, StoredTensor], Vertex] = {}
        """The weights that stand in the same place, equal or not, with the first vertex that reads them."""

        differences = cache(Attributes.differences)
        for a in pairing.first.vertices:
            if (b := partner.get(a)) is None:
                continue
            if a.kind != b.kind:
                self.replaced[a] = b
                for x, y in zip(a.operands(), b.operands(), strict=False) if None in b.sources else ():
                    if isinstance(x, StoredTensor) and isinstance(y, StoredTensor) and x.name == y.name:
                        self.weights.setdefault((x, y), a)
                continue
            if found := differences(a.attributes, b.attributes):
                self.attributes[a] = found
            if a.label == b.label and tuple(map(partner.get, a.sources)) == b.sources:  # type: ignore[arg-type]
                for weights in zip(a.weights, b.weights, strict=True) if None in b.sources else ():
                    self.weights.setdefault(weights, a)
                continue
            if list(map(bool, a.outputs)) != list(map(bool, b.outputs)):
                self.replaced[a] = b
            if slots := self._compare_operands(a, b):
                self.rewired[a] = slots

        self.count = len(self.removed) + len(self.added) + len(self.replaced) + len(self.rewired)
        self.count += sum(map(len, self.attributes.values())) + sum(x.sample != y.sample for x, y in self.weights)

    def _compare_operands(self, a: Vertex, b: Vertex) -> list[int]:
        slots = []
        has_moved_weights = None in a.sources and _has_moved_weights(a, b)
        for slot, (x, y) in enumerate(zip_longest(a.operands(), b.operands())):
            if type(x) is Port and type(y) is Port and self._partner.get(x.source) is y.source and x.number == y.number:
                continue
            if isinstance(x, StoredTensor) and isinstance(y, StoredTensor):
                if x.sample != y.sample and (has_moved_weights or self._is_another_weight(x, y)):
                    slots.append(slot)
                else:
                    self.weights.setdefault((x, y), a)
            elif x is not y and not self._passes_through(x, y, a):
                slots.append(slot)
        return slots

    def _is_another_weight(self, x: StoredTensor, y: StoredTensor) -> bool:
        return x.name != y.name and self.pairing.second.still_has(x) and self.pairing.first.still_has(y)

    def _passes_through(self, x: Operand, y: Operand, reader: Vertex) -> bool:
        """Whether added or removed vertices, which are changes already, account for a slot reading `y` and not `x`."""
        x_is_gone, y_is_new = self._is_listed(x), self._is_listed(y)
        if x_is_gone == y_is_new:
            return x_is_gone
        pending, kept = ([x], y) if x_is_gone else ([y], x)
        seen: set[Operand] = set()
        for operand in pending:
            if isinstance(operand, StoredTensor) and isinstance(kept, StoredTensor):
                if operand.sample == kept.sample or (operand.name == kept.name and operand.shape == kept.shape):
                    self.weights.setdefault((operand, kept) if x_is_gone else (kept, operand), reader)
                    return True
            elif isinstance(operand, Port) and operand not in seen:
                seen.add(operand)
                if operand.source not in self._partner:
                    pending += _reads(operand.source)
                elif kept == (self._partner[operand.source], operand.number):
                    return True
                if len(seen) > _MOST_SEARCHED:
                    return True
        return False

    def _is_listed(self, operand: Operand) -> bool:
        """Whether it comes from an added or removed vertex."""
        return isinstance(operand, Port) and operand.source not in self._partner and operand.source.role != "undefined"


def _reads(vertex: Vertex) -> list[Operand]:
    """The first of its operands, and what its subgraphs return."""
    bodies = vertex.members[:_MOST_SEARCHED]
    outputs = [output for body in bodies for output in (body.parts or {})["output",][:_MOST_SEARCHED]]
    return [operand for reader in (vertex, *outputs) for operand in reader.operands(_MOST_SEARCHED)]


def _has_moved_weights(a: Vertex, b: Vertex) -> bool:
    """Whether one reads all the weights of the other, so that a slot with another weight was rewired."""
    first, second = (Counter([weight.sample for weight in vertex.weights]) for vertex in (a, b))
    return first <= second or second <= first
