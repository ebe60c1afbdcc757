"""Whether a message's serialisation could be parsed again: messages in memory can be nested deeper than that."""

from __future__ import annotations

from typing import Any

from fastonnx._errors import EncodeError
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import reader
from fastonnx._wire.reader import Cursor

_DEEPEST = MAX_NESTING


def check_nesting(message: Any) -> None:
    """Raise `EncodeError` if the message has more levels than a parser reads."""
    if _too_deep(message, 0):
        raise EncodeError(f"messages are nested too deep (more than {MAX_NESTING} levels), so nothing could load them")


def _too_deep(record: Record, depth: int) -> bool:
    if depth > _DEEPEST:
        return True
    # A span is too deep only if it has moved down since it was parsed. One that is not a whole buffer was a child.
    may_have_sunk = depth > (1 if record._start else 0)
    is_doubtful = may_have_sunk and _fits_too_many(record._stop - record._start, depth)
    if is_doubtful and _span_too_deep(records.open_span(record), depth, record._changed):
        return True
    if not record._changed & record._layout.messages:
        return False
    for field in record._layout.fields:
        if field.child is not None and record._changed & record._present & field.bit:
            value = records.slot(record, field)
            children = value if field.repeated else [value]
            for child in children:
                if _too_deep(child, depth + 1):
                    return True
    return False


def _span_too_deep(cursor: Cursor, depth: int, overridden: int) -> bool:
    while cursor.advance():
        if (cursor.layout.messages & ~overridden) >> cursor.index & 1:
            if depth == _DEEPEST:
                return True
            if _fits_too_many(cursor.position - cursor.start, depth + 1):
                field = cursor.layout.fields[cursor.index]
                inner = reader.open_cursor(field.child, cursor.buffer, cursor.start, cursor.position)
                if _span_too_deep(inner, depth + 1, 0):
                    return True
    return False


def _fits_too_many(length: int, depth: int) -> bool:
    """Each level takes at least two bytes."""
    return depth + (length >> 1) > _DEEPEST
