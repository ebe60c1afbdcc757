"""The kernels, by operator and version.

A kernel has a shape rule's signature, with arrays in place of types. It returns one value, or a tuple of several.

| in the model | in a kernel |
|---|---|
| tensor | `Array`: aligned and in the machine's byte order, but maybe read-only or strided. Never changed. |
| narrow element types | ml_dtypes' dtypes, with one element to a byte |
| string | a `str` in an array of objects |
| sequence, map | `list`, `dict`. Never changed. |
| optional | its value, or None |
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastonnx._proto import AttributeProto
from fastonnx._symbolic import Type
from fastonnx.defs import ByVersion, Signature

Array: TypeAlias = NDArray[Any]
Compute: TypeAlias = Callable[..., Any]
"""Takes a node's inputs, and returns what its kernel would."""
Widening: TypeAlias = bool | tuple[int | None, ...]

_Kernel = TypeVar("_Kernel", bound=Compute)
_Specialization = TypeVar("_Specialization", bound=Callable[..., Compute | None])

_DOMAIN_MODULES = {
    "ai.onnx.ml": "ml",
    "ai.onnx.preview": "preview",
    "ai.onnx.preview.training": "training",
    "com.microsoft": "microsoft",
}


class Subgraph(Protocol):
    """A graph in an attribute, with the values that it captures already bound."""

    def __call__(self, *inputs: Any) -> list[Any]: ...

    def output_types(self, *inputs: Type) -> Sequence[Type]:
        """What inference says of its outputs: all there is to know of them when a loop makes no trip."""


class Operand(Protocol):
    """What is known of a node's input before any run."""

    @property
    def constant(self) -> Array | None:
        """Its value, if every run has the same and the evaluator may keep it, or a copy of it, in memory."""

    @property
    def type(self) -> Type:
        """As inferred, which is no promise: a model may declare wrong types. The first use infers the whole model."""

    def may_keep(self, size: int) -> bool:
        """Whether the plan has room for so many bytes derived from it, which are then counted as taken."""


_MESSAGE_CLASSES: dict[type, int] = {
    np.ndarray: AttributeProto.TENSOR,
    Subgraph: AttributeProto.GRAPH,
    Type: AttributeProto.TYPE_PROTO,
}


class Kernel:
    def __init__(self, function: Callable[..., Any], widen: Widening = False) -> None:
        self.function, self.widen = function, widen

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.function, _MESSAGE_CLASSES)


@cache
def _load(domain: str) -> None:
    families = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"]
    for family in families:
        if family == _DOMAIN_MODULES.get(domain) or not (domain or family in _DOMAIN_MODULES.values()):
            import_module(f"{__package__}.{family}")


_kernels = ByVersion[Kernel](_load)
_specializations = ByVersion[Kernel](_load)


def kernel(
    *op_types: str, domain: str = "", since: int = 1, until: int | None = None, widen: Widening = False
) -> Callable[[_Kernel], _Kernel]:
    """Registers a function as what operators compute, for the opsets `since` to `until` inclusive.

    Beside attributes it may take the keywords `opset`, `output_count`, `named_outputs` (a bool for each output) and
    `spare` (see `result_buffer`). It raises `Contradiction` for a fault of the model that its shape rule cannot see.

    Args:
        widen: Whether inputs of floats narrower than float32 come as float32. Each float32 output is then rounded to
            the type that the first input had. A tuple has that input's number for each output, or None to keep float32.
    """

    def register(function: _Kernel) -> _Kernel:
        _kernels.add(Kernel(function, widen), op_types, domain, since, until)
        return function

    return register


def specialization(
    *op_types: str, domain: str = "", since: int = 1, until: int | None = None
) -> Callable[[_Specialization], _Specialization]:
    """Registers a function that does, once for a node, the part of a kernel's work that is the same in every run.

    It takes what the kernel does, with an `Operand` for each input. It returns a function to call in the kernel's place
    with all the inputs, and with `spare` if the kernel takes that; or None to leave the node to the kernel. The
    kernel's `widen` holds for it, and for the operands' constants.
    """

    def register(function: _Specialization) -> _Specialization:
        _specializations.add(Kernel(function), op_types, domain, since, until)
        return function

    return register


def find_kernel(domain: str, op_type: str, opset: int) -> Kernel | None:
    found = _kernels.find(domain, op_type, opset)
    return found[-1] if found else None


def find_specializations(domain: str, op_type: str, opset: int) -> list[Kernel]:
    return _specializations.find(domain, op_type, opset)
