"""The messages for values other than tensors, under the name of onnx's generated module."""

from fastonnx._proto import MapProto, OptionalProto, SequenceProto

__all__ = ["DESCRIPTOR", "MapProto", "OptionalProto", "SequenceProto"]

DESCRIPTOR = MapProto.DESCRIPTOR.file
