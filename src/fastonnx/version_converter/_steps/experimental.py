"""The experimental operators that the standard withdrew. Runtimes run them in the old opsets only."""

from typing import Any

from fastonnx._element_types import INT64
from fastonnx._graph import quote
from fastonnx._proto import AttributeProto
from fastonnx.graph import Value
from fastonnx.version_converter._draft import Draft, typed_tensor
from fastonnx.version_converter._errors import Refusal, require
from fastonnx.version_converter._steps.indexing import INT64_MAX
from fastonnx.version_converter._steps.registry import replacement


def _take(node: Draft, name: str, kind: int, default: Any = None) -> Any:
    """There is no schema to check an attribute against, or to give its default."""
    if name not in node.attributes:
        require(default is not None, f"the attribute {quote(name)} is required")
        return default
    expected = AttributeProto.AttributeType.Name(kind)
    require(node.attributes[name].type == kind, f"the attribute {quote(name)} must be {expected}")
    return node.pop(name)


def _factor(node: Draft, name: str, default: float | None = None) -> Value:
    return node.scalar_like_input(name, _take(node, name, AttributeProto.FLOAT, default))


def _become(node: Draft, op_type: str, *inputs: Value | None) -> None:
    node.op_type, node.inputs, node.attributes = op_type, list(inputs), {}


@replacement(10, "Affine")
def affine(node: Draft) -> None:
    _become(node, "Add", node.writer().Mul(node.inputs[0], _factor(node, "alpha", 1.0)), _factor(node, "beta", 0.0))


@replacement(10, "Scale")
def scale(node: Draft) -> None:
    _become(node, "Mul", node.inputs[0], _factor(node, "scale", 1.0))


@replacement(10, "ParametricSoftplus", "ScaledTanh")
def scaled_activation(node: Draft) -> None:
    op = node.writer()
    inner = op.Mul(node.inputs[0], _factor(node, "beta"))
    activated = op.call("Tanh" if node.op_type == "ScaledTanh" else "Softplus", inner)
    _become(node, "Mul", activated, _factor(node, "alpha"))


@replacement(10, "ImageScaler")
def scale_and_shift_channels(node: Draft) -> None:
    bias = _take(node, "bias", AttributeProto.FLOATS, ()) or (0.0,)
    op = node.writer()
    if elem_type := node.tensor().elem_type:
        shift = op.constant([[[value]] for value in bias], elem_type, "bias")
    else:
        each = [op.Unsqueeze(node.scalar_like_input("bias", value), axes=[0, 1, 2]) for value in bias]
        shift = op.Concat(*each, axis=0)
    _become(node, "Add", op.Mul(node.inputs[0], _factor(node, "scale", 1.0)), shift)


@replacement(10, "Crop")
def crop(node: Draft) -> None:
    border, size = _take(node, "border", AttributeProto.INTS), _take(node, "scale", AttributeProto.INTS, ())
    require(len(border) == 4 and len(size) in (0, 2), 'the attribute "border" takes 4 numbers, and "scale" 2')
    left, top, right, bottom = border
    ends = [top + size[0], left + size[1]] if size else [-bottom or INT64_MAX, -right or INT64_MAX]
    op = node.writer()
    bounds = op.constant([top, left], hint="starts"), op.constant(ends, hint="ends"), op.constant([2, 3], hint="axes")
    _become(node, "Slice", node.inputs[0], *bounds)


@replacement(10, "DynamicSlice")
def dynamic_slice(node: Draft) -> None:
    node.op_type = "Slice"


@replacement(9, "MeanVarianceNormalization")
def normalize_along_axes(node: Draft) -> None:
    """The standard operator of this name has other attributes."""
    if "axes" in node.attributes:
        return
    axes = [0, 1, 2, 3] if _take(node, "across_channels", AttributeProto.INT, 0) else [0, 2, 3]
    if _take(node, "normalize_variance", AttributeProto.INT, 1):
        node.set(axes=axes)
    else:
        _become(node, "Sub", node.inputs[0], node.writer().ReduceMean(node.inputs[0], axes=axes))


@replacement(9, "ConstantFill")
def constant_fill(node: Draft) -> None:
    """The shape is an attribute, or else the input's shape or contents, followed by `extra_shape`."""
    value, dtype = _take(node, "value", AttributeProto.FLOAT, 0.0), _take(node, "dtype", AttributeProto.INT, 1)
    op = node.writer()
    if not node.input(0):
        shape = op.constant(_take(node, "shape", AttributeProto.INTS, ()), hint="shape")
    elif _take(node, "input_as_shape", AttributeProto.INT, 0):
        shape = op.Cast(node.inputs[0], to=INT64.number)
    else:
        shape = op.Shape(node.inputs[0])
    if extra := _take(node, "extra_shape", AttributeProto.INTS, ()):
        shape = op.Concat(shape, op.constant(extra, hint="extra_shape"), axis=0)
    _become(node, "ConstantOfShape", shape)
    node.set(value=typed_tensor([value], dtype))


@replacement(10, "GivenTensorFill", "GRUUnit")
def refuse(node: Draft) -> None:
    raise Refusal(f"the experimental {node.op_type} was withdrawn in opset 10, and has no standard equivalent")
