"""The messages that describe operator sets, under the name of onnx's generated module."""

from fastonnx._proto import OperatorProto, OperatorSetProto

__all__ = ["DESCRIPTOR", "OperatorProto", "OperatorSetProto"]

DESCRIPTOR = OperatorProto.DESCRIPTOR.file
