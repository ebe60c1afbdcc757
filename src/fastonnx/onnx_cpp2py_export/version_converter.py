"""`version_converter.C`, under its own name."""

from fastonnx.version_converter.C import *  # noqa: F403
from fastonnx.version_converter.C import __all__ as __all__
