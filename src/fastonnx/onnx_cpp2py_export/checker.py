"""`checker.C`, under its own name."""

from fastonnx.checker.C import *  # noqa: F403
from fastonnx.checker.C import __all__ as __all__
