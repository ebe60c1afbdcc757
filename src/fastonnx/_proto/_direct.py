"""The commonest messages, encoded straight from their arguments.

An encoded message is far cheaper to make, and to copy into a graph, than one set field by field. Each function
returns None unless all its arguments are of the plainest types; the caller then takes the general way, which also
raises the right errors. The numbers are the field numbers of onnx.proto.
"""

from __future__ import annotations

from typing import Any

from fastonnx._proto import _records as records
from fastonnx._proto._classes import AttributeProto, GraphProto, NodeProto, TensorProto, ValueInfoProto
from fastonnx._proto._state import Record
from fastonnx._wire import buffer as buffers
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Layout
from fastonnx._wire.writer import WireWriter

_NODE = NodeProto._LAYOUT
_ATTRIBUTE = AttributeProto._LAYOUT
_GRAPH = GraphProto._LAYOUT
_TENSOR = TensorProto._LAYOUT
_VALUE_INFO = ValueInfoProto._LAYOUT


def _finish(layout: Layout, writer: WireWriter) -> Any:
    return records.create(layout, Buffer(writer.joined()), 0, writer.size())


def _is_int64(value: Any) -> bool:
    return type(value) is int and -0x8000000000000000 <= value <= 0x7FFFFFFFFFFFFFFF


def _is_element_type(value: Any) -> bool:
    return type(value) is int and 0 <= value <= 0x7FFFFFFF


def _is_listing(values: Any) -> bool:
    return type(values) is list or type(values) is tuple


def _put_text(writer: WireWriter, number: int, text: Any) -> bool:
    if type(text) is not str:
        return False
    writer.put_string(number, text)
    return True


def _put_label(writer: WireWriter, number: int, text: Any) -> bool:
    """Write a text that is left unset when it is None or empty."""
    return text is None or (type(text) is str and (not text or _put_text(writer, number, text)))


def _put_texts(writer: WireWriter, number: int, texts: Any) -> bool:
    if not _is_listing(texts):
        return False
    for text in texts:  # noqa: SIM110 - a generator would be a closure in C
        if not _put_text(writer, number, text):
            return False
    return True


def _put_integers(writer: WireWriter, number: int, values: Any) -> bool:
    for value in values:
        if not _is_int64(value):
            return False
        writer.put_integer(number, value)
    return True


def _put_attribute(writer: WireWriter, name: Any, value: Any) -> bool:
    if not _put_text(writer, 1, name):
        return False
    if _is_int64(value):
        writer.put_integer(3, value)
        kind = 2
    elif type(value) is float:
        writer.put_float(2, value)
        kind = 1
    elif type(value) is str:
        writer.put_string(4, value)
        kind = 3
    elif not _is_listing(value) or not len(value):
        return False
    elif type(value[0]) is float:
        for number in value:
            if type(number) is not float:
                return False
            writer.put_float(7, number)
        kind = 6
    elif _put_integers(writer, 8, value):
        kind = 7
    else:
        return False
    writer.put_integer(20, kind)
    return True


def attribute(name: Any, value: Any) -> Any:
    """An attribute whose value is an int, a float, a str, or a non-empty list of ints or of floats."""
    writer = WireWriter()
    return _finish(_ATTRIBUTE, writer) if _put_attribute(writer, name, value) else None


def node(
    op_type: Any, inputs: Any, outputs: Any, name: Any, doc_string: Any, domain: Any, overload: Any, attributes: Any
) -> Any:
    """What `helper.make_node` returns. Attributes are sorted by name, and those that are None are left out."""
    writer = WireWriter()
    if not (
        _put_texts(writer, 1, inputs)
        and _put_texts(writer, 2, outputs)
        and _put_label(writer, 3, name)
        and _put_text(writer, 4, op_type)
    ):
        return None
    for key in sorted(attributes) if len(attributes) > 1 else attributes:
        value = attributes[key]
        if value is not None:
            mark = writer.begin(5)
            if not _put_attribute(writer, key, value):
                return None
            writer.end(mark)
    if (
        _put_label(writer, 6, doc_string)
        and (domain is None or _put_text(writer, 7, domain))
        and (overload is None or _put_text(writer, 8, overload))
    ):
        return _finish(_NODE, writer)
    return None


def graph(nodes: Any) -> Any:
    """A graph with only these nodes, which must be small, unchanged, and from no file: one may refer to its folder."""
    if not _is_listing(nodes):
        return None
    writer = WireWriter()
    for item in nodes:
        if type(item) is not _NODE.cls:
            return None
        record: Record = item
        size = record._stop - record._start
        if record._changed or size >= buffers.LARGE or record._buffer.origin is not None:
            return None
        writer.put_header(1, size)
        writer.put_span(record._buffer, record._start, record._stop)
    return _finish(_GRAPH, writer)


def tensor(name: Any, data_type: Any, dims: Any, raw_data: Any) -> Any:
    """A tensor with small `raw_data`; large data is shared instead of encoded. An empty or None name is left unset."""
    if type(raw_data) is not bytes or len(raw_data) >= buffers.LARGE or not _is_element_type(data_type):
        return None
    writer = WireWriter()
    if not _is_listing(dims) or not _put_integers(writer, 1, dims):
        return None
    writer.put_integer(2, data_type)
    if not _put_label(writer, 8, name):
        return None
    writer.put_string(9, raw_data)
    return _finish(_TENSOR, writer)


def value_info(name: Any, elem_type: Any, shape: Any) -> Any:
    """A tensor's value info. `shape` is None, or lists ints, names and Nones."""
    writer = WireWriter()
    if not _put_text(writer, 1, name) or not _is_element_type(elem_type):
        return None
    type_mark = writer.begin(2)
    tensor_mark = writer.begin(1)
    writer.put_integer(1, elem_type)
    if shape is not None:
        if not _is_listing(shape):
            return None
        shape_mark = writer.begin(2)
        for dim in shape:
            dim_mark = writer.begin(1)
            if _is_int64(dim):
                writer.put_integer(1, dim)
            elif dim is not None and not _put_text(writer, 2, dim):
                return None
            writer.end(dim_mark)
        writer.end(shape_mark)
    writer.end(tensor_mark)
    writer.end(type_mark)
    return _finish(_VALUE_INFO, writer)


def value_infos(names: list[str], types: list[bytes]) -> Any:
    """A graph that has only `value_info`, with these names and serialised types."""
    writer = WireWriter()
    for index in range(len(names)):
        mark = writer.begin(13)
        writer.put_string(1, names[index])
        writer.put_string(2, types[index])
        writer.end(mark)
    return _finish(_GRAPH, writer)
