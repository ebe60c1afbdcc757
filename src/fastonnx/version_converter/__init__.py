"""Moving a model to another opset of the default domain."""

from fastonnx.version_converter import C
from fastonnx.version_converter._errors import ConvertError
from fastonnx.version_converter._model import convert_version
from fastonnx.version_converter._node import convert_node as convert_node

__all__ = ["C", "ConvertError", "convert_version"]
