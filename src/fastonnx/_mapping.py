"""`onnx._mapping`, which other libraries import although it is private: a view of the table of element types."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from fastonnx._element_types import BY_TEXT_NAME, ELEMENT_TYPES, UNDEFINED

if TYPE_CHECKING:
    import numpy as np

__all__ = ["TENSOR_TYPE_MAP", "TensorDtypeMap"]

DEFINED_TYPES = {number: element for number, element in ELEMENT_TYPES.items() if element is not UNDEFINED}


class TensorDtypeMap(NamedTuple):
    """An element type's numpy dtype, the element type of its typed field's entries, and its name."""

    np_dtype: np.dtype[Any]
    storage_dtype: int
    name: str


def storage_type(number: int) -> int:
    return BY_TEXT_NAME[DEFINED_TYPES[number].field.removesuffix("_data")].number


def qualified_name(number: int) -> str:
    return f"TensorProto.{DEFINED_TYPES[number].name}"


class _TensorTypeMap(Mapping[int, TensorDtypeMap]):
    """Makes an entry when it is read, because some need ml_dtypes."""

    def __getitem__(self, number: int) -> TensorDtypeMap:
        return TensorDtypeMap(DEFINED_TYPES[number].dtype, storage_type(number), qualified_name(number))

    def __contains__(self, number: object) -> bool:
        return number in DEFINED_TYPES

    def __iter__(self) -> Iterator[int]:
        return iter(DEFINED_TYPES)

    def __len__(self) -> int:
        return len(DEFINED_TYPES)


TENSOR_TYPE_MAP: Mapping[int, TensorDtypeMap] = _TensorTypeMap()
