"""Reads the nodes, graphs, functions and models of ONNX's text syntax.

Each method reads one construct and returns the binary encoding of its message, with the fields in numeric order.
"""

from typing import TypeVar

from fastonnx._proto import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    Message,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
)
from fastonnx._text import numbers
from fastonnx._text import syntax_words as kinds
from fastonnx._text.scanner import END, bytes_field, integer_field
from fastonnx._text.source import merge_into
from fastonnx._text.syntax_values import (
    CLOSE_ANGLE,
    CLOSE_BRACE,
    CLOSE_BRACKET,
    CLOSE_PAREN,
    COLON,
    DOT,
    EQUALS,
    HASH,
    OPEN_ANGLE,
    OPEN_BRACE,
    OPEN_BRACKET,
    OPEN_PAREN,
    QUOTE,
    Type,
    ValueReader,
    with_note,
)
from fastonnx._text.syntax_words import AttributeKind
from fastonnx._wire.writer import WireWriter

_M = TypeVar("_M", bound=Message)

_AT = ord("@")
_FIXED32 = 5

_ATTRIBUTE_TYPES = {
    (kind.word + suffix).encode(): (kind, suffix == "s") for kind in kinds.ATTRIBUTE_KINDS for suffix in ("", "s")
}
_MODEL_HEADER = {
    b"ir_version": 1,
    b"producer_name": 2,
    b"producer_version": 3,
    b"domain": 4,
    b"model_version": 5,
    b"doc_string": 6,
    b"opset_import": 8,
    b"metadata_props": 14,
}
_FUNCTION_HEADER = {b"doc_string": 8, b"opset_import": 9, b"domain": 10, b"overload": 13}

Fields = dict[int, list[bytes]]
"""Encoded fields by number, for the messages that the text gives in another order."""


def read_syntax(data: bytes, cls: type[_M]) -> _M:
    """The model, graph, function or node that is the whole of the UTF-8 text. Raises `ParseError`."""
    reader = _SyntaxReader(data)
    read = {ModelProto: reader.model, GraphProto: reader.graph, FunctionProto: reader.function, NodeProto: reader.node}
    encoded = read[cls]()
    if reader.text.peek() != END:
        raise reader.text.unexpected("the end of the text")
    return merge_into(cls(), encoded)


def _in_order(fields: Fields) -> bytes:
    return b"".join([field for number in sorted(fields) for field in fields[number]])


def _add(fields: Fields, number: int, payload: bytes) -> None:
    fields.setdefault(number, []).append(bytes_field(number, payload))


