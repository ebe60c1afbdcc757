"""Upsample and Resize, and the other operators that sample an image."""

from fastonnx._element_types import FLOAT, INT64
from fastonnx.graph import Value
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._signatures import shown_value
from fastonnx.version_converter._steps.indexing import INT64_MAX, for_every_axis
from fastonnx.version_converter._steps.registry import downgrade, upgrade

_COORDINATES = "coordinate_transformation_mode"
_COORDINATES_SINCE = 11
# tf_half_pixel_for_nn samples half a pixel further on than half_pixel, and another rounding can make up for that.
_HALF_A_PIXEL_ON = {"floor": "round_prefer_ceil", "round_prefer_floor": "ceil"}
_GRID_MODES = {"bilinear": "linear", "bicubic": "cubic"}


@upgrade(9, "Upsample")
def scales_to_input(node: Draft) -> None:
    node.attribute_to_input("scales", 1)


@downgrade(9, "Upsample")
def scales_to_attribute(node: Draft) -> None:
    node.input_to_attribute(1, "scales")


@upgrade(10, "Upsample")
def upsample_to_resize(node: Draft) -> None:
    node.op_type = "Resize"
    if node.target >= _COORDINATES_SINCE:  # In one go, while it is known that no axis shrinks.
        node.next_opset = _COORDINATES_SINCE
        _with_coordinates(node, "floor")


@downgrade(10, "Resize")
def resize_to_upsample(node: Draft) -> None:
    scales = node.known_contents(1)
    require(scales and min(scales) >= 1, f"{node.describe(1)} may shrink an axis, which needs opset 10")
    node.op_type = "Upsample"


def _with_coordinates(node: Draft, nearest_mode: str | None) -> None:
    node.inputs = [node.inputs[0], node.writer().constant([], FLOAT.number, "roi"), node.inputs[1]]
    node.set(coordinate_transformation_mode="asymmetric", nearest_mode=nearest_mode)


def _old_rounding(scales: tuple[float, ...] | None) -> str | None:
    """Nearest rounded down along axes that grow and up along those that shrink. None if there may be both."""
    if scales is None:
        return None
    if all(scale >= 1 for scale in scales):
        return "floor"
    return "ceil" if all(scale <= 1 for scale in scales) else None


@upgrade(11, "Resize")
def name_the_coordinates(node: Draft) -> None:
    if node.get("mode") != "nearest":
        _with_coordinates(node, None)
        return
    rounding = _old_rounding(node.known_contents(1))
    op = node.writer()
    if rounding is None:
        x, scales = node.inputs[:2]
        one, roi = op.constant(1, FLOAT.number, "one"), op.constant([], FLOAT.number, "roi")
        shrunk = op.Resize(
            x, roi, op.Min(scales, one), coordinate_transformation_mode="asymmetric", nearest_mode="ceil"
        )
        node.inputs = [shrunk, op.Max(scales, one)]
    _with_coordinates(node, rounding or "floor")


@downgrade(11, "Resize")
def imply_the_coordinates(node: Draft) -> None:
    mode, coordinates, rounding = node.get("mode"), node.pop(_COORDINATES), node.pop("nearest_mode")
    require(mode != "cubic", 'the attribute mode = "cubic" needs opset 11')
    require(coordinates == "asymmetric", f"the attribute {_COORDINATES} = {shown_value(coordinates)} needs opset 11")
    require(not node.input(3), "sizes in place of scales need opset 11")
    if mode == "nearest":
        is_implied = rounding == _old_rounding(node.contents(2))
        require(is_implied, f"with these scales, the attribute nearest_mode = {shown_value(rounding)} needs opset 11")
    node.drop("cubic_coeff_a", "exclude_outside", "extrapolation_value")
    node.inputs = [node.inputs[0], node.inputs[2]]


@upgrade(13, "Resize")
def omit_empty_scales(node: Draft) -> None:
    if node.input(3):
        node.set_input(2, None)
    if node.get(_COORDINATES) == "tf_half_pixel_for_nn":
        rounding = _HALF_A_PIXEL_ON.get(node.get("nearest_mode")) if node.get("mode") == "nearest" else None
        if rounding:
            node.set(coordinate_transformation_mode="half_pixel", nearest_mode=rounding)
        else:
            _sample_more_finely(node)


