"""The loops that visit every node, initializer and declaration. They pass on only what needs a closer look.

A verdict is reused for every message of the same *form*. That is all that the checks look at, written out as bytes:
operators, types and shapes, which other fields are set or empty, and how much data there is.
"""

from __future__ import annotations

from typing import Any

from fastonnx._proto import AttributeProto, GraphProto, NodeProto, Projection, TensorProto, TypeProto, ValueInfoProto
from fastonnx._proto import _codec as codec
from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives, reader
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Field
from fastonnx._wire.reader import Cursor
from fastonnx._wire.writer import WireWriter
from fastonnx.checker import _encoding as encoding

DATA_FIELDS = ("raw_data", "float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")

# What a form keeps of a field, besides whether it is set and whether it is empty. A message with a `_UNIQUE` field
# has no form. What is inside a `_SUBGRAPH` is checked by itself.
_NOTHING = 0
_VALUE = 1
_AMOUNT = 2
_FORM = 3
_SUBGRAPH = 4
_UNIQUE = 5
_KEPT_BY_NAME: dict[Any, dict[str, int]] = {
    NodeProto: {"op_type": _VALUE, "domain": _VALUE, "overload": _VALUE, "attribute": _FORM},
    AttributeProto: {"name": _VALUE, "type": _VALUE, "ref_attr_name": _VALUE, "t": _FORM, "tensors": _FORM}
    | {"g": _SUBGRAPH, "graphs": _UNIQUE, "sparse_tensor": _UNIQUE, "sparse_tensors": _UNIQUE},
    TensorProto: {"dims": _VALUE, "data_type": _VALUE, "data_location": _VALUE, "segment": _VALUE}
    | dict.fromkeys(DATA_FIELDS, _AMOUNT),
    ValueInfoProto: {"type": _FORM},
    TypeProto: {field.name: _FORM for field in TypeProto._LAYOUT.oneofs["value"]},
    TypeProto.Tensor: {"elem_type": _VALUE},
    TypeProto.SparseTensor: {"elem_type": _VALUE},
    TypeProto.Sequence: {"elem_type": _FORM},
    TypeProto.Optional: {"elem_type": _FORM},
    TypeProto.Map: {"key_type": _VALUE, "value_type": _FORM},
    TypeProto.Opaque: {},
}
_KEPT = {
    cls._LAYOUT: bytes([kept.get(field.name, _NOTHING) for field in cls._LAYOUT.fields])
    for cls, kept in _KEPT_BY_NAME.items()
}
# In a form, twice a field's index starts the field, this ends a message, and higher numbers start an edited field.
_END = 64

_MOST_SIGNATURES = 10_000  # A model that has more repeats few of them.
_NODE_DEPTH = 2  # Below the model and its graph.
_FAULTY = object()
_SIGNED = sum([NodeProto._LAYOUT.by_name[name].bit for name in _KEPT_BY_NAME[NodeProto]])
_NODE_VALUES = Projection(NodeProto, "input", "output")
_INPUT: Field = NodeProto._LAYOUT.by_name["input"]
_OUTPUT: Field = NodeProto._LAYOUT.by_name["output"]
_ATTRIBUTES: Field = NodeProto._LAYOUT.by_name["attribute"]
_HELD_GRAPH: Field = AttributeProto._LAYOUT.by_name["g"]
_VALUE_NAME: Field = ValueInfoProto._LAYOUT.by_name["name"]
_TENSOR_NAME: Field = TensorProto._LAYOUT.by_name["name"]
_GRAPH_NAME: Field = GraphProto._LAYOUT.by_name["name"]
_GRAPH_NODES: Field = GraphProto._LAYOUT.by_name["node"]
_GRAPH_INPUTS: Field = GraphProto._LAYOUT.by_name["input"]
_GRAPH_OUTPUTS: Field = GraphProto._LAYOUT.by_name["output"]
_VALUE_INFOS: Field = GraphProto._LAYOUT.by_name["value_info"]
_INITIALIZERS: Field = GraphProto._LAYOUT.by_name["initializer"]
_SPARSE_INITIALIZERS: Field = GraphProto._LAYOUT.by_name["sparse_initializer"]


