"""Which layers multiply integers, and where a convolutional network's activations are quantised.

ONNX Runtime fuses a node into an integer kernel if it reads only DequantizeLinear and is read only by QuantizeLinear.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from fastonnx._element_types import INT8
from fastonnx._graph import printable
from fastonnx.compress._calibration import Layer
from fastonnx.compress._weights.layout import Layout
from fastonnx.graph import Flow, Graph, Node, NodeWriter, Value, sorted_nodes

Grids = Mapping[str, tuple[float, int]]
"""The scale and the zero point of values of the main graph, by name."""

# Below these, quantising the activations takes about as long as the integers save.
_FEWEST_CHANNELS, _LEAST_DEPTH, _FEWEST_OUTPUTS = 8, 64, 32
_KEEPING_THE_GRID = frozenset(("MaxPool", "Reshape", "Squeeze", "Transpose", "Unsqueeze"))
_WITH_INTEGER_KERNELS = _KEEPING_THE_GRID | frozenset(
    ("Add", "AveragePool", "Concat", "GlobalAveragePool", "LeakyRelu", "Mul", "Sigmoid")
)


def can_be_integer(layout: Layout, layer: Layer) -> bool:
    """Weights are limited in pairs along the input's channels, so their number must be even."""
    if layout.job.scheme.element is not INT8 or layout.job.scheme.block_size:
        return False
    if not layer.is_convolution:
        return (
            layout.direct and layer.depth % 2 == 0 and layer.depth >= _LEAST_DEPTH and layer.outputs >= _FEWEST_OUTPUTS
        )
    node, channels = layer.nodes[0], layer.weight.shape[1]
    is_plain = len(layout.planned.uses) == 1 and node.input(1) is layout.value and not node.graph.outer
    is_wide = is_depthwise(layer) or (channels % 2 == 0 and channels >= _FEWEST_CHANNELS)
    result = _activated(node)
    return is_plain and is_wide and layer.bias is not None and bool(result.uses) and not result.is_output


def is_depthwise(layer: Layer) -> bool:
    return 1 < layer.groups == layer.outputs and layer.weight.shape[1] == 1


class Placement(NamedTuple):
    nodes: set[Node]
    """Those that compute in integers."""
    values: dict[Value, Value]
    """Each value to quantise, with the one whose grid it has."""
    made: set[Value]
    """Those of them that exist only as integers."""


def place(graph: Graph, convolutions: Collection[Node], grids: Grids | None = None) -> Placement:
    """Values stay integers from one of the convolutions to the next, as far as the nodes between them allow."""
    placement = Placement(set(), {}, set())
    read = [node.required_input(0) for node in convolutions]
    leading = Flow(graph.model).upstream(read, lambda node, _: node.op in _WITH_INTEGER_KERNELS or _rectifies(node))

    def continues(node: Node) -> bool:
        """A shortcut may also come from the float value that the first convolution of its block reads."""
        if node.op not in _WITH_INTEGER_KERNELS or any(node.outputs[1:]) or _activated(node) not in leading:
            return False
        return all(value in (placement.values if node.op == "Add" else placement.made) for value in _operands(node))

    for node in sorted_nodes(graph):
        if node not in convolutions and not continues(node):
            continue
        keeps_grid = node.op in _KEEPING_THE_GRID
        result = node.output if keeps_grid else _activated(node)
        source = placement.values[node.required_input(0)] if keeps_grid else result
        needed = [source, *(value for value in _operands(node) if value not in placement.values)]
        if not result.is_output and (grids is None or all(value.name in grids for value in needed)):
            placement.values.update({value: value for value in needed[1:]} | {result: source})
            placement.nodes.add(node)
            placement.made.add(result)
    return placement


def has_grids(convolution: Node, grids: Grids) -> bool:
    return convolution.required_input(0).name in grids and _activated(convolution).name in grids


def write_pairs(placement: Placement, grids: Grids) -> None:
    for node in placement.nodes:
        if node.op == "Conv":
            _quantize_bias(node, grids[placement.values[node.required_input(0)].name][0])
    for value, source in placement.values.items():
        graph, name, (scale, zero_point) = value.graph, printable(value.name), grids[source.name]
        op, uses = NodeWriter(graph, before=value.producer.next if value.producer else next(iter(graph))), value.uses
        grid = (
            op.constant(np.float32(scale), hint=f"{name}_scale"),
            op.constant(np.uint8(zero_point), hint="zero_point"),
        )
        codes = op.QuantizeLinear(value, *grid, outputs=[f"{name}_quantized"])[0]
        restored = for_floats = op.DequantizeLinear(codes, *grid, outputs=[f"{name}_dequantized"])[0]
        if value not in placement.made:
            for_floats = value
        elif any(node not in placement.nodes and node.op not in ("Add", "Mul", "Shape") for node, _ in uses):
            for_floats = opaque(op, restored)  # Or the runtime would round a float layer's weights itself.
        for node, slot in uses:
            node.set_input(slot, restored if node in placement.nodes else for_floats)


def opaque(op: NodeWriter, value: Value) -> Value:
    """The same value, from a node that ONNX Runtime neither removes, as it would an Identity, nor looks through."""
    result: Value = op.Sum(value)
    return result


def _quantize_bias(node: Node, input_scale: float) -> None:
    """To the int32 that is added to the sums of products. The kernel must be dequantised already."""
    bias, kernel = node.required_input(2), node.required_input(1).producer
    assert kernel is not None
    scales = np.asarray(kernel.required_input(1).constant) * np.float32(input_scale)
    scales = np.maximum(scales, np.finfo(np.float32).tiny)
    codes = np.rint(np.asarray(bias.constant, np.float64) / scales).clip(-(2**30), 2**30).astype(np.int32)
    op, name = NodeWriter(node.graph, before=node), printable(bias.name)
    stored = op.constant(codes, hint=f"{name}_quantized"), op.constant(scales, hint=f"{name}_scale")
    node.set_input(2, op.DequantizeLinear(*stored, axis=0, outputs=[f"{name}_dequantized"])[0])


def _operands(node: Node) -> list[Value]:
    values = node.inputs[:1] if node.op in _KEEPING_THE_GRID or node.op == "Conv" else node.inputs
    return [value for value in values if value]


def _activated(node: Node) -> Value:
    """Its result, after a Relu or a Clip that quantising can stand for."""
    reader = node.output.only_reader
    return reader.output if reader and reader.graph is node.graph and _rectifies(reader) else node.output


def _rectifies(node: Node) -> bool:
    return node.op == "Relu" or (node.op == "Clip" and all(each.tensor is not None for each in node.inputs[1:] if each))
