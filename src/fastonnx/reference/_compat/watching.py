"""The observers behind `verbose` and `check_shape_annotations`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastonnx._graph import printable
from fastonnx._proto import GraphProto, TypeProto
from fastonnx.graph import Graph, Value, decoded
from fastonnx.reference._engine.observing import NodeRun
from fastonnx.reference.shape_annotation_checker import SymbolBindings, check_value_against_type

_ELEMENTS_SHOWN = 5


class Log:
    def __init__(self, level: int, given: Mapping[Value, Any]) -> None:
        self._level = level
        for value, array in given.items():
            self._show(" +I", value, array)

    def __call__(self, run: NodeRun) -> None:
        node, indent = run.node, "  " * len(run.path)
        inputs, outputs = [
            ", ".join(each.name if each else "" for each in side) for side in (node.inputs, node.outputs)
        ]
        print(printable(f"{indent}{node.op_type}({inputs}) -> {outputs}"))
        for value, array in zip(node.outputs, run.outputs, strict=True):
            if value is not None:
                self._show(f"{indent} +", value, array)

    def _show(self, mark: str, value: Value, array: Any) -> None:
        if self._level > 2:
            print(printable(f"{mark} {value.name}: {self._summary(array)}"))

    def _summary(self, array: Any) -> str:
        if isinstance(array, list):
            return f"[{', '.join(map(self._summary, array))}]"
        if not isinstance(array, np.ndarray):
            return str(array)
        if self._level == 3 and array.size and array.dtype.kind not in "Oc":
            return f"{array.dtype}:{array.shape} in [{array.min()}, {array.max()}]"
        return f"{array.dtype}:{array.shape}:{array.flat[:_ELEMENTS_SHOWN].tolist()}" + "..." * (
            array.size > _ELEMENTS_SHOWN
        )


class AnnotationCheck:
    def __init__(self, bindings: SymbolBindings, given: Mapping[Value, Any]) -> None:
        self._bindings = bindings
        self._declared: dict[Graph, dict[str, list[TypeProto]]] = {}
        for value, array in given.items():
            self._check(value, array)

    def __call__(self, run: NodeRun) -> None:
        """Inputs are checked too, since no node makes those of a subgraph."""
        for values, arrays in ((run.node.inputs, run.inputs), (run.node.outputs, run.outputs)):
            for value, array in zip(values, arrays, strict=True):
                if value is not None:
                    self._check(value, array)

    def _check(self, value: Value, array: Any) -> None:
        graph = value.graph
        if graph not in self._declared:
            message = graph.message
            self._declared[graph] = {}
            for info in (
                *message.value_info,
                *((*message.input, *message.output) if isinstance(message, GraphProto) else ()),
            ):
                self._declared[graph].setdefault(decoded(info.name), []).append(info.type)
        for declared in self._declared[graph].get(value.name, ()):
            check_value_against_type(declared, array, self._bindings, value.name)
