"""Messages from bytes and back. What has not changed is copied from its span, never encoded again."""

from __future__ import annotations

from typing import Any

from fastonnx._errors import DecodeError
from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives, reader
from fastonnx._wire.buffer import Blob, Buffer
from fastonnx._wire.layout import Field, Layout
from fastonnx._wire.reader import WireError
from fastonnx._wire.writer import WireWriter


def parse(layout: Layout, buffer: Buffer) -> Any:
    """A message over the whole of `buffer`. Raises `DecodeError`, naming the byte and the field, if it is none."""
    try:
        reader.validate(layout, buffer)
    except WireError as error:
        raise DecodeError(_explain(error, layout, buffer)) from None
    return records.create(layout, buffer, 0, buffer.size)


def _explain(error: WireError, layout: Layout, buffer: Buffer) -> str:
    path, truncated = reader.fields_around(layout, buffer, error.position)
    dotted = ".".join(path) if len(path) <= 8 else ".".join(path[:4]) + "..." + ".".join(path[-4:])
    where = f", in field {dotted}" if path else ""
    cause = f"truncated at byte {buffer.size}" if truncated and error.overrun else str(error)
    return f"Error parsing message with type '{layout.name}': {cause}{where}"


def encode(record: Record) -> WireWriter:
    writer = WireWriter()
    _write_fields(writer, record, 0)
    return writer


def write_message(writer: WireWriter, number: int, record: Record, depth: int) -> int:
    if record._changed:
        mark = writer.begin(number)
        _write_fields(writer, record, depth + 1)
        return writer.end(mark)
    writer.put_header(number, record._stop - record._start)
    return writer.put_span(record._buffer, record._start, record._stop)


def _write_fields(writer: WireWriter, record: Record, depth: int) -> int:
    if not record._changed:
        return writer.put_span(record._buffer, record._start, record._stop)
    records.check_depth(depth)
    fields = record._layout.fields
    if record._form == records.IRREGULAR:
        for index in range(len(fields)):
            write_field(writer, record, fields[index], depth)
        return 0
    # The span is in field order, so the changed fields are spliced between runs of it.
    cursor = records.open_span(record)
    more = cursor.advance()
    for index in range(len(fields)):
        if record._changed >> index & 1:
            run = cursor.entry
            while more and cursor.index < index:
                more = cursor.advance()
            writer.put_span(record._buffer, run, cursor.entry)
            while more and cursor.index == index:
                more = cursor.advance()
            write_field(writer, record, fields[index], depth)
    return writer.put_span(record._buffer, cursor.entry, record._stop)


def write_field(writer: WireWriter, record: Record, field: Field, depth: int) -> int:
    """Write a field from its decoded value."""
    if not records.present(record) & field.bit:
        return 0
    value = records.slot(record, field)
    if field.packed:
        return _write_packed(writer, field, value)
    if field.kind == kinds.UNKNOWN:
        return writer.put_raw(value)
    if not field.repeated:
        return _write_value(writer, field, value, depth)
    elements = value
    for element in elements:
        _write_value(writer, field, element, depth)
    return 0


def _write_value(writer: WireWriter, field: Field, value: Any, depth: int) -> int:
    if field.kind == kinds.MESSAGE:
        return write_message(writer, field.number, value, depth)
    if field.kind == kinds.FLOAT:
        return writer.put_float(field.number, value)
    if field.width:
        return writer.put_integer(field.number, value)
    return writer.put_string(field.number, value)


def _write_packed(writer: WireWriter, field: Field, numbers: Any) -> int:
    if not len(numbers):
        return 0
    if field.wire_type != kinds.VARINT:
        return writer.put_string(field.number, numbers.tobytes())
    mark = writer.begin(field.number)
    for number in numbers:
        writer.put_varint(number if field.kind == kinds.UINT64 else primitives.to_unsigned(number))
    return writer.end(mark)


def encoded_pieces(message: Any) -> list[Blob]:
    """The serialisation of a message, in pieces that share its weights."""
    return encode(message).pieces()


def parse_buffer(cls: Any, buffer: Buffer) -> Any:
    """Validate `buffer` and return it as a message of class `cls`."""
    return parse(cls._LAYOUT, buffer)
