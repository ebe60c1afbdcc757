"""Modules of an installed onnx inside packages that are ours: its test suite, and what that imports."""

from __future__ import annotations

import importlib
import importlib.util
import os
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_LENDING_PACKAGES = ("onnx.backend", "onnx.reference.ops")


def find_spec(name: str, onnx_path: list[str]) -> ModuleSpec | None:
    package = name.rpartition(".")[0]
    if package not in _LENDING_PACKAGES:
        return None
    if name == "onnx.backend.test":
        from fastonnx import numpy_helper

        vars(numpy_helper).update(_pack_2bitx4=partial(_packed, 2), _pack_4bitx2=partial(_packed, 4))  # It uses these.
    return PathFinder.find_spec(name, [os.path.join(folder, *package.split(".")[1:]) for folder in onnx_path])


def allow_from_imports(name: str, module: ModuleType) -> None:
    """`from onnx.backend import test` would look for the module under our package's own name."""

    def borrow(member: str) -> ModuleType:
        if member.startswith("__") or importlib.util.find_spec(f"{name}.{member}") is None:
            raise AttributeError(f"module {name!r} has no attribute {member!r}")
        return importlib.import_module(f"{name}.{member}")

    if name in _LENDING_PACKAGES:
        vars(module)["__getattr__"] = borrow


def _packed(bits: int, array: Any) -> Any:
    from fastonnx._values import pack

    return pack(array.ravel().view("uint8"), bits)
