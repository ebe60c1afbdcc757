"""The state of a message: a span of a buffer, the fields decoded from it so far, and which of them have changed.

A parent owns its children and they only borrow it, so there are no cycles and the collector is never involved.
Two things always hold: a message with no `_changed` bit equals its span, and a change sets a bit in every ancestor.
"""

from __future__ import annotations

from array import array
from typing import Any

from fastonnx._errors import EncodeError
from fastonnx._limits import MAX_NESTING_IN_MEMORY
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives, reader
from fastonnx._wire.buffer import Blob, Buffer
from fastonnx._wire.layout import Field, Layout
from fastonnx._wire.reader import Cursor
from fastonnx._wire.writer import Writer

# What is known of a span. A regular one has its fields in order, no singular one twice, and no rivals in a oneof.
UNSCANNED = 0
REGULAR = 1
IRREGULAR = 2

_DEEPEST = MAX_NESTING_IN_MEMORY

NOTHING = Buffer(b"")


class Record:
    __slots__ = (
        "__weakref__",
        "_buffer",
        "_changed",
        "_form",
        "_layout",
        "_parent",
        "_place",
        "_present",
        "_start",
        "_stop",
        "_values",
    )

    _layout: Layout
    _buffer: Buffer
    _start: int
    _stop: int
    _form: int
    # One slot for each field, None until it is decoded. The list itself is None until one is.
    _values: list[Any]
    # Bit masks: the fields that are set, and those whose slot overrides the span.
    _present: int
    _changed: int
    # The message that holds this one, and the index of the field that does.
    _parent: primitives.Borrowed
    _place: int

    def __dealloc__(self) -> None:
        relink_children(self, None)


def is_initialized(record: Record) -> bool:
    try:
        return record._layout is not None
    except AttributeError:  # a C field starts as None, a Python slot as missing
        return False


def initialize(record: Record, layout: Layout, buffer: Buffer, start: int, stop: int) -> int:
    primitives.untrack(record)
    record._layout = layout
    record._parent = primitives.borrow(None)
    record._place = 0
    return point_at(record, buffer, start, stop)


def point_at(record: Record, buffer: Buffer, start: int, stop: int) -> int:
    """Make a record with no linked children equal to a span."""
    record._buffer = buffer
    record._start = start
    record._stop = stop
    record._form = UNSCANNED if start < stop else REGULAR
    record._values = None  # type: ignore[assignment]
    record._present = 0
    record._changed = 0
    return 0


def create(layout: Layout, buffer: Buffer, start: int, stop: int) -> Any:
    record = primitives.allocate(layout.cls)
    initialize(record, layout, buffer, start, stop)
    return record


def link(child: Record, parent: Any, place: int) -> int:
    child._parent = primitives.borrow(parent)
    child._place = place
    return 0


def relink(value: Any, parent: Any) -> int:
    """Give the messages in a slot a new parent, or none."""
    if isinstance(value, Record):
        child = value
        child._parent = primitives.borrow(parent)
    elif type(value) is list and len(value) and isinstance(value[0], Record):
        items = value
        for child in items:
            child._parent = primitives.borrow(parent)
    return 0


def relink_children(record: Record, parent: Any) -> int:
    if record._values is not None:
        for value in record._values:
            if value is not None:
                relink(value, parent)
    return 0


def check_depth(depth: int) -> int:
    if depth > _DEEPEST:
        raise EncodeError(f"messages are nested too deep (more than {MAX_NESTING_IN_MEMORY} levels)")
    return 0


def open_span(record: Record) -> Cursor:
    return reader.open_cursor(record._layout, record._buffer, record._start, record._stop)


def present(record: Record) -> int:
    """The mask of the fields that are set. The bit of a repeated field may outlast its elements."""
    if record._form == UNSCANNED:
        _scan(record)
    return record._present


