"""Converts one node on its own, for running an old operator as newer ones."""

from collections.abc import Sequence

from fastonnx._graph import NameSource, describe_node
from fastonnx._proto import FunctionProto, NodeProto, OperatorSetIdProto
from fastonnx.shape_inference import UNTYPED, Type, with_input_names
from fastonnx.version_converter._errors import ConvertError, Refusal
from fastonnx.version_converter._facts import Situation
from fastonnx.version_converter._rewrite import Rewrite, stand_ins


def convert_node(node: NodeProto, source: int, target: int, inputs: Sequence[Type] = ()) -> FunctionProto:
    """A function of opset `target` that computes what the node does in opset `source`. Subgraphs are left as they are.

    It has a parameter for each of the node's inputs and outputs, and no attributes. It is right for inputs of the given
    types and contents, which by default are unknown. Raises ConvertError.
    """
    known = (*inputs, *[UNTYPED] * (len(node.input) - len(inputs)))
    situation = Situation(known, (UNTYPED,) * len(node.output), (True,) * len(node.output))
    formal_inputs, formal_outputs = stand_ins("i", node.input), stand_ins("o", node.output)
    try:
        recipe = Rewrite(node, source, target, (), lambda: situation, NameSource(()).fresh).recipe()
    except Refusal as refusal:
        reason = with_input_names(str(refusal), tuple(node.input))
        raise ConvertError(f"cannot convert {describe_node(node)} to opset {target}: {reason}") from None
    unchanged = NodeProto(op_type=node.op_type, input=formal_inputs, output=formal_outputs, attribute=node.attribute)
    return FunctionProto(
        name=node.op_type,
        input=formal_inputs,
        output=formal_outputs,
        node=recipe.nodes if recipe else [unchanged],
        opset_import=[OperatorSetIdProto(version=target)],
    )
