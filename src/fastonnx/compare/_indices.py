"""Following inputs through a graph, to the nodes that use them as indices or as lengths."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fastonnx._graph import data_flow, input_names
from fastonnx._proto import NodeProto
from fastonnx._symbolic import Tensor
from fastonnx.shape_inference import Shapes

# These hand on the elements of their first input, of all their inputs, or of all but the first.
_KEEP_FIRST = {
    "ArrayFeatureExtractor",
    *("Abs", "Cast", "CastLike", "Clip", "Compress", "Expand", "Flatten", "Floor", "Gather", "GatherElements"),
    *("GatherND", "Identity", "Pad", "ReduceMax", "ReduceMin", "Relu", "Reshape", "Round", "Slice", "Split"),
    *("Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
_KEEP_ALL = {"Concat", "Max", "Min"}
# (operator, the input that holds indices) -> (the input that they index, its axis, an attribute that overrides it)
_LOOK_UPS = {
    **{(op_type, 1): (0, 0, "axis") for op_type in ("Gather", "GatherElements", "Scatter", "ScatterElements")},
    ("GatherBlockQuantized", 1): (0, 0, "gather_axis"),
    ("ArrayFeatureExtractor", 1): (0, -1, ""),
    ("NegativeLogLikelihoodLoss", 1): (0, 1, ""),
    ("SoftmaxCrossEntropyLoss", 1): (0, 1, ""),
    ("RotaryEmbedding", 3): (1, 0, ""),
    ("com.microsoft.RotaryEmbedding", 1): (2, 0, ""),
    **{(op_type, 0): (2, 0, "") for op_type in ("EmbedLayerNormalization", "QEmbedLayerNormalization")},
    **{(op_type, 1): (4, 0, "") for op_type in ("EmbedLayerNormalization", "QEmbedLayerNormalization")},
    ("EmbedLayerNormalization", 8): (3, 0, ""),
}
_LENGTHS = {
    **{(op_type, 4): (0, 0, "layout") for op_type in ("GRU", "LSTM", "RNN", "DynamicQuantizeLSTM")},
    ("ReverseSequence", 1): (0, 0, "time_axis"),
}


class Use(NamedTuple):
    """The values from `low` to `high`, both included, are valid."""

    low: int
    high: int
    is_length: bool = False


class UseFinder:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes, self._nodes = shapes, shapes.body.node
        self._readers: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for position, (reads, _) in enumerate(data_flow(shapes.body)):
            for slot, name in enumerate(reads):
                self._readers[name].append((position, slot))
        self._inner: dict[int, list[UseFinder]] = {}

    def use_of(self, name: str) -> Use | None:
        """The range that suits every look-up that the value reaches. None if it reaches none."""
        uses = list(self._uses(name))
        if not uses:
            return None
        low = max(use.low for use in uses)
        return Use(low, max(low, min(use.high for use in uses)), any(use.is_length for use in uses))

    def _uses(self, start: str) -> Iterator[Use]:
        # A value comes with the least and the most that has been added to the input on the way.
        pending, seen = [(self, start, 0, 0)], set()
        while pending:
            finder, name, least, most = pending.pop()
            if not name or (finder._shapes._scope, name) in seen:
                continue
            seen.add((finder._shapes._scope, name))
            for position, slot in finder._readers.get(name, ()):
                node = finder._nodes[position]
                if use := finder._direct_use(node, slot):
                    yield Use(max(use.low - least, 0), use.high - most, use.is_length)
                elif (added := finder._added(node, slot)) is not None:
                    pending += [(finder, output, least + min(added), most + max(added)) for output in node.output]
                else:
                    pending += [(*entry, least, most) for entry in finder._entries(position, slot, name)]

    def _direct_use(self, node: NodeProto, slot: int) -> Use | None:
        if (node.op_type, slot) == ("OneHot", 0):
            depth = self._numbers(node, 1)
            return Use(0, depth[0] - 1) if depth else None
        if node.op_type == "OneHotEncoder":
            known = sorted(number for each in node.attribute if each.name == "cats_int64s" for number in each.ints)
            run = [number for place, number in enumerate(known) if number == known[0] + place]
            return Use(run[0], run[-1]) if run else None
        if node.op_type in ("GatherND", "ScatterND") and slot == 1:
            data, indices = self._dims(node, 0), self._dims(node, 1)
            sizes = data[_attribute(node, "batch_dims", 0) :][: indices[-1]] if indices else []
            return Use(0, min(sizes) - 1) if sizes else None
        key = (
            (f"{node.domain}.{node.op_type}" if node.op_type == "RotaryEmbedding" and node.domain else node.op_type),
            slot,
        )
        if rule := _LOOK_UPS.get(key) or _LENGTHS.get(key):
            table, axis, attribute = rule
            dims, axis = self._dims(node, table), _attribute(node, attribute, axis)
            size = dims[axis] if -len(dims) <= axis < len(dims) else 2
            return Use(1, size, is_length=True) if key in _LENGTHS else Use(0, size - 1)
        return None

    def _added(self, node: NodeProto, slot: int) -> list[int] | None:
        """What the node may add to the elements that it hands on from this input. None if it does not hand them on."""
        op_type = node.op_type
        if (op_type in _KEEP_FIRST and slot == 0) or op_type in _KEEP_ALL or (op_type == "Where" and slot > 0):
            return [0]
        if op_type == "Add" and slot < 2:
            return self._numbers(node, 1 - slot) or None
        if op_type == "Sub" and slot == 0:
            return [-number for number in self._numbers(node, 1)] or None
        return None

    def _entries(self, position: int, slot: int, name: str) -> Iterator[tuple["UseFinder", str]]:
        """Where the value goes inside the node's subgraphs, or the function that it calls."""
        if position not in self._inner:
            self._inner[position] = [UseFinder(inner) for inner in self._shapes.inner(position).values()]
        node = self._nodes[position]
        for finder in self._inner[position]:
            parameters = input_names(finder._shapes.body)
            if slot >= len(node.input):
                yield finder, name
            elif slot < len(parameters):
                yield finder, parameters[slot]

    def _tensor(self, node: NodeProto, slot: int) -> Tensor:
        found = self._shapes.get(node.input[slot]) if slot < len(node.input) else None
        return found if isinstance(found, Tensor) else Tensor(0, None)

    def _dims(self, node: NodeProto, slot: int) -> list[int]:
        """An axis of unknown size counts as having two elements."""
        return [dim if isinstance(dim, int) else 2 for dim in self._tensor(node, slot).dims or ()]

    def _numbers(self, node: NodeProto, slot: int) -> list[int]:
        """The contents of an input, if they are known and whole."""
        elements = self._tensor(node, slot).value or ()
        numbers = [int(element) for element in elements if isinstance(element, int | float) and element % 1 == 0]
        return numbers if len(numbers) == len(elements) else []


def _attribute(node: NodeProto, name: str, default: int) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), default)