def _scan(record: Record) -> int:
    cursor = open_span(record)
    layout = record._layout
    form = REGULAR
    seen = 0
    last = -1
    while cursor.advance():
        if cursor.index == last and layout.repeats >> last & 1:
            continue
        field = layout.fields[cursor.index]
        if cursor.index <= last or seen & field.siblings:
            form = IRREGULAR
        seen = seen & ~field.siblings | field.bit
        last = cursor.index
    record._present = seen
    record._form = form
    return 0


def slots(record: Record) -> list[Any]:
    if record._values is None:
        values = primitives.empty_slots(len(record._layout.fields))
        if record._values is None:
            record._values = values
    return record._values


def decoded(record: Record, field: Field) -> Any:
    """What is in a field's slot, without decoding it: None if it is still only in the span."""
    return None if record._values is None else record._values[field.index]


def slot(record: Record, field: Field) -> Any:
    """A field's stored value: a scalar, a `Blob`, a record, or the list or array behind a repeated field."""
    value = decoded(record, field)
    if value is not None:
        return value
    if present(record) & field.bit:
        value = _decode(record, field)
    elif field.repeated:
        value = empty_items(field)
    elif field.kind == kinds.MESSAGE:
        value = create(field.child, NOTHING, 0, 0)
        link(value, record, field.index)
    else:
        return field.default
    values = slots(record)
    if values[field.index] is None:  # another thread may have been quicker
        values[field.index] = value
    return values[field.index]


def empty_items(field: Field) -> Any:
    """Packed fields hold tensor data, so they are kept as C arrays."""
    return array(field.typecode) if field.packed else primitives.empty_slots(0)


def _decode(record: Record, field: Field) -> Any:
    if field.packed:
        items = array(field.typecode)
        items.frombytes(unpack(record, field).view())
        return items
    cursor = open_span(record)
    regular = record._form == REGULAR
    if field.repeated:
        elements = primitives.empty_slots(0)
        while cursor.advance():
            if cursor.index == field.index:
                if field.kind == kinds.MESSAGE:
                    elements.append(_child(record, field, cursor.buffer, cursor.start, cursor.position))
                else:
                    append_scalars(elements, cursor, field)
            elif regular and cursor.index > field.index:
                break
        return elements
    if field.kind == kinds.UNKNOWN or (field.kind == kinds.MESSAGE and not regular):
        return _decode_scattered(record, field)
    value = field.default
    while cursor.advance():
        if cursor.index == field.index:
            if field.kind == kinds.MESSAGE:
                return _child(record, field, cursor.buffer, cursor.start, cursor.position)
            if field.kind == kinds.BYTES and cursor.position - cursor.start >= buffers.LARGE:
                value = Blob(cursor.buffer, cursor.start, cursor.position)
            else:
                value = scalar(cursor, field)
            if regular:
                break
    return value


def _child(parent: Record, field: Field, buffer: Buffer, start: int, stop: int) -> Any:
    child = create(field.child, buffer, start, stop)
    link(child, parent, field.index)
    return child


def _decode_scattered(record: Record, field: Field) -> Any:
    """Join the unknown fields, or the parts of a message that may occur more than once: that merges them."""
    cursor = open_span(record)
    parts = []
    while cursor.advance():
        if cursor.index == field.index:
            parts.append((cursor.entry if field.kind == kinds.UNKNOWN else cursor.start, cursor.position))
        elif field.siblings >> cursor.index & 1:
            parts = []
    if field.kind == kinds.MESSAGE and len(parts) == 1:
        return _child(record, field, record._buffer, parts[0][0], parts[0][1])
    joined = b"".join([record._buffer.read(start, stop) for start, stop in parts])
    if field.kind == kinds.UNKNOWN:
        return joined
    buffer = Buffer(joined)
    buffer.origin = record._buffer.origin
    return _child(record, field, buffer, 0, len(joined))


