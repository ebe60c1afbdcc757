"""Look-ups in the table of element types. Each raises `KeyError` for `UNDEFINED` and for an unknown number."""

from __future__ import annotations

from collections.abc import KeysView
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastonnx._element_types import element_type_of
from fastonnx._mapping import DEFINED_TYPES, qualified_name, storage_type


def tensor_dtype_to_np_dtype(tensor_dtype: int) -> np.dtype[Any]:
    """The numpy dtype of an element type; `object` for strings."""
    return DEFINED_TYPES[tensor_dtype].dtype


def tensor_dtype_to_storage_tensor_dtype(tensor_dtype: int) -> int:
    """The element type of the entries in an element type's typed field: `INT32` for `FLOAT16`."""
    return storage_type(tensor_dtype)


def tensor_dtype_to_string(tensor_dtype: int) -> str:
    """The name of an element type, such as "TensorProto.FLOAT"."""
    return qualified_name(tensor_dtype)


def tensor_dtype_to_field(tensor_dtype: int) -> str:
    """The typed field of `TensorProto` for an element type, such as "float_data"."""
    return DEFINED_TYPES[tensor_dtype].field


def np_dtype_to_tensor_dtype(np_dtype: DTypeLike) -> int:
    """The element type of a numpy dtype. Raises `ValueError` if ONNX has none."""
    if np_dtype is None:  # numpy reads it as float64
        raise ValueError("Unable to convert type None into TensorProto element type.")
    return element_type_of(np.dtype(np_dtype)).number


def get_all_tensor_dtypes() -> KeysView[int]:
    """Every element type but `UNDEFINED`."""
    return DEFINED_TYPES.keys()
