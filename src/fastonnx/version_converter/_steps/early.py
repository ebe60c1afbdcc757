"""The changes up to opset 7, other than broadcasting: mostly attributes that were renamed, retyped or dropped."""

from math import inf

from fastonnx._element_types import BOOL, INT64
from fastonnx._proto import TensorProto
from fastonnx.graph import Value
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._signatures import shown_value
from fastonnx.version_converter._steps.arithmetic import mask_from_bool
from fastonnx.version_converter._steps.axes import from_front
from fastonnx.version_converter._steps.normalization import always_spatial, filled_outputs
from fastonnx.version_converter._steps.registry import downgrade, upgrade

_HAD_CONSUMED_INPUTS = """
    Abs Add BatchNormalization Ceil Div Dropout Elu Exp Floor HardSigmoid InstanceNormalization LeakyRelu Log Max Mean
    Min Mul Neg PRelu Reciprocal Relu Sigmoid Sqrt Sub Sum Tanh
"""
_TRAINING_MODE_SINCE = 12
_SPLIT_INPUT_SINCE = 13


@upgrade(6, *_HAD_CONSUMED_INPUTS.split())
def drop_consumed_inputs(node: Draft) -> None:
    node.drop("consumed_inputs")  # It allowed a runtime to work in place.


@downgrade(6, "BatchNormalization")
def list_consumed_inputs(node: Draft) -> None:
    node.set(consumed_inputs=[0, 0, 0, 1, 1])


@upgrade(6, "Selu")
@downgrade(6, "Selu")
def keep_the_defaults(node: Draft) -> None:
    """They got more digits."""
    node.drop("consumed_inputs")
    node.set(**{name: node.get(name) for name in ("alpha", "gamma") if name not in node.attributes})


@upgrade(6, "Clip")
@downgrade(6, "Clip")
def keep_the_limits(node: Draft) -> None:
    """A missing limit was none, and is now the largest float."""
    node.drop("consumed_inputs")
    for name, unlimited in (("min", -inf), ("max", inf)):
        if name not in node.attributes:
            node.set(**{name: node.get(name) or unlimited})


@upgrade(6, "Cast")
def type_by_number(node: Draft) -> None:
    name = node.get("to")
    number = dict(TensorProto.DataType.items()).get(name.upper())
    require(number, f"the attribute to = {shown_value(name)} is no element type")
    node.set(to=number)


@downgrade(6, "Cast")
def type_by_name(node: Draft) -> None:
    number = node.get("to")
    require(number in TensorProto.DataType.values(), f"the attribute to = {number} is no element type")
    node.set(to=TensorProto.DataType.Name(number))


@upgrade(4, "Concat")
def name_the_axis(node: Draft) -> None:
    if "axis" not in node.attributes:
        node.set(axis=1)


@upgrade(5, "Reshape")
def shape_to_input(node: Draft) -> None:
    require("shape" in node.attributes, 'the attribute "shape" is required')
    node.drop("consumed_inputs")
    node.attribute_to_input("shape", 1)


@downgrade(5, "Reshape")
def shape_to_attribute(node: Draft) -> None:
    node.input_to_attribute(1, "shape")


@upgrade(2, "Pad")
def paddings_to_pads(node: Draft) -> None:
    node.set(pads=node.attributes.pop("paddings"))


@downgrade(2, "Pad")
def pads_to_paddings(node: Draft) -> None:
    node.set(paddings=node.attributes.pop("pads"))


@upgrade(2, "GlobalLpPool", "LpPool")
def whole_norm(node: Draft) -> None:
    require(node.op_type == "GlobalLpPool" or node.get("kernel_shape"), 'the attribute "kernel_shape" is required')
    if "p" in node.attributes:
        p = node.get("p")
        require(p.is_integer() and abs(p) < 2**63, f"the attribute p = {p} must be a whole number from opset 2")
        node.set(p=int(p))


@downgrade(2, "GlobalLpPool", "LpPool")
def fractional_norm(node: Draft) -> None:
    if "p" in node.attributes:
        node.set(p=float(node.get("p")))


@upgrade(2, "Split")
def lengths_from_an_input(node: Draft) -> None:
    """The first version took them as an attribute or as an input, which had the element type of the data."""
    if not node.input(1):
        return
    if lengths := _whole_numbers(node, 1):
        node.set(split=lengths)
        del node.inputs[1:]
        return
    require(node.target >= _SPLIT_INPUT_SINCE, f"{node.describe(1)} must be a constant in opsets 2 to 12")
    node.next_opset = _SPLIT_INPUT_SINCE
    node.drop("split")
    node.set_input(1, node.writer().Cast(node.inputs[1], to=INT64.number))


@downgrade(2, "Split")
def keep_the_axis(node: Draft) -> None:
    if "axis" not in node.attributes:
        node.set(axis=0)


