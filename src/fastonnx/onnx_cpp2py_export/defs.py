"""`defs.C`, under its own name."""

from fastonnx.defs._c import *  # noqa: F403
from fastonnx.defs._c import __all__ as __all__
