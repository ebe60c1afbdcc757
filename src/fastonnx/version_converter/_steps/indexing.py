"""Operators that select, scatter, pad or reshape."""

from collections.abc import Sequence

from fastonnx._values import PLAIN_CONSTANTS, plain_tensor
from fastonnx.shape_inference import UNKNOWN
from fastonnx.version_converter._draft import Draft, as_float32, typed_tensor
from fastonnx.version_converter._errors import Refusal, require
from fastonnx.version_converter._signatures import shown_value
from fastonnx.version_converter._steps.axes import axis_from_front, from_front
from fastonnx.version_converter._steps.registry import downgrade, upgrade

INT64_MAX = 2**63 - 1
_NEWER_CHOICES = {
    ("Pad", 19): ("mode", ("wrap",)),
    ("Resize", 19): ("coordinate_transformation_mode", ("half_pixel_symmetric",)),
    ("ScatterElements", 18): ("reduction", ("max", "min")),
    ("ScatterElements", 29): ("reduction", ("mean",)),
    ("ScatterND", 18): ("reduction", ("max", "min")),
    ("ScatterND", 29): ("reduction", ("mean",)),
}


@downgrade(18, "ScatterElements", "ScatterND")
@downgrade(19, "Pad", "Resize")
@downgrade(29, "ScatterElements", "ScatterND")
def refuse_newer_choices(node: Draft) -> None:
    since = node.next_opset + 1
    name, choices = _NEWER_CHOICES[node.op_type, since]
    value = node.get(name)
    require(value not in choices, f"the attribute {name} = {shown_value(value)} needs opset {since}")


@downgrade(12, "Constant")
def value_to_tensor(node: Draft) -> None:
    for name in [name for name in node.attributes if name in PLAIN_CONSTANTS]:
        attribute = node.attributes[name]
        node.pop(name)  # It refuses a reference.
        node.set(value=plain_tensor(attribute, attribute.type))


@upgrade(10, "Slice")
def bounds_to_inputs(node: Draft) -> None:
    for index, name in enumerate(("starts", "ends", "axes"), 1):
        node.attribute_to_input(name, index)


@downgrade(10, "Slice")
def bounds_to_attributes(node: Draft) -> None:
    require(not node.input(4) or set(node.contents(4)) <= {1}, "steps other than 1 need opset 10")
    for index, name in enumerate(("starts", "ends", "axes"), 1):
        node.input_to_attribute(index, name)
    del node.inputs[1:]


@downgrade(11, "Slice")
def sliced_axes_from_front(node: Draft) -> None:
    axes = node.known_contents(3) or ()
    if any(axis < 0 for axis in axes):
        node.set_input(3, node.writer().constant(from_front(axes, node.rank()), node.tensor(3).elem_type, "axes"))


@downgrade(11, "Gather")
def indices_from_front(node: Draft) -> None:
    """Indices that are not known here are taken to be in the older range already."""
    indices, known = node.known_contents(1) or (), node.tensor(1)
    if all(index >= 0 for index in indices):
        return
    size = node.tensor().dims and node.tensor().shape[from_front([node.get("axis")], node.rank())[0]]
    if not isinstance(size, int):
        raise Refusal("negative indices need opset 11, and the size of the axis is not known")
    tensor = typed_tensor([index + size if index < 0 else index for index in indices], known.elem_type)
    tensor.dims[:] = [int(str(dim)) for dim in known.shape]
    node.set_input(1, node.writer().constant(tensor, hint="indices"))


@upgrade(11, "Scatter")
def scatter_elements(node: Draft) -> None:
    node.op_type = "ScatterElements"


@downgrade(11, "ScatterElements")
def scatter(node: Draft) -> None:
    indices_from_front(node)
    node.op_type = "Scatter"


@downgrade(11, "OneHot")
def one_hot_from_front(node: Draft) -> None:
    require(all(index >= 0 for index in node.known_contents(0) or ()), "negative indices need opset 11")
    if (axis := node.get("axis")) < -1:
        node.set(axis=from_front([axis], node.rank() + 1)[0])


@upgrade(10, "TopK")
def k_to_input(node: Draft) -> None:
    node.set_input(1, node.writer().constant([node.pop("k")], hint="k"))


@downgrade(10, "TopK")
def k_to_attribute(node: Draft) -> None:
    node.set(k=node.scalar(1))
    del node.inputs[1:]


@downgrade(11, "TopK")
def always_sorted(node: Draft) -> None:
    node.drop("sorted")  # Unsorted means in any order.
    if node.get("axis") != -1:
        axis_from_front(node)


@upgrade(11, "Pad")
def pads_to_inputs(node: Draft) -> None:
    node.attribute_to_input("pads", 1)
    if not node.is_reference("value") and node.get("value") == 0:
        node.drop("value")
    node.attribute_to_input("value", 2, like_input=True)


@downgrade(11, "Pad")
def pads_to_attributes(node: Draft) -> None:
    node.input_to_attribute(1, "pads")
    if node.input(2) and node.get("mode") == "constant":
        node.set(value=float_attribute(node, 2))
    del node.inputs[1:]


def float_attribute(node: Draft, index: int) -> float:
    """A constant input as the value of an attribute, which has only 32 bits."""
    value = node.scalar(index)
    require(as_float32(value) == value, f"{node.describe(index)} is {value}, which a float attribute cannot hold")
    return float(value)


@downgrade(18, "Pad")
def pad_every_axis(node: Draft) -> None:
    if node.input(3):
        node.set_input(
            1, node.writer().constant(for_every_axis(node, 1, node.contents(3), [0] * 2 * node.rank()), hint="pads")
        )
        del node.inputs[3:]


def for_every_axis(node: Draft, index: int, axes: tuple[int, ...], neutral: Sequence[object]) -> list[float]:
    """A constant input has one or two runs of values for `axes`. This puts them over the `neutral` ones for all."""
    rank, values, spread = node.rank(), node.contents(index), list(neutral)
    places = [start + axis for start in range(0, len(neutral), rank or 1) for axis in from_front(axes, rank)]
    require(len(values) == len(places), f"{node.describe(index)} has {len(values)} elements, not {len(places)}")
    for place, value in zip(places, values, strict=True):
        spread[place] = value
    numbers = [value for value in spread if isinstance(value, int | float)]
    require(len(numbers) == len(spread), "the sizes of the axes that it does not list are not constant")
    return numbers


@downgrade(14, "Reshape")
def zero_copies_a_size(node: Draft) -> None:
    """`allowzero` makes no difference if a size can be zero only where the input's is too."""
    if not node.pop("allowzero"):
        return
    sizes, dims = node.tensor(1).value, node.tensor().dims or ()
    harmless = sizes is not None and all(
        (isinstance(size, int) and size != 0) or (size is not UNKNOWN and dims[axis : axis + 1] == (size,))
        for axis, size in enumerate(sizes)
    )
    require(harmless, f"the attribute allowzero = 1 needs opset 14, since {node.describe(1)} may hold a zero")


@downgrade(15, "Shape")
def slice_the_shape(node: Draft) -> None:
    start, end = node.pop("start"), node.pop("end")
    op = node.writer()
    if start or end is not None:
        node.then(lambda y: op.Slice(y, [start], [INT64_MAX if end is None else end]))
