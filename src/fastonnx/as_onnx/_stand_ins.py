"""`onnx.reference` and `onnx.backend` where onnx is not installed: they import, and say what to install when used.

Tools import them at start-up for the sake of a feature that most runs never reach.
"""

from __future__ import annotations

import warnings
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from fastonnx._version import ONNX_API_VERSION

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_CLASSES = {
    "onnx.backend": (),
    "onnx.backend.base": ("Backend", "BackendRep", "Device"),
    "onnx.reference": ("ReferenceEvaluator",),
    "onnx.reference.op_run": ("OpFunction", "OpRun", "OpRunExpand"),
    "onnx.reference.ops": (),
}


def covers(module_name: str) -> bool:
    return ".".join(module_name.split(".")[:2]) in _CLASSES


def find_spec(name: str) -> ModuleSpec:
    if name not in _CLASSES:
        raise ModuleNotFoundError(_advice(name), name=name)
    return ModuleSpec(name, _Loader(), is_package=True)  # type: ignore[arg-type]


def _advice(feature: str) -> str:
    return (
        f"{feature} needs the onnx package, because fastonnx does not evaluate models. "
        f"Install it with `pip install onnx=={ONNX_API_VERSION}`; the rest of onnx will still be fastonnx's."
    )


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name in _CLASSES[module.__name__]:
            setattr(module, name, _unusable_class(module.__name__, name))
        if module.__name__ == "onnx.reference.ops":
            vars(module)["load_op"] = _load_op
        elif module.__name__ == "onnx.reference":  # onnx's imports these two itself
            __import__("onnx.reference", fromlist=["op_run", "ops"])


def _unusable_class(module_name: str, name: str) -> type:
    """A class that can be subclassed and named in annotations, but has no instances."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise ModuleNotFoundError(_advice(f"{module_name}.{name}"), name="onnx")

    return type(name, (), {"__module__": module_name, "__new__": refuse})


def _load_op(*args: Any, **kwargs: Any) -> NoReturn:
    advice = _advice("onnx.reference.ops.load_op")
    # onnxscript's optimizer swallows the error, and would leave constants unfolded without a word.
    warnings.warn(advice, RuntimeWarning, stacklevel=2)
    raise ModuleNotFoundError(advice, name="onnx")


def distribution() -> Distribution:
    """The package metadata of an onnx that has no files."""
    from importlib.metadata import Distribution

    class Absent(Distribution):
        def read_text(self, filename: str) -> str | None:
            return f"Name: onnx\nVersion: {ONNX_API_VERSION}\n" if filename == "METADATA" else None

        def locate_file(self, path: Any) -> NoReturn:
            raise FileNotFoundError(path)

    return Absent()
