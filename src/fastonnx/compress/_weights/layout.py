"""How a quantised weight is stored so that ONNX Runtime runs it fastest, and when it cannot be fast."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from fastonnx._element_types import BFLOAT16, FLOAT, FLOAT8E4M3FN, FLOAT16, INT4, INT8, ElementType
from fastonnx.analysis import PlannedWeight, WeightUse
from fastonnx.compress._conversion import Level, some
from fastonnx.compress._rounding import BLOCK_ELEMENTS, QuantizeJob, Scheme
from fastonnx.graph import Reference, Value, Weight

# Each output of a product sums the errors of a whole column, so matrices get shorter int4 blocks than tables.
_MATRIX_BLOCK = 16
_TABLE_BLOCK = 32
# ONNX Runtime's kernel takes the powers of two between these. Up to 1.28 it is given longer ones too, and fails.
_SHORTEST_FUSED_BLOCK, _LONGEST_FUSED_BLOCK = 16, 256
_FLOATS = (FLOAT.number, FLOAT16.number, BFLOAT16.number)
# The first opsets in which DequantizeLinear has an axis; float8; int4 and blocks.
_OPSET_WITH_AXIS, _OPSET_WITH_FLOAT8, _OPSET_WITH_BLOCKS = 13, 19, 21


class Layout(NamedTuple):
    planned: PlannedWeight
    job: QuantizeJob
    direct: bool
    """Whether each use gets a dequantisation of its own, past any Identity, Transpose and Cast."""
    integer: bool = False
    """Whether its products are of integers, with quantised activations."""

    @property
    def value(self) -> Value:
        assert self.planned.weight.value is not None
        return self.planned.weight.value

    def costs(self, work: float) -> dict[Level, float]:
        """`work` is what multiplying integers is worth, in bytes."""
        weight = self.planned.weight
        costs = {Level.ASKED: float(sum(section.nbytes for section in self.job.sections)), Level.KEPT: weight.nbytes}
        if self.job.scheme.element is not INT8:
            costs[Level.INT8] = max(weight.elements, costs[Level.ASKED])
        elif self.integer:
            costs[Level.INT8], costs[Level.ASKED] = costs[Level.ASKED], costs[Level.ASKED] - work
        return costs

    @property
    def opset(self) -> int:
        if self.job.scheme.block_size:
            return _OPSET_WITH_BLOCKS
        return _OPSET_WITH_FLOAT8 if self.job.scheme.element is FLOAT8E4M3FN else _OPSET_WITH_AXIS


def is_look_up(use: WeightUse) -> bool:
    return use.node.op == "Gather"


def types_on_the_way(weight: Weight, use: WeightUse) -> list[int]:
    """From the stored element type to the one that the node sees."""
    return [weight.elem_type, *(node.attributes["to"] for node in use.through if node.op == "Cast")]


def lay_out(planned: PlannedWeight, element: ElementType, block_size: int | None) -> Layout:
    weight, uses = planned
    is_matrix = any(use.node.op in ("MatMul", "Gemm") for use in uses)
    if is_matrix and block_size and block_size.bit_count() == 1:
        block_size = min(block_size, _LONGEST_FUSED_BLOCK)
    matrix_block = block_size or (_MATRIX_BLOCK if element is INT4 else None)
    direct = _can_be_direct(planned)
    if direct and any(map(is_look_up, uses)):  # Gather takes neither int4 nor fp8.
        rows, columns = weight.shape
        if element is INT4 and columns % 2 == 0 and columns <= BLOCK_ELEMENTS:
            table_block = matrix_block if is_matrix else block_size or _TABLE_BLOCK
            scheme = Scheme(INT4, (rows, columns), 1, table_block, paired=True)
        else:
            scheme = Scheme(INT8, (rows, columns), 1, block_size)
    elif direct and element is not FLOAT8E4M3FN:
        # ONNX Runtime fuses only a tensor that is in the product's own graph and has no other reader. It makes
        # such a tensor itself when it folds a Transpose, so the others are stored the wrong way round.
        own = len(uses) == 1 and uses[0].node.graph is weight.graph
        transposed = uses[0].channel_axis != int(own)
        rows, columns = weight.shape[:: -1 if transposed else 1]
        scheme = Scheme(element, (rows, columns), int(not own), matrix_block, transposed)
    else:  # The elements stay in their order, cut into a matrix next to the axis of the channels.
        shape, channels, direct = weight.shape, uses[0].channel_axis, False
        by_rows = channels == 0 or (channels == len(shape) - 2 and uses[0].node.op == "MatMul")
        cut = channels + by_rows
        scheme = Scheme(element, (prod(shape[:cut]), prod(shape[cut:])), int(by_rows), matrix_block)
    return Layout(planned, QuantizeJob(weight, scheme), direct)


def _can_be_direct(planned: PlannedWeight) -> bool:
    """Whether the uses are look-ups, and at most one plain product in each graph."""
    weight, uses = planned
    products = [use for use in uses if not is_look_up(use)]
    nodes = [node for use in uses for node in (use.node, *use.through)]
    return (
        len(weight.shape) == 2
        and len({use.channel_axis for use in uses}) == 1
        and len({use.node.graph for use in products}) == len(products)
        and (len(products) == len(uses) or uses[0].channel_axis == 0)
        and all(map(_is_right_matrix, products))
        and not any(node.operator.function for node in nodes)
        and not any(isinstance(each, Reference) for node in nodes for each in node.attributes.values())
        and all(types_on_the_way(weight, use)[-1] in _FLOATS for use in uses)
    )


def _is_right_matrix(use: WeightUse) -> bool:
    return use.node.op in ("MatMul", "Gemm") and use.input == 1


def speed_warnings(layouts: Sequence[Layout], block_size: int | None) -> list[str]:
    names = defaultdict(list)
    for layout in layouts:
        if cause := _why_slow(layout):
            names[cause].append(layout.value.name)
    warnings = [
        f"ONNX Runtime will dequantise {some(slow, 'weight')} on every run, which can be much slower: {cause}"
        for cause, slow in names.items()
    ]
    if block_size and (cut := [each.value.name for each in layouts if each.job.scheme.block_size != block_size]):
        warnings.append(f"{some(cut, 'weight')} got blocks of {_LONGEST_FUSED_BLOCK}, the longest that kernels take")
    return warnings


def _why_slow(layout: Layout) -> str | None:
    (weight, uses), scheme = layout.planned, layout.job.scheme
    products = [use for use in uses if not is_look_up(use)]
    if layout.integer:
        return None
    if not products:
        return None if layout.direct else "a table that is transposed or passed to a function is needed whole"
    if scheme.element is FLOAT8E4M3FN:
        return "it has no fast kernel for fp8 weights"
    if any(use.node.op.startswith("Conv") for use in products):
        return "it has no fast kernel for convolutions whose weights alone are quantised"
    block_size = scheme.block_size or _SHORTEST_FUSED_BLOCK
    if block_size < _SHORTEST_FUSED_BLOCK or block_size.bit_count() > 1:
        return f"its fast kernels need a block size that is a power of two, from {_SHORTEST_FUSED_BLOCK} up"
    if not layout.direct and len(uses) > 1:
        return "it fuses no weight that several nodes share"
    if not layout.direct and weight.elem_type != FLOAT.number:
        return "it cannot fuse a 16-bit weight that is passed to a function"
    upright = len(weight.shape) == 2 and scheme.axis == 0 and _is_right_matrix(uses[0])
    if not (layout.direct or upright):
        return "its fast kernels take only the right-hand matrix of a plain product"
    return None
