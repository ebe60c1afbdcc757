"""Read, edit, check, understand and shrink ONNX models. `import fastonnx as onnx` runs code written for `onnx`."""

import importlib as _importlib
import typing as _typing

from fastonnx._errors import DecodeError as DecodeError
from fastonnx._errors import EncodeError as EncodeError
from fastonnx._proto import Message as Message
from fastonnx._proto import UnknownField as UnknownField
from fastonnx._proto._classes import *  # noqa: F403
from fastonnx._version import VERSION as __version__  # noqa: F401

ONNX_ML = True

_MODULES = (
    "analysis",
    "builder",
    "checker",
    "compose",
    "defs",
    "editing",
    "external_data_helper",
    "helper",
    "inliner",
    "model_container",
    "numpy_helper",
    "op_types",
    "parser",
    "printer",
    "serialization",
    "shape_inference",
    "tools",
    "utils",
    "version_converter",
)
_FUNCTIONS = {
    "_io": (
        "load",
        "load_from_string",
        "load_model",
        "load_model_from_string",
        "load_tensor",
        "load_tensor_from_string",
        "save",
        "save_model",
        "save_tensor",
    ),
    "external_data_helper": (
        "convert_model_to_external_data",
        "load_external_data_for_model",
        "write_external_data_tensors",
    ),
}


def __getattr__(name: str) -> _typing.Any:
    """Everything beyond the messages is imported when it is first used."""
    if name in _MODULES:
        return _importlib.import_module(f"fastonnx.{name}")
    for module, functions in _FUNCTIONS.items():
        if name in functions:
            globals()[name] = getattr(_importlib.import_module(f"fastonnx.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'fastonnx' has no attribute {name!r}")
