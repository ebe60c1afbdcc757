"""Running a model in ONNX Runtime a part at a time, to see the values inside it without holding them all."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, element_type_of
from fastonnx._graph import FIRST_IR_WITH_DEFAULTS
from fastonnx._limits import MAX_LOCATE_STEP_BYTES
from fastonnx._proto import ModelProto
from fastonnx._symbolic import OptionalOf, Tensor
from fastonnx.compare._onnxruntime import OnnxRuntimeRunner
from fastonnx.compare._runner import NodeObserver, Subject, is_exotic
from fastonnx.compare._sizing import with_input_shapes
from fastonnx.graph import Model, Node, Value, ancestors, clone_nodes, sorted_nodes
from fastonnx.reference import NodeRun
from fastonnx.shape_inference import Shapes, infer

_UNKNOWN_BYTES = MAX_LOCATE_STEP_BYTES // 32


def varies(node: Node, varying: set[Value]) -> bool:
    """Whether it gives an output or reads a varying value. What other nodes make comes from weights alone."""
    return not varying.isdisjoint(node.reads) or any(value is not None and value.is_output for value in node.outputs)


def run_in_parts(subject: Subject, feeds: Mapping[str, Any], observer: NodeObserver, optimize: bool) -> None:
    """Each node that depends on the inputs runs once. What comes from weights alone is made again when needed."""
    graph = subject.graph
    held = {graph.value(name): array for name, array in feeds.items()}
    needed, varying, nodes = set(ancestors(graph.outputs)), set(held), []
    for node in sorted_nodes(graph):
        if node in needed and varies(node, varying):
            nodes.append(node)
            varying.update(filter(None, node.outputs))
    waiting = Counter(value for node in nodes for value in node.reads)
    sizes = {name: array.shape for name, array in feeds.items() if isinstance(array, np.ndarray)}
    shapes = infer(with_input_shapes(subject.message, sizes), constant_defaults=True)
    for step in _steps(nodes, varying, shapes):
        made = [value for node in step for value in node.outputs if value is not None]
        held |= zip(made, _run_part(subject, made, held, optimize), strict=True)
        for node in step:
            inputs, outputs = ([value and held.get(value) for value in each] for each in (node.inputs, node.outputs))
            observer(NodeRun(node, inputs, outputs, 0.0, ()))
            waiting.subtract(node.reads)
        held = {value: array for value, array in held.items() if waiting[value] > 0}


def _steps(nodes: list[Node], varying: set[Value], shapes: Shapes) -> Iterator[list[Node]]:
    """The nodes in runs whose results and weights fit the budget together."""
    step: list[Node] = []
    total = 0
    for node in nodes:
        values = [*filter(None, node.outputs), *(value for value in node.reads if value not in varying)]
        size = sum(_bytes(shapes.get(value.name)) for value in values)
        if step and total + size > MAX_LOCATE_STEP_BYTES:
            yield step
            step, total = [], 0
        step.append(node)
        total += size
    if step:
        yield step


def _bytes(known: object) -> int:
    if isinstance(known, Tensor) and isinstance(known.size, int) and known.elem_type in ELEMENT_TYPES:
        return ELEMENT_TYPES[known.elem_type].byte_size(known.size)
    return _UNKNOWN_BYTES


def _run_part(subject: Subject, wanted: list[Value], held: Mapping[Value, Any], optimize: bool) -> list[Any]:
    whole = subject.message
    version = max(whole.ir_version, FIRST_IR_WITH_DEFAULTS)
    part = Model(ModelProto(ir_version=version, opset_import=whole.opset_import, functions=whole.functions))
    nodes = ancestors(wanted, given=held)
    copies: dict[Value, Value | None] = {}
    feeds = {}
    for value in dict.fromkeys(value for node in nodes for value in node.reads if value in held):
        known = value.type
        array = feeds[value.name] = held[value]
        if isinstance(array, np.ndarray) and not isinstance(known, OptionalOf):
            elem_type = value.elem_type if is_exotic(value.elem_type) else element_type_of(array.dtype).number
            known = Tensor(elem_type, array.shape)
        copies[value] = part.graph.add_input(value.name, known)
    clone_nodes(nodes, part.graph, copies)
    names = [copy.name for copy in map(copies.get, wanted) if copy is not None]
    results: list[Any] = []
    with OnnxRuntimeRunner(Subject(part.to_proto(), f"a part of {subject.label}"), names, optimize) as runner:
        runner.run(feeds, lambda _, array: results.append(array))
    return results
