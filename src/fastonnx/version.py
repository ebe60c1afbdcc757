"""`onnx.version`, which tools still read: the release of onnx whose API this is."""

import warnings

from fastonnx._version import ONNX_API_VERSION

__all__ = ["git_version", "version"]

version = ONNX_API_VERSION
git_version = ""

warnings.warn("onnx.version is deprecated. Use onnx.__version__ instead.", DeprecationWarning, stacklevel=2)
