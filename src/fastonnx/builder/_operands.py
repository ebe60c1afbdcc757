"""The values of a graph under construction, and the arrays and numbers that can stand for them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastonnx._element_types import (
    BOOL,
    COMPLEX64,
    DOUBLE,
    ELEMENT_TYPES,
    FLOAT,
    INT8,
    INT32,
    INT64,
    STRING,
    UINT8,
    ElementType,
    element_type_of,
)
from fastonnx._foreign import refuse_foreign
from fastonnx._graph import quote
from fastonnx._proto import TensorProto
from fastonnx.shape_inference import Dim, Tensor, Type


class Value:
    """An input, a constant or a node's output. A `GraphBuilder` makes them."""

    __slots__ = ("_key", "_scope", "_tensor", "name", "type")

    name: str
    type: Type
    """What shape inference knows: a `Tensor`, a `SequenceOf` and so on, or `UNTYPED`."""

    def __init__(self, name: str, known: Type, scope: object, tensor: TensorProto | None = None) -> None:
        self.name = self._key = name  # Nodes use the key, which stays when the value is named as an output.
        self.type = known
        self._scope = scope  # Not the builder itself, so that there is no cycle.
        self._tensor = tensor

    @property
    def shape(self) -> tuple[Dim, ...] | None:
        """Numbers and formulas. None for an unknown rank, or a value that is no tensor."""
        return self.type.dims if isinstance(self.type, Tensor) else None

    @property
    def elem_type(self) -> int:
        """A `TensorProto.DataType`. 0 if it is unknown, or the value is no tensor."""
        return self.type.elem_type if isinstance(self.type, Tensor) else 0

    @property
    def dtype(self) -> np.dtype[Any]:
        """`elem_type` as numpy has it. Raises ValueError if that is 0."""
        if not self.elem_type:
            raise ValueError(f"{quote(self.name)} is {self.type}, and has no known element type")
        return ELEMENT_TYPES[self.elem_type].dtype

    def __repr__(self) -> str:
        return f"<Value {quote(self.name)}: {self.type}>"


Plain: TypeAlias = bool | int | float | complex | str | bytes | Sequence["Plain"]
Operand: TypeAlias = Value | NDArray[Any] | np.generic | TensorProto | Plain
"""Arrays and tensors keep their element type. Python's numbers, and lists of them, get one from the operator."""

ElementLike: TypeAlias = DTypeLike | int
"""A numpy dtype or a `TensorProto.DataType`."""

_TYPED = (Value, np.ndarray, np.generic, TensorProto)

# By numpy's kind of a Python value: the element types to give it, the first that the operator allows.
_NUMBERS = (INT64, INT32, FLOAT, UINT8, INT8, DOUBLE)
_PREFERRED = {"b": (BOOL, *_NUMBERS), "i": _NUMBERS, "f": (FLOAT, DOUBLE), "c": (COMPLEX64,), "U": (STRING,)}
_KINDS = {**{kind: kind for kind in _PREFERRED}, "u": "i", "S": "U"}


def element_of(dtype: ElementLike) -> ElementType:
    if isinstance(dtype, int | np.integer):
        if not dtype or dtype not in ELEMENT_TYPES:
            raise ValueError(f"{dtype} is not an element type of TensorProto")
        return ELEMENT_TYPES[int(dtype)]
    if dtype is None or (isinstance(dtype, str) and dtype == "float"):  # numpy reads both as float64.
        raise ValueError(f"{dtype!r} is ambiguous as an element type: say float32 or float64")
    refuse_foreign(dtype)
    return element_type_of(np.dtype(dtype))


def is_typed(operand: object) -> bool:
    """Whether the operand brings its own element type."""
    return isinstance(operand, _TYPED)


def plain_array(operand: object) -> NDArray[Any]:
    """Python numbers or strings as an array of the widest type. An empty list counts as integers."""
    refuse_foreign(operand)
    try:
        array = np.asarray(operand)
    except ValueError:
        raise ValueError("its lists have different lengths") from None
    if array.dtype.kind not in _KINDS:
        odd = next((type(each) for each in array.flat if not isinstance(each, int | float | str)), None)
        if odd is None:
            raise ValueError("it holds an integer of more than 64 bits")
        if odd is Value:
            raise TypeError("a list cannot hold a Value: pass values one by one, or join them with Concat")
        raise TypeError(f"it must be a Value, an array, a tensor, a number, a string or a list, not {odd.__name__}")
    return array if array.size else array.astype(np.int64)


def preferred_element(arrays: Sequence[NDArray[Any]], allowed: Collection[str]) -> ElementType:
    """One element type for plain values that nothing else gives one. `allowed` is spelled as in schemas."""
    choices = _PREFERRED[max((_KINDS[array.dtype.kind] for array in arrays), key=list(_PREFERRED).index)]
    return next((each for each in choices if f"tensor({each.text_name})" in allowed), choices[0])


def converted(array: NDArray[Any], element: ElementType) -> NDArray[Any]:
    """Floats may be rounded. Raises ValueError for anything else that would change a value."""
    kind = _KINDS.get(array.dtype.kind)
    if kind == "U" and element is STRING:
        return array
    if kind != "U" and element is not STRING and (kind != "c" or element.kind == "complex"):
        with np.errstate(all="ignore"):
            result = array.astype(element.dtype)
        if element.kind in ("float", "complex"):
            fits = np.array_equal(np.isfinite(result), np.isfinite(array))
        else:
            fits = result.tolist() == array.tolist()
        if fits:
            return result
    shown = repr(array.tolist()) if array.size <= 8 else "its values"
    raise ValueError(f"{shown} cannot be held by the element type {element.text_name}")
