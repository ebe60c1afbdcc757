"""`printer` on serialised messages."""

from fastonnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto
from fastonnx.printer import to_text

__all__ = ["function_to_text", "graph_to_text", "model_to_text", "node_to_text"]


def function_to_text(function: bytes, /) -> str:
    return to_text(FunctionProto.FromString(function))


def graph_to_text(graph: bytes, /) -> str:
    return to_text(GraphProto.FromString(graph))


def model_to_text(model: bytes, /) -> str:
    return to_text(ModelProto.FromString(model))


def node_to_text(node: bytes, /) -> str:
    return to_text(NodeProto.FromString(node))