def _whole_numbers(node: Draft, index: int) -> list[int]:
    """The contents of an input, or nothing if they are not known."""
    numbers = node.known_contents(index) or ()
    require(all(abs(each) < 2**63 for each in numbers), f"{node.describe(index)} must hold whole numbers")
    return list(map(int, numbers))


@upgrade(6, "Tile")
def repeat_every_axis(node: Draft) -> None:
    """It took one count and one axis."""
    rank, count, axis = node.rank(), _whole_numbers(node, 1), _whole_numbers(node, 2)
    op = node.writer()
    if len(count) == len(axis) == 1:
        [chosen] = from_front(axis, rank)
        repeats = op.constant([count[0] if each == chosen else 1 for each in range(rank)], hint="repeats")
    else:
        counts, axes = (op.Cast(x, to=INT64.number) for x in node.inputs[1:3])
        is_chosen = op.Equal(op.constant(range(rank), hint="axes"), axes, broadcast=1)
        one = op.constant(1, hint="one")
        extra = op.Sub(counts, one, broadcast=1)
        extras = op.Mul(op.Cast(is_chosen, to=INT64.number), extra, broadcast=1)
        repeats = op.Add(extras, one, broadcast=1)
    node.inputs[1:] = [repeats]


@downgrade(6, "Tile")
def repeat_one_axis_at_a_time(node: Draft) -> None:
    def operands(axis: int, count: int) -> tuple[Value, Value]:
        return node.scalar_like_input("tiles", count), node.scalar_like_input("axis", axis)

    *others, last = [(axis, count) for axis, count in enumerate(node.contents(1)) if count != 1] or [(0, 1)]
    x = node.inputs[0]
    for each in others:
        x = node.writer().Tile(x, *operands(*each))
    node.inputs = [x, *operands(*last)]


@upgrade(7, "Upsample")
def scale_every_axis(node: Draft) -> None:
    node.set(scales=[1.0, 1.0, node.pop("height_scale"), node.pop("width_scale")])
    if node.get("mode") == "bilinear":
        node.set(mode="linear")


@downgrade(7, "Upsample")
def scale_an_image(node: Draft) -> None:
    scales = node.pop("scales")
    require(len(scales) == 4 and scales[:2] == (1, 1), "scales other than an image's height and width need opset 7")
    node.set(height_scale=scales[2], width_scale=scales[3])
    if node.get("mode") == "linear":
        node.set(mode="bilinear")


@upgrade(3, "GRU")
def correct_the_direction(node: Draft) -> None:
    if node.get("direction") == "foward":  # The first version's default is spelled so.
        node.drop("direction")


@downgrade(3, "GRU")
def always_return_the_state(node: Draft) -> None:
    node.outputs = [node.outputs[0] if node.outputs else "", filled_outputs(node, 2)[1]]


@upgrade(7, "GRU", "LSTM", "RNN")
def drop_output_sequence(node: Draft) -> None:
    node.drop("output_sequence")


@downgrade(7, "GRU", "LSTM", "RNN")
def ask_for_the_sequence(node: Draft) -> None:
    if any(node.outputs[:1]):
        node.set(output_sequence=1)


def _pop_is_test(node: Draft) -> bool | None:
    """None if the node does not say. The text's default is training, but converters and runtimes never took it so."""
    return bool(node.pop("is_test")) if "is_test" in node.attributes else None


@upgrade(7, "Dropout")
def training_by_request(node: Draft) -> None:
    if _pop_is_test(node) is False and node.get("ratio"):
        require(node.target >= _TRAINING_MODE_SINCE, "is_test = 0 cannot be said in opsets 7 to 11")
        node.next_opset = _TRAINING_MODE_SINCE
        mask_from_bool(node)
        node.attribute_to_input("ratio", 1)
        node.set_input(2, node.writer().constant(1, BOOL.number, "training_mode"))


@downgrade(7, "Dropout")
def not_in_training(node: Draft) -> None:
    node.set(is_test=1)


@upgrade(7, "BatchNormalization")
def training_by_the_outputs(node: Draft) -> None:
    is_test = _pop_is_test(node)
    if is_test:
        require(not any(map(node.is_read, range(1, 5))), "with is_test = 1, only its first output has a value")
        del node.outputs[1:]
    elif is_test is not None:
        node.outputs = filled_outputs(node, 5)
    # With `spatial = 0` the statistics still had one value for each channel, and now have one for each position.
    if not node.get("spatial") and not any(node.outputs[1:]) and len(node.tensor(1).dims or ()) <= 1:
        node.drop("spatial")


@downgrade(7, "BatchNormalization")
def training_by_an_attribute(node: Draft) -> None:
    always_spatial(node)
    if not any(node.outputs[1:]):
        node.set(is_test=1)
