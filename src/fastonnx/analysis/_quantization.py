"""Choosing the nodes whose weights are worth quantising."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT, FLOAT16
from fastonnx._graph import listed
from fastonnx._proto import ModelProto
from fastonnx.analysis._exactness import Exactness, is_thin
from fastonnx.analysis._exclusion import EXCLUDED, Exclusion
from fastonnx.analysis._models import model_weights, opened
from fastonnx.analysis._readers import Reading, readings
from fastonnx.graph import Flow, Model, Node, Weight

# Below this, the scales and the nodes that quantising adds cost about as much as it saves.
_FEWEST_ELEMENTS = 256
_WIDE_FLOATS = (FLOAT.number, FLOAT16.number, BFLOAT16.number)
_QUANTIZABLE = ("MatMul", "Gemm", "Conv", "ConvTranspose", "Gather")

# A node that has several codes gets the first.
_REASONS = {
    "matrix": "multiplies by a constant matrix",
    "convolution": "convolves with a constant kernel",
    "embedding": "looks rows up in a constant table",
    "excluded": EXCLUDED,
    "already-quantized": "its weights are quantised already",
    "shared": "its weight is also needed at full precision elsewhere",
    "exact": "its results are ids, angles, thresholds, logits or divisors, which need their digits",
    "depthwise": "a depthwise kernel is small and sensitive to rounding",
    "small": "its weight is too small to gain from it",
    "element-type": "its weight is not a dense float, float16 or bfloat16 tensor",
    "fused": "its matrix, kernel or table is inside a fused operator",
    "recurrent": "rounding errors would build up from step to step",
    "normalization": "normalisation is sensitive to rounding, and its weights are small",
    "other-operator": "its constants are not a matrix, a kernel or a table",
    "activations": "it multiplies activations, which would need calibration",
    "no-weight": "it has no weights",
}
_CHOSEN = ("matrix", "convolution", "embedding")
_PRIORITY = {code: rank for rank, code in enumerate(_REASONS)}


class WeightUse(NamedTuple):
    """How a node uses a weight that the plan quantises."""

    node: Node
    input: int
    channel_axis: int
    """The axis of the stored tensor that has a scale for each index: output channels, or a table's rows."""
    through: tuple[Node, ...]
    """The Identity, Cast and Transpose nodes and the function calls between the weight and the node."""


class PlannedWeight(NamedTuple):
    """A weight to quantise, with every use that the model makes of it."""

    weight: Weight
    uses: tuple[WeightUse, ...]

    @property
    def saved_bytes(self) -> int:
        """What eight bits an element and a float32 scale a channel would save."""
        weight = self.weight
        return max(0, weight.nbytes - weight.elements - 4 * weight.shape[self.uses[0].channel_axis])


@dataclass(slots=True)
class Decision:
    """Whether to quantise one node, and why."""

    node: Node
    code: str
    """The reason's stable name, such as `matrix` or `depthwise`."""
    weights: tuple[Weight, ...]
    """Those that it would quantise; for a node that is left, all that it reads."""

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def op_type(self) -> str:
        return self.node.op_type

    @property
    def quantize(self) -> bool:
        return self.code in _CHOSEN

    @property
    def reason(self) -> str:
        return _REASONS[self.code]

    @property
    def weight_bytes(self) -> int:
        """The bytes at stake. A shared weight is in those of each node that reads it."""
        return sum(weight.nbytes for weight in self.weights)


@dataclass
class QuantizationPlan:
    """A decision for every node, at any depth, and the weights that those decisions quantise."""

    decisions: list[Decision] = field(repr=False)
    weights: list[PlannedWeight] = field(repr=False)

    @property
    def weight_bytes(self) -> int:
        """The present size of the weights to quantise."""
        return sum(planned.weight.nbytes for planned in self.weights)

    @property
    def saved_bytes(self) -> int:
        """What quantising them to eight bits would save."""
        return sum(planned.saved_bytes for planned in self.weights)

    @property
    def nodes_to_quantize(self) -> list[str]:
        """For ONNX Runtime's argument of this name. Pass both lists: to it, an empty one means every node.

        It warns if some of the nodes to quantise are `unaddressable`.
        """
        if missed := self.unaddressable:
            warnings.warn(
                f"nodes_to_quantize leaves out {listed(missed, lambda decision: str(decision.node))}: "
                "inline the model's functions and give each node a name of its own, then plan again",
                stacklevel=2,
            )
        return [name for name, chosen in self._by_name.items() if chosen]

    @property
    def nodes_to_exclude(self) -> list[str]:
        """For ONNX Runtime's argument of this name."""
        return [name for name, chosen in self._by_name.items() if not chosen]

    @property
    def unaddressable(self) -> list[Decision]:
        """The nodes to quantise that `nodes_to_quantize` cannot name.

        They are in functions, or they share their name, which may be the empty one, with a node that is left.
        """
        chosen = (decision for decision in self.decisions if decision.quantize)
        return [each for each in chosen if each.node.graph.root.is_function or not self._by_name[each.name]]

    @cached_property
    def _by_name(self) -> dict[str, bool]:
        chosen: dict[str, bool] = {}
        for decision in self.decisions:
            if not decision.node.graph.root.is_function:
                names = [decision.name]
                if decision.op_type == "Gemm" and decision.name:
                    names.append(f"{decision.name}_MatMul")  # What quantize_dynamic turns it into before it looks.
                for name in names:
                    chosen[name] = chosen.get(name, True) and decision.quantize
        return chosen


