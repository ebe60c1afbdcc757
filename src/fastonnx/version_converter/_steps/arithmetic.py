"""Element-wise operators and products."""

from functools import partial
from math import inf

from fastonnx._element_types import BOOL, DOUBLE, ELEMENT_TYPES, FLOAT
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._steps.indexing import float_attribute
from fastonnx.version_converter._steps.registry import downgrade, upgrade


def _input_kind(node: Draft) -> str:
    element = ELEMENT_TYPES.get(node.tensor().elem_type)
    return "undefined" if element is None else element.kind


@downgrade(8, "Max", "Mean", "Min", "Sum")
def refuse_broadcasting(node: Draft) -> None:
    shapes = {node.tensor(index).dims for index in range(len(node.inputs))}
    require(len(shapes - {None}) <= 1, "its inputs are not known to have one shape, and broadcasting needs opset 8")


@upgrade(11, "Clip")
def limits_to_inputs(node: Draft) -> None:
    for index, name in enumerate(("min", "max"), 1):
        # The defaults were those of float, and are now those of the element type.
        if name not in node.attributes and node.tensor().elem_type != FLOAT.number:
            node.set(**{name: node.get(name)})
        node.attribute_to_input(name, index, like_input=True)


@downgrade(11, "Clip")
def limits_to_attributes(node: Draft) -> None:
    for index, name, unlimited in ((1, "min", -inf), (2, "max", inf)):
        if node.input(index):
            node.set(**{name: float_attribute(node, index)})
        elif node.tensor().elem_type == DOUBLE.number:
            node.set(**{name: unlimited})
    if node.input(1) and node.input(2) and node.get("min") > node.get("max"):
        node.set(min=node.get("max"))  # The upper limit wins, which only the newer versions say.
    del node.inputs[1:]


@upgrade(13, "Erf")
@upgrade(28, "ReduceLogSum", "ReduceLogSumExp")
def integers_through_floats(node: Draft) -> None:
    """These no longer take integers."""
    if _input_kind(node) in ("int", "uint"):
        node.cast_output_like_input(0)
        node.set_input(0, node.writer().Cast(node.inputs[0], to=(FLOAT if node.op_type == "Erf" else DOUBLE).number))


@downgrade(28, "Mod")
def refuse_floored_floats(node: Draft) -> None:
    require(node.get("fmod") or _input_kind(node) != "float", "fmod = 0 on floats needs opset 28")


@downgrade(19, "Cast", "CastLike")
@downgrade(24, "Cast", "CastLike")
@downgrade(27, "Range")
def drop_options_of_newer_types(node: Draft) -> None:
    """Each applies only to element types that came with it, and the check of types refuses those."""
    node.drop({19: "saturate", 24: "round_mode", 27: "stash_type"}[node.next_opset + 1])


@downgrade(11, "Gemm")
def add_zero(node: Draft) -> None:
    if not node.input(2):
        node.set_input(2, node.scalar_like_input("zero", 0))
        node.drop("beta")


@downgrade(29, "Gemm")
def refuse_batches(node: Draft) -> None:
    dims = node.tensor().dims
    require(dims is None or len(dims) == 2, f"{node.describe(0)} must be a matrix before opset 29")


@downgrade(24, "Attention")
def refuse_short_masks(node: Draft) -> None:
    mask, keys, past = (node.tensor(index).dims for index in (3, 1, 4))
    if mask and keys and len(keys) > 1 and (not node.input(4) or (past and len(past) > 1)):
        missing = keys[-2] + (past[-2] if past else 0) - mask[-1]
        is_short = isinstance(missing, int) and missing > 0 and mask[-1] != 1
        require(not is_short, "a mask that is shorter than the keys needs opset 24")


@upgrade(10, "Dropout")
def mask_from_bool(node: Draft) -> None:
    if not node.is_read(1):
        del node.outputs[1:]
    elif node.can_cast_like_input:
        node.cast_output_like_input(1)
    else:
        op, one, zero = node.writer(), node.scalar_like_input("one", 1), node.scalar_like_input("zero", 0)
        node.then(lambda mask: op.Where(mask, one, zero), output=1)


@downgrade(10, "Dropout")
def mask_to_bool(node: Draft) -> None:
    if node.is_read(1):
        node.then(partial(node.writer().Cast, to=BOOL.number), output=1)
    else:
        del node.outputs[1:]


@upgrade(12, "Dropout")
def ratio_to_input(node: Draft) -> None:
    node.attribute_to_input("ratio", 1)


@downgrade(12, "Dropout")
def ratio_to_attribute(node: Draft) -> None:
    """Outside training the ratio and the seed have no effect."""
    require(not node.input(2) or not node.scalar(2), "training_mode needs opset 12")
    require(not node.is_read(1), "the mask has no defined value outside training before opset 12")
    if node.known_contents(1):
        node.set(ratio=float(node.scalar(1)))
    node.drop("seed")
    del node.inputs[1:]
