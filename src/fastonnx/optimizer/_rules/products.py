"""Normalisations, scales, biases and padding that join a convolution or a matrix product."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import DOUBLE, FLOAT, FLOAT16
from fastonnx.graph import Node, NodeWriter, Value
from fastonnx.optimizer._facts import (
    integers,
    is_plain,
    made_by,
    never_empty,
    parameter,
    permutation,
    private_producer,
    same_dims,
    since,
)
from fastonnx.optimizer._rules.reshaping import covers
from fastonnx.optimizer._sensitivity import sign_of_zero_matters
from fastonnx.optimizer._tensors import changed, contents, may_change
from fastonnx.rewrite import Replacement, node_rule

_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_FLOATS = (FLOAT.number, DOUBLE.number, FLOAT16.number)
_OPTIONAL_BIAS_SINCE = 11


def _follows_a_layer(node: Node) -> bool:
    return any(made_by(value, *_LAYERS) for value in node.inputs[:2])


@node_rule("BatchNormalization", condition=_follows_a_layer)
def batch_normalization(op: NodeWriter, node: Node) -> Replacement:
    """A BatchNormalization joins the Conv, ConvTranspose or Gemm before it."""
    layer, attributes = private_producer(node, 0, "Conv", "ConvTranspose", "Gemm"), node.attributes
    if layer is None or any(node.outputs[1:]) or attributes.get("training_mode") or not attributes.get("spatial", 1):
        return None
    if not all(value is not None and value.tensor is not None and value.rank == 1 for value in node.inputs[1:]):
        return None
    gain, shift, mean, variance = (contents(value).astype(np.float64) for value in node.inputs[1:] if value)
    if not gain.shape == shift.shape == mean.shape == variance.shape:
        return None
    with np.errstate(all="ignore"):
        scale = gain / np.sqrt(variance + attributes["epsilon"])
    return _joined(op, layer, scale, shift - mean * scale)


@node_rule("Add", "Sub", "Mul", "Div", condition=_follows_a_layer)
def scale_or_shift(op: NodeWriter, node: Node) -> Replacement:
    """A constant factor or term for each channel joins the Conv, ConvTranspose, Gemm or MatMul before it."""
    for slot in (0, 1) if node.traits.commutative else (0,):
        layer, constant = private_producer(node, slot, *_LAYERS), node.required_input(1 - slot)
        if layer is None or constant.tensor is None or (layer.op == "MatMul" and node.op in ("Add", "Sub")):
            continue
        numbers = _for_each_channel(constant, layer)
        if numbers is None or (
            node.op in ("Mul", "Div") and numbers.min(initial=1) <= 0 and sign_of_zero_matters(node.output)
        ):
            continue
        with np.errstate(all="ignore"):
            terms = {"Add": (None, numbers), "Sub": (None, -numbers), "Mul": (numbers, None)}
            return _joined(op, layer, *terms.get(node.op, (1 / numbers, None)))
    return None


def _channel_count(layer: Node) -> int | None:
    weight = layer.input(1)
    dims = None if weight is None else weight.shape
    if dims is None or len(dims) < 2 or (layer.op in ("Gemm", "MatMul") and len(dims) != 2):
        return None
    if layer.op == "ConvTranspose":
        count = dims[1] * layer.attributes["group"]
    else:
        count = dims[0 if layer.op == "Conv" or layer.attributes.get("transB") else 1]
    return count if isinstance(count, int) else None


def _for_each_channel(constant: Value, layer: Node) -> NDArray[Any] | None:
    """The constant as a vector, if it varies along the channels alone and adds no axis."""
    count, dims, rank = _channel_count(layer), constant.shape, layer.output.rank
    if count is None or dims is None or rank is None or len(dims) > rank:
        return None
    channels = rank - 1 if layer.op == "MatMul" else 1
    aligned = [1] * (rank - len(dims)) + list(dims)
    if any(dim != 1 and (axis != channels or dim != count) for axis, dim in enumerate(aligned)):
        return None
    return np.broadcast_to(contents(constant).astype(np.float64).ravel(), count)


def _joined(op: NodeWriter, layer: Node, scale: NDArray[Any] | None, shift: NDArray[Any] | None) -> Value | None:
    """The layer with `scale * output + shift` as its output, if no weight overflows or vanishes by that."""
    count, (x, weight, bias) = _channel_count(layer), map(layer.input, range(3))
    if not is_plain(layer) or weight is None or weight.elem_type not in _FLOATS or count is None:
        return None
    if any(each is not None and (each.shape != (count,) or not np.isfinite(each).all()) for each in (scale, shift)):
        return None
    if (scale is not None and not may_change(weight, layer)) or (bias is not None and not may_change(bias, layer)):
        return None
    attributes = layer.given_attributes
    terms = np.zeros(count) if bias is None else contents(bias).astype(np.float64) * attributes.pop("beta", 1)
    if terms.shape[-1:] not in ((), (1,), (count,)) or terms.size > count:
        return None
    terms = (terms if scale is None else terms * scale) + (0 if shift is None else shift)
    new_weight = None if scale is None else _scaled(layer, contents(weight), scale)
    with np.errstate(all="ignore"):
        new_bias = terms.astype(weight.dtype)
    if (scale is not None and new_weight is None) or not np.isfinite(new_bias).all():
        return None
    attributes.pop("beta", None)
    inputs = [x, weight if new_weight is None else changed(op, weight, new_weight, "")]
    if bias is not None or shift is not None:
        inputs.append(changed(op, bias, new_bias, f"{weight.name}_bias"))
    made: Value = op.call(layer.op, *inputs, **attributes)
    assert made.producer is not None
    made.producer.take_description(layer)
    return made


def _scaled(layer: Node, weight: NDArray[Any], scale: NDArray[Any]) -> NDArray[Any] | None:
    if layer.op == "ConvTranspose":  # Its weight is [inputs, outputs of a group, ...].
        groups = layer.attributes["group"]
        factors = np.repeat(scale.reshape(groups, -1), len(weight) // groups, axis=0)
    else:
        factors = scale[:, None] if layer.op == "Conv" or layer.attributes.get("transB") else scale[None]
    factors = factors.reshape(factors.shape + (1,) * (weight.ndim - 2))
    with np.errstate(all="ignore"):
        result = (weight * factors.astype(np.promote_types(weight.dtype, np.float32))).astype(weight.dtype, copy=False)
    # Float16 loses digits below its normal range.
    largest = np.abs(weight).max(initial=0) * np.abs(scale).min(initial=1)
    vanishes = weight.dtype == np.float16 and largest < 2**-10
    return result if np.isfinite(result).all() and not vanishes else None


@node_rule("Conv", "AveragePool", condition=lambda node: made_by(node.input(0), "Pad"))
def padding_into_window(op: NodeWriter, node: Node) -> Replacement:
    """Zeros that a Pad puts around an image become the padding of the Conv or AveragePool after it."""
    pad, attributes = made_by(node.input(0), "Pad"), node.attributes
    if pad is None or not is_plain(pad) or pad.attributes["mode"] != "constant" or parameter(pad, "axes") is not None:
        return None
    fill = parameter(pad, "constant_value") or parameter(pad, "value") or 0
    pads = integers(pad, "pads")
    if fill not in (0, (0,)) or pads is None or len(pads) < 6 or len(pads) % 2 or min(pads) < 0:
        return None
    rank = len(pads) // 2
    added, own = (*pads[2:rank], *pads[rank + 2 :]), attributes.get("pads") or (0,) * (2 * rank - 4)
    if any((*pads[:2], *pads[rank : rank + 2])) or attributes["auto_pad"] != "NOTSET" or len(own) != len(added):
        return None
    total = [first + second for first, second in zip(own, added, strict=True)]
    changes: dict[str, Any] = {"pads": total}
    if node.op == "AveragePool":
        kernel, dims = attributes.get("kernel_shape", ()), pad.required_input(0).shape
        fits = len(kernel) * 2 == len(total) and all(each < size for each, size in zip(total, kernel * 2, strict=True))
        if not fits or attributes.get("ceil_mode") or (any(own) and not attributes["count_include_pad"]):
            return None
        if dims is None or not never_empty(dims[2:]):  # An empty image can be pooled only once it is padded.
            return None
        changes["count_include_pad"] = 1
    return op.call(node.op, pad.inputs[0], *node.inputs[1:], **node.given_attributes | changes)


@node_rule("Add", condition=lambda node: any(made_by(value, "MatMul") for value in node.inputs))
def gemm(op: NodeWriter, node: Node) -> Replacement:
    """A MatMul of two matrices and the Add after it become a Gemm."""
    for slot in (0, 1):
        product, bias = private_producer(node, slot, "MatMul"), node.required_input(1 - slot)
        if product is not None and is_plain(product) and product.output.elem_type in _FLOATS:
            a, b = product.required_input(0), product.required_input(1)
            if a.rank == b.rank == 2 and covers([product.output.shape], bias.shape):
                return op.Gemm(a, b, bias) if bias is not product.output else None
    return None


def _reads_a_transpose(node: Node) -> bool:
    return any(made_by(value, "Transpose") for value in node.inputs[:2])


@node_rule("Gemm", "MatMul", condition=_reads_a_transpose, opsets=since(_OPTIONAL_BIAS_SINCE))
def transpose_into_gemm(op: NodeWriter, node: Node) -> Replacement:
    """A Transpose of a matrix becomes an attribute of the product that reads it."""
    inputs = list(node.inputs)
    if node.output.elem_type not in _FLOATS or any(value is None or value.rank != 2 for value in inputs[:2]):
        return None
    for slot, name in enumerate(("transA", "transB")):
        turn = made_by(inputs[slot], "Transpose")
        if turn is not None and is_plain(turn) and permutation(turn) == [1, 0]:
            inputs[slot] = turn.inputs[0]
            return op.Gemm(*inputs, **node.given_attributes | {name: int(not node.attributes.get(name))})
    return None


@node_rule("Reshape", condition=lambda node: private_producer(node, 0, "Gemm"))
def flattened_gemm(op: NodeWriter, node: Node) -> Replacement:
    """A Gemm between a Reshape to a matrix and one back becomes a MatMul and an Add."""
    layer = private_producer(node, 0, "Gemm")
    flatten = layer and private_producer(layer, 0, "Reshape", "Flatten")
    if layer is None or flatten is None or not is_plain(layer):
        return None
    x, weight, bias = flatten.required_input(0), layer.required_input(1), layer.input(2)
    is_simple = all(layer.attributes[name] == value for name, value in layer.operator.defaults.items())
    if not is_simple or not x.shape or weight.shape is None or (bias is not None and bias.rank not in (0, 1)):
        return None
    fits = same_dims(node.output.shape, [*x.shape[:-1], weight.shape[-1]]) and x.shape[-1] == weight.shape[0]
    if not fits or len(x.shape) < 3:
        return None
    product = op.MatMul(x, weight)
    product.producer.take_description(layer)
    return product if bias is None else op.Add(product, bias)
