"""`checker.C`: the names of onnx's compiled `checker` module, whose functions take serialised messages."""

from collections.abc import Callable
from typing import Any

from fastonnx import _proto
from fastonnx._errors import ValidationError
from fastonnx.checker import _api
from fastonnx.checker._api import check_model
from fastonnx.checker._contexts import CheckerContext, LexicalScopeContext

__all__ = [
    "CheckerContext",
    "LexicalScopeContext",
    "ValidationError",
    "check_attribute",
    "check_function",
    "check_graph",
    "check_model",
    "check_model_path",
    "check_node",
    "check_sparse_tensor",
    "check_tensor",
    "check_value_info",
]


def _on_bytes(check: Callable[..., None], kind: type[_proto.Message]) -> Callable[..., None]:
    def check_serialised(serialised: bytes, /, *contexts: Any) -> None:
        check(kind.FromString(serialised), *contexts)

    return check_serialised


check_attribute = _on_bytes(_api.check_attribute, _proto.AttributeProto)
check_function = _on_bytes(_api.check_function, _proto.FunctionProto)
check_graph = _on_bytes(_api.check_graph, _proto.GraphProto)
check_model_path = check_model
check_node = _on_bytes(_api.check_node, _proto.NodeProto)
check_sparse_tensor = _on_bytes(_api.check_sparse_tensor, _proto.SparseTensorProto)
check_tensor = _on_bytes(_api.check_tensor, _proto.TensorProto)
check_value_info = _on_bytes(_api.check_value_info, _proto.ValueInfoProto)
