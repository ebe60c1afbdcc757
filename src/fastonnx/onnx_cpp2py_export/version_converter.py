"""`version_converter.C`, under its own name."""

from fastonnx.version_converter._c import *  # noqa: F403
from fastonnx.version_converter._c import __all__ as __all__
