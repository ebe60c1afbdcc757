"""`inliner` on serialised models."""

from collections.abc import Sequence

from fastonnx import inliner
from fastonnx._proto import ModelProto

__all__ = ["inline_local_functions", "inline_selected_functions", "inline_selected_functions2"]


def inline_local_functions(model: bytes, convert_version: bool, /) -> bytes:
    return inliner.inline_local_functions(ModelProto.FromString(model), convert_version).SerializeToString()


def inline_selected_functions(model: bytes, function_ids: Sequence[tuple[str, str]], exclude: bool, /) -> bytes:
    return inliner.inline_selected_functions(ModelProto.FromString(model), [*function_ids], exclude).SerializeToString()


def inline_selected_functions2(model: bytes, function_ids: Sequence[tuple[str, str]], exclude: bool, /) -> bytes:
    """Also inlines the operators that the specification defines by a function."""
    parsed = ModelProto.FromString(model)
    inlined = inliner.inline_selected_functions(parsed, [*function_ids], exclude, inline_schema_functions=True)
    return inlined.SerializeToString()
