"""Writing quantised weights into a model, with the nodes that turn them back into floats.

They compute in float32 whatever the model's type: runtimes have no DequantizeLinear for bfloat16, and ONNX Runtime's
fused kernel can give zeros for float16 scales.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastonnx._element_types import FLOAT
from fastonnx._graph import printable
from fastonnx.compress._rounding import FittedJob, Floats, QuantizeJob, Section
from fastonnx.compress._weights.integers import opaque
from fastonnx.compress._weights.layout import Layout, is_look_up, types_on_the_way
from fastonnx.graph import Graph, Model, Node, NodeWriter, Value, erase_unused, replace_node, replace_uses

_MIDDLE = np.uint8(128)


class _Rows(NamedTuple):
    codes: Value
    scales: Value


class _Parts(NamedTuple):
    """The values that make up a quantised tensor."""

    codes: Value
    scales: Value
    zero_points: Value | None


def write_quantized(model: Model, layouts: Sequence[Layout]) -> None:
    products = {use.node: layout for layout in layouts for use in layout.planned.uses if not is_look_up(use)}
    merging = {node for node, layout in products.items() if layout.direct and _would_become_a_gemm(node)}
    model.infer_again()  # No type is asked for from here on, so none is kept up to date.
    _separate_operands(model, layouts)
    rows: dict[object, _Rows] = {}
    # A data file aligns large tensors, so small ones between them would cost padding.
    stored = [_store(layout, "quantized", layout.job.codes, _stored_shape(layout.job)) for layout in layouts]
    for layout, codes in zip(layouts, stored, strict=True):
        (weight, uses), job, value = layout.planned, layout.job, layout.value
        dims = job.scheme.grid_shape if job.scheme.block_size else [job.scheme.shape[1 - job.scheme.axis]]
        scales = _store(layout, "scale", job.scales, dims)
        parts = _Parts(codes, scales, _store(layout, "zero_point", job.zero_points, dims) if job.zero_points else None)
        if not layout.direct:
            if layout.integer:  # QLinearConv, which the runtime makes of it, requires zero points.
                parts = parts._replace(zero_points=weight.graph.constant(np.zeros(dims, np.int8), hint="zero_points"))
            writer = _Dequantizer(job, weight.graph, weight.node or next(iter(weight.graph)), weight.elem_type)
            whole = writer.whole(parts, any(node.op == "Transpose" for use in uses for node in use.through))
            replace_uses(value, whole)
            erase_unused([value])
            whole.name = weight.name
        for use in uses if layout.direct else ():
            node = use.node
            writer = _Dequantizer(job, node.graph, node, types_on_the_way(weight, use)[-1])
            if is_look_up(use):
                result = writer.look_up(node, parts)
            elif layout.integer:
                result = writer.multiply_integers(node, parts, rows)
            else:
                result = writer.multiply(node, parts, node in merging)
            replace_node(node, result, equal=True)


def _separate_operands(model: Model, layouts: Sequence[Layout]) -> None:
    """ONNX Runtime makes an integer product of two dequantised operands.

    That misreads blocks, fp8 and channels on the left, and saturates on processors without VNNI.
    """
    has_integers = any(node.traits.quantizes or node.traits.dequantizes for node in model.all_nodes())
    uses = (use for layout in layouts if not layout.integer for use in layout.planned.uses if not is_look_up(use))
    for node in dict.fromkeys(use.node for use in uses if has_integers or use.input == 0):
        node.set_input(0, opaque(NodeWriter(node.graph, before=node), node.required_input(0)))


def _would_become_a_gemm(node: Node) -> bool:
    """ONNX Runtime merges a MatMul and an Add into a Gemm, and then cannot fuse it unless the bias is a vector."""
    add = node.output.only_reader
    if node.op != "MatMul" or add is None or add.op != "Add":
        return False
    has_vector = any(each and each.tensor is not None and len(each.tensor.dims) == 1 for each in add.inputs)
    return not has_vector and node.required_input(0).rank == 2


def _store(layout: Layout, suffix: str, section: Section, dims: Sequence[int]) -> Value:
    return layout.value.graph.add_initializer(section.tensor(dims), f"{printable(layout.value.name)}_{suffix}")


def _stored_shape(job: QuantizeJob) -> tuple[int, ...]:
    """A kernel keeps its own shape if its scales run along its first or its last axis."""
    shape, scheme = job.weight.shape, job.scheme
    keeps_shape = len(shape) > 2 and not scheme.block_size and shape[scheme.axis - 1] == scheme.shape[1 - scheme.axis]
    return shape if keeps_shape else (job.codes.rows, job.codes.columns)


class _Dequantizer(NodeWriter):
    """Adds, at one place, the nodes that give a weight, its product or some of its rows as one float type."""

    def __init__(self, job: QuantizeJob, graph: Graph, before: Node, elem_type: int) -> None:
        super().__init__(graph, before=before)
        self._job, self._scheme, self._elem_type = job, job.scheme, elem_type

    def call(self, op_type: str, /, *operands: Any, **keywords: Any) -> Any:
        return super().call(op_type, *operands, outputs=[f"{printable(self._job.weight.name)}_{op_type}"], **keywords)[
            0
        ]

    def multiply(self, node: Node, parts: _Parts, as_gemm: bool) -> Value:
        """A product that reads a [K, N] matrix straight from DequantizeLinear, which runtimes fuse."""
        codes, scales, zero_points = parts._replace(codes=self._unpaired(parts.codes))
        has_blocks = self._scheme.block_size is not None
        if self._scheme.axis == 1:
            # A copy of the scales in this graph must come from a node that ONNX Runtime folds. It drops an Identity.
            scales = self.Transpose(scales) if has_blocks else self.Concat(scales, axis=0)
            codes, zero_points = self.Transpose(codes), zero_points and self.Transpose(zero_points)
        matrix = self._dequantized(_Parts(codes, scales, zero_points), 0 if has_blocks else 1)
        left, bias = self._widened(node.required_input(0)), node.input(2)
        if node.attributes.get("transA"):
            left = opaque(self, self.Transpose(left, perm=[1, 0]))
        alpha, beta = (node.attributes.get(name, 1) for name in ("alpha", "beta"))
        # The fused kernel takes a constant bias for each column and no factors, so the rest follows it.
        stored, columns = bias.tensor if bias else None, self._scheme.shape[1 - self._scheme.axis]
        inside = alpha == beta == 1 and stored is not None and list(stored.dims) == [columns]
        bias = self._widened(bias) if bias is not None and beta else None
        if node.op == "Gemm" or as_gemm:
            result = self.Gemm(left, matrix, bias if inside else None)
        else:
            result = self.MatMul(left, matrix)
        self.written[-1].take_description(node)
        result = self._scaled(result, alpha)
        return self._narrowed(result if inside or bias is None else self.Add(result, self._scaled(bias, beta)))

    def multiply_integers(self, node: Node, parts: _Parts, known: dict[object, _Rows]) -> Value:
        """A product with the rows quantised in each run. Products with the same input share that work."""
        job = self._job
        assert isinstance(job, FittedJob)
        # A weight that several nodes read has the centre of all their inputs, which is no other weight's.
        key = node.required_input(0), node.graph, None if job.centre is None else job.centre.tobytes()
        rows = known[key] = known.get(key) or self._quantized_rows(key[0], job.centre)
        matrix = self.Transpose(parts.codes) if self._scheme.axis == 1 else parts.codes
        sums = self.MatMulInteger(rows.codes, matrix, _MIDDLE)
        self.written[-1].take_description(node)
        result = self.Mul(self.Mul(self.Cast(sums, to=FLOAT.number), parts.scales), rows.scales)
        result = result if job.centre is None else self.Add(result, job.mean_outputs)
        result = self._scaled(result, node.attributes.get("alpha", 1))
        if (bias := node.input(2)) is not None and (beta := node.attributes["beta"]):
            result = self.Add(result, self._scaled(self._widened(bias), beta))
        return self._narrowed(result)

    def _quantized_rows(self, value: Value, centre: Floats | None) -> _Rows:
        """Each row has its own range: one large token spoils no other, and a result does not depend on its batch."""
        value = self._widened(value) if centre is None else self.Sub(self._widened(value), centre)
        peaks = self.ReduceMax(self.Abs(value), axes=[-1], keepdims=1)
        scales = self.Max(self.Div(peaks, np.float32(_MIDDLE - 1)), np.finfo(np.float32).tiny)
        return _Rows(self.QuantizeLinear(self.Div(value, scales), np.float32(1), _MIDDLE), scales)

    def look_up(self, node: Node, parts: _Parts) -> Value:
        """Dequantises only the rows that a Gather finds."""
        indices = node.required_input(1)
        codes = self.Gather(parts.codes, indices)
        self.written[-1].take_description(node)
        zero_points = parts.zero_points and self.Gather(parts.zero_points, indices)
        found = _Parts(self._unpaired(codes), self.Gather(parts.scales, indices), zero_points)
        has_blocks = self._scheme.grid_shape[1] > 1
        return self._narrowed(opaque(self, self._dequantized(found, -1)) if has_blocks else self._scaled_by_row(found))

    def whole(self, parts: _Parts, is_transposed_later: bool) -> Value:
        scheme, shape = self._scheme, _stored_shape(self._job)
        whole = self._dequantized(parts, scheme.axis if scheme.block_size else 0 if scheme.axis else len(shape) - 1)
        if is_transposed_later:  # ONNX Runtime would move the Transpose, and in 1.20 to 1.30 that fails.
            whole = opaque(self, whole)
        if shape != self._job.weight.shape:
            whole = self.Reshape(whole, np.array(self._job.weight.shape, np.int64))
        return self._narrowed(whole)

    def _dequantized(self, parts: _Parts, axis: int) -> Any:
        codes, scales, zero_points = parts._replace(scales=self._as_float(parts.scales))
        return self.DequantizeLinear(codes, scales, zero_points, axis=axis, block_size=self._scheme.block_size)

    def _scaled_by_row(self, parts: _Parts) -> Any:
        """DequantizeLinear's scales vary along one axis only, and rows are found along all those of the indices."""
        steps, scales = self.DequantizeLinear(parts.codes, np.float32(1)), self._as_float(parts.scales)
        if parts.zero_points:
            steps = self.Sub(steps, self.DequantizeLinear(parts.zero_points, np.float32(1)))
        return self.Mul(steps, scales if self._scheme.block_size else self.Unsqueeze(scales, np.array([-1], np.int64)))

    def _unpaired(self, codes: Value) -> Any:
        if not self._scheme.paired:
            return codes
        low, high = self.BitwiseAnd(codes, np.uint8(0x0F)), self.BitShift(codes, np.uint8(4), direction="RIGHT")
        return self.Concat(low, high, axis=-1)

    def _scaled(self, value: Value, factor: float) -> Any:
        return value if factor == 1 else self.Mul(value, np.float32(factor))

    def _as_float(self, scales: Value) -> Value:
        return scales if self._job.scales.element is FLOAT else self.Cast(scales, to=FLOAT.number)

    def _widened(self, value: Value) -> Value:
        return value if self._elem_type == FLOAT.number else self.Cast(value, to=FLOAT.number)

    def _narrowed(self, value: Value) -> Value:
        return value if self._elem_type == FLOAT.number else self.Cast(value, to=self._elem_type)
