"""Read, edit, check, understand and shrink ONNX models. `import fastonnx as onnx` runs code written for `onnx`."""

import sys as _sys

from fastonnx._errors import DecodeError as DecodeError
from fastonnx._errors import EncodeError as EncodeError
from fastonnx._proto import *  # noqa: F403
from fastonnx._proto import Message as Message
from fastonnx._proto import UnknownField as UnknownField
from fastonnx._proto import __all__ as _MESSAGES_AND_ENUMS
from fastonnx._version import VERSION as __version__  # noqa: F401

ONNX_ML = True

# Everything beyond the messages is imported when it is first used. __init__.pyi lists the same names for type checkers.
_ONNX_MODULES = (
    "checker",
    "compose",
    "defs",
    "helper",
    "numpy_helper",
    "parser",
    "printer",
    "shape_inference",
    "utils",
    "version_converter",
)
_OTHER_MODULES = (
    "_mapping",
    "analysis",
    "backend",
    "builder",
    "compare",
    "compress",
    "diff",
    "editing",
    "external_data_helper",
    "graph",
    "inliner",
    "model_container",
    "onnx_cpp2py_export",
    "onnx_data_pb",
    "onnx_data_pb2",
    "onnx_ml_pb2",
    "onnx_operators_ml_pb2",
    "onnx_operators_pb",
    "onnx_pb",
    "op_types",
    "reference",
    "optimizer",
    "rewrite",
    "running",
    "serialization",
    "tools",
    "viewer",
)
_ONNX_FUNCTIONS = {
    "convert_model_to_external_data": "external_data_helper",
    "load": "_io",
    "load_external_data_for_model": "external_data_helper",
    "load_from_string": "_io",
    "load_model": "_io",
    "load_model_from_string": "_io",
    "load_tensor": "_io",
    "load_tensor_from_string": "_io",
    "save": "_io",
    "save_model": "_io",
    "save_tensor": "_io",
    "write_external_data_tensors": "external_data_helper",
}
_OWN_FUNCTIONS = {"from_onnx": "_crossing", "install_as_onnx": "as_onnx", "run": "running", "to_onnx": "_crossing"}

# What `from onnx import *` gives under the switch: our own names could hide those of an unchanged program.
_ONNX_NAMES = ["ONNX_ML", *(name for name in _MESSAGES_AND_ENUMS if name[0] != "_"), *_ONNX_MODULES, *_ONNX_FUNCTIONS]
__all__ = [*_ONNX_NAMES, *_OWN_FUNCTIONS, "DecodeError", "EncodeError", "Message", "UnknownField"]


def _module(name: str) -> object:
    __import__(f"fastonnx.{name}")
    return _sys.modules[f"fastonnx.{name}"]


def __getattr__(name: str) -> object:
    if name in _ONNX_MODULES or name in _OTHER_MODULES:
        return _module(name)
    home = _ONNX_FUNCTIONS.get(name) or _OWN_FUNCTIONS.get(name)
    if home is None:
        raise AttributeError(f"module 'fastonnx' has no attribute {name!r}")
    function = globals()[name] = getattr(_module(home), name)
    return function


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_OTHER_MODULES})
