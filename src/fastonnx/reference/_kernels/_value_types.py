"""What inference would say of a value that a run holds."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastonnx._element_types import INT64, STRING, element_type_of
from fastonnx._symbolic import UNKNOWN, UNTYPED, MapOf, OptionalOf, SequenceOf, Tensor, Type, is_followed


def type_of(value: Any) -> Type:
    """With the contents of a small tensor. `UNTYPED` for what ONNX has no type for."""
    if isinstance(value, np.ndarray):
        return _tensor_type(value)
    if isinstance(value, list):
        members = [type_of(member) for member in value]
        elem_type = members[0].elem_type if members and isinstance(members[0], Tensor) else None
        return SequenceOf(UNTYPED if elem_type is None else Tensor(elem_type), members=members)
    if isinstance(value, dict):
        return MapOf(0 if not value else STRING.number if isinstance(next(iter(value)), str) else INT64.number)
    return OptionalOf(present=False) if value is None else UNTYPED


def _tensor_type(array: np.ndarray[Any, Any]) -> Type:
    try:
        known = Tensor(element_type_of(array.dtype).number, array.shape)
    except ValueError:
        return UNTYPED
    if not is_followed(known):
        return known
    return known.with_value([number + 0 if number == number else UNKNOWN for number in array.ravel().tolist()])