def quantization_plan(
    model: ModelProto | Model, *, exclude: Iterable[str] = (), depthwise: bool = False
) -> QuantizationPlan:
    """Decide for each node whether to quantise its weights. It reads none of their data, and infers no shapes.

    `exclude` has names or shell patterns of initializers and of nodes to leave, with all that they hold or call; an
    unnamed node goes by its first output. A weight is quantised only if all its uses are, or the model would have to
    keep both forms. `depthwise` also chooses depthwise kernels, for a model whose activations will be integers too.
    """
    model = opened(model)
    judge = _Judge(model, Exclusion(model, exclude), depthwise)
    verdicts: dict[Node, list[tuple[str, Weight]]] = defaultdict(list)
    planned = []
    for weight in model_weights(model):
        found = list(readings(weight.value, len(weight.shape), judge.exclusion.nodes)) if weight.value else []
        judged = [judge.use(weight, reading) for reading in found]
        chosen = all(code in _CHOSEN for code, _ in judged)
        uses = []
        for (node, slot, axes, through), (code, axis) in zip(found, judged, strict=True):
            if node is not None:
                verdicts[node].append(("shared" if code in _CHOSEN and not chosen else code, weight))
                if chosen:
                    uses.append(WeightUse(node, slot, axes[axis], through))
        if uses:
            planned.append(PlannedWeight(weight, tuple(uses)))
    return QuantizationPlan([_decide(node, verdicts.get(node, [])) for node in model.all_nodes()], planned)


def _decide(node: Node, verdicts: list[tuple[str, Weight]]) -> Decision:
    without_weights = "activations" if node.traits.multiplies and node.domain != "ai.onnx.ml" else "no-weight"
    code = min((code for code, _ in verdicts), key=_PRIORITY.__getitem__, default=without_weights)
    at_stake = (weight for verdict, weight in verdicts if code not in _CHOSEN or verdict == code)
    return Decision(node, code, tuple(dict.fromkeys(at_stake)))


class _Judge:
    def __init__(self, model: Model, exclusion: Exclusion, depthwise: bool) -> None:
        self._depthwise = depthwise
        self.exclusion, self._exact = exclusion, Exactness(model, Flow(model))

    def use(self, weight: Weight, reading: Reading) -> tuple[str, int]:
        """The code for one use, and the axis of the channels as the node sees the weight."""
        node = reading.node
        if weight.value in self.exclusion.tensors or node in self.exclusion.nodes:
            return "excluded", 0
        if node is None:
            return "other-operator", 0
        if any(each.traits.quantizes or each.traits.dequantizes for each in reading.through):
            return "already-quantized", 0
        if node.op in _QUANTIZABLE and len(weight.shape) >= 2 and not _has_codes(weight):
            code, axis = _role(node, reading.input, [weight.shape[axis] for axis in reading.axes])
            code = "convolution" if code == "depthwise" and self._depthwise and node.op == "Conv" else code
            return (self._objection(weight, node) or code if code in _CHOSEN else code), axis
        return _why_left(weight, node), 0

    def _objection(self, weight: Weight, node: Node) -> str | None:
        if weight.elem_type not in _WIDE_FLOATS or weight.source == "sparse":
            return "element-type"
        if weight.elements < _FEWEST_ELEMENTS:
            return "small"
        is_exact = node in self._exact.nodes or weight.value in self._exact.values
        return "exact" if is_exact or (is_thin(weight) and not self._exact.values.isdisjoint(node.outputs)) else None


def _role(node: Node, index: int, shape: list[int]) -> tuple[str, int]:
    op, attributes = node.op, node.attributes
    if op == "MatMul":
        return "matrix", -1 if index else -2
    if op == "Gemm" and index < 2:
        return "matrix", int(bool(attributes.get("transB" if index else "transA")) != bool(index))
    if op == "Gather" and index == 0 and len(shape) == 2 and attributes.get("axis", 0) in (0, -2):
        return "embedding", 0
    if op in ("Conv", "ConvTranspose") and index == 1:
        if shape[1] == 1 and attributes.get("group", 1) != 1:
            return "depthwise", 0
        return "convolution", int(op == "ConvTranspose")
    return "other-operator", 0


def _why_left(weight: Weight, node: Node) -> str:
    traits = node.traits
    takes_matrices = traits.multiplies or traits.indexes
    if traits.dequantizes or (_has_codes(weight) and (takes_matrices or traits.quantized or traits.quantizes)):
        return "already-quantized"
    is_large = len(weight.shape) >= 2 and weight.elements >= _FEWEST_ELEMENTS and weight.elem_type in _WIDE_FLOATS
    if node.domain == "com.microsoft" and takes_matrices and is_large:
        return "fused"
    return "recurrent" if traits.recurrent else "normalization" if traits.normalizes else "other-operator"


def _has_codes(weight: Weight) -> bool:
    element = ELEMENT_TYPES.get(weight.elem_type)
    return element is not None and element.kind != "bool" and 0 < element.bits <= 8
