"""What `import onnx` and `import onnx.something` find under the switch."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import fastonnx
from fastonnx._version import ONNX_API_VERSION
from fastonnx.as_onnx import _borrowing, _metadata

if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.metadata import Distribution, DistributionFinder

_INHERITED = os.path.join(os.path.dirname(__file__), "_inherited")


class OnnxPackage(ModuleType):
    """`onnx` itself. It is not the `fastonnx` module, because the two report different versions.

    Its path is the installed onnx's, so Python finds there the modules that fastonnx lacks.
    """

    def __init__(self, path: list[str]) -> None:
        super().__init__("onnx", fastonnx.__doc__)
        self.__spec__ = ModuleSpec("onnx", None, origin=fastonnx.__file__)
        self.__spec__.submodule_search_locations = self.__path__ = path
        self.__package__ = "onnx"
        self.__file__ = fastonnx.__file__
        self.__version__ = ONNX_API_VERSION
        self.__all__ = list(fastonnx._ONNX_NAMES)

    def __getattr__(self, name: str) -> Any:
        if name not in dir(fastonnx):
            raise AttributeError(f"module 'onnx' has no attribute {name!r}")
        value = vars(self)[name] = getattr(fastonnx, name)
        return value

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *self.__all__})

    def __reduce__(self) -> tuple[Any, ...]:
        """joblib and its kin pickle a function with the modules that it uses, but know only plain ones."""
        return importlib.import_module, ("onnx",)


class OnnxFinder:
    def __init__(self, onnx_path: list[str]) -> None:
        self._onnx_path = onnx_path

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("onnx."):
            return None
        ours = f"fast{name}"
        if ours.rpartition(".")[0] in sys.modules and importlib.util.find_spec(ours):
            return ModuleSpec(name, _AliasLoader())  # type: ignore[arg-type]
        return _borrowing.find_spec(name, self._onnx_path)

    def find_distributions(self, context: DistributionFinder.Context | None = None) -> Iterator[Distribution]:
        """Some tools decide whether they can use onnx by `importlib.metadata.version("onnx")`."""
        if context is not None and context.name == "onnx" and not self._onnx_path:
            yield _metadata.distribution()


class _AliasLoader:
    """Gives the very module of fastonnx, so that no class or registry exists twice."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import yields whatever is in `sys.modules` afterwards. This way our module keeps its own `__spec__`.
        name = module.__name__
        sys.modules[name] = importlib.import_module(f"fast{name}")
        _borrowing.allow_from_imports(name, sys.modules[name])


def installed_onnx_path() -> list[str]:
    """The folders of the real onnx package, or none. It is not imported."""
    sys.path[:] = [entry for entry in sys.path if entry != _INHERITED]
    try:
        spec = importlib.util.find_spec("onnx")
    except ImportError:  # an import hook forbids it
        return []
    # A folder of models that happens to be named onnx counts as a package too, with no origin.
    return list(spec.submodule_search_locations or ()) if spec and spec.origin else []


def pass_on_to_workers() -> None:
    """Processes that `multiprocessing` or joblib spawn inherit `sys.path` only, so put the switch on it."""
    sys.path.insert(1, _INHERITED)  # programs take the first entry for their own folder