class _SyntaxReader(ValueReader):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._attribute_lists: dict[bytes, bytes] = {}

    def model(self) -> bytes:
        note = self._header_note(ModelProto)
        fields = self._header(_MODEL_HEADER)
        _add(fields, 7, self.graph())
        while self.text.peek() != END:
            _add(fields, 25, self.function())
        return with_note(_in_order(fields), note)

    def _header_note(self, cls: type[Message]) -> Message | None:
        """A note before `<` is the model's; in a model without a header it is the graph's."""
        text = self.text
        if text.peek() != HASH:
            return None
        start = text.position
        text.skip_line()
        has_header = text.peek() == OPEN_ANGLE
        text.rewind(start)
        return self.note(cls) if has_header else None

    def _header(self, keys: dict[bytes, int]) -> Fields:
        """`<ir_version: 10, opset_import: ["" : 21]>`"""
        text = self.text
        fields: Fields = {}
        if not text.take(OPEN_ANGLE):
            return fields
        for _ in self.items(CLOSE_ANGLE, may_be_empty=False):
            start = text.position
            key = text.word()
            if key not in keys:
                text.rewind(start)
                raise text.unexpected("one of " + ", ".join(name.decode() for name in keys))
            number = keys[key]
            text.expect(COLON, "':'")
            if key == b"opset_import":
                text.expect(OPEN_BRACKET, "'['")
                for _ in self.items(CLOSE_BRACKET):
                    domain = self.string()
                    text.expect(COLON, "':'")
                    _add(fields, number, bytes_field(1, domain) + integer_field(2, self.integer()))
            elif key == b"metadata_props":
                fields.setdefault(number, []).append(self.string_pairs(number, may_be_empty=True))
            elif key in (b"ir_version", b"model_version"):
                fields[number] = [integer_field(number, self.integer())]
            else:
                fields[number] = [bytes_field(number, self.string())]
        return fields

    def graph(self) -> bytes:
        """`name (inputs) => (outputs) <initializers and value infos> {nodes}`"""
        text = self.text
        note = self.note(GraphProto)
        fields: Fields = {}
        _add(fields, 2, self.name("the name of a graph"))
        if text.take(OPEN_PAREN):
            for _ in self.items(CLOSE_PAREN):
                self._graph_value(fields, is_input=True)
        self._arrow()
        for _ in self.items(CLOSE_PAREN):
            _add(fields, 12, self._value_info())
        if text.take(OPEN_ANGLE):
            for _ in self.items(CLOSE_ANGLE):
                self._graph_value(fields, is_input=False)
        fields[1] = [self._nodes(1)]
        return with_note(_in_order(fields), note)

    def _arrow(self) -> None:
        if not self.text.take_text(b"=>"):
            raise self.text.unexpected("'=>'")
        self.text.expect(OPEN_PAREN, "'(' and the outputs")

    def _typed_name(self) -> tuple[Type | None, bytes]:
        type = self.type()
        if type is not None and self.text.peek() == EQUALS:  # how onnx prints an initializer with no name
            return type, b""
        return type, self.name("a type or a name" if type is None else "a name after the type")

    def _value_info(self) -> bytes:
        note = self.note(ValueInfoProto)
        return with_note(_described(*self._typed_name()), note)

    def _graph_value(self, fields: Fields, *, is_input: bool) -> None:
        """`float[2] x`, or the initializer `float[2] x = {1, 2}`."""
        text = self.text
        start = text.position
        if text.peek() == HASH:  # whose note it is shows only after the name
            text.skip_line()
            self._typed_name()
            cls = TensorProto if text.peek() == EQUALS else ValueInfoProto
            text.rewind(start)
            note = self.note(cls)
        else:
            note = None
        type, name = self._typed_name()
        if not text.take(EQUALS):
            _add(fields, 11 if is_input else 13, with_note(_described(type, name), note))
            return
        _add(fields, 5, with_note(self.tensor(type, name), note))
        if is_input:
            _add(fields, 11, _described(type, name))

    def function(self) -> bytes:
        """`<header> name <attributes> (inputs) => (outputs) <value infos> {nodes}`"""
        text = self.text
        note = self.note(FunctionProto)
        fields = self._header(_FUNCTION_HEADER)
        _add(fields, 1, self.name("the name of a function"))
        if text.take(OPEN_ANGLE):
            for _ in self.items(CLOSE_ANGLE, may_be_empty=False):
                start = text.position
                name = text.name()
                if name is None or text.peek() in (COLON, EQUALS):
                    text.rewind(start)
                    _add(fields, 11, self._attribute())
                else:
                    _add(fields, 6, name)
        text.expect(OPEN_PAREN, "'(' and the function's inputs")
        self._parameters(fields, 4)
        self._arrow()
        self._parameters(fields, 5)
        if text.take(OPEN_ANGLE):
            for _ in self.items(CLOSE_ANGLE):
                _add(fields, 12, self._value_info())
        fields[7] = [self._nodes(7)]
        return with_note(_in_order(fields), note)

    def _parameters(self, fields: Fields, number: int) -> None:
        for _ in self.items(CLOSE_PAREN):
            type, name = self._typed_name()
            _add(fields, number, name)
            if type is not None:
                _add(fields, 12, _described(type, name))

    def _nodes(self, number: int) -> bytes:
        text = self.text
        text.expect(OPEN_BRACE, "'{' and the nodes")
        out = WireWriter()
        while not text.take(CLOSE_BRACE):
            mark = out.begin(number)
            if text.peek() == HASH:
                out.put_raw(self.node())
            else:
                self._put_node(out)
            out.end(mark)
        return out.joined()

    def node(self) -> bytes:
        note = self.note(NodeProto)
        out = WireWriter()
        self._put_node(out)
        return with_note(out.joined(), note)

    def _put_node(self, out: WireWriter) -> None:
        """`[name] outputs = domain.Op:overload <attributes> (inputs)`, or with the attributes last."""
        text = self.text
        name = None
        if text.take(OPEN_BRACKET):
            name = text.name() or b""
            text.expect(CLOSE_BRACKET, "']' after the node's name")
        outputs = text.names()
        text.expect(EQUALS, "',' or '=' after the node's outputs" if outputs or name else "a node or '}'")
        op_type = text.name() or b""
        domain = b""
        if text.peek() == DOT:
            parts = self.dotted_name(op_type)
            op_type = parts.pop()
            domain = b".".join(parts)
        overload = self.name("the name of an overload") if text.take(COLON) else None
        attributes = self._attributes() if text.take(OPEN_ANGLE) else b""
        text.expect(OPEN_PAREN, "'(' and the node's inputs")
        for value in text.names():
            out.put_string(1, value)
        text.expect(CLOSE_PAREN, "',' or ')'")
        if not attributes and text.take(OPEN_ANGLE):
            attributes = self._attributes()
        for value in outputs:
            out.put_string(2, value)
        if name is not None:
            out.put_string(3, name)
        out.put_string(4, op_type)
        out.put_raw(attributes)
        out.put_string(7, domain)
        if overload is not None:
            out.put_string(8, overload)

    def _attributes(self) -> bytes:
        text = self.text
        source = text.through(CLOSE_ANGLE)
        if known := self._attribute_lists.get(source):
            text.advance(len(source))
            return known
        start = text.position
        encoded = b"".join([bytes_field(5, self._attribute()) for _ in self.items(CLOSE_ANGLE, may_be_empty=False)])
        if text.position == start + len(source):
            self._attribute_lists[source] = encoded
        return encoded

    def _attribute(self) -> bytes:
        """`name: type = value`, where the type may be left out and the value may be a list or `@reference`."""
        text = self.text
        note = self.note(AttributeProto)
        fields: Fields = {}
        _add(fields, 1, self.name("the name of an attribute"))
        kind, is_list = self._attribute_type() if text.take(COLON) else (None, False)
        text.expect(EQUALS, "'=' and the attribute's value")
        if text.take(_AT):
            _add(fields, 21, self.name("the name of an attribute after '@'"))
        elif text.take(OPEN_BRACKET):
            if text.peek() == CLOSE_BRACKET and not is_list:
                raise text.error("expected a value: an empty list needs a list type, as in 'axes: ints = []'")
            is_list = True
            for _ in self.items(CLOSE_BRACKET):
                kind = kind or self._kind_of_next()
                fields.setdefault(kind.list_field_number, []).append(self._list_values(kind))
        elif is_list:
            raise text.unexpected("'[' and a list of values")
        else:
            kind = kind or self._kind_of_next()
            fields[kind.field_number] = [self._value(kind, kind.field_number)]
        if kind is not None:
            fields[20] = [integer_field(20, kind.list_type if is_list else kind.type)]
        return with_note(_in_order(fields), note)

    def _attribute_type(self) -> tuple[AttributeKind, bool]:
        start = self.text.position
        found = _ATTRIBUTE_TYPES.get(self.text.word())
        if found is None:
            self.text.rewind(start)
            raise self.text.unexpected("an attribute type such as 'int', 'floats' or 'tensor'")
        return found

    def _kind_of_next(self) -> AttributeKind:
        """What the value that is next is, found by looking ahead."""
        text = self.text
        first = text.peek()
        start = text.position
        if first == QUOTE:
            text.quoted()
            kind = kinds.GRAPH if text.peek() == OPEN_PAREN else kinds.STRING
        elif self.type() is not None:
            has_data = text.name() is not None or text.peek() in (OPEN_BRACE, EQUALS, OPEN_BRACKET)
            kind = kinds.TENSOR if has_data else kinds.TYPE_PROTO
        elif numbers.INTEGER.fullmatch(literal := text.literal()):
            kind = kinds.INT
        elif numbers.FLOAT.fullmatch(literal):
            kind = kinds.FLOAT
        else:
            text.rewind(start)
            if not (text.word() and text.peek() in (OPEN_PAREN, EQUALS)):
                text.rewind(start)
                raise text.unexpected("a number, a quoted string, a list, a tensor, a type, a graph or '@'")
            kind = kinds.GRAPH
        text.rewind(start)
        return kind

    def _list_values(self, kind: AttributeKind) -> bytes:
        """As many of a list's values as can be read in one step, and at least one."""
        number, run = kind.list_field_number, b""
        if kind is kinds.INT:
            run = numbers.read_run(self.text, numbers.INT64, 8, b",", bytes([number << 3]))
        elif kind is kinds.FLOAT:
            run = numbers.read_run(self.text, None, 4, b",", bytes([number << 3 | _FIXED32]))
        return run or self._value(kind, number)

    def _value(self, kind: AttributeKind, number: int) -> bytes:
        if kind is kinds.INT:
            return integer_field(number, self.integer())
        if kind is kinds.FLOAT:
            return bytes([number << 3 | _FIXED32]) + self.real(4)
        if kind is kinds.STRING:
            return bytes_field(number, self.string())
        if kind is kinds.GRAPH:
            self.descend(3)
            graph = self.graph()
            self.descend(-3)
            return bytes_field(number, graph)
        if kind is kinds.SPARSE_TENSOR:
            raise self.text.error("expected no value here: the text syntax has no form for a sparse tensor")
        note = self.note(TensorProto) if kind is kinds.TENSOR else None
        type = self.type()
        if type is None:
            raise self.text.unexpected("a type")
        if kind is kinds.TYPE_PROTO:
            return bytes_field(number, type.encoded)
        name = self.text.name() or b""
        self.text.take(EQUALS)
        return bytes_field(number, with_note(self.tensor(type, name, data_is_optional=True), note))


def _described(type: Type | None, name: bytes) -> bytes:
    """A `ValueInfoProto`."""
    return bytes_field(1, name) + (b"" if type is None else bytes_field(2, type.encoded))
