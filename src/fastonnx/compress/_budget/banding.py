"""Cutting the products of very large quantised matrices into bands, so that a run never holds one in float."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from fastonnx._proto import ModelProto, TensorProto
from fastonnx._values import TensorReader
from fastonnx.graph import Model, Node, NodeWriter, Value, ancestors, clone_nodes, producers, remove_dead, replace_node

_BAND_ELEMENTS = 1 << 21
# What stands between a stored matrix and its product. Each keeps the stored rows apart.
_RESTORING = frozenset(("BitShift", "BitwiseAnd", "Cast", "Concat", "DequantizeLinear", "Identity", "Sum", "Transpose"))


def in_bands(message: ModelProto) -> ModelProto:
    """A model that computes the same, but for the order of some sums. It shares the weights."""
    model = Model(message)
    for node in list(model.all_nodes()):
        if node.op in ("MatMul", "MatMulInteger", "Gemm") and not node.attributes.get("transA"):
            _cut(node)
    remove_dead(model.graph)
    return model.to_proto()


def _cut(product: Node) -> None:
    restoring = _restoring(product.required_input(1))
    stored = {value: value.tensor for node in restoring for value in node.reads if value.tensor is not None}
    codes = max(stored, key=lambda value: prod(stored[value].dims), default=None)
    if codes is None or len(dims := stored[codes].dims) != 2 or prod(dims) <= 2 * _BAND_ELEMENTS:
        return
    path, row_axis, block, scaled_by_row = {codes}, 0, 1, False
    for node in restoring:
        if node.input(0) in path:
            path.add(node.output)
            row_axis ^= node.op == "Transpose"
            if node.op == "DequantizeLinear" and node.attributes.get("axis", 1) % 2 == row_axis:
                block, scaled_by_row = node.attributes.get("block_size") or 1, True
    by_output = row_axis != product.attributes.get("transB", 0)
    height = max(_BAND_ELEMENTS // dims[1] // (2 * block), 1) * 2 * block  # Nibbles are cut at whole bytes.
    op, left = NodeWriter(product.graph, before=product), product.required_input(0)
    results: list[Value] = []
    for start in range(0, dims[0], height):
        stop = min(start + height, dims[0])
        values: dict[Value, Any] = {value: value for value in stored}
        for value, tensor in stored.items():
            if len(tensor.dims) == 2 or (scaled_by_row and list(tensor.dims) == [dims[0]]):
                step = 1 if tensor.dims[0] == dims[0] else block
                values[value] = product.graph.add_initializer(_rows(tensor, start // step, -(-stop // step)))
        clone_nodes(restoring, product.graph, values, before=product)
        band = values[product.required_input(1)]
        band = op.Transpose(band) if product.attributes.get("transB") else band
        part = left if by_output else op.Slice(left, *(np.array([each], np.int64) for each in (start, stop, -1)))
        result = (
            op.MatMulInteger(part, band, product.input(2)) if product.op == "MatMulInteger" else op.MatMul(part, band)
        )
        results = [*results, result] if by_output or not results else [op.Add(results[0], result)]
    whole = op.Concat(*results, axis=-1)
    if product.op == "Gemm":
        whole = op.Mul(whole, op.like(product.attributes["alpha"], whole))
        if (bias := product.input(2)) is not None:
            whole = op.Add(whole, op.Mul(bias, op.like(product.attributes["beta"], bias)))
    replace_node(product, whole, equal=True)


def _restoring(matrix: Value) -> list[Node]:
    """The nodes that make it from stored tensors alone, in order. Empty if any does more than restore it."""
    pending, stored = [matrix], set()
    for value in pending:
        node = value.producer
        if value.tensor is not None and value.tensor.HasField("raw_data"):
            stored.add(value)
        elif node is None or node.op not in _RESTORING or node.graph is not matrix.graph or _mixes_rows(node):
            return []
        else:
            pending += node.reads
    return ancestors([matrix], stored)


def _mixes_rows(node: Node) -> bool:
    """The only join of ours puts the low and the high nibbles of a row side by side."""
    if node.op == "Transpose":
        return node.attributes.get("perm") not in (None, (1, 0))
    joins = node.op in ("Concat", "Sum") and len(node.inputs) > 1
    return joins and [each.op for each in producers(node)] != ["BitwiseAnd", "BitShift"]


def _rows(tensor: TensorProto, start: int, stop: int) -> TensorProto:
    width = prod(tensor.dims[1:])
    band = TensorProto(data_type=tensor.data_type, dims=[stop - start, *tensor.dims[1:]])
    band.raw_data = TensorReader(tensor).stored_bytes(start * width, stop * width)  # type: ignore[assignment]
    return band
