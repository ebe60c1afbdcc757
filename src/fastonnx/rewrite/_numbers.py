"""Whether a constant or an attribute holds the numbers that a pattern gives."""

from __future__ import annotations

from functools import cache, lru_cache
from math import prod
from typing import Any

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, ElementType
from fastonnx._limits import MAX_VALUE_ELEMENTS
from fastonnx._proto import Projection, TensorProto
from fastonnx.graph import Value

# An exporter rounds a constant once, and may have computed it in float32 with one more rounding.
_ROUNDINGS = 2

_STORED = Projection(TensorProto, "data_type", "dims", "raw_data", "data_location")


def plain_contents(value: Value) -> Any:
    """A small constant as a number or as nested tuples. None for any other value."""
    tensor = value.tensor
    if tensor is None:
        return None
    elem_type, dims, raw, is_external = _STORED(tensor)
    if prod(dims) > MAX_VALUE_ELEMENTS:
        return None
    if raw and not is_external:
        try:
            return _decoded(elem_type, dims, raw)
        except ValueError:
            pass  # The tensor itself gives the error, with its name.
    return frozen(value.constant)


@lru_cache(maxsize=256)
def _decoded(elem_type: int, dims: tuple[int, ...], raw: bytes) -> Any:
    """Models repeat a few constants in every layer."""
    from fastonnx.numpy_helper import to_array

    return frozen(to_array(TensorProto(data_type=elem_type, dims=dims, raw_data=raw)))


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
