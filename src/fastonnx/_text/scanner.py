"""The tokens of the text syntax and of textproto, read from UTF-8 bytes, and their binary encoding.

This is the inner loop of both readers, so it is compiled and compares character codes.
"""

from fastonnx._text.errors import ParseError, error_at
from fastonnx._wire import primitives
from fastonnx._wire.writer import WireWriter

NOTE = b"#fastonnx "
"""Starts a comment that holds, as textproto, the fields of the next element that the text syntax has no form for."""

END = -1
_LONGEST_REMEMBERED = 256


def integer_field(number: int, value: int) -> bytes:
    out = WireWriter()
    out.put_integer(number, value)
    return out.joined()


def bytes_field(number: int, payload: bytes) -> bytes:
    """A string, bytes, packed or message field."""
    out = WireWriter()
    out.put_header(number, len(payload))
    out.put_raw(payload)
    return out.joined()


def _is_digit(code: int) -> bool:
    return 48 <= code <= 57


def _starts_word(code: int) -> bool:
    return 97 <= code <= 122 or 65 <= code <= 90 or code == 95 or code > 127


def continues_literal(code: int) -> bool:
    """Whether the character is an ASCII letter or digit, or one of `_+-.`."""
    return _is_digit(code) or code == 43 or 45 <= code <= 46 or (_starts_word(code) and code < 128)


class Scanner:
    """A cursor over `data[position:stop]`. Every method that reads skips blanks and comments first."""

    def __init__(self, data: bytes, position: int, stop: int, notes: bool) -> None:
        if not 0 <= position <= stop <= len(data):
            raise ValueError("the range lies outside the text")
        self.data = data
        self._codes = primitives.address_of(data)
        self.position = position
        self.stop = stop
        self._notes = notes

    def code_at(self, position: int) -> int:
        code: int = self._codes[position] if position < self.stop else -1
        return code

    def peek(self) -> int:
        """Move to the next token and return the code of its first character, or `END`."""
        at = self.position
        while at < self.stop:
            code: int = self._codes[at]
            if code == 32 or 9 <= code <= 13:
                at += 1
            elif code == 194 and self.code_at(at + 1) == 160:  # A no-break space, as in text copied from a web page.
                at += 2
            elif code == 35 and not (self._notes and self.data.startswith(NOTE, at)):
                self.position = at
                self.skip_line()
                at = self.position
            else:
                self.position = at
                return code
        self.position = at
        return END

    def skip_line(self) -> None:
        at = self.position
        while at < self.stop and self._codes[at] != 10 and self._codes[at] != 13:
            at += 1
        self.position = at

    def take(self, code: int) -> bool:
        """Read this character if it is next."""
        if self.peek() != code:
            return False
        self.position += 1
        return True

    def take_text(self, token: bytes) -> bool:
        """Read these characters if they are next."""
        self.peek()
        for index in range(len(token)):
            if self.code_at(self.position + index) != token[index]:
                return False
        self.position += len(token)
        return True

    def expect(self, code: int, expected: str) -> None:
        if not self.take(code):
            raise self.unexpected(expected)

    def advance(self, count: int) -> None:
        self.position = min(self.position + max(count, 0), self.stop)

    def rewind(self, position: int) -> None:
        self.position = max(0, min(position, self.position))

    def word(self) -> bytes:
        """Read an identifier; b"" if there is none."""
        if not _starts_word(self.peek()):
            return b""
        start = at = self.position
        seen = 0
        while at < self.stop and (_starts_word(self._codes[at]) or _is_digit(self._codes[at])):
            if self._codes[at] == 194 and self.code_at(at + 1) == 160:
                break
            seen |= self._codes[at]
            at += 1
        word = primitives.bytes_at(self._codes, start, at)
        if seen > 127 and not word.decode("utf-8", "replace").isidentifier():
            return b""
        self.position = at
        return word

    def literal(self) -> bytes:
        """Read what may be a number (`-1.5e+3`, `0x1f`, `inf`) for the caller to judge; b"" if there is none."""
        self.peek()
        start = at = self.position
        while continues_literal(self.code_at(at)):
            at += 1
        self.position = at
        return primitives.bytes_at(self._codes, start, at)

    def quoted(self) -> bytes:
        """Read the string whose opening quote is next, and return it with its escapes still in it."""
        quote = self.peek()
        start = at = self.position + 1
        while at < self.stop:
            while at < self.stop and self._codes[at] != quote and self._codes[at] != 92:
                at += 1
            if self.code_at(at) == quote:
                self.position = at + 1
                return primitives.bytes_at(self._codes, start, at)
            at += 2
        raise self.error("expected a closing quote for the string that starts here")

    def name(self) -> bytes | None:
        """Read an identifier or a string of the text syntax, where a backslash keeps the next character."""
        if self.peek() != 34:
            return self.word() or None
        text = self.quoted()
        if 92 not in text:
            return text
        return b"\\".join([part.replace(b"\\", b"") for part in text.split(b"\\\\")])

    def names(self) -> list[bytes]:
        """Read a node's inputs or outputs. A name left out before a comma is empty."""
        names = []
        while True:
            name = self.name()
            if self.take(44):
                names.append(name or b"")
            else:
                if name is not None:
                    names.append(name)
                return names

    def through(self, code: int) -> bytes:
        """The text from here through the next such character, without reading it; b"" if that is far away.

        Attributes and shapes repeat from layer to layer, so the readers remember their encoding by this text.
        """
        at = self.position
        stop = min(self.stop, at + _LONGEST_REMEMBERED)
        while at < stop:
            if self._codes[at] == code:
                return primitives.bytes_at(self._codes, self.position, at + 1)
            at += 1
        return b""

    def error(self, problem: str) -> ParseError:
        return error_at(self.data, self.position, problem)

    def unexpected(self, expected: str) -> ParseError:
        """The error for the token that is next."""
        if self.peek() == END:
            return self.error(f"expected {expected}, but the text ends")
        start = self.position
        found = self.literal()[:40].decode() or self.data[start : start + 4].decode("utf-8", "replace")[0]
        return error_at(self.data, start, f"expected {expected}, found {found!r}")
