"""Whether every string field is UTF-8, as protobuf requires. One pass over the wire, which decodes no ASCII name."""

from __future__ import annotations

from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire.reader import Cursor


def has_invalid_text(record: Record, leaving_out: str) -> bool:
    """Whether any string in the message, at any depth, is not UTF-8. One field may be left out."""
    return in_record(record, record._layout.by_name[leaving_out].bit if leaving_out else 0, 0)


def in_record(record: Record, skipped: int, depth: int) -> bool:
    """`skipped` is a mask of fields."""
    records.check_depth(depth)
    cursor = records.open_span(record)
    while cursor.advance():
        if not (skipped | record._changed) >> cursor.index & 1 and in_field(cursor, depth):
            return True
    edited = record._changed & ~skipped
    if not edited:
        return False
    for field in record._layout.fields:
        if edited & field.bit and field.kind in (kinds.STRING, kinds.MESSAGE) and records.has(record, field):
            value = records.slot(record, field)
            for item in value if field.repeated else [value]:
                if isinstance(item, bytes) if field.kind == kinds.STRING else in_record(item, 0, depth + 1):
                    return True
    return False


def in_field(cursor: Cursor, depth: int) -> bool:
    """In the one that the cursor is at. If the answer is yes, the cursor is left anywhere."""
    layout = cursor.layout
    field = layout.fields[cursor.index]
    if field.kind == kinds.STRING:
        return not _is_short_ascii(cursor) and isinstance(records.scalar(cursor, field), bytes)
    if field.kind == kinds.MESSAGE:
        records.check_depth(depth + 1)
        stop = cursor.stop
        cursor.layout = field.child
        cursor.stop = cursor.position
        cursor.position = cursor.start
        while cursor.advance():
            if in_field(cursor, depth + 1):
                return True
        cursor.layout = layout
        cursor.stop = stop
    return False


def _is_short_ascii(cursor: Cursor) -> bool:
    data = cursor.data
    position = cursor.start
    stop = cursor.position
    if stop - position >= buffers.LARGE:
        return False
    bits = 0
    while position + 16 <= stop:
        for offset in range(16):  # A C compiler makes a few vector instructions of this.
            bits |= data[position + offset]
        position += 16
    for offset in range(position, stop):
        bits |= data[offset]
    return bits < 128