class SoundForms:
    """The forms that one check has found sound, but for those of nodes, which depend on where they stand."""

    def __init__(self) -> None:
        self.tensors: set[bytes] = set()
        self.value_infos: set[bytes] = set()
        self.named_values: set[bytes] = set()
        self.complete_values: set[bytes] = set()
        self._writer = WireWriter()
        self._met_subgraph = False

    def _form(self, record: Record) -> bytes | None:
        """None if it has none, or a long one."""
        self._met_subgraph = False
        return self._written(self._put_record(record, 0))

    def _form_of_span(self, cursor: Cursor) -> bytes | None:
        return self._written(self._put_span(cursor, 0, 0))

    def _written(self, is_whole: bool) -> bytes | None:
        writer = self._writer
        if not is_whole or writer.size() >= buffers.LARGE:
            self._writer = WireWriter()
            return None
        form = primitives.bytes_at(writer._data, 0, writer._used)
        writer._used = 0
        return form

    def _put_record(self, record: Record, depth: int) -> bool:
        if not self._put_span(records.open_span(record), record._changed, depth):
            return False
        if not record._changed:
            return True
        for field in record._layout.fields:
            if record._changed & field.bit and records.has(record, field):
                mark = self._writer.begin(_END + field.index)
                if not self._put_edited(record, field, depth):
                    return False
                self._writer.end(mark)
        self._writer.put_varint(_END)
        return record._form != records.IRREGULAR  # There, an edit may change what another field means.

    def _put_span(self, cursor: Cursor, edited: int, depth: int) -> bool:
        records.check_depth(depth)
        writer = self._writer
        layout = cursor.layout
        stop = cursor.stop
        kept_by_index = _KEPT[layout]
        while cursor.advance():
            if edited >> cursor.index & 1:
                continue
            kept = kept_by_index[cursor.index]
            length = cursor.position - cursor.start
            writer.put_varint(2 * cursor.index + (length > 0))
            if kept == _VALUE:
                writer.put_varint(cursor.position - cursor.entry)
                writer.put_span(cursor.buffer, cursor.entry, cursor.position)
            elif kept == _AMOUNT:
                field = layout.fields[cursor.index]
                if records.is_packed_entry(cursor, field):
                    writer.put_varint(reader.count_packed(cursor, field))
                else:
                    writer.put_varint(1 if field.repeated else length)
            elif kept == _FORM:
                field = layout.fields[cursor.index]
                cursor.layout = field.child
                cursor.stop = cursor.position
                cursor.position = cursor.start
                if not self._put_span(cursor, 0, depth + 1):
                    return False
                cursor.layout = layout
                cursor.stop = stop
            elif kept == _SUBGRAPH:
                self._met_subgraph = True
            if kept == _UNIQUE or writer._used >= buffers.LARGE:
                return False
        if not edited:
            writer.put_varint(_END)
        return True

    def _put_edited(self, record: Record, field: Field, depth: int) -> bool:
        writer = self._writer
        kept = _KEPT[record._layout][field.index]
        if kept == _VALUE:
            codec.write_field(writer, record, field, depth)
        elif kept == _AMOUNT:
            writer.put_varint(records.count(record, field) if field.repeated else len(records.slot(record, field)))
        elif kept == _SUBGRAPH:
            self._met_subgraph = True
        elif kept == _FORM or field.kind == kinds.STRING:
            value = records.slot(record, field)
            for item in value if field.repeated else [value]:
                if kept != _FORM:
                    writer.put_varint(len(item) > 0)
                elif not self._put_record(item, depth + 1):
                    return False
        return kept != _UNIQUE

    def scan(self, body: Record, field: str, sound: set[bytes], inspect: Any, names: list[str] | None) -> None:
        """Each message of a new form in a repeated field goes to `inspect(position, message)`, and all to `names`.

        `inspect` says whether the message is sound, and so is any other of its form.
        """
        messages = _Elements(body, field)
        name = messages._field.child.by_name["name"]
        position = 0
        while (message := messages.take()) is not None:
            form = self._form(message)
            if form not in sound and inspect(position, message) and form is not None:
                sound.add(form)
            if names is not None:
                names.append(records.slot(message, name))
            position += 1


