"""The messages and enums of a model, under the name of onnx's generated module. Its pickles refer to this one."""

from fastonnx._proto import *  # noqa: F403
from fastonnx._proto import ModelProto as _ModelProto

DESCRIPTOR = _ModelProto.DESCRIPTOR.file

__all__ = ["DESCRIPTOR", *DESCRIPTOR.message_types_by_name, *DESCRIPTOR.enum_types_by_name]
__all__ += [name for enum in DESCRIPTOR.enum_types_by_name.values() for name in enum.values_by_name if name[0] != "_"]
