"""Lets one name be both a package and its main function: `fastonnx.diff(a, b)` and `from fastonnx.diff import ...`.

Importing a package binds its name in the parent, so a function of the same name would last only until then.
"""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


class _CallableModule(ModuleType):
    __wrapped__: Callable[..., Any]  # the name that `inspect.signature` follows

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled by name, like a function, so that a process pool can call it."""
        return importlib.import_module, (self.__name__,)


def make_callable(module_name: str, function: Callable[..., Any]) -> None:
    module = sys.modules[module_name]
    vars(module)["__wrapped__"] = function
    module.__class__ = _CallableModule