def scalar(cursor: Cursor, field: Field) -> Any:
    """The value of the string, bytes or unpacked number that the cursor is at."""
    if field.width:
        return _number(cursor.bits, field)
    data = buffers.address_for(cursor.buffer, cursor.position - cursor.start)
    if field.kind == kinds.STRING:
        return primitives.text_at(data, cursor.start, cursor.position)
    return primitives.bytes_at(data, cursor.start, cursor.position)


def _number(bits: int, field: Field) -> Any:
    # Only packed fields hold doubles and unsigned integers, and `unpack` reads those.
    if field.kind == kinds.FLOAT:
        return primitives.float_from_bits(bits)
    return primitives.to_signed(bits, field.width)


def append_scalars(elements: list[Any], cursor: Cursor, field: Field) -> int:
    if field.width and cursor.tag & 7 == kinds.DELIMITED:
        numbers = reader.open_packed(cursor)
        while numbers.position < numbers.stop:
            elements.append(_number(numbers.read_number(field.wire_type), field))
    else:
        elements.append(scalar(cursor, field))
    return 0


def unpack(record: Record, field: Field) -> Blob:
    """The numbers that the span has for a packed field, as a little-endian C array. Floats are not copied."""
    cursor = open_span(record)
    writer = Writer()
    while cursor.advance():
        if cursor.index != field.index:
            continue
        if cursor.tag & 7 != kinds.DELIMITED:
            writer.put_fixed(cursor.bits, field.width)
        elif field.wire_type != kinds.VARINT:
            writer.put_span(cursor.buffer, cursor.start, cursor.position)
        else:
            numbers = reader.open_packed(cursor)
            while numbers.position < numbers.stop:
                writer.put_fixed(numbers.read_number(kinds.VARINT), field.width)
            if cursor.position - cursor.start >= buffers.LARGE:
                cursor.buffer.release(cursor.start, cursor.position)
    pieces = writer.pieces()
    return pieces[0] if len(pieces) == 1 else Blob.of(writer.joined())


def has(record: Record, field: Field) -> bool:
    """Whether a field is set or, if repeated, has elements."""
    if not present(record) & field.bit:
        return False
    return count(record, field) > 0 if field.repeated else True


def count(record: Record, field: Field) -> int:
    """The length of a repeated field, without decoding it."""
    items = decoded(record, field)
    if items is not None:
        return len(items)
    total = 0
    if present(record) & field.bit:
        cursor = open_span(record)
        while cursor.advance():
            if cursor.index == field.index:
                packed = field.width and cursor.tag & 7 == kinds.DELIMITED
                total += reader.count_packed(cursor, field) if packed else 1
    return total


def touch(record: Record, field: Field) -> int:
    """Note that a field is set, and that its slot from now on overrides the span."""
    if present(record) & record._changed & field.bit:
        return 0
    _select(record, field)
    return announce(record)


def announce(record: Record) -> int:
    """Tell the ancestors that a record has changed, which also sets it in its parent."""
    parent = primitives.resolve(record._parent)
    while parent is not None:
        field = parent._layout.fields[record._place]
        if parent._present & parent._changed & field.bit:
            break
        _select(parent, field)
        record = parent
        parent = primitives.resolve(record._parent)
    return 0


def _select(record: Record, field: Field) -> int:
    if record._present & field.siblings:
        for sibling in record._layout.fields:
            if record._present & field.siblings & sibling.bit:
                _drop(record, sibling)
    record._present |= field.bit
    record._changed |= field.bit
    return 0


def _drop(record: Record, field: Field) -> int:
    values = slots(record)
    relink(values[field.index], None)
    record._present &= ~field.bit
    record._changed |= field.bit
    values[field.index] = None
    return 0


def store(record: Record, field: Field, value: Any) -> int:
    """Set a singular field that holds no message."""
    touch(record, field)
    slots(record)[field.index] = value
    return 0


def clear(record: Record, field: Field) -> int:
    present(record)
    _drop(record, field)
    return announce(record)
