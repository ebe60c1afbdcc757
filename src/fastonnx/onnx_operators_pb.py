"""onnx's other name for `onnx_operators_ml_pb2`."""

from fastonnx.onnx_operators_ml_pb2 import *  # noqa: F403
from fastonnx.onnx_operators_ml_pb2 import __all__ as __all__