def _sample_more_finely(node: Draft) -> None:
    """`(x + 0.5) / scale` is `(2x + 1) / (2 * scale)`: the odd elements of an asymmetric Resize to twice the size.

    As in ONNX Runtime, an axis whose scale is 1 is left alone. A scale between 0.5 and 1 is multiplied by 4 instead:
    twice the size might round down to the input's, and ONNX Runtime would then only copy the input.
    """
    index = 3 if node.input(3) else 2
    finer, starts, ends, steps = _known_strides(node, index) or _computed_strides(node, index)
    node.set_input(index, finer)
    node.set(coordinate_transformation_mode="asymmetric")
    op = node.writer()
    node.then(lambda y: op.Slice(y, starts, ends, None, steps))


def _known_strides(node: Draft, index: int) -> tuple[Value, Value, Value, Value] | None:
    """The new sizes (input 3) or scales (input 2), and the starts, ends and steps of the Slice."""
    given = node.known_contents(index) or ()
    same = node.tensor().dims if index == 3 else (1,) * len(given)
    if not same or len(same) != len(given) or not all(isinstance(size, int) for size in same):
        return None
    steps = [
        1 if each == unchanged else 4 if 0.5 < each < 1 else 2 for each, unchanged in zip(given, same, strict=True)
    ]
    finer = [each * step for each, step in zip(given, steps, strict=True)]
    op = node.writer()
    return (
        op.constant(finer, (INT64 if index == 3 else FLOAT).number, "finer"),
        op.constant([step // 2 for step in steps], hint="starts"),
        op.constant([-1 if step == 4 else INT64_MAX for step in steps], hint="ends"),
        op.constant(steps, hint="steps"),
    )


def _computed_strides(node: Draft, index: int) -> tuple[Value, Value, Value, Value]:
    op, given = node.writer(), node.inputs[index]
    one, half = op.constant(1, FLOAT.number, "one"), op.constant(0.5, FLOAT.number, "half")
    is_same = op.Equal(given, op.Shape(node.inputs[0]) if index == 3 else one)
    as_floats = op.Cast(given, to=FLOAT.number)
    needs_four = op.And(op.Greater(as_floats, half), op.Less(as_floats, one))
    factors = op.Where(needs_four, op.constant(4, hint="four"), op.constant(2, hint="two"))
    steps = op.Where(is_same, op.constant(1, hint="one"), factors)
    return (
        op.Mul(given, op.Cast(steps, to=(INT64 if index == 3 else FLOAT).number)),
        op.Div(steps, op.constant(2, hint="two")),
        op.Where(needs_four, op.constant(-1, hint="last"), op.constant(INT64_MAX, hint="end")),
        steps,
    )


@downgrade(13, "Resize")
def pass_empty_inputs(node: Draft) -> None:
    for index in (1, 2):
        node.set_input(index, node.input(index) or node.writer().constant([], FLOAT.number, "empty"))


@downgrade(18, "Resize")
def resize_every_axis(node: Draft) -> None:
    if node.get("mode") == "nearest":
        node.drop("antialias")
    if not node.input(3):
        node.drop("keep_aspect_ratio_policy")
    if not (axes := node.pop("axes")):
        return
    rank = node.rank()
    roi = None
    op = node.writer()
    if node.input(1) and node.get(_COORDINATES) == "tf_crop_and_resize":
        roi = op.constant(for_every_axis(node, 1, axes, [0] * rank + [1] * rank), node.tensor(1).elem_type, "roi")
    if node.input(3):
        sizes = for_every_axis(node, 3, axes, [*node.tensor().shape])
        node.inputs[1:] = [roi, None, op.constant(sizes, INT64.number, "sizes")]
    else:
        node.inputs[1:] = [roi, op.constant(for_every_axis(node, 2, axes, [1] * rank), FLOAT.number, "scales")]


@upgrade(16, "RoiAlign")
def keep_the_unshifted_coordinates(node: Draft) -> None:
    node.set(coordinate_transformation_mode="output_half_pixel")


@downgrade(16, "RoiAlign")
def refuse_shifted_coordinates(node: Draft) -> None:
    require(node.pop(_COORDINATES) == "output_half_pixel", f'{_COORDINATES} = "half_pixel" needs opset 16')


@upgrade(20, "GridSample")
def modes_for_any_rank(node: Draft) -> None:
    _rename_mode(node, _GRID_MODES)


@downgrade(20, "GridSample")
def modes_for_images(node: Draft) -> None:
    dims = node.tensor().dims
    require(dims is None or len(dims) == 4, f"{node.describe(0)} must have rank 4 before opset 20")
    _rename_mode(node, {new: old for old, new in _GRID_MODES.items()})


def _rename_mode(node: Draft, names: dict[str, str]) -> None:
    if "mode" in node.attributes and node.get("mode") in names:
        node.set(mode=names[node.get("mode")])
