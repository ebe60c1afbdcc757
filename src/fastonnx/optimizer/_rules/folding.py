"""Computing ahead what no input decides."""

from __future__ import annotations

from collections.abc import Container
from math import prod
from typing import Any

import numpy as np

from fastonnx._element_types import is_float
from fastonnx._limits import MAX_FOLDED_BYTES
from fastonnx._proto import TensorProto
from fastonnx._symbolic import Tensor
from fastonnx.graph import Graph, Model, Node, Value, erase_unused, is_random, replace_uses, sorted_nodes
from fastonnx.optimizer._facts import byte_size, is_plain
from fastonnx.optimizer._sensitivity import delicate_values
from fastonnx.optimizer._steps import Pass, rounding_pass
from fastonnx.optimizer._tensors import SMALL_BYTES, contents, stored
from fastonnx.reference import EvaluationError, RuntimeImplementationError, evaluate_node

# What is computed on the way to a small constant, though it is too large to store: a mask that is summed up.
_LARGEST_INTERMEDIATE = 2**24
_LONGEST_WAY = 16
# On floats, every implementation rounds these in the same way.
_CORRECTLY_ROUNDED = frozenset(
    ("Abs", "Add", "Ceil", "Div", "Floor", "Max", "Min", "Mul", "Neg", "Reciprocal", "Relu", "Round", "Sqrt", "Sub")
)
_ANY_TYPE_SINCE = 9  # Before it, Constant took floats only.


@Pass
def store_constants(model: Model) -> int:
    """A Constant node becomes an initializer, outside functions."""
    count = 0
    for graph in model.graph.walk():
        for node in graph:
            if node.op == "Constant" and len(node.outputs) == 1 and not node.output.is_output:
                tensor = node.output.tensor
                if tensor is not None:
                    replace_by_constant(node.output, tensor)
                    node.erase()
                    count += 1
    return count


@rounding_pass
def fold_constants(model: Model) -> int:
    """A node whose inputs are constants becomes a constant, unless that makes the model larger."""
    folder = _Folder(model)
    return sum(map(folder.fold, list(model.graphs())))


def replace_by_constant(old: Value, tensor: TensorProto) -> None:
    """The constant takes the value's name. The node that made it stays."""
    graph, name = old.graph, old.name
    if (old.is_output or graph.root.is_function) and not (old.is_output and graph.opset() < _ANY_TYPE_SINCE):
        node = graph.add_node("Constant", [], {"value": tensor}, before=old.producer)
        return replace_uses(old, node.output, equal=True)
    new = graph.root.add_initializer(tensor, name)
    replace_uses(old, new, equal=True)
    if old.name == name and graph.root.find(name) in (None, old):
        old.name = graph.fresh_name(name)
        new.name = name


class _Folder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._delicate: Container[Value] | None = None
        self._deferred: dict[Value, int] = {}  # Constants that are not worth storing, with the nodes on their way.

    def fold(self, graph: Graph) -> int:
        count = 0
        for node in sorted_nodes(graph):
            if not node.is_erased and self._has_constant_inputs(node) and self._may_compute(node):
                count += self._fold_node(node)
        return count

    def _has_constant_inputs(self, node: Node) -> bool:
        for value in node.inputs:
            if value is not None and value.tensor is None and value not in self._deferred:
                return False
        return True

    def _may_compute(self, node: Node) -> bool:
        """A dequantised weight stays as it is, whatever its size, because runtimes fuse it with its reader."""
        traits = node.traits
        if node.op == "Constant" or not traits.known or traits.dequantizes or traits.sequences or node.subgraphs:
            return False
        if node.op == "Identity" or not node.is_needed or not is_plain(node) or is_random(node):
            return False
        if traits.moves or traits.casts or traits.compares or traits.quantizes or node.op in _CORRECTLY_ROUNDED:
            return True
        if node.op == "ConstantOfShape" or not is_float(node.output.elem_type):
            return True
        self._delicate = delicate_values(self._model) if self._delicate is None else self._delicate
        return node.output not in self._delicate

    def _fold_node(self, node: Node) -> bool:
        inputs, outputs = node.reads, [value for value in node.outputs if value is not None]
        if not all(isinstance(value.type, Tensor) for value in outputs):
            return False
        allowed = SMALL_BYTES + sum(byte_size(each) or 0 for each in inputs if each.tensor and each.only_reader is node)
        read = sum(byte_size(value) or 0 for value in inputs)
        sizes = [byte_size(value) for value in outputs]
        if None in sizes:  # Such as NonZero's, which is at most a few times its input.
            if read > SMALL_BYTES or not node.traits.indexes:
                return False
        elif (size := sum(filter(None, sizes))) > allowed:
            way = 1 + sum(self._deferred.get(value, 0) for value in inputs)
            if size <= _LARGEST_INTERMEDIATE and way <= _LONGEST_WAY:
                self._deferred.update(dict.fromkeys(outputs, way))
            return False
        elif node.traits.reshapes and inputs[0].tensor is not None:
            return self._replace(node, [_reshaped(inputs[0].tensor, outputs[0])])
        if read > MAX_FOLDED_BYTES:
            return False
        try:
            arrays = self._evaluate(node)
        except (EvaluationError, RuntimeImplementationError, ImportError):
            return False  # Perhaps it is never run.
        if None in sizes and sum(array.nbytes for array in arrays if array is not None) > allowed:
            return False
        return self._replace(node, [None if array is None else stored(np.asarray(array)) for array in arrays])

    def _evaluate(self, node: Node) -> list[Any]:
        given = {}
        for value in node.reads:
            source = value.producer
            is_stored = value.tensor is not None or source is None
            given[value] = contents(value) if is_stored else self._evaluate(source)[source.outputs.index(value)]  # type: ignore[union-attr, arg-type]
        return evaluate_node(node, given)

    @staticmethod
    def _replace(node: Node, tensors: list[TensorProto | None]) -> bool:
        for value, tensor in zip(node.outputs, tensors, strict=False):
            if value is not None and tensor is not None and value.is_used:
                replace_by_constant(value, tensor)
        return bool(erase_unused(node.outputs))


def _reshaped(tensor: TensorProto, output: Value) -> TensorProto | None:
    """The same data, shared."""
    dims = [dim for dim in output.shape or () if isinstance(dim, int)]
    if prod(dims) != prod(tensor.dims):
        return None
    result = tensor.__copy__()
    result.dims[:] = dims
    return result
