"""The one table of tensor element types.

Names and sizes need no import at all. numpy is imported when a `dtype` is first asked for, and ml_dtypes when that
dtype is one that numpy lacks.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

Kind = Literal["undefined", "float", "int", "uint", "complex", "bool", "string"]


class ElementType(NamedTuple):
    """One value of `TensorProto.DataType`."""

    number: int
    name: str
    """As in the enum: `FLOAT8E4M3FN`."""
    kind: Kind
    bits: int
    """Of one element in `raw_data`; 0 for the types that cannot be stored there."""
    field: str
    """The typed field of `TensorProto` that holds the values when `raw_data` does not."""
    numpy_name: str
    """The name of the dtype: `float8_e4m3fn`."""
    ir_version: int
    """The first IR version that has the type."""

    @property
    def text_name(self) -> str:
        """As in operator schemas and the text syntax: `float8e4m3fn`."""
        return self.name.lower()

    @property
    def is_packed(self) -> bool:
        """Whether several elements share a byte of `raw_data`."""
        return 0 < self.bits < 8

    @property
    def needs_ml_dtypes(self) -> bool:
        return self.number >= _FIRST_ML_DTYPE

    @property
    def dtype(self) -> np.dtype[Any]:
        """The numpy dtype, in the machine's byte order. Raises `TypeError` for `UNDEFINED`."""
        return _dtype(self)

    def byte_size(self, count: int) -> int:
        """The bytes that `count` elements take in `raw_data`."""
        return (count * self.bits + 7) // 8

    def field_size(self, count: int) -> int:
        """The entries that `count` elements take in the typed field."""
        if self.bits in (2, 4):  # 6-bit values are packed in raw_data only
            return self.byte_size(count)
        return 2 * count if self.kind == "complex" else count


UNDEFINED = ElementType(0, "UNDEFINED", "undefined", 0, "", "", 1)
FLOAT = ElementType(1, "FLOAT", "float", 32, "float_data", "float32", 1)
UINT8 = ElementType(2, "UINT8", "uint", 8, "int32_data", "uint8", 1)
INT8 = ElementType(3, "INT8", "int", 8, "int32_data", "int8", 1)
UINT16 = ElementType(4, "UINT16", "uint", 16, "int32_data", "uint16", 1)
INT16 = ElementType(5, "INT16", "int", 16, "int32_data", "int16", 1)
INT32 = ElementType(6, "INT32", "int", 32, "int32_data", "int32", 1)
INT64 = ElementType(7, "INT64", "int", 64, "int64_data", "int64", 1)
STRING = ElementType(8, "STRING", "string", 0, "string_data", "object", 1)
BOOL = ElementType(9, "BOOL", "bool", 8, "int32_data", "bool", 1)
FLOAT16 = ElementType(10, "FLOAT16", "float", 16, "int32_data", "float16", 1)
DOUBLE = ElementType(11, "DOUBLE", "float", 64, "double_data", "float64", 1)
UINT32 = ElementType(12, "UINT32", "uint", 32, "uint64_data", "uint32", 1)
UINT64 = ElementType(13, "UINT64", "uint", 64, "uint64_data", "uint64", 1)
COMPLEX64 = ElementType(14, "COMPLEX64", "complex", 64, "float_data", "complex64", 1)
COMPLEX128 = ElementType(15, "COMPLEX128", "complex", 128, "double_data", "complex128", 1)
BFLOAT16 = ElementType(16, "BFLOAT16", "float", 16, "int32_data", "bfloat16", 4)
FLOAT8E4M3FN = ElementType(17, "FLOAT8E4M3FN", "float", 8, "int32_data", "float8_e4m3fn", 9)
FLOAT8E4M3FNUZ = ElementType(18, "FLOAT8E4M3FNUZ", "float", 8, "int32_data", "float8_e4m3fnuz", 9)
FLOAT8E5M2 = ElementType(19, "FLOAT8E5M2", "float", 8, "int32_data", "float8_e5m2", 9)
FLOAT8E5M2FNUZ = ElementType(20, "FLOAT8E5M2FNUZ", "float", 8, "int32_data", "float8_e5m2fnuz", 9)
UINT4 = ElementType(21, "UINT4", "uint", 4, "int32_data", "uint4", 10)
INT4 = ElementType(22, "INT4", "int", 4, "int32_data", "int4", 10)
FLOAT4E2M1 = ElementType(23, "FLOAT4E2M1", "float", 4, "int32_data", "float4_e2m1fn", 11)
FLOAT8E8M0 = ElementType(24, "FLOAT8E8M0", "float", 8, "int32_data", "float8_e8m0fnu", 12)
UINT2 = ElementType(25, "UINT2", "uint", 2, "int32_data", "uint2", 13)
INT2 = ElementType(26, "INT2", "int", 2, "int32_data", "int2", 13)
FLOAT6E2M3 = ElementType(27, "FLOAT6E2M3", "float", 6, "int32_data", "float6_e2m3fn", 14)
FLOAT6E3M2 = ElementType(28, "FLOAT6E3M2", "float", 6, "int32_data", "float6_e3m2fn", 14)

_FIRST_ML_DTYPE = BFLOAT16.number

ELEMENT_TYPES: dict[int, ElementType] = {
    value.number: value for value in list(globals().values()) if isinstance(value, ElementType)
}
"""Every type by its number, `UNDEFINED` included."""

BY_TEXT_NAME = {element.text_name: element for element in ELEMENT_TYPES.values()}
_BY_NUMPY_NAME = {element.numpy_name: element for element in ELEMENT_TYPES.values()}


def is_float(elem_type: int) -> bool:
    return elem_type in ELEMENT_TYPES and ELEMENT_TYPES[elem_type].kind == "float"


def is_integer(elem_type: int) -> bool:
    return elem_type in ELEMENT_TYPES and ELEMENT_TYPES[elem_type].kind in ("int", "uint")


def type_name(number: int) -> str:
    """The lower-case name of an element type for a message or a report, also when a file holds an unknown one."""
    element = ELEMENT_TYPES.get(number)
    return f"type {number}" if element is None else element.text_name


@cache
def element_type_of(dtype: np.dtype[Any]) -> ElementType:
    """The element type of a numpy dtype of either byte order. Raises `ValueError` if ONNX has none."""
    if dtype.kind in "OSUT":
        return STRING
    element = _BY_NUMPY_NAME.get(dtype.name)
    if element is None:
        raise ValueError(f"Unable to convert type {dtype!r} into TensorProto element type.")
    return element


@cache
def _dtype(element: ElementType) -> np.dtype[Any]:
    import numpy as np

    if element is UNDEFINED:
        raise TypeError("The element type UNDEFINED has no numpy dtype.")
    if element.needs_ml_dtypes:
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, element.numpy_name))  # type: ignore[no-any-return]
    return np.dtype(element.numpy_name)
