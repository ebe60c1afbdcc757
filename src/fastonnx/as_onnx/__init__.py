"""The switch, which makes `import onnx` give fastonnx. `python -m fastonnx.as_onnx` runs a program under it."""

import sys
from functools import cache

from fastonnx.as_onnx._importing import OnnxFinder, OnnxPackage, installed_onnx_path, pass_on_to_workers
from fastonnx.as_onnx._protobuf import join_protobuf

__all__ = ["install_as_onnx"]


def install_as_onnx() -> None:
    """From now on, `onnx` and its modules are fastonnx's, whether or not onnx is installed.

    Call it before importing anything that imports onnx. Calling it again does nothing, and it cannot be undone.
    Raises `RuntimeError`, having changed nothing, if the real onnx has been imported.
    """
    imported = sys.modules.get("onnx")
    if isinstance(imported, OnnxPackage):
        return
    if imported is not None:
        raise RuntimeError(
            f"onnx has already been imported ({imported!r}), so fastonnx cannot take its place. Nothing changed. "
            "Call fastonnx.install_as_onnx() before importing onnx or any library that uses it, "
            "or start the program with `python -m fastonnx.as_onnx`."
        )
    sys.modules["onnx"] = _switch()


@cache  # a program may drop `onnx` from `sys.modules`, as test tools do, and import it again
def _switch() -> OnnxPackage:
    path = installed_onnx_path()
    join_protobuf()
    sys.meta_path.insert(0, OnnxFinder(path))
    pass_on_to_workers()
    return OnnxPackage(path)
