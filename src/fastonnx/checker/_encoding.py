"""Whether every string field is UTF-8, as protobuf requires. One pass over the wire, which decodes no ASCII name."""

from __future__ import annotations

from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import layout as kinds
from fastonnx._wire.reader import Cursor

# From this length on, Python's decoder is quicker than a look at each byte.
_LONG_TEXT = 128


def has_invalid_text(record: Record, depth: int = 0) -> bool:
    """Whether any string in the message, at any depth, is not UTF-8."""
    records.check_depth(depth)
    if _in_span(records.open_span(record), record._changed, depth):
        return True
    if not record._changed:
        return False
    for field in record._layout.fields:
        if record._changed & field.bit and field.kind in (kinds.STRING, kinds.MESSAGE) and records.has(record, field):
            value = records.slot(record, field)
            for item in value if field.repeated else [value]:
                if isinstance(item, bytes) if field.kind == kinds.STRING else has_invalid_text(item, depth + 1):
                    return True
    return False


def _in_span(cursor: Cursor, skipped: int, depth: int) -> bool:
    """`skipped` is the mask of the fields that have changed since they were encoded."""
    layout = cursor.layout
    stop = cursor.stop
    while cursor.advance():
        if skipped >> cursor.index & 1:
            continue
        field = layout.fields[cursor.index]
        if field.kind == kinds.STRING:
            if not _is_short_ascii(cursor) and isinstance(records.scalar(cursor, field), bytes):
                return True
        elif field.kind == kinds.MESSAGE:
            records.check_depth(depth + 1)
            cursor.layout = field.child
            cursor.stop = cursor.position
            cursor.position = cursor.start
            if _in_span(cursor, 0, depth + 1):
                return True
            cursor.layout = layout
            cursor.stop = stop
    return False


def _is_short_ascii(cursor: Cursor) -> bool:
    if cursor.position - cursor.start >= _LONG_TEXT:
        return False
    data = cursor.data
    bits = 0
    for position in range(cursor.start, cursor.position):
        bits |= data[position]
    return bits < 128
