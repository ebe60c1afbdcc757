"""Read, edit, check, understand and shrink ONNX models. `import fastonnx as onnx` runs code written for `onnx`."""

import sys as _sys

from fastonnx._errors import DecodeError as DecodeError
from fastonnx._errors import EncodeError as EncodeError
from fastonnx._version import VERSION as __version__  # noqa: F401

ONNX_ML = True

# Everything else is imported when it is first used. __init__.pyi lists the same names for type checkers.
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


def _module(name: str) -> object:
    __import__(f"fastonnx.{name}")
    return _sys.modules[f"fastonnx.{name}"]


def _add_messages() -> None:
    """Define the message classes and enums here, and the lists of names, which include theirs."""
    if "__all__" in globals():
        return
    from fastonnx import _proto

    names = {name: getattr(_proto, name) for name in (*_proto.__all__, "Message", "UnknownField")}
    # What `from onnx import *` gives under the switch: our own names could hide those of an unchanged program.
    onnx_names = ["ONNX_ML", *(name for name in _proto.__all__ if name[0] != "_"), *_ONNX_MODULES, *_ONNX_FUNCTIONS]
    own_names = [*_OWN_FUNCTIONS, "DecodeError", "EncodeError", "Message", "UnknownField"]
    globals().update(names, _ONNX_NAMES=onnx_names, __all__=[*onnx_names, *own_names])


def __getattr__(name: str) -> object:
    if name in _ONNX_MODULES or name in _OTHER_MODULES:
        return _module(name)
    home = _ONNX_FUNCTIONS.get(name) or _OWN_FUNCTIONS.get(name)
    if home is not None:
        globals()[name] = getattr(_module(home), name)
    elif name == "__all__" or name.lstrip("_")[:1].isupper():
        _add_messages()
    if name not in globals():
        raise AttributeError(f"module 'fastonnx' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    _add_messages()
    return sorted({*globals(), *globals()["__all__"], *_OTHER_MODULES})
