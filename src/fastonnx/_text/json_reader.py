"""Reads protobuf's JSON mapping into the binary encoding."""

import json
import math
import re
from functools import cache
from typing import Any

import pybase64

from fastonnx._limits import MAX_NESTING
from fastonnx._proto import Descriptor
from fastonnx._text.errors import TOO_DEEP, error_at
from fastonnx._text.layout import BYTES, ENUM, MESSAGE, STRING, Field, expected_field, fields_of, repeated_field
from fastonnx._text.numbers import UINT64, varints
from fastonnx._text.scanner import bytes_field

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_DECIMAL = re.compile(r"[-+]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_INTEGER_LIST = re.compile(r"(?:-?[0-9]{1,20}+,)*+")
_URL_SAFE = str.maketrans("-_", "+/")
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{},:]|[^\s"\[\]{},:]++', re.S)
_NESTING = {b"[": 1, b"{": 1, b"]": -1, b"}": -1}

# What holds a weight stays in pieces, or each message around the weight would copy it again.
_Encoding = bytes | list[bytes]
_LONGEST_COPIED = 2**16
_DELIMITED = 2


class _BareWord(str):
    """`NaN` or `Infinity` without quotes, as Python's `json` writes them: a number, and never a text."""


class _MismatchError(Exception):
    """A value that does not suit its field, or with `member`, the key of that member of an object.

    Each level adds its step to the path on the way out.
    """

    def __init__(self, problem: str, member: int | None = None) -> None:
        self.problem = problem
        self.steps: list[tuple[int, str]] = [] if member is None else [(member, "")]


def read_json(data: bytes, descriptor: Descriptor) -> bytes:
    """The message that the UTF-8 text describes. Raises `ParseError`."""
    try:
        encoding = _message(_document(data), descriptor, 0)
    except _MismatchError as error:
        steps = error.steps[::-1]
        path = "".join(label for _, label in steps)
        raise error_at(data, _position(data, steps), f"at {descriptor.name}{path[:200]}: {error.problem}") from None
    return encoding if isinstance(encoding, bytes) else b"".join(encoding)


def _document(data: bytes) -> Any:
    try:
        # Objects come as tuples of pairs, so that a repeated key is seen and not silently dropped.
        return json.loads(data.decode(), object_pairs_hook=tuple, parse_constant=_BareWord)
    except json.JSONDecodeError as error:
        problem = error.msg.replace("Expecting", "expected").removesuffix(" at")
        raise error_at(data, len(error.doc[: error.pos].encode()), f"invalid JSON: {problem}") from None
    except RecursionError:
        raise error_at(data, _first_too_deep(data), TOO_DEEP) from None
    except ValueError:  # Python refuses to convert thousands of digits
        integers = (token for token in _TOKEN.finditer(data) if token[0].lstrip(b"-").isdigit())
        longest = max(integers, key=lambda token: len(token[0]))
        raise error_at(data, longest.start(), "expected an integer that fits int64") from None


def _first_too_deep(data: bytes) -> int:
    depth = 0
    for token in _TOKEN.finditer(data):
        depth += _NESTING.get(token[0], 0)
        if depth > 2 * MAX_NESTING:
            return token.start()
    return 0


def _position(data: bytes, steps: list[tuple[int, str]]) -> int:
    """Where a path leads in valid JSON, which the standard parser does not record."""
    tokens = _TOKEN.finditer(data)
    token = next(tokens)
    for index, label in steps:
        depth = 0
        while index:
            text = next(tokens)[0]
            depth += _NESTING.get(text, 0)
            index -= depth == 0 and text == b","
        token = next(tokens)
        if label.startswith("."):  # from the key, past the colon, to the value
            _, token = next(tokens), next(tokens)
    return token.start()


@cache
def _fields_by_name(descriptor: Descriptor) -> dict[str, Field]:
    return {name: field for field in fields_of(descriptor) for name in (field.name, field.json_name)}


def _unexpected(expected: str, value: Any, member: int | None = None) -> _MismatchError:
    described: dict[type, str] = {tuple: "an object", list: "an array", _BareWord: value}
    found = described.get(type(value)) or json.dumps(value)[:60]
    return _MismatchError(f"expected {expected}, found {found}", member)


def _joined(parts: list[Any]) -> _Encoding:
    try:
        return b"".join(parts)
    except TypeError:
        return [piece for part in parts for piece in (part if isinstance(part, list) else [part])]


def _delimited(number: int, payload: _Encoding) -> _Encoding:
    if isinstance(payload, bytes):
        if len(payload) <= _LONGEST_COPIED:
            return bytes_field(number, payload)
        payload = [payload]
    return [varints([number << 3 | _DELIMITED, sum(map(len, payload))], UINT64), *payload]


def _message(members: Any, descriptor: Descriptor, depth: int) -> _Encoding:
    if type(members) is not tuple:
        raise _unexpected(f"an object with the fields of {descriptor.name}", members)
    if depth > MAX_NESTING:
        raise _MismatchError(TOO_DEEP)
    by_name = _fields_by_name(descriptor)
    encoded: dict[int, _Encoding] = {}
    slots = 0
    for index, (key, value) in enumerate(members):
        field = by_name.get(key)
        if field is None:
            raise _unexpected(expected_field(descriptor, key), key, index)
        if value is None:
            continue
        if field.number in encoded:
            raise _MismatchError(f"expected at most one '{field.name}' in this {descriptor.name}", index)
        if slots & field.slot:
            raise _MismatchError(repeated_field(descriptor, field), index)
        slots |= field.slot
        try:
            encoded[field.number] = _values(value, field, depth) if field.is_repeated else _value(value, field, depth)
        except _MismatchError as error:
            error.steps.append((index, f".{key}"))
            raise
    return _joined([encoded[number] for number in sorted(encoded)])


def _values(values: Any, field: Field, depth: int) -> _Encoding:
    if type(values) is not list:
        raise _unexpected("an array", values)
    if field.is_packed and (packed := _in_bulk(values, field)):
        return _delimited(field.number, packed)
    parts = []
    try:
        for value in values:
            parts.append(_value(value, field, depth))
    except _MismatchError as error:
        error.steps.append((len(parts), f"[{len(parts)}]"))
        raise
    joined = _joined(parts)
    return _delimited(field.number, joined) if field.is_packed and joined else joined


def _in_bulk(values: list[Any], field: Field) -> bytes:
    """A tensor's values in one step; b"" if any needs a closer look."""
    types = set(map(type, values))
    try:
        if field.within is None:
            return field.pack(values) if types == {float} and math.isfinite(sum(values)) else b""
        if types == {str} and _INTEGER_LIST.fullmatch(",".join(values) + ","):
            return field.pack(list(map(int, values)))
        return field.pack(values) if types == {int} else b""
    except (OverflowError, ValueError):
        return b""


def _value(value: Any, field: Field, depth: int) -> _Encoding:
    kind = field.type
    if kind == MESSAGE:
        return _delimited(field.number, _message(value, field.message, depth + 1))
    try:
        if kind == STRING:
            expected = "a string of Unicode characters"
            if type(value) is str:
                return bytes_field(field.number, value.encode("utf-8", "surrogateescape"))
        elif kind == BYTES:
            expected = "a base64 string"
            if type(value) is str:
                return _delimited(field.number, _base64(value))
        elif kind == ENUM:
            expected = ""
            number = field.enum[value] if type(value) is str and value in field.enum else _integer(value)
            if number in field.enum.values():
                return field.tag + field.pack([number])
        else:
            expected = ""
            return field.tag + field.pack([_real(value) if field.within is None else _integer(value)])
    except (ValueError, OverflowError):
        pass
    raise _unexpected(expected or field.expected_number, value)


def _base64(text: str) -> bytes:
    """Either alphabet, with or without padding, and maybe wrapped into lines, as MIME encoders write it."""
    if "\n" in text:
        text = text.replace("\r", "").replace("\n", "")
    if "-" in text or "_" in text:
        text = text.translate(_URL_SAFE)
    return pybase64.b64decode(text + "=" * (-len(text) % 4), validate=True)


def _integer(value: Any) -> int:
    if type(value) is int or (type(value) is str and _INTEGER.fullmatch(value)):
        return int(value)
    real = _real(value)
    if not real.is_integer():
        raise ValueError
    return int(real)


def _real(value: Any) -> float:
    if isinstance(value, str) and value in _NOT_FINITE:
        return _NOT_FINITE[value]
    is_number = type(value) in (int, float) or (type(value) is str and _DECIMAL.fullmatch(value))
    if not is_number or math.isinf(real := float(value)):
        raise ValueError
    return real
