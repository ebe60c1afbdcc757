"""Makes our messages and errors protobuf's too, for code that asks protobuf about them.

`text_format` and `json_format` take our messages as they are: they work through `DESCRIPTOR` and the message API.
"""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any

from fastonnx import _errors, _proto

_TEXT_MODULES = ("google.protobuf.text_format", "google.protobuf.json_format")


def join_protobuf() -> None:
    """Does nothing where protobuf is not installed."""
    try:
        from google.protobuf import message  # only the abstract classes, which are quick to import
    except ImportError:
        return
    classes = {cls.DESCRIPTOR.full_name: cls for cls in _proto.Message.__subclasses__()}
    for cls in classes.values():
        cls.__bases__ += (message.Message,)
    _errors.DecodeError.__bases__ += (message.DecodeError,)
    _errors.EncodeError.__bases__ += (message.EncodeError,)
    _unpickle_nested_messages(message, classes)
    for name in _TEXT_MODULES:
        if name in sys.modules:
            _join_text_module(sys.modules[name])
    sys.meta_path.insert(0, _TextModuleWatcher())


def _unpickle_nested_messages(message: Any, classes: dict[str, type]) -> None:
    """protobuf pickles a nested message, such as `TypeProto.Tensor`, as a call that looks its class up by name."""
    construct = getattr(message, "_InternalConstructMessage", None)
    if construct is None:
        return

    @functools.wraps(construct)
    def construct_ours(full_name: str) -> Any:
        return classes[full_name]() if full_name in classes else construct(full_name)

    message._InternalConstructMessage = construct_ours


def _join_text_module(text_module: ModuleType) -> None:
    from fastonnx._text import ParseError

    # onnx's `load` lets the errors of protobuf's text parsers through, so programs catch those.
    ParseError.__bases__ += (text_module.ParseError,)
    unknown_fields = getattr(text_module, "unknown_fields", None)
    if unknown_fields is None:
        return

    def unknown_field_set(message: Any) -> Any:
        """`print_unknown_fields=True` is the one option that goes through protobuf's C code."""
        is_ours = isinstance(message, _proto.Message)
        return message.UnknownFields() if is_ours else unknown_fields.UnknownFieldSet(message)

    vars(text_module)["unknown_fields"] = SimpleNamespace(UnknownFieldSet=unknown_field_set)


class _TextModuleWatcher:
    """Waits for the program to import one of protobuf's parsers, which takes longer than importing fastonnx."""

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _TEXT_MODULES else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):  # other loaders serve many modules
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_join(module: ModuleType) -> None:
            execute(module)
            _join_text_module(module)

        loader.exec_module = execute_and_join
        return spec