class _Elements:
    """The messages in a repeated field, one by one. Unchanged ones are made afresh, so the model does not grow."""

    def __init__(self, parent: Any, name: str) -> None:
        self._open(parent, name)

    def _open(self, parent: Record, name: str) -> None:
        field: Field = parent._layout.by_name[name]
        self._field = field
        self._cursor = records.open_span(parent)
        self._live: Any = iter(records.slot(parent, field)) if parent._changed & field.bit else None
        if not records.present(parent) & field.bit:
            self._cursor.position = self._cursor.stop

    def take(self) -> Any:
        """The next message, or None."""
        if self._live is not None:
            return next(self._live, None)
        cursor = self._cursor
        if not _seek(cursor, self._field):
            return None
        return records.create(self._field.child, cursor.buffer, cursor.start, cursor.position)


class NodeScan:
    """Follows the data flow. `visible` has each value in reach, and `sound` the forms and signatures that pass here."""

    def __init__(self, forms: SoundForms, sound: set[Any], visible: dict[str, Any]) -> None:
        self._forms = forms
        self._sound = sound
        self._visible = visible

    def run(self, body: Record, scope: Any, levels: int, checks_text: bool) -> None:
        """Enters each new value as the scope's, and tells that of each `undefined_input` and `redefined_output`.

        Its `inspect_node(position, node)` says whether the node is sound, and so is any other of its form. The
        subgraphs of those others go to `inspect_subgraph`, unless they are plainly sound and at most `levels` deep.
        With `checks_text` it is told of each node that has `invalid_text` at any depth.
        """
        nodes = _Elements(body, "node")
        position = 0
        while (node := nodes.take()) is not None:
            if not self._is_plain_node(node, scope, levels, checks_text):
                if checks_text and encoding.in_record(node, 0, _NODE_DEPTH):
                    scope.invalid_text(position)
                self._study(node, position, scope)
            position += 1

    def _study(self, node: Record, position: int, scope: Any) -> None:
        visible = self._visible
        inputs, outputs = _NODE_VALUES(node)
        for name in inputs:
            if name not in visible and name:
                scope.undefined_input(position, name)
        form = self._forms._form(node)
        if form not in self._sound:
            if scope.inspect_node(position, node) and form is not None:
                self._sound.add(form)
        elif self._forms._met_subgraph:
            for index, attribute in enumerate(records.slot(node, _ATTRIBUTES)):
                if records.has(attribute, _HELD_GRAPH):
                    scope.inspect_subgraph(position, node, index, attribute)
        for name in outputs:
            if name in visible:
                scope.redefined_output(position, name)
            elif name:
                visible[name] = scope

    def _is_plain_node(self, node: Record, owner: Any, levels: int, checks_text: bool) -> bool:
        """Whether it has a sound form, reads what is there, and writes what is not. If so, that is now `owner`'s."""
        outputs: list[str] = []
        signature = _glance(node, self._visible, outputs)
        if signature is _FAULTY:
            return False
        if signature not in self._sound:
            if self._forms._form(node) not in self._sound:
                return False
            if checks_text and encoding.in_record(node, ~_SIGNED, _NODE_DEPTH):
                return False
            if self._forms._met_subgraph:
                if not self._holds_plain_graphs(node, levels):
                    return False
            elif signature is not None and len(self._sound) < _MOST_SIGNATURES:
                self._sound.add(signature)
        return _define_new(outputs, self._visible, owner)

    def _holds_plain_graphs(self, node: Record, levels: int) -> bool:
        """Whether nothing in its subgraphs is new, hidden or wrong. They are read from the wire, and not decoded."""
        if not levels:
            return False
        cursor = records.open_span(node)
        if node._changed:
            writer = codec.encode(node)
            if writer.size() >= buffers.LARGE:
                return False
            cursor = reader.open_cursor(node._layout, Buffer(writer.joined()), 0, writer.size())
        size = len(self._visible)
        while _seek(cursor, _ATTRIBUTES):
            attribute = _inside(cursor)
            if _seek(attribute, _HELD_GRAPH):
                is_plain = self._is_plain_graph(_inside(attribute), levels - 1)
                _shrink(self._visible, size)
                if not is_plain or _seek(attribute, _HELD_GRAPH):  # A graph may be written in parts.
                    return False
        return True

    def _is_plain_graph(self, graph: Cursor, levels: int) -> bool:
        """The cursor stands for the graph as the owner of its values."""
        forms = self._forms
        start = graph.position
        given: list[str] = []
        outputs: list[str] = []
        is_named = False
        while graph.advance():
            index = graph.index
            if index == _GRAPH_NAME.index:
                is_named = graph.position > graph.start
            elif index == _GRAPH_INPUTS.index or index == _GRAPH_OUTPUTS.index:
                if forms._form_of_span(_inside(graph)) not in forms.named_values:
                    return False
                names = given if index == _GRAPH_INPUTS.index else outputs
                names.append(_text_of(_inside(graph), _VALUE_NAME))
            elif index == _INITIALIZERS.index:
                if forms._form_of_span(_inside(graph)) not in forms.tensors:
                    return False
                given.append(_text_of(_inside(graph), _TENSOR_NAME))
            elif index == _SPARSE_INITIALIZERS.index or (
                index == _VALUE_INFOS.index and forms._form_of_span(_inside(graph)) not in forms.value_infos
            ):
                return False
        if not is_named or "" in given or not _define_new(given, self._visible, graph):
            return False
        graph.position = start
        while _seek(graph, _GRAPH_NODES):
            node = records.create(_GRAPH_NODES.child, graph.buffer, graph.start, graph.position)
            if not self._is_plain_node(node, graph, levels, False):
                return False
        for name in outputs:  # noqa: SIM110 - a generator would be a closure in C
            if self._visible.get(name) is not graph:
                return False
        return True


