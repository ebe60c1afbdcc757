"""QuantizeLinear and DequantizeLinear."""

from fastonnx._element_types import FLOAT, INT8, INT32, UINT8
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._steps.registry import downgrade, upgrade


@downgrade(13, "DequantizeLinear", "QuantizeLinear")
def per_tensor(node: Draft) -> None:
    reason = f"{node.describe(1)} is not known to be one number, and scales along an axis need opset 13"
    require(node.tensor(1).size == 1, reason)
    node.drop("axis")


@upgrade(19, "QuantizeLinear")
def input_like_scale(node: Draft) -> None:
    """In opsets 19 to 22 they have one type, and until then the scale was always a float."""
    if node.tensor().elem_type == INT32.number:
        node.set_input(0, node.writer().Cast(node.inputs[0], to=FLOAT.number))


@downgrade(19, "QuantizeLinear")
def drop_saturate(node: Draft) -> None:
    node.drop("saturate")  # It applies only to the 8-bit floats, which the check of types refuses.


@downgrade(21, "QuantizeLinear")
def type_by_zero_point(node: Draft) -> None:
    wanted = node.get("output_dtype")
    op = node.writer()
    if wanted == INT8.number and not node.input(2):
        zeros = op.constant(0, INT8.number, "zero_point")
        if node.tensor(1).dims != ():
            zeros = op.Expand(zeros, op.Shape(node.inputs[1]))
        node.set_input(2, zeros)
    if node.input(2) or wanted == UINT8.number:
        node.drop("output_dtype")


@downgrade(23, "DequantizeLinear", "QuantizeLinear")
def precision_of_the_scale(node: Draft) -> None:
    name = "precision" if node.op_type == "QuantizeLinear" else "output_dtype"
    if node.get(name) == node.tensor(1).elem_type:
        node.drop(name)
