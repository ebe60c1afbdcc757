"""Protobuf's wire format: reading, validating and writing it. Nothing here knows of ONNX.

Compiled modules call each other's functions through the module (`primitives.text_at(...)`) and import classes by
name. Those are the two spellings that Cython turns into C calls and that also run as plain Python.
"""

from fastonnx._wire.buffer import Blob, Buffer
from fastonnx._wire.primitives import COMPILED

__all__ = ["COMPILED", "Blob", "Buffer"]
