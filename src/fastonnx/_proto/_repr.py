"""`repr` of a message: its text format if that is short, else a summary that reads no weights."""

from __future__ import annotations

from typing import Any

from fastonnx._proto._scanning import field_length

_LONGEST_IN_FULL = 2048
_LONGEST_VALUE = 64
_MOST_ELEMENTS = 8
_ALWAYS_SUMMARISED = {"ModelProto", "GraphProto", "FunctionProto"}


def short_repr(message: Any) -> str:
    if type(message).__name__ not in _ALWAYS_SUMMARISED and message.ByteSize() <= _LONGEST_IN_FULL:
        return str(message)
    return _summary(message, depth=0)


def _summary(message: Any, depth: int) -> str:
    parts = [
        f"{field.name}={_value(message, field, depth)}"
        for field in message.DESCRIPTOR.fields
        if (field_length(message, field.name) if field.is_repeated else message.HasField(field.name))
    ]
    return f"{type(message).__qualname__}({', '.join(parts)})"


def _value(message: Any, field: Any, depth: int) -> str:
    if field.name == "opset_import" and field_length(message, field.name) <= _MOST_ELEMENTS:
        return repr({opset.domain[:_LONGEST_VALUE]: opset.version for opset in message.opset_import})
    if field.is_repeated:
        count = field_length(message, field.name)
        if field.message_type or count > _MOST_ELEMENTS:
            return f"<{count} {'item' if count == 1 else 'items'}>"
        return f"[{', '.join(map(_scalar, getattr(message, field.name)))}]"
    if field.message_type:
        return _summary(getattr(message, field.name), depth + 1) if depth < 2 else "..."
    if field.type == field.TYPE_BYTES and field_length(message, field.name) > _LONGEST_VALUE:
        return f"<{field_length(message, field.name)} bytes>"
    return _scalar(getattr(message, field.name))


def _scalar(value: object) -> str:
    if isinstance(value, str | bytes) and len(value) > _LONGEST_VALUE:
        return f"{value[:_LONGEST_VALUE]!r}..."
    return repr(value)
