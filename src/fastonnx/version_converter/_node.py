"""Converts one node on its own, for running an old operator as newer ones."""

from collections.abc import Sequence

from fastonnx._graph import describe_node
from fastonnx._proto import FunctionProto, NodeProto, OperatorSetIdProto
from fastonnx.shape_inference import UNTYPED, Type, with_input_names
from fastonnx.version_converter._errors import ConvertError, Refusal
from fastonnx.version_converter._sketch import Situation, Sketch


def convert_node(node: NodeProto, source: int, target: int, inputs: Sequence[Type] = ()) -> FunctionProto:
    """A function of opset `target` that computes what the node does in opset `source`. Subgraphs are left as they are.

    It has a parameter for each of the node's inputs and outputs, and no attributes. It is right for inputs of the given
    types and contents, which by default are unknown. Raises ConvertError.
    """
    known = (*inputs, *[UNTYPED] * len(node.input))[: len(node.input)]
    situation = Situation(known, (UNTYPED,) * len(node.output), tuple(map(bool, node.output)))
    try:
        sketch = Sketch(node, source, target, (), lambda: situation)
        if target < source:
            sketch.check_types(situation)
    except Refusal as refusal:
        reason = with_input_names(str(refusal), tuple(node.input))
        raise ConvertError(f"cannot convert {describe_node(node)} to opset {target}: {reason}") from None
    return FunctionProto(
        name=node.op_type,
        input=[value.name if value else "" for value in sketch.inputs],
        output=[value.name if value else "" for value in sketch.results],
        node=sketch.nodes(),
        opset_import=[OperatorSetIdProto(version=target)],
    )
