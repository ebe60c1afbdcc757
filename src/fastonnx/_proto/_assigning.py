"""Checking the values that callers put into fields, with protobuf's rules and exception types."""

from __future__ import annotations

import sys
from operator import index as as_integer
from typing import Any

from fastonnx._proto import _contents as contents
from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Blob
from fastonnx._wire.layout import Field, Layout


def checked(field: Field, value: Any) -> Any:
    """`value` as a scalar field stores it."""
    if field.kind == kinds.STRING:
        if type(value) is str and primitives.ascii_length(value) >= 0:
            return value
        if isinstance(value, str):
            return str.encode(value).decode()
        if isinstance(value, bytes):
            return bytes.decode(value)
        raise _wrong_type(field, value, "a str")
    if field.kind == kinds.BYTES:
        if type(value) is bytes or (type(value) is Blob and not field.repeated):
            return value
        if isinstance(value, bytes):
            return bytes(memoryview(value))
        raise _wrong_type(field, value, "bytes")
    if field.wire_type == kinds.VARINT:
        return _checked_integer(field, value)
    if type(value) is not float and type(value) is not int and not _is_real(value):
        raise _wrong_type(field, value, "a float")
    number = float(value)
    return primitives.float_from_bits(primitives.float_bits(number)) if field.kind == kinds.FLOAT else number


def _is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray)


def _is_real(value: Any) -> bool:
    if isinstance(value, (str, bytes)) or _is_array(value):
        return False
    return hasattr(value, "__float__") or hasattr(value, "__index__")


def _checked_integer(field: Field, value: Any) -> Any:
    if type(value) is not int:
        if field.kind == kinds.ENUM and isinstance(value, str):
            if value not in field.labels:
                raise ValueError(f'unknown enum label "{value}" for field {field.descriptor.full_name}')
            return field.labels[value]
        if type(value) is bool or not hasattr(value, "__index__"):
            raise _wrong_type(field, value, "an int")
        value = int(as_integer(value))
    if field.kind == kinds.ENUM:
        if value < 0 or not field.enum_mask >> value & 1:
            raise ValueError(f"invalid enumerator {value} for field {field.descriptor.full_name}")
    elif not _fits(field, value):
        raise ValueError(f"Value out of range: {value}, for field {field.descriptor.full_name}")
    return value


def _fits(field: Field, value: Any) -> bool:
    if field.kind == kinds.INT32:
        return -0x80000000 <= value <= 0x7FFFFFFF  # type: ignore[no-any-return]
    if field.kind == kinds.INT64:
        return -0x8000000000000000 <= value <= 0x7FFFFFFFFFFFFFFF  # type: ignore[no-any-return]
    return 0 <= value <= 0xFFFFFFFFFFFFFFFF  # type: ignore[no-any-return]


def _wrong_type(field: Field, value: Any, expected: str) -> TypeError:
    return TypeError(f"Field {field.descriptor.full_name}: expected {expected}, got {type(value).__name__}")


def checked_message(layout: Layout, value: Any) -> Record:
    """`value`, which must be a message of the given type."""
    if isinstance(value, Record):
        record = value
        if record._layout is layout:
            return record
    found = type(value)
    problem = f"expected fastonnx.{layout.cls.__qualname__}, got {found.__module__}.{found.__qualname__}"
    if not isinstance(value, Record) and getattr(getattr(found, "DESCRIPTOR", None), "full_name", "") == layout.name:
        problem += "; convert it with fastonnx.from_onnx(message), and back with fastonnx.to_onnx(message)"
    raise TypeError(f"Parameter must be an instance of the same class: {problem}")


def checked_items(field: Field, values: Any) -> Any:
    """New elements for a repeated field: checked scalars, or copies of messages."""
    items = records.empty_items(field)
    if field.kind == kinds.MESSAGE:
        for value in values:
            items.append(contents.clone(checked_message(field.child, value), 0))
        return items
    if field.width and type(values) is not list and _is_array(values) and values.ndim == 1:
        if field.packed and values.dtype == field.typecode:
            items.frombytes(values.tobytes())
            return items
        if values.dtype.kind in "iuf":
            values = values.tolist()
    for value in values:
        items.append(checked(field, value))
    return items
