"""Python numbers and arrays as tensors. Numbers need no numpy, which takes longer to import than most edits take."""

from __future__ import annotations

import struct
import sys
from array import array as c_array
from collections.abc import Collection, Sequence
from math import isfinite
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

from fastonnx import _element_types as elements
from fastonnx._element_types import ELEMENT_TYPES, ElementType, element_type_of
from fastonnx._foreign import refuse_foreign
from fastonnx._proto import TensorProto
from fastonnx._symbolic import STRUCT_CODES
from fastonnx.graph._arithmetic import Arithmetic

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

Plain: TypeAlias = "bool | int | float | complex | str | bytes | Sequence[Plain]"
Data: TypeAlias = "NDArray[Any] | np.generic | TensorProto | Plain"
"""Arrays and tensors have an element type. Python's numbers, and lists of them, have yet to get one."""
ElementLike: TypeAlias = "DTypeLike | int | ElementType"
"""A numpy dtype or a `TensorProto.DataType`."""

# By the class of a Python value, narrowest first: the element types to give it, the first that the operator allows.
_NUMBERS = (elements.INT64, elements.INT32, elements.FLOAT, elements.UINT8, elements.INT8, elements.DOUBLE)
_PREFERRED: dict[type, tuple[ElementType, ...]] = {
    bool: (elements.BOOL, *_NUMBERS),
    int: _NUMBERS,
    float: (elements.FLOAT, elements.DOUBLE),
    complex: (elements.COMPLEX64,),
    str: (elements.STRING,),
    bytes: (elements.STRING,),
}


def is_array(data: object) -> bool:
    """Whether it is a numpy array or scalar."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(data, numpy.ndarray | numpy.generic)


def element_of(dtype: ElementLike) -> ElementType:
    if isinstance(dtype, ElementType):
        return dtype
    if isinstance(dtype, Integral):
        if not dtype or int(dtype) not in ELEMENT_TYPES:
            raise ValueError(f"{dtype} is not an element type of TensorProto")
        return ELEMENT_TYPES[int(dtype)]
    if dtype is None or (isinstance(dtype, str) and dtype == "float"):  # numpy reads both as float64.
        raise ValueError(f"{dtype!r} is ambiguous as an element type: say float32 or float64")
    refuse_foreign(dtype)
    import numpy as np

    return element_type_of(np.dtype(dtype))  # type: ignore[arg-type]


def own_element(data: Any) -> ElementType | None:
    """That of an array or a tensor. None for Python's values."""
    if isinstance(data, TensorProto):
        return element_of(data.data_type)
    return element_type_of(data.dtype) if is_array(data) else None


def preferred_element(plain: Sequence[Any], allowed: Collection[str] = ()) -> ElementType:
    """One element type for Python values that nothing else gives one. `allowed` is spelled as in schemas."""
    classes = {_class_of(number) for each in plain for number in _flattened(each)[1]} or {int}
    choices = _PREFERRED[max(classes, key=list(_PREFERRED).index)]
    return next((each for each in choices if f"tensor({each.text_name})" in allowed), choices[0])


def exact_element(plain: Any) -> ElementType:
    """An element type that holds Python values as they are: float32 only if it rounds none."""
    element = preferred_element([plain])
    if element is elements.FLOAT:
        numbers = _flattened(plain)[1]
        if c_array("f", numbers).tolist() != numbers:
            return elements.DOUBLE
    return element


def tensor_of(data: Any, element: ElementType | None = None) -> TensorProto:
    """A tensor as it is, or one that holds the data. Floats may be rounded to `element`.

    Raises:
        TypeError: it is no array, number, string or list of them.
        ValueError: the lists are ragged, or `element` cannot hold a value.
    """
    own = own_element(data)
    if isinstance(data, TensorProto):
        if element not in (None, own):
            raise ValueError("a tensor keeps its element type: pass an array to have it converted")
        return data
    if own is not None:
        return _from_array(data, element or own)
    element = element or preferred_element([data])
    dims, numbers = _flattened(data)
    for number in numbers:
        _class_of(number)
    code = STRUCT_CODES.get(element.number)
    if code is None:
        return _from_array(data, element)
    try:
        if code not in "efd":
            if any(not isfinite(each) or each != int(each) or (code == "?" and each not in (0, 1)) for each in numbers):
                raise _does_not_fit(numbers, data, element)
            numbers = list(map(int, numbers))
        raw = struct.pack(f"<{len(numbers)}{code}", *numbers)
    except (OverflowError, TypeError, struct.error):
        raise _does_not_fit(numbers, data, element) from None
    return TensorProto(data_type=element.number, dims=dims, raw_data=raw)


def _class_of(number: object) -> type:
    for cls in _PREFERRED:
        if isinstance(number, cls):
            return cls
    refuse_foreign(number)
    if isinstance(number, Arithmetic):
        raise TypeError("a list cannot hold a Value: pass values one by one, or join them with Concat")
    raise TypeError(
        f"it must be a Value, an array, a tensor, a number, a string or a list, not {type(number).__name__}"
    )


def _flattened(plain: Any) -> tuple[list[int], list[Any]]:
    dims: list[int] = []
    level = [plain]
    while True:
        level = [each.tolist() if is_array(each) else each for each in level]
        lengths = {len(each) if isinstance(each, list | tuple | range) else None for each in level}
        if len(lengths) > 1:
            raise ValueError("its lists have different lengths")
        length = lengths.pop() if lengths else None
        if length is None:
            return dims, level
        dims.append(length)
        level = [member for each in level for member in each]


def _from_array(data: Any, element: ElementType) -> TensorProto:
    import numpy as np

    from fastonnx.numpy_helper import from_array

    array = np.asarray(data)
    source = element_type_of(array.dtype)
    if source is element:
        return from_array(array)
    if elements.STRING not in (source, element) and (source.kind != "complex" or element.kind == "complex"):
        with np.errstate(all="ignore"):
            result = array.astype(element.dtype)
        rounds = element.kind in ("float", "complex")
        if np.array_equal(np.isfinite(result), np.isfinite(array)) if rounds else result.tolist() == array.tolist():
            return from_array(result)
    raise _does_not_fit(array.ravel(), array.tolist() if array.size <= 8 else None, element)


def _does_not_fit(numbers: Collection[Any], data: object, element: ElementType) -> ValueError:
    shown = repr(data) if len(numbers) <= 8 else "its values"
    return ValueError(f"{shown} cannot be held by the element type {element.text_name}")
