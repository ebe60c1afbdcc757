"""`defs.C`, under its own name."""

from fastonnx.defs.C import *  # noqa: F403
from fastonnx.defs.C import __all__ as __all__
