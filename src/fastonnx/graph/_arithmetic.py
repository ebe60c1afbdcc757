"""Python's operators as ONNX's, for values and for the placeholders of patterns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, TypeVar

_T = TypeVar("_T", bound="Arithmetic")


def _operator(op_type: str, *, reflected: bool = False) -> Callable[[_T, Any], _T]:
    def write(self: Any, other: Any) -> Any:
        return self._write(op_type, other, self) if reflected else self._write(op_type, self, other)

    return write


class Arithmetic:
    """They have ONNX's meaning, so `/` on integers truncates. `==` stays Python's."""

    __slots__ = ()
    __array_ufunc__ = None  # So that `array * value` comes here.

    def _write(self, op_type: str, *operands: Any) -> Any:
        raise NotImplementedError

    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __pow__, __rpow__ = _operator("Pow"), _operator("Pow", reflected=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", reflected=True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def __neg__(self) -> Self:
        return self._write("Neg", self)  # type: ignore[no-any-return]
