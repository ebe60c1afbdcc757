"""The lowest precision in a model, and the error that it explains."""

import re

from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT16, INT8, INT16, UINT8, UINT16
from fastonnx._graph import root_bodies, walk_nodes
from fastonnx._proto import ModelProto, TensorProto, find_messages
from fastonnx.compare._results import Tolerance

# docs/compare.md has the measurements behind these.
_MAX_ERRORS = {
    "float32": 1e-4,
    "16-bit integers": 0.03,
    "float16": 0.03,
    "bfloat16": 0.1,
    "8 bits": 0.25,
    "4 bits": 0.4,
}
_MIN_TOP1 = 0.75
_QUANTISED = re.compile(r"uantize|^Q[A-Z]|Integer|NBits|Bnb4")


def tolerance_for(*models: ModelProto) -> Tolerance:
    """What the lowest precision that any of the models stores or computes in can explain."""
    return tolerance_of(max(map(_lowest_precision, models), key=_MAX_ERRORS.__getitem__))


def tolerance_of(precision: str) -> Tolerance:
    min_top1 = _MIN_TOP1 if precision.endswith(" bits") else None
    return Tolerance(_MAX_ERRORS[precision], f"the default for {precision}", min_top1=min_top1)


def _lowest_precision(model: ModelProto) -> str:
    types = {tensor.data_type for tensor in find_messages(model, TensorProto)}
    types |= {value.type.tensor_type.elem_type for value in model.graph.input}
    found, operators = {"float32"}, set()
    for root in root_bodies(model):
        for node in walk_nodes(root):
            operators.add(node.op_type)
            if node.op_type == "Cast":
                types |= {each.i for each in node.attribute if each.name == "to"}
            elif node.op_type in ("MatMulNBits", "MatMulBnb4", "GatherBlockQuantized"):
                bits = next((each.i for each in node.attribute if each.name == "bits"), 4)
                found.add("4 bits" if bits < 8 else "8 bits")
    if any(map(_QUANTISED.search, operators)):
        is_wide = types & {INT16.number, UINT16.number} and not types & {INT8.number, UINT8.number}
        is_paired = operators >= {"BitShift", "BitwiseAnd"}  # Gather takes no int4, so tables hold two to a byte.
        found.add("16-bit integers" if is_wide else "4 bits" if is_paired else "8 bits")
    for element in filter(None, map(ELEMENT_TYPES.get, types)):
        if element in (FLOAT16, BFLOAT16):
            found.add(element.text_name)
        elif element.needs_ml_dtypes:
            found.add("4 bits" if element.bits < 8 else "8 bits")
    return max(found, key=_MAX_ERRORS.__getitem__)