def _seek(cursor: Cursor, field: Field) -> bool:
    """Steps to the field's next entry, if there is one."""
    while cursor.advance():
        if cursor.index == field.index:
            return True
    return False


def _inside(cursor: Cursor) -> Cursor:
    """A cursor on the message that this one is at."""
    field: Field = cursor.layout.fields[cursor.index]
    return reader.open_cursor(field.child, cursor.buffer, cursor.start, cursor.position)


def _text_of(cursor: Cursor, field: Field) -> Any:
    text = ""
    while _seek(cursor, field):
        text = records.scalar(cursor, field)
    return text


def _glance(node: Record, visible: dict[str, Any], outputs: list[str]) -> Any:
    """Lists a node's outputs, and gives its signature: None if it has none, or `_FAULTY`.

    A signature is how many inputs and outputs there are, none omitted, and the encoding of the operator and the
    attributes. It settles the form, and is quicker to read. A node is faulty if it reads what is not defined, or if
    a text outside its operator and attributes is not UTF-8.
    """
    if node._changed:
        for name in records.slot(node, _INPUT):
            if name not in visible and name:
                return _FAULTY
        outputs.extend(records.slot(node, _OUTPUT))
        return _FAULTY if encoding.in_record(node, _SIGNED, _NODE_DEPTH) else None
    cursor = records.open_span(node)
    inputs = start = stop = 0
    omits = False
    while cursor.advance():
        if _SIGNED >> cursor.index & 1:
            start = start if stop else cursor.entry
            stop = cursor.position
        elif cursor.index == _OUTPUT.index:
            omits = omits or cursor.start == cursor.position
            outputs.append(name := records.scalar(cursor, _OUTPUT))
            if type(name) is not str:
                return _FAULTY
        elif cursor.index == _INPUT.index:
            inputs += 1
            if cursor.start == cursor.position:
                omits = True
            elif (name := records.scalar(cursor, _INPUT)) not in visible or type(name) is not str:
                return _FAULTY
        elif encoding.in_field(cursor, _NODE_DEPTH):
            return _FAULTY
    if omits or stop - start >= buffers.LARGE:
        return None
    return inputs, len(outputs), primitives.bytes_at(cursor.data, start, stop)


def _define_new(names: list[str], visible: dict[str, Any], owner: Any) -> bool:
    """Defines all, or none if one is taken."""
    size = len(visible)
    for name in names:
        if name in visible:
            _shrink(visible, size)
            return False
        if name:
            visible[name] = owner
    return True


def _shrink(visible: dict[str, Any], size: int) -> None:
    while len(visible) > size:
        visible.popitem()
