"""Following inputs through a graph, to the nodes that use them as indices or as lengths."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fastonnx._proto import ModelProto
from fastonnx._symbolic import Tensor
from fastonnx.graph import Model, Node, Value, passages
from fastonnx.inliner import inline_local_functions

# These compute, but a valid index comes out of them as it went in, or as another valid one.
_KEEP_INDICES = {"Abs", "Clip", "Floor", "ReduceMax", "ReduceMin", "Relu", "Round"}
_EMBEDDINGS = ("com.microsoft.EmbedLayerNormalization", "com.microsoft.QEmbedLayerNormalization")
# (operator, the input that holds indices) -> (the input that they index, its axis, an attribute that overrides it)
_LOOK_UPS = {
    **{(op, 1): (0, 0, "axis") for op in ("Gather", "GatherElements", "Scatter", "ScatterElements")},
    **{(op, 1): (0, 1, "") for op in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")},
    **{(op, slot): (table, 0, "") for op in _EMBEDDINGS for slot, table in ((0, 2), (1, 4))},
    (_EMBEDDINGS[0], 8): (3, 0, ""),
    ("com.microsoft.GatherBlockQuantized", 1): (0, 0, "gather_axis"),
    ("ai.onnx.ml.ArrayFeatureExtractor", 1): (0, -1, ""),
    ("RotaryEmbedding", 3): (1, 0, ""),
    ("com.microsoft.RotaryEmbedding", 1): (2, 0, ""),
}


class Use(NamedTuple):
    """The values from `low` to `high`, both included, are valid."""

    low: int
    high: int
    is_length: bool = False


class UseFinder:
    def __init__(self, message: ModelProto) -> None:
        if message.functions:  # Each call has tables of its own.
            with suppress(RuntimeError, ValueError):
                message = inline_local_functions(message)
        model = Model(message)
        self._graph = model.graph
        for value in self._graph.inputs:
            if value.is_initializer:
                self._graph.remove_input(value)
        self._passages: dict[Value, list[Value]] = defaultdict(list)
        for node in model.all_nodes():
            for passage in passages(node):
                self._passages[passage.source].append(passage.target)

    def use_of(self, name: str) -> Use | None:
        """The range that suits every look-up that the value reaches. None if it reaches none."""
        uses = list(self._uses(self._graph.value(name)))
        if not uses:
            return None
        low = max(use.low for use in uses)
        return Use(low, max(low, min(use.high for use in uses)), any(use.is_length for use in uses))

    def _uses(self, start: Value) -> Iterator[Use]:
        # A value comes with the least and the most that has been added to the input on the way.
        pending: list[tuple[Value | None, int, int]] = [(start, 0, 0)]
        seen = set()
        while pending:
            value, least, most = pending.pop()
            if value is None or value in seen:
                continue
            seen.add(value)
            pending += [(target, least, most) for target in self._passages.get(value, ())]
            for node, slot in value.uses:
                if use := _direct_use(node, slot):
                    yield Use(max(use.low - least, 0), use.high - most, use.is_length)
                elif added := _added(node, slot):
                    pending += [(output, least + min(added), most + max(added)) for output in node.outputs]


def _direct_use(node: Node, slot: int) -> Use | None:
    attributes = node.attributes
    if (node.op, slot) == ("OneHot", 0):
        depth = _numbers(node, 1)
        return Use(0, depth[0] - 1) if depth else None
    if node.op == "ai.onnx.ml.OneHotEncoder":
        known = sorted(attributes.get("cats_int64s", ()))
        run = [number for place, number in enumerate(known) if number == known[0] + place]
        return Use(run[0], run[-1]) if run else None
    if node.op in ("GatherND", "ScatterND") and slot == 1:
        data, indices = _dims(node, 0), _dims(node, 1)
        sizes = data[attributes.get("batch_dims", 0) :][: indices[-1]] if indices else []
        return Use(0, min(sizes) - 1) if sizes else None
    if (node.op, slot) == ("ReverseSequence", 1) or (
        node.traits.recurrent and slot == 4 and "hidden_size" in attributes
    ):
        return Use(1, _size(node, 0, attributes.get("time_axis", attributes.get("layout", 0))), is_length=True)
    if rule := _LOOK_UPS.get((node.op, slot)):
        table, axis, attribute = rule
        return Use(0, _size(node, table, attributes.get(attribute, axis)) - 1)
    return None


def _added(node: Node, slot: int) -> list[int]:
    """What the node may add to the elements that it hands on from this input. Empty if it does not hand them on."""
    if node.traits.moves_input(slot) or ((node.traits.casts or node.op in _KEEP_INDICES) and slot == 0):
        return [0]
    if node.op in ("Max", "Min"):
        return [0]
    if node.op == "Add" and slot < 2:
        return _numbers(node, 1 - slot)
    return [-number for number in _numbers(node, 1)] if (node.op, slot) == ("Sub", 0) else []


def _tensor(node: Node, slot: int) -> Tensor:
    value = node.input(slot)
    return value.type if value is not None and isinstance(value.type, Tensor) else Tensor(0, None)


def _dims(node: Node, slot: int) -> list[int]:
    """An axis of unknown size counts as having two elements."""
    return [dim if isinstance(dim, int) else 2 for dim in _tensor(node, slot).dims or ()]


def _size(node: Node, slot: int, axis: int) -> int:
    dims = _dims(node, slot)
    return dims[axis] if -len(dims) <= axis < len(dims) else 2


def _numbers(node: Node, slot: int) -> list[int]:
    """The contents of an input, if they are known and whole."""
    elements = _tensor(node, slot).value or ()
    numbers = [int(element) for element in elements if isinstance(element, int | float) and element % 1 == 0]
    return numbers if len(numbers) == len(elements) else []
