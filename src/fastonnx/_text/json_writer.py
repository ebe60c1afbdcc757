"""Writes protobuf's JSON mapping, with the field names and the layout that onnx uses."""

import base64
from collections.abc import Iterable, Sequence
from json.encoder import encode_basestring_ascii
from typing import Any

from fastonnx._errors import EncodeError
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import Message
from fastonnx._text.decimals import shortest
from fastonnx._text.errors import TOO_DEEP
from fastonnx._text.layout import BYTES, DOUBLE, ENUM, FLOAT, MESSAGE, STRING

_SPECIAL_DOUBLES = {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}
# The shortest decimal of the largest float is a little above it, and protobuf's parser refuses that.
_SPECIAL_FLOATS = _SPECIAL_DOUBLES | {f"{sign}3.4028235e+38": f"{sign}3.4028234e+38" for sign in ("", "-")}


def write_json(message: Message) -> str:
    return _object(message, "\n", 0)


def _object(message: Message, margin: str, depth: int) -> str:
    """`margin` is a line break and the indentation of the closing brace."""
    if depth > MAX_NESTING:
        raise EncodeError(TOO_DEEP)
    inner = margin + "  "
    members = []
    for field, value in message.ListFields():
        if field.is_repeated:
            item = inner + "  "
            members.append(f'"{field.name}": [{item}{("," + item).join(_values(field, value, item, depth))}{inner}]')
        else:
            members.append(f'"{field.name}": {"".join(_values(field, (value,), inner, depth))}')
    return f"{{{inner}{(',' + inner).join(members)}{margin}}}" if members else "{}"


def _values(field: Any, values: Sequence[Any], margin: str, depth: int) -> Iterable[str]:
    kind = field.type
    if kind == STRING:
        return map(_string, values)
    if kind == MESSAGE:
        return [_object(value, margin, depth + 1) for value in values]
    if kind == BYTES:
        return [f'"{base64.b64encode(value).decode()}"' for value in values]
    if kind == ENUM:
        return [f'"{field.enum_type.values_by_number[value].name}"' for value in values]
    if kind in (FLOAT, DOUBLE):
        texts = list(map(repr, map(shortest, values) if kind == FLOAT else values))
        return map((_SPECIAL_FLOATS if kind == FLOAT else _SPECIAL_DOUBLES).get, texts, texts)
    # 64-bit integers are strings, because JavaScript would round them.
    return map(str, values) if kind == field.TYPE_INT32 else [f'"{value}"' for value in values]


def _string(value: str | bytes) -> str:
    return encode_basestring_ascii(value if isinstance(value, str) else value.decode(errors="surrogateescape"))
