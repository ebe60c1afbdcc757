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


def write_json(message: Message) -> bytes:
    """The text, which is all ASCII."""
    writer = _Writer()
    writer.object(message, "\n", 0)
    return writer.joined()


class _Writer:
    """Collects the pieces of the text, so that a weight is copied once and not by each object around it."""

    def __init__(self) -> None:
        self._encoded: list[bytes] = []
        self._texts: list[str] = []

    def joined(self) -> bytes:
        self._encode_texts()
        return b"".join(self._encoded)

    def _encode_texts(self) -> None:
        self._encoded.append("".join(self._texts).encode())
        self._texts.clear()

    def object(self, message: Message, margin: str, depth: int) -> None:
        """`margin` is a line break and the indentation of the closing brace."""
        if depth > MAX_NESTING:
            raise EncodeError(TOO_DEEP)
        put = self._texts.append
        inner = margin + "  "
        before = "{"
        for field, value in message.ListFields():
            if field.is_repeated:
                put(f'{before}{inner}"{field.name}": [{inner}  ')
                self._values(field, value, inner + "  ", depth)
                put(inner + "]")
            else:
                put(f'{before}{inner}"{field.name}": ')
                self._values(field, (value,), inner, depth)
            before = ","
        put("{}" if before == "{" else margin + "}")

    def _values(self, field: Any, values: Sequence[Any], margin: str, depth: int) -> None:
        if field.type not in (MESSAGE, BYTES):
            self._texts.append(("," + margin).join(_scalars(field, values)))
            return
        for index, value in enumerate(values):
            if index:
                self._texts.append("," + margin)
            if field.type == MESSAGE:
                self.object(value, margin, depth + 1)
            else:
                self._texts.append('"')
                self._encode_texts()
                self._encoded.append(base64.b64encode(value))
                self._texts.append('"')


def _scalars(field: Any, values: Sequence[Any]) -> Iterable[str]:
    kind = field.type
    if kind == STRING:
        return map(_string, values)
    if kind == ENUM:
        return [f'"{field.enum_type.values_by_number[value].name}"' for value in values]
    if kind in (FLOAT, DOUBLE):
        texts = list(map(repr, map(shortest, values) if kind == FLOAT else values))
        return map((_SPECIAL_FLOATS if kind == FLOAT else _SPECIAL_DOUBLES).get, texts, texts)
    # 64-bit integers are strings, because JavaScript would round them.
    return map(str, values) if kind == field.TYPE_INT32 else [f'"{value}"' for value in values]


def _string(value: str | bytes) -> str:
    return encode_basestring_ascii(value if isinstance(value, str) else value.decode(errors="surrogateescape"))
