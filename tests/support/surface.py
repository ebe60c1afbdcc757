"""The public modules of fastonnx, found by looking rather than from a list."""

import importlib
import pkgutil
import warnings

import fastonnx


def public_modules(package=fastonnx):
    """The package and each module below it that has no underscore in front of any part of its name."""
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        if not found.name.startswith("_"):
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                module = importlib.import_module(f"{package.__name__}.{found.name}")
            yield from public_modules(module)
