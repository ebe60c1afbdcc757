"""Reads protobuf's text format into the binary encoding."""

import math
import re
from functools import cache

from fastonnx._limits import MAX_NESTING
from fastonnx._proto import Descriptor
from fastonnx._text import numbers
from fastonnx._text.errors import TOO_DEEP
from fastonnx._text.layout import BYTES, ENUM, MESSAGE, STRING, Field, expected_field, fields_of, repeated_field
from fastonnx._text.scanner import END, Scanner, bytes_field

_COMMA, _SEMICOLON, _COLON, _OPEN_BRACKET, _CLOSE_BRACKET, _BACKSLASH, _NEWLINE = b",;:[]\\\n"
_QUOTES = frozenset(b"\"'")
_CLOSING = {ord("{"): ord("}"), ord("<"): ord(">")}

_INTEGER = re.compile(rb"[-+]?(?:(?P<base10>0|[1-9][0-9]{0,30})|(?P<base8>0[0-7]{1,30})|0[xX][0-9a-fA-F]{1,30})")
_FLOAT = re.compile(rb"([-+]?(?:(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:e[-+]?[0-9]++)?|infinity|inf|nan))f?", re.I)
_USUAL_ESCAPES = re.compile(rb"""(?:[^\\]++|\\(?:[0-3][0-7]{0,2}+|[nrt\\"']))*+""")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.S)
_LETTER_ESCAPES = dict(zip(b"abfnrtv?\\'\"", b"\a\b\f\n\r\t\v?\\'\"", strict=True))


def read_textproto(data: bytes, descriptor: Descriptor, start: int = 0, stop: int | None = None) -> bytes:
    """The message whose fields are in `data[start:stop]`, which is UTF-8. Raises `ParseError`."""
    return _message(Scanner(data, start, len(data) if stop is None else stop, False), descriptor, END, 0)


@cache
def _fields_by_name(descriptor: Descriptor) -> dict[bytes, Field]:
    return {field.name.encode(): field for field in fields_of(descriptor)}


def _message(text: Scanner, descriptor: Descriptor, close: int, depth: int) -> bytes:
    by_name = _fields_by_name(descriptor)
    encoded: dict[int, list[bytes]] = {}
    packed = set()
    slots = 0
    while text.peek() != close:
        start = text.position
        name = text.word()
        field = by_name.get(name)
        if field is None:
            text.rewind(start)
            ending = "" if close == END else f" or '{chr(close)}'"
            raise text.unexpected(expected_field(descriptor, name.decode()) + ending)
        if slots & field.slot:
            text.rewind(start)
            raise text.error(repeated_field(descriptor, field))
        slots |= field.slot
        if not text.take(_COLON) and field.type != MESSAGE:
            raise text.unexpected(f"':' after '{field.name}'")
        values = encoded.setdefault(field.number, [])
        if not (field.is_repeated and text.take(_OPEN_BRACKET)):
            values.append(_values(text, field, name + b":" if field.is_repeated else b"", depth))
        elif not text.take(_CLOSE_BRACKET):
            values.append(_values(text, field, b",", depth))
            while text.take(_COMMA):
                values.append(_values(text, field, b",", depth))
            text.expect(_CLOSE_BRACKET, "',' or ']'")
        if field.is_packed and values:
            packed.add(field.number)
        if not text.take(_COMMA):
            text.take(_SEMICOLON)
    text.advance(1)
    for number in packed:
        encoded[number] = [bytes_field(number, b"".join(encoded[number]))]
    parts = []
    for number in sorted(encoded):
        parts += encoded[number]
    return b"".join(parts)


def _values(text: Scanner, field: Field, separator: bytes, depth: int) -> bytes:
    """One value, or as many numbers with `separator` between them as can be read in one step."""
    kind = field.type
    if kind in (STRING, BYTES):
        return bytes_field(field.number, _string(text))
    if kind == MESSAGE:
        close = _CLOSING.get(text.peek())
        if close is None:
            raise text.unexpected(f"'{{' and the fields of '{field.name}'")
        if depth >= MAX_NESTING:
            raise text.error(TOO_DEEP)
        text.advance(1)
        return bytes_field(field.number, _message(text, field.message, close, depth + 1))
    if kind != ENUM and (run := numbers.read_run(text, field.within, field.width, separator, field.tag)):
        return run
    start = text.position
    literal = text.literal()
    try:
        if kind == ENUM:
            number = field.enum.get(literal.decode())
            if number is not None or (number := _integer(literal)) in field.enum.values():
                return field.tag + field.pack([number])
        elif field.within is not None:
            if (number := _integer(literal)) is not None:
                return field.tag + field.pack([number])
        elif decimal := _FLOAT.fullmatch(literal):
            return field.tag + _real(float(decimal[1]), field)
    except OverflowError:
        pass
    text.rewind(start)
    raise text.unexpected(field.expected_number)


def _real(value: float, field: Field) -> bytes:
    """In this format, a number that is too large for its type is infinite."""
    try:
        return field.pack([value])
    except OverflowError:
        return field.pack([math.copysign(math.inf, value)])


def _integer(literal: bytes) -> int | None:
    match = _INTEGER.fullmatch(literal)
    if match is None:
        return None
    return int(literal, 10 if match["base10"] else 8 if match["base8"] else 16)


def _string(text: Scanner) -> bytes:
    """A quoted string, and those that directly follow it."""
    if text.peek() not in _QUOTES:
        raise text.unexpected("a quoted string")
    pieces = []
    while text.peek() in _QUOTES:
        start = text.position
        piece = text.quoted()
        if _NEWLINE in piece:
            text.rewind(start)
            raise text.error("expected a closing quote on the line where this string starts")
        pieces.append(_unescape(piece, text, start + 1) if _BACKSLASH in piece else piece)
    return b"".join(pieces)


def _unescape(piece: bytes, text: Scanner, start: int) -> bytes:
    if _USUAL_ESCAPES.fullmatch(piece):
        return piece.decode("unicode_escape").encode("latin-1")

    def replace(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, short, long, letter = escape.groups()
        try:
            if short or long:
                return chr(int(short or long, 16)).encode()
            return bytes([_LETTER_ESCAPES[letter[0]] if letter else int(octal or hexadecimal, 8 if octal else 16)])
        except (KeyError, ValueError, OverflowError):
            text.rewind(start + escape.start())
            raise text.error(r"expected an escape such as \n, \\, \377, \xff or \u00e9") from None

    return _ESCAPE.sub(replace, piece)
