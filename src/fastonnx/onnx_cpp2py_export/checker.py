"""`checker.C`, under its own name."""

from fastonnx.checker._c import *  # noqa: F403
from fastonnx.checker._c import __all__ as __all__
