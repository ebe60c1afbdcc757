"""Whether a constant or an attribute holds the numbers that a pattern gives."""

from __future__ import annotations

from functools import cache
from math import prod
from typing import Any

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, ElementType
from fastonnx._limits import MAX_VALUE_ELEMENTS
from fastonnx.graph import Value

# An exporter rounds a constant once, and may have computed it in float32 with one more rounding.
_ROUNDINGS = 2


def plain_contents(value: Value) -> Any:
    """A small constant as a number or as nested tuples. None for any other value."""
    tensor = value.tensor
    array = value.constant if tensor is not None and prod(tensor.dims) <= MAX_VALUE_ELEMENTS else None
    return None if array is None else frozen(array.tolist())


def frozen(plain: Any) -> Any:
    plain = plain.tolist() if hasattr(plain, "tolist") else plain
    return tuple(map(frozen, plain)) if isinstance(plain, list | tuple) else plain


def is_close(found: Any, wanted: Any, elem_type: int = FLOAT.number) -> bool:
    """Floats may differ by the rounding of their type. Nothing but zero is close to zero."""
    if isinstance(found, tuple) or isinstance(wanted, tuple):
        fit = isinstance(found, tuple) and isinstance(wanted, tuple) and len(found) == len(wanted)
        return fit and all(is_close(*pair, elem_type) for pair in zip(found, wanted, strict=True))
    if found == wanted or not isinstance(found, float) or not isinstance(wanted, int | float):
        return bool(found == wanted)
    return abs(found - wanted) / abs(wanted) <= _ROUNDINGS * _rounding(ELEMENT_TYPES[elem_type]) if wanted else False


@cache
def _rounding(element: ElementType) -> float:
    """The largest relative error of rounding to the type. A double may be a float32 that was widened."""
    import numpy as np

    if element.needs_ml_dtypes:
        import ml_dtypes

        return float(ml_dtypes.finfo(element.dtype).eps) / 2 / _ROUNDINGS
    own, single = float(np.finfo(element.dtype).eps) / 2, float(np.finfo(np.float32).eps) / 2
    return own / _ROUNDINGS if own > single else single
