"""What onnx's extension module offers as `version_converter.C`."""

from fastonnx._proto import ModelProto
from fastonnx.version_converter import _model
from fastonnx.version_converter._errors import ConvertError

__all__ = ["ConvertError", "convert_version"]


def convert_version(model: bytes, target: int, /) -> bytes:
    """`version_converter.convert_version` on a serialised model."""
    return _model.convert_version(ModelProto.FromString(model), target).SerializeToString()
