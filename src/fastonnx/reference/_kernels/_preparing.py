"""Kernels whose attributes are tables, which are worth reading only once."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from fastonnx.reference._kernels._registry import Compute, kernel, specialization

_Prepare = TypeVar("_Prepare", bound=Callable[..., Compute])


def prepared(
    *op_types: str, domain: str = "", since: int = 1, until: int | None = None
) -> Callable[[_Prepare], _Prepare]:
    """Registers a function from attributes to a function of the inputs, as a kernel and as its specialization."""

    def register(prepare: _Prepare) -> _Prepare:
        @wraps(prepare)
        def each_run(*inputs: Any, **attributes: Any) -> Any:
            return prepare(**attributes)(*inputs)

        @wraps(prepare)
        def once(*operands: Any, **attributes: Any) -> Compute:
            return prepare(**attributes)

        kernel(*op_types, domain=domain, since=since, until=until)(each_run)
        specialization(*op_types, domain=domain, since=since, until=until)(once)
        return prepare

    return register
