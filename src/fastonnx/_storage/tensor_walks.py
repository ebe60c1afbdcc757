"""A model's tensors in onnx's order. Like onnx, these leave out the sparse tensors and the training graphs."""

from collections.abc import Iterator

from fastonnx._proto import AttributeProto, FunctionProto, GraphProto, ModelProto, TensorProto, find_messages


def all_tensors(onnx_model_proto: ModelProto) -> Iterator[TensorProto]:
    yield from initializer_tensors(onnx_model_proto)
    yield from attribute_tensors(onnx_model_proto)


def initializer_tensors(onnx_model_proto: ModelProto) -> Iterator[TensorProto]:
    yield from onnx_model_proto.graph.initializer
    for body in _bodies(onnx_model_proto):
        for graph in find_messages(body, GraphProto, having="initializer"):
            yield from graph.initializer


def attribute_tensors(onnx_model_proto: ModelProto) -> Iterator[TensorProto]:
    for body in _bodies(onnx_model_proto):
        for attribute in find_messages(body, AttributeProto, having="t"):
            yield attribute.t
        for attribute in find_messages(body, AttributeProto, having="tensors"):
            yield from attribute.tensors


def _bodies(model: ModelProto) -> list[GraphProto | FunctionProto]:
    return [model.graph, *model.functions]
