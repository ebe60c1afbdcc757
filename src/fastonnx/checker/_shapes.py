"""The full check: the contradictions that shape inference finds, as problems."""

from __future__ import annotations

from fastonnx._graph import call_key, describe_node, function_key
from fastonnx.checker._problems import MessagePath, error
from fastonnx.checker._run import Run
from fastonnx.shape_inference import Fault, infer


def check_shapes(run: Run, model: MessagePath) -> None:
    positions = {function_key(function): position for position, function in enumerate(model.message.functions)}
    for fault in infer(model.message, check_type=True, read_external_data=run.data_files).faults:
        place, is_exact = _follow(model, fault, positions)
        message = f"{fault.cause}; inputs: {fault.inputs}" if fault.inputs else fault.cause
        if not is_exact and fault.node is not None:
            message = f"inside it, {describe_node(fault.node)}: {message}"
        run.report(place, error(fault.code, message))


def _follow(model: MessagePath, fault: Fault, functions: dict[tuple[str, str, str], int]) -> tuple[MessagePath, bool]:
    """The fault's place, or else the node from which its path leaves the model, as into an operator's own body."""
    place = model.child("graph")
    for step in fault.path:
        if isinstance(step, int):
            place = place.child("node", step)
        elif step:
            names = [attribute.name if attribute.HasField("g") else None for attribute in place.message.attribute]
            if step not in names:
                return place, False
            place = place.child("attribute", names.index(step)).child("g")
        elif (position := functions.get(call_key(place.message))) is not None:
            place = model.child("functions", position).called_from(place)
        else:
            return place, False
    return place, True
