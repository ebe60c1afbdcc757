"""Writing the chosen precisions into the graphs, with a Cast wherever they change."""

from __future__ import annotations

from collections.abc import Mapping

from fastonnx._element_types import FLOAT, FLOAT16, ElementType
from fastonnx._graph import copy_of, printable
from fastonnx.compress._float16.choosing import Choice
from fastonnx.compress._rounding import Float16Job
from fastonnx.graph import Model, NodeWriter, Value, replace_uses


def write_float16(model: Model, choice: Choice, jobs: Mapping[Value, Float16Job]) -> None:
    """A value is cast at most once, however many nodes read it."""
    interface = [value for value in (*model.graph.inputs, *model.graph.outputs) if value in choice.interface]
    made = [value for node in choice.nodes for value in node.outputs if value and value.elem_type == FLOAT.number]
    halves = dict.fromkeys([*jobs, *made, *(value for value in interface if value.is_input)])
    narrowed: dict[Value, Value] = {}
    for value, job in jobs.items():
        tensor = copy_of(job.weight.tensor)
        for field in ("dims", "float_data", "raw_data", "data_location", "external_data"):
            tensor.ClearField(field)
        tensor.MergeFrom(job.values.tensor(job.weight.shape))
        value.graph.set_initializer(value, tensor)

    for value in halves:
        _widen_for_others(value, choice)
    for node, operands in choice.nodes.items():
        for slot, value in operands.items():
            if value not in halves:
                narrowed[value] = narrowed.get(value) or _cast(value, FLOAT16)
                node.set_input(slot, narrowed[value])
    for value in dict.fromkeys(interface):
        if value not in halves:
            result = narrowed.get(value) or _cast(value, FLOAT16)
            replace_uses(value, result, skip=set(value.readers))
            result.declare_elem_type(FLOAT16.number)


def _widen_for_others(value: Value, choice: Choice) -> None:
    """Whatever still wants float32 of a value that is now float16 gets it. An output keeps its name."""
    others = [
        (node, slot)
        for node, slot in value.uses
        if slot not in choice.nodes.get(node, ()) and node.op not in ("Shape", "Size")
    ]
    is_returned = value.is_output and value not in choice.interface
    if others or is_returned:
        wide = _cast(value, FLOAT)
        for node, slot in others:
            node.set_input(slot, wide)
        if is_returned:
            replace_uses(value, wide, skip=set(value.readers))
    value.declare_elem_type(FLOAT16.number)


def _cast(value: Value, element: ElementType) -> Value:
    graph, name = value.graph, f"{printable(value.name)}_fp{element.bits}"
    op = NodeWriter(graph, before=value.producer.next if value.producer else next(iter(graph), None))
    result: Value = op.Cast(value, to=element.number, outputs=[name])[0]
    return result
