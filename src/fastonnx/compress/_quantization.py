"""Weight-only quantisation: choosing for each weight the layout that runs fastest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT, FLOAT8E4M3FN, FLOAT16, INT4, INT8, ElementType
from fastonnx._proto import GraphProto, ModelProto, NodeProto
from fastonnx.analysis._exclusion import label
from fastonnx.analysis._nodes import attributes_of
from fastonnx.analysis._quantization import PlannedWeight, QuantizationPlan, WeightUse, quantization_plan
from fastonnx.analysis._weights import Weight
from fastonnx.compress._conversion import Run, no_longer_inputs, some
from fastonnx.compress._dequantization import DirectUse, Quantized, Rewriter, is_widened
from fastonnx.compress._editing import at_least_opset, remove_inputs, remove_unused
from fastonnx.compress._jobs import BLOCK_ELEMENTS, QuantizeJob, Scheme
from fastonnx.compress._report import CompressError, KeptNodes, group_by_reason

ELEMENTS = {"int8": INT8, "int4": INT4, "fp8": FLOAT8E4M3FN}

# Each output of a product sums the errors of a whole column, so matrices get shorter int4 blocks than tables.
_MATRIX_BLOCK = 16
_TABLE_BLOCK = 32
# Tables of positions and the like touch every token and weigh little. Below this share of the weights they get int8.
_SMALL_TABLE_SHARE = 0.05
_SHORTEST_FUSED_BLOCK = 16
_FLOATS = (FLOAT.number, FLOAT16.number, BFLOAT16.number)
_QUANTIZING = ("QuantizeLinear", "DynamicQuantizeLinear")
_RELAYS = ("Identity", "Transpose", "Cast")
# The first opsets in which DequantizeLinear has an axis; float8 and float16; int4 and blocks.
_OPSET_WITH_AXIS, _OPSET_WITH_FLOAT8, _OPSET_WITH_BLOCKS = 13, 19, 21


class Quantization:
    """The conversion to int8, int4 or fp8. Raises `CompressError` if no weight qualifies."""

    def __init__(self, model: ModelProto, element: ElementType, block_size: int | None, exclude: Sequence[str]) -> None:
        self._element, self._block_size, self._exclude = element, block_size, exclude
        self._weights, self.kept = self._choose(model)
        self._model = at_least_opset(model, max(map(_opset_for, self._weights)))
        if self._model is not model:
            self._weights, self.kept = self._choose(self._model)
        self.jobs = [weight.job for weight in self._weights]

        graph = self._model.graph
        in_main_graph = {job.weight.name for job in self.jobs if job.weight.body is graph}
        self.warnings = no_longer_inputs(remove_inputs(graph, in_main_graph.__contains__))
        self.warnings += self._slow_weights() + self._misfused_weights()

    def apply(self, run: Run) -> ModelProto:
        run(self.jobs)
        if again := [job for job in self.jobs if job.widen_scales()]:
            run(again)
        Rewriter(self._model).rewrite(self._weights)
        remove_unused(self._model)
        return self._model

    def _choose(self, model: ModelProto) -> tuple[list[Quantized], list[KeptNodes]]:
        plan = quantization_plan(model, exclude=self._exclude)
        spared = {planned.weight for planned in plan.weights if not all(map(_stays_float, planned.uses))}
        weights = [planned for planned in plan.weights if planned.weight not in spared]
        if not weights:
            raise CompressError(_why_nothing(plan))
        total = sum(planned.weight.elements for planned in weights)
        has_integers = any(decision.op_type in _QUANTIZING for decision in plan.decisions)
        chosen = [self._lay_out(planned, planned.weight.elements / total, has_integers) for planned in weights]
        return chosen, group_by_reason(_left_nodes(plan, spared))

    def _lay_out(self, planned: PlannedWeight, share: float, has_integer_activations: bool) -> Quantized:
        direct = _direct_uses(planned)
        is_table = any(use.node.op_type == "Gather" for use in direct)
        if is_table:
            scheme = self._table_scheme(planned, share)
        elif direct and self._element is not FLOAT8E4M3FN:
            # ONNX Runtime fuses only a tensor that is in the product's own graph and has no other reader. It makes
            # such a tensor itself when it folds a Transpose, so the others are stored the wrong way round.
            own = len(direct) == 1 and direct[0].body is planned.weight.body
            transposed = planned.uses[0].channel_axis != int(own)
            rows, columns = planned.weight.shape[:: -1 if transposed else 1]
            scheme = Scheme(self._element, (rows, columns), int(not own), self._matrix_block, transposed)
        else:
            direct, scheme = [], self._plain_scheme(planned)
        job = QuantizeJob(planned.weight, scheme)
        on_the_left = any(use.input == 0 and use.node.op_type != "Gather" for use in planned.uses)
        is_misread = has_integer_activations and bool(scheme.block_size) and job.codes.element.bits == 8
        return Quantized(job, planned.uses, direct, on_the_left or is_misread)

    @property
    def _matrix_block(self) -> int | None:
        return self._block_size or (_MATRIX_BLOCK if self._element is INT4 else None)

    def _table_scheme(self, planned: PlannedWeight, share: float) -> Scheme:
        """Gather takes neither int4 nor fp8."""
        rows, columns = planned.weight.shape
        scheme = Scheme(INT8, (rows, columns), 1, self._block_size)
        if self._element is not INT4 or share < _SMALL_TABLE_SHARE or columns % 2 or columns > BLOCK_ELEMENTS:
            return scheme
        is_tied = any(use.node.op_type != "Gather" for use in planned.uses)
        block_size = self._block_size or (_MATRIX_BLOCK if is_tied else _TABLE_BLOCK)
        return replace(scheme, element=INT4, block_size=block_size, paired=True)

    def _plain_scheme(self, planned: PlannedWeight) -> Scheme:
        """The elements stay in their order, cut into a matrix next to the axis of the channels."""
        shape, channels = planned.weight.shape, planned.uses[0].channel_axis
        by_rows = channels == 0 or (channels == len(shape) - 2 and planned.uses[0].node.op_type == "MatMul")
        cut = channels + by_rows
        return Scheme(self._element, (prod(shape[:cut]), prod(shape[cut:])), int(by_rows), self._matrix_block)

    def _slow_weights(self) -> list[str]:
        names = defaultdict(list)
        for weight in self._weights:
            if cause := _why_slow(self._model, weight):
                names[cause].append(weight.job.weight.name)
        return [
            f"ONNX Runtime will dequantise {some(slow, 'weight')} on every run, which can be much slower: {cause}"
            for cause, slow in names.items()
        ]

    def _misfused_weights(self) -> list[str]:
        """Computing these in float32, as in subgraphs, would be safe at every level but would slow GPUs down."""
        model = self._model
        names = [
            weight.job.weight.name
            for weight in self._weights
            if not _why_slow(model, weight) and _has_float16_product(weight, model.graph)
        ]
        advice = "on the CPU, ONNX Runtime 1.32 gives zeros at ORT_ENABLE_EXTENDED for the float16 products of"
        return [f"{advice} {some(names, 'weight')}. Keep its default optimisation level."] if names else []


def _has_float16_product(weight: Quantized, graph: GraphProto) -> bool:
    if not weight.direct:
        return weight.job.weight.elem_type == FLOAT16.number
    products = (use for use in weight.direct if use.node.op_type != "Gather")
    return any(use.elem_type == FLOAT16.number and use.body is graph for use in products)


def _left_nodes(plan: QuantizationPlan, spared: set[Weight]) -> Iterator[tuple[str, str]]:
    for decision in plan.decisions:
        if not decision.weights or decision.code == "other-operator":
            continue
        if not decision.quantize:
            yield decision.reason, label(decision.name, decision.node.output)
        elif all(weight in spared for weight in decision.weights):
            yield "its weight is cast to integers", label(decision.name, decision.node.output)


def _casts(use: WeightUse) -> list[int]:
    return [attributes_of(node).get("to", 0) for node in use.through if node.op_type == "Cast"]


def _stays_float(use: WeightUse) -> bool:
    return all(target in ELEMENT_TYPES and ELEMENT_TYPES[target].kind == "float" for target in _casts(use))


def _direct_uses(planned: PlannedWeight) -> list[DirectUse]:
    """The uses, if each can get nodes of its own: look-ups, and at most one product in each graph. Else none."""
    uses, weight = planned.uses, planned.weight
    products = [use for use in uses if use.node.op_type != "Gather"]
    if (
        len(weight.shape) != 2
        or len({use.channel_axis for use in uses}) > 1
        or len({id(use.body) for use in products}) < len(products)
        or (len(products) < len(uses) and uses[0].channel_axis != 0)
        or not all(map(_is_matrix_product, products))
        or not all(_is_plain(node) for use in uses for node in (use.node, *use.through))
        or not all(node.op_type in _RELAYS for use in uses for node in use.through)
    ):
        return []
    direct = [DirectUse(use.node, use.body, [weight.elem_type, *_casts(use)][-1]) for use in uses]
    return direct if all(use.elem_type in _FLOATS for use in direct) else []


def _is_matrix_product(use: WeightUse) -> bool:
    return use.node.op_type in ("MatMul", "Gemm") and use.input == 1


def _is_plain(node: NodeProto) -> bool:
    return node.domain in ("", "ai.onnx") and not any(attribute.ref_attr_name for attribute in node.attribute)


def _opset_for(weight: Quantized) -> int:
    scheme = weight.job.scheme
    if scheme.block_size:
        return _OPSET_WITH_BLOCKS
    types = [weight.job.weight.elem_type, *(use.elem_type for use in weight.direct)]
    return _OPSET_WITH_FLOAT8 if scheme.element is FLOAT8E4M3FN or FLOAT16.number in types else _OPSET_WITH_AXIS


def _why_slow(model: ModelProto, weight: Quantized) -> str | None:
    scheme, uses = weight.job.scheme, weight.uses
    products = [use for use in uses if use.node.op_type != "Gather"]
    if not products:
        return None if weight.direct else "a table that is transposed or passed to a function is needed whole"
    if scheme.element is FLOAT8E4M3FN:
        return "it has no fast kernel for fp8 weights"
    if any(use.node.op_type.startswith("Conv") for use in products):
        return "it has no fast kernel for convolutions with quantised weights"
    block_size = scheme.block_size or _SHORTEST_FUSED_BLOCK
    if block_size < _SHORTEST_FUSED_BLOCK or block_size.bit_count() > 1:
        return f"its fast kernels need a block size that is a power of two, from {_SHORTEST_FUSED_BLOCK} up"
    if not weight.direct and len(uses) > 1:
        return "it fuses no weight that several nodes share"
    if not weight.direct and is_widened(model, weight.job.weight.body, weight.job.weight.elem_type):
        return "it cannot fuse a float16 weight that a subgraph or a function passes on"
    upright = len(weight.job.weight.shape) == 2 and scheme.axis == 0 and _is_matrix_product(uses[0])
    if weight.hidden or not (weight.direct or upright) or any(_is_scaled_gemm(use.node) for use in products):
        return "its fast kernels take only the right-hand matrix of a plain product with float activations"
    return None


def _is_scaled_gemm(node: NodeProto) -> bool:
    return any(
        each.f != 1 if each.name in ("alpha", "beta") else each.name == "transA" and each.i for each in node.attribute
    )


def _why_nothing(plan: QuantizationPlan) -> str:
    codes = {decision.code for decision in plan.decisions}
    if "already-quantized" in codes:
        return "it is quantised already. Start from the float model."
    if "excluded" in codes:
        return "nothing is left to quantise once the excluded nodes are kept"
    return "it has nothing to quantise: no MatMul, Gemm, Conv or Gather reads a float weight that is large enough"
