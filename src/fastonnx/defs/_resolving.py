"""Whether the name of a node's operator stands for a schema or for a local function."""

from collections.abc import Mapping
from typing import TypeVar

from fastonnx._graph import FunctionKey, FunctionTable, opset_versions
from fastonnx._proto import ModelProto
from fastonnx.defs._registry import find_schema

_Function = TypeVar("_Function")


def called_function(key: FunctionKey, opset: int, functions: Mapping[FunctionKey, _Function]) -> _Function | None:
    """The function that a node calls under this opset of its domain. A schema wins over one, as in ONNX Runtime."""
    function = functions.get(key)
    return function if function is not None and find_schema(key[1], opset, key[0]) is None else None


def callable_functions(model: ModelProto) -> FunctionTable:
    """The model's functions, but for those that no node can call."""
    table, opsets = FunctionTable(model.functions), opset_versions(model)
    return FunctionTable(filter(None, [called_function(key, opsets.get(key[0], 0), table) for key in table]))
