"""Choosing the nodes whose weights are worth quantising."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fastonnx import op_types
from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT, FLOAT16
from fastonnx._graph import Body, describe_node, expect
from fastonnx._graph.describe import listed
from fastonnx._proto import ModelProto, NodeProto
from fastonnx.analysis._exclusion import EXCLUDED, Exclusion, label
from fastonnx.analysis._nodes import KNOWN_DOMAINS, attributes_of
from fastonnx.analysis._readers import Readers, Reading, Site
from fastonnx.analysis._weights import Weight

# Below this, the scales and the nodes that quantising adds cost about as much as it saves.
_FEWEST_ELEMENTS = 256
_WIDE_FLOATS = (FLOAT.number, FLOAT16.number, BFLOAT16.number)
_QUANTIZABLE = ("MatMul", "Gemm", "Conv", "ConvTranspose", "Gather")
_FUSED = (
    *("Attention", "EmbedLayerNormalization", "FusedConv", "FusedGemm", "FusedMatMul", "GemmFastGelu", "MoE"),
    *("NhwcConv", "NhwcFusedConv", "TransposeMatMul"),
)
_OTHERS_WITH_WEIGHTS = ("Gather", "GatherBlockQuantized", "QAttention", "QEmbedLayerNormalization", "QMoE")

# A node that has several codes gets the first.
_REASONS = {
    "matrix": "multiplies by a constant matrix",
    "convolution": "convolves with a constant kernel",
    "embedding": "looks rows up in a constant table",
    "excluded": EXCLUDED,
    "already-quantized": "its weights are quantised already",
    "shared": "its weight is also needed at full precision elsewhere",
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

    node: NodeProto
    body: Body
    """The graph or function that holds the node."""
    input: int
    channel_axis: int
    """The axis of the stored tensor that has a scale for each index: output channels, or a table's rows."""
    through: tuple[NodeProto, ...]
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

    name: str
    op_type: str
    code: str
    """The reason's stable name, such as `matrix` or `depthwise`."""
    weights: tuple[Weight, ...]
    """Those that it would quantise; for a node that is left, all that it reads."""
    _site: Site = field(repr=False)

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

    @property
    def node(self) -> NodeProto:
        """The model's own message."""
        return self._site.node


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
                f"nodes_to_quantize leaves out {listed(missed, lambda decision: describe_node(decision.node))}: "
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
        return [decision for decision in chosen if decision._site.in_function or not self._by_name[decision.name]]

    @cached_property
    def _by_name(self) -> dict[str, bool]:
        chosen: dict[str, bool] = {}
        for decision in self.decisions:
            if not decision._site.in_function:
                names = [decision.name]
                if decision.op_type == "Gemm" and decision.name:
                    names.append(f"{decision.name}_MatMul")  # What quantize_dynamic turns it into before it looks.
                for name in names:
                    chosen[name] = chosen.get(name, True) and decision.quantize
        return chosen


def quantization_plan(model: ModelProto, *, exclude: Iterable[str] = ()) -> QuantizationPlan:
    """Decide for each node whether to quantise its weights. It reads none of their data, and infers no shapes.

    `exclude` has names or shell patterns of nodes to leave, with all that they hold or call; an unnamed node goes by
    its first output. A weight is quantised only if all its uses are, or the model would have to keep both forms.
    """
    readers = Readers(expect(model, "model", ModelProto))
    patterns = [exclude] if isinstance(exclude, str) else list(exclude)
    exclusion = Exclusion(model, patterns)

    def is_excluded(site: Site) -> bool:
        return bool(patterns) and (exclusion.holds(site.body) or exclusion.names(label(site.name, site.outputs)))

    verdicts: dict[Site, list[tuple[str, Weight]]] = defaultdict(list)
    planned = []
    for weight in readers.weights:
        readings = list(readers.of(weight, is_excluded))
        is_kept = bool(patterns) and _is_in_excluded_node(weight, exclusion)
        judged = [
            ("excluded", 0) if is_kept or (reading.site and is_excluded(reading.site)) else _judge(weight, reading)
            for reading in readings
        ]
        chosen = all(code in _CHOSEN for code, _ in judged)
        uses = []
        for reading, (code, axis) in zip(readings, judged, strict=True):
            if site := reading.site:
                verdicts[site].append(("shared" if code in _CHOSEN and not chosen else code, weight))
                if chosen:
                    through = tuple(step.node for step in reading.through)
                    uses.append(WeightUse(site.node, site.body, reading.input, reading.axes[axis], through))
        if uses:
            planned.append(PlannedWeight(weight, tuple(uses)))
    return QuantizationPlan([_decide(site, verdicts.get(site, [])) for site in readers.sites], planned)


