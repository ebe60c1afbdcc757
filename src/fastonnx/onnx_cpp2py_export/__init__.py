"""The names of onnx's extension module, which tools import. Its functions take and return serialised messages."""

import importlib
from types import ModuleType

from fastonnx import ONNX_ML

_MODULES = ("checker", "defs", "inliner", "parser", "printer", "shape_inference", "version_converter")

__all__ = ["ONNX_ML", *_MODULES]


def __getattr__(name: str) -> ModuleType:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
