"""Reads the types, numbers and tensors of ONNX's text syntax. `syntax_reader` builds graphs on it.

Each method reads one construct and returns the binary encoding of its message, with the fields in numeric order.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fastonnx._element_types import BY_TEXT_NAME, UNDEFINED, ElementType
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import Message, TensorProto
from fastonnx._text import numbers
from fastonnx._text.errors import TOO_DEEP
from fastonnx._text.scanner import NOTE, Scanner, bytes_field, integer_field
from fastonnx._text.source import merge_into
from fastonnx._text.syntax_words import TYPE_WORDS

QUOTE, HASH, COMMA, DOT, COLON, EQUALS, QUESTION = b'"#,.:=?'
OPEN_PAREN, CLOSE_PAREN, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE, OPEN_ANGLE, CLOSE_ANGLE = b"()[]{}<>"

_ELEMENTS = {name.encode(): element for name, element in BY_TEXT_NAME.items()}
_TYPE_WORDS = frozenset(word.encode() for word in TYPE_WORDS)
_INTEGER_TYPES = {"int32_data": numbers.INT32, "int64_data": numbers.INT64, "uint64_data": numbers.UINT64}
_DATA_FIELDS = dict(float_data=4, int32_data=5, string_data=6, int64_data=7, double_data=10, uint64_data=11)  # noqa: C408
_NAME_FIELD = 8


class Type(NamedTuple):
    encoded: bytes
    element: ElementType | None = None
    """Of a tensor type."""
    dims: bytes | None = None
    """`TensorProto.dims`, if this is a tensor type whose sizes are all numbers."""


class ValueReader:
    def __init__(self, data: bytes) -> None:
        self.text = Scanner(data, 0, len(data), True)
        self._depth = 0
        self._types: dict[tuple[bytes, bytes], Type] = {}

    def descend(self, levels: int) -> None:
        """Count messages inside messages; a negative number comes back up."""
        self._depth += levels
        if self._depth > MAX_NESTING:
            raise self.text.error(TOO_DEEP)

    def items(self, close: int, *, may_be_empty: bool = True) -> Iterator[None]:
        """Yield before each item of a comma-separated list, and read the closing character."""
        if may_be_empty and self.text.take(close):
            return
        yield
        while self.text.take(COMMA):
            yield
        self.text.expect(close, f"',' or '{chr(close)}'")

    def name(self, expected: str) -> bytes:
        name = self.text.name()
        if name is None:
            raise self.text.unexpected(expected)
        return name

    def dotted_name(self, first: bytes) -> list[bytes]:
        parts = [first]
        while self.text.take(DOT):
            parts.append(self.name("a name after '.'"))
        return parts

    def string(self) -> bytes:
        if self.text.peek() != QUOTE:
            raise self.text.unexpected("a quoted string")
        return self.name("a quoted string")

    def string_pairs(self, number: int, *, may_be_empty: bool) -> bytes:
        """`["key": "value", ...]`"""
        self.text.expect(OPEN_BRACKET, "'['")
        entries = []
        for _ in self.items(CLOSE_BRACKET, may_be_empty=may_be_empty):
            key = self.string()
            self.text.expect(COLON, "':'")
            entries.append(bytes_field(number, bytes_field(1, key) + bytes_field(2, self.string())))
        return b"".join(entries)

    def integer(self, within: numbers.IntegerType = numbers.INT64, expected: str = "an integer") -> int:
        start = self.text.position
        literal = self.text.literal()
        if numbers.INTEGER.fullmatch(literal):
            if within.low <= (value := int(literal)) <= within.high:
                return value
            expected = f"an integer that fits {within.name}"
        self.text.rewind(start)
        raise self.text.unexpected(expected)

    def real(self, width: int) -> bytes:
        """The four or eight bytes of a floating-point number."""
        start = self.text.position
        literal = self.text.literal()
        expected = "a number"
        if numbers.FLOAT.fullmatch(literal):
            try:
                return numbers.floats([(numbers.untied if width == 4 else numbers.decimal_value)(literal)], width)
            except OverflowError:
                expected = f"a number that fits {'float' if width == 4 else 'double'}"
        self.text.rewind(start)
        raise self.text.unexpected(expected)

    def note(self, cls: type[Message]) -> Message | None:
        """Read the comment that holds further fields of the next element, if there is one."""
        text = self.text
        if text.peek() != HASH:
            return None
        from fastonnx._text.textproto_reader import read_textproto

        start = text.position + len(NOTE)
        text.skip_line()
        return merge_into(cls(), read_textproto(text.data, cls.DESCRIPTOR, start, text.position))

    def type(self) -> Type | None:
        """Read a type if one is next."""
        text = self.text
        start = text.position
        word = text.word()
        if word not in _TYPE_WORDS:
            text.rewind(start)
            return None
        if word not in _ELEMENTS:
            return Type(self._composite_type(word))
        shape = text.through(CLOSE_BRACKET) if text.peek() == OPEN_BRACKET else b""
        if known := self._types.get((word, shape)):
            text.advance(len(shape))
            return known
        start = text.position
        fields, dims = self._tensor_type(_ELEMENTS[word])
        result = Type(bytes_field(1, fields), _ELEMENTS[word], dims)
        if shape and text.position == start + len(shape):
            self._types[word, shape] = result
        return result

    def _element(self) -> ElementType:
        start = self.text.position
        element = _ELEMENTS.get(self.text.word())
        if element is None:
            self.text.rewind(start)
            raise self.text.unexpected("an element type such as 'float' or 'int64'")
        return element

    def _tensor_type(self, element: ElementType) -> tuple[bytes, bytes | None]:
        """`float` is a scalar, `float[]` has any rank, and `float[N, 3, ?]` has three dimensions."""
        text = self.text
        head = b"" if element is UNDEFINED else integer_field(1, element.number)
        shape, sizes = [], []
        if text.take(OPEN_BRACKET):
            if text.take(CLOSE_BRACKET):
                return head, None
            for _ in self.items(CLOSE_BRACKET):
                if text.take(QUESTION):
                    dim = b""
                elif (symbol := text.name()) is not None:
                    dim = bytes_field(2, symbol)
                else:
                    dim = integer_field(1, self.integer(expected="a dimension: an integer, a name or '?'"))
                    sizes.append(dim)
                shape.append(bytes_field(1, dim))
        return head + bytes_field(2, b"".join(shape)), b"".join(sizes) if len(sizes) == len(shape) else None

    def _composite_type(self, word: bytes) -> bytes:
        self.text.expect(OPEN_PAREN, f"'(' after '{word.decode()}'")
        self.descend(2)
        if word == b"sparse_tensor":
            encoded = bytes_field(8, self._tensor_type(self._element())[0])
        elif word == b"opaque":
            encoded = bytes_field(7, self._opaque_type())
        elif word == b"map":
            key = self._element()
            self.text.expect(COMMA, "',' after the key type")
            encoded = bytes_field(5, (b"" if key is UNDEFINED else integer_field(1, key.number)) + self._inner_type(2))
        else:
            encoded = bytes_field(4 if word == b"seq" else 9, self._inner_type(1))
        self.descend(-2)
        self.text.expect(CLOSE_PAREN, "')'")
        return encoded

    def _inner_type(self, number: int) -> bytes:
        if self.text.peek() == CLOSE_PAREN:
            return b""
        inner = self.type()
        if inner is None:
            raise self.text.unexpected("a type")
        return bytes_field(number, inner.encoded)

    def _opaque_type(self) -> bytes:
        """`opaque()`, `opaque(name)` or `opaque(domain, name)`"""
        if self.text.peek() == CLOSE_PAREN:
            return b""
        first = b".".join(self.dotted_name(self.name("a domain or a name")))
        if not self.text.take(COMMA):
            return bytes_field(2, first)
        second = self.text.name()
        return bytes_field(1, first) + (b"" if second is None else bytes_field(2, b".".join(self.dotted_name(second))))

    def tensor(self, type: Type | None, name: bytes, *, data_is_optional: bool = False) -> bytes:
        """`{1, 2}` or `["location": "file"]`, for a tensor whose type and name have been read."""
        text = self.text
        following = text.peek()
        if type is None or type.element is None or type.element is UNDEFINED or type.dims is None:
            raise text.error("expected a tensor type whose dimensions are all integers before these values")
        element = type.element
        head, named = type.dims + integer_field(2, element.number), bytes_field(_NAME_FIELD, name)
        if following == OPEN_BRACKET:
            return head + named + self.string_pairs(13, may_be_empty=False) + integer_field(14, TensorProto.EXTERNAL)
        if text.data.startswith((b"...", b"{...}"), text.position):
            raise text.error("expected the tensor's values, but the program that printed this text left them out")
        if following != OPEN_BRACE and data_is_optional:
            return head + named
        text.expect(OPEN_BRACE, "'{' and the tensor's values, or '[' and their location")
        number = _DATA_FIELDS[element.field]
        if element.kind == "string":
            data = b"".join([bytes_field(number, self.string()) for _ in self.items(CLOSE_BRACE)])
        else:
            packed = b"".join([self._numbers(element) for _ in self.items(CLOSE_BRACE)])
            data = bytes_field(number, packed) if packed else b""
        return head + data + named if number < _NAME_FIELD else head + named + data

    def _numbers(self, element: ElementType) -> bytes:
        """As many of a tensor's values as can be converted in one step, and at least one."""
        within = _INTEGER_TYPES.get(element.field)
        width = 8 if element.field == "double_data" else 4
        if packed := numbers.read_run(self.text, within, width, b",", b""):
            return packed
        if within is None:
            return self.real(width)
        hint = f" (the bits of a {element.text_name})" if element.kind == "float" else ""
        return numbers.varints([self.integer(within, "an integer" + hint)], within)


def with_note(encoded: bytes, note: Message | None) -> bytes:
    """The element with the fields of its note in place of its own."""
    if note is None:
        return encoded
    element = merge_into(type(note)(), encoded)
    replaced = [field.name for field, _ in note.ListFields()]
    if "raw_data" in replaced:
        replaced.extend(_DATA_FIELDS)
    for name in replaced:
        element.ClearField(name)
    element.MergeFrom(note)
    return element.SerializeToString()