def _decide(site: Site, verdicts: list[tuple[str, Weight]]) -> Decision:
    op_type = site.key[1]
    code = min((code for code, _ in verdicts), key=_PRIORITY.__getitem__, default="no-weight")
    if code == "no-weight" and site.key[0] in KNOWN_DOMAINS and op_types.is_linear_op(op_type):
        code = "activations"
    at_stake = (weight for verdict, weight in verdicts if code not in _CHOSEN or verdict == code)
    return Decision(site.name, op_type, code, tuple(dict.fromkeys(at_stake)), site)


def _is_in_excluded_node(weight: Weight, exclusion: Exclusion) -> bool:
    return weight.position is not None and exclusion.covers(weight.body, weight.body.node[weight.position])


def _judge(weight: Weight, reading: Reading) -> tuple[str, int]:
    """The code for one use, and the axis of the channels as the node sees the weight."""
    site = reading.site
    if site is None:
        return "other-operator", 0
    domain, op_type, _ = site.key
    if reading.dequantized or _is_quantized(weight, op_type):
        return "already-quantized", 0
    if domain == "" and op_type in _QUANTIZABLE and len(weight.shape) >= 2:
        code, axis = _role(op_type, reading.input, site.node, [weight.shape[axis] for axis in reading.axes])
        if code in _CHOSEN and (weight.elem_type not in _WIDE_FLOATS or weight.source == "sparse"):
            return "element-type", 0
        return "small" if code in _CHOSEN and weight.elements < _FEWEST_ELEMENTS else code, axis
    if domain == "com.microsoft" and _fuses_weight(op_type, weight):
        return "fused", 0
    if op_types.is_recurrent_op(op_type):
        return "recurrent", 0
    return "normalization" if op_types.is_normalization_op(op_type) else "other-operator", 0


def _role(op_type: str, index: int, node: NodeProto, shape: list[int]) -> tuple[str, int]:
    if op_type == "MatMul":
        return "matrix", -1 if index else -2
    attributes = attributes_of(node)
    if op_type == "Gemm" and index < 2:
        return "matrix", int(bool(attributes.get("transB" if index else "transA")) != bool(index))
    if op_type == "Gather" and index == 0 and len(shape) == 2 and attributes.get("axis", 0) in (0, -2):
        return "embedding", 0
    if op_type in ("Conv", "ConvTranspose") and index == 1:
        if shape[1] == 1 and attributes.get("group", 1) != 1:
            return "depthwise", 0
        return "convolution", int(op_type == "ConvTranspose")
    return "other-operator", 0


def _fuses_weight(op_type: str, weight: Weight) -> bool:
    is_large = len(weight.shape) >= 2 and weight.elements >= _FEWEST_ELEMENTS and weight.elem_type in _WIDE_FLOATS
    return is_large and op_type in _FUSED


def _is_quantized(weight: Weight, op_type: str) -> bool:
    element = ELEMENT_TYPES.get(weight.elem_type)
    if element is None or element.kind == "bool" or not 0 < element.bits <= 8:
        return op_type == "DequantizeLinear"
    return op_type in _OTHERS_WITH_WEIGHTS or bool(op_types.categories(op_type) & {"linear", "recurrent", "conversion"})
