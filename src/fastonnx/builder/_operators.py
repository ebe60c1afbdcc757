"""The operators of the default domain as methods. Type checkers and editors read the generated stub instead."""

from collections.abc import Callable
from typing import Any

from fastonnx.defs import operator_names


class Operators:
    _method: Callable[[str, str], Callable[..., Any]]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        method = vars(self)[name] = self._method("", name)
        return method

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), *operator_names()})
