"""Decoding a message's fields when they are first read, and noting changes to them.

Two things always hold: a message with no `_changed` bit equals its span, and a change sets a bit in every ancestor.
"""

from __future__ import annotations

from array import array
from typing import Any

from fastonnx._errors import EncodeError
from fastonnx._limits import MAX_NESTING_IN_MEMORY, MAX_NESTING_UNCOMPILED
from fastonnx._proto import _state as state
from fastonnx._proto._state import Elements, Record
from fastonnx._wire import COMPILED, primitives, reader
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire.buffer import Blob, Buffer
from fastonnx._wire.layout import Field, Layout
from fastonnx._wire.reader import Cursor
from fastonnx._wire.writer import WireWriter

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

# What is known of a span. A regular one has its fields in order, no singular one twice, and no rivals in a oneof.
UNSCANNED = 0
REGULAR = 1
IRREGULAR = 2

_DEEPEST = MAX_NESTING_IN_MEMORY if COMPILED else MAX_NESTING_UNCOMPILED
_ALL_FIELDS = 0xFFFFFFFF

NOTHING = Buffer(b"")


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
    _set_span(record, buffer, start, stop)
    return 0 if cython.compiled else state.empty(record)  # a C field starts as None


def point_at(record: Record, buffer: Buffer, start: int, stop: int) -> int:
    """Make a record with no linked children equal to a span."""
    _set_span(record, buffer, start, stop)
    return state.empty(record)


def _set_span(record: Record, buffer: Buffer, start: int, stop: int) -> int:
    record._buffer = buffer
    record._start = start
    record._stop = stop
    record._form = UNSCANNED if start < stop else REGULAR
    record._inner = 0 if start < stop else _ALL_FIELDS
    record._present = record._changed = 0
    record._offsets = 0
    return 0


def copy_knowledge(target: Record, source: Record) -> int:
    """Tell `target` what is known of the span that it shares with `source`, and what has changed."""
    target._form = source._form
    target._offsets = source._offsets
    target._inner = source._inner
    target._present = source._present
    target._changed = source._changed
    return 0


def create(layout: Layout, buffer: Buffer, start: int, stop: int) -> Any:
    record = primitives.allocate(layout.cls)
    initialize(record, layout, buffer, start, stop)
    return record


def check_depth(depth: int) -> int:
    if depth > _DEEPEST:
        raise EncodeError(f"messages are nested too deep (more than {_DEEPEST} levels)")
    return 0


def open_span(record: Record) -> Cursor:
    return reader.open_cursor(record._layout, record._buffer, record._start, record._stop)


def open_at(record: Record, field: Field) -> Cursor:
    """A cursor that starts at or before the first entry of a field that the span has."""
    return reader.open_cursor(record._layout, record._buffer, _start_of(record, _rank(record, field)), record._stop)


def _start_of(record: Record, position: int) -> int:
    return record._start + (record._offsets >> reader.OFFSET_BITS * position & ((1 << reader.OFFSET_BITS) - 1))


def _rank(record: Record, field: Field) -> int:
    """Which inner slot is a field's; `INNER_SLOTS` if none is."""
    if not record._inner & field.bit:
        return state.INNER_SLOTS
    earlier = record._inner & (field.bit - 1)
    count = 0
    while earlier and count < state.INNER_SLOTS:
        earlier &= earlier - 1
        count += 1
    return count


def get(record: Record, field: Field) -> Any:
    """What is in a field's slot: a scalar, a `Blob`, a `Record`, `Elements`, or None if nothing is yet."""
    return _get_at(record, field, _rank(record, field))


def _get_at(record: Record, field: Field, position: int) -> Any:
    """`get`, for a caller that knows the field's `_rank`."""
    if position == 0:
        return record._slot0
    if position == 1:
        return record._slot1
    if position == 2:
        return record._slot2
    if position == 3:
        return record._slot3
    if position == 4:
        return record._slot4
    return None if record._outer is None else record._outer[field.index]


def put(record: Record, field: Field, value: Any) -> int:
    """Fill a field's slot. The span must have been scanned."""
    position = _rank(record, field)
    if position == 0:
        record._slot0 = value
    elif position == 1:
        record._slot1 = value
    elif position == 2:
        record._slot2 = value
    elif position == 3:
        record._slot3 = value
    elif position == 4:
        record._slot4 = value
    else:
        _outer_slots(record)[field.index] = value
    return 0


def _put_first(record: Record, field: Field, position: int, value: Any) -> Any:
    """Fill a slot unless another thread was quicker, and return what is in it. Threads switch only at a call."""
    if position == 0 and record._slot0 is None:
        record._slot0 = value
    elif position == 1 and record._slot1 is None:
        record._slot1 = value
    elif position == 2 and record._slot2 is None:
        record._slot2 = value
    elif position == 3 and record._slot3 is None:
        record._slot3 = value
    elif position == 4 and record._slot4 is None:
        record._slot4 = value
    elif position == state.INNER_SLOTS and _outer_slots(record)[field.index] is None:
        record._outer[field.index] = value
    else:
        return _get_at(record, field, position)
    return value


def _outer_slots(record: Record) -> list[Any]:
    if record._outer is None:
        outer = primitives.empty_slots(len(record._layout.fields))
        if record._outer is None:  # another thread may have been quicker
            record._outer = outer
    return record._outer


def new_elements(owner: Any, field: Field, items: Any) -> Elements:
    elements: Elements = primitives.allocate(field.container)
    elements._owner = primitives.borrow(owner)
    elements._field = field
    if not cython.compiled:  # a C field starts as None
        elements._first = elements._more = None
    if items is not None:
        elements._more = items
    return elements


def _push(elements: Elements, value: Any) -> int:
    """Append a value that has just been decoded."""
    if elements._more is not None:
        items: list[Any] = state.items_of(elements)
        items.append(value)
    elif elements._first is None:
        elements._first = value
    else:
        elements._more = value
    return 0


def present(record: Record) -> int:
    """The mask of the fields that are set. The bit of a repeated field may outlast its elements."""
    if record._form == UNSCANNED:
        _scan(record)
    return record._present


def _scan(record: Record) -> int:
    cursor = open_span(record)
    seen = cursor.outline()
    regular = cursor.bits != reader.NO_ORDER
    # Spare inner slots go to the fields that come next, such as the attributes of a node that has none.
    record._inner = seen | _ALL_FIELDS << cursor.index + 1 if regular else seen
    record._present = seen
    record._offsets = cursor.bits if regular else 0
    record._form = REGULAR if regular else IRREGULAR
    return 0


def stored(record: Record, field: Field) -> Any:
    """What is in a field's slot, decoded if need be; the default of a scalar that is not set."""
    is_set = present(record) & field.bit
    position = _rank(record, field)
    value = _get_at(record, field, position)
    return _load(record, field, position, is_set != 0) if value is None else value


def _load(record: Record, field: Field, position: int, is_set: bool) -> Any:
    if is_set:
        start = _start_of(record, position)
        value = _short_texts(record, field, start) if field.kind == kinds.STRING else None
        if value is None:
            value = _decode(record, field, start)
    elif field.repeated:
        value = new_elements(record, field, empty_items(field) if field.packed else None)
    elif field.kind == kinds.MESSAGE:
        value = _child(record, field, NOTHING, 0, 0)
    else:
        return field.default
    return _put_first(record, field, position, value)


def slot(record: Record, field: Field) -> Any:
    """`stored`, but the list or array of a repeated field."""
    value = stored(record, field)
    return state.items_of(value) if field.repeated else value


def empty_items(field: Field) -> Any:
    """Packed fields hold tensor data, so they are kept as C arrays."""
    return array(field.typecode) if field.packed else primitives.empty_slots(0)


def _short_texts(record: Record, field: Field, start: int) -> Any:
    """The commonest case of `_decode`, with no cursor: texts with one byte each of tag and length. Else None."""
    data = record._buffer.data
    tag = field.number << 3 | kinds.DELIMITED
    if record._form != REGULAR or tag > 127 or data[start] != tag:
        return None
    elements = new_elements(record, field, None) if field.repeated else None
    while start + 2 <= record._stop and data[start + 1] < 128:
        stop = start + 2 + data[start + 1]
        if stop > record._stop:
            break
        text = primitives.text_at(data, start + 2, stop)
        if elements is None:
            return text
        _push(elements, text)
        if stop == record._stop or (data[stop] != tag and data[stop] < 128):
            return elements
        if data[stop] != tag:
            break
        start = stop
    return None


def _decode(record: Record, field: Field, start: int) -> Any:
    """`start` is at or before the field's first entry."""
    if field.packed:
        items = array(field.typecode)
        items.frombytes(unpack(record, field).view())
        return new_elements(record, field, items)
    cursor = reader.open_cursor(record._layout, record._buffer, start, record._stop)
    regular = record._form == REGULAR
    if field.repeated:
        elements = new_elements(record, field, None)
        while cursor.advance():
            if cursor.index != field.index:
                if regular and cursor.index > field.index:
                    break
            elif field.kind == kinds.MESSAGE:
                _push(elements, _child(record, field, cursor.buffer, cursor.start, cursor.position))
            elif is_packed_entry(cursor, field):
                append_scalars(state.items_of(elements), cursor, field)
            else:
                _push(elements, scalar(cursor, field))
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
    state.link(child, parent, field.index)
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


def is_packed_entry(cursor: Cursor, field: Field) -> bool:
    return field.width != 0 and cursor.tag & 7 == kinds.DELIMITED


def append_scalars(elements: list[Any], cursor: Cursor, field: Field) -> int:
    if is_packed_entry(cursor, field):
        numbers = reader.open_packed(cursor)
        while numbers.position < numbers.stop:
            elements.append(_number(numbers.read_number(field.wire_type), field))
    else:
        elements.append(scalar(cursor, field))
    return 0


def unpack(record: Record, field: Field) -> Blob:
    """The numbers that the span has for a packed field, as a little-endian C array. Floats are not copied."""
    cursor = open_span(record)
    writer = WireWriter()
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
    elements: Elements = get(record, field)
    if elements is not None:
        return state.size(elements)
    total = 0
    if present(record) & field.bit:
        cursor = open_span(record)
        while cursor.advance():
            if cursor.index == field.index:
                total += reader.count_packed(cursor, field) if is_packed_entry(cursor, field) else 1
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
    state.relink(get(record, field), None)
    record._present &= ~field.bit
    record._changed |= field.bit
    return put(record, field, None)


def store(record: Record, field: Field, value: Any) -> int:
    """Set a singular field that holds no message."""
    touch(record, field)
    return put(record, field, value)


def clear(record: Record, field: Field) -> int:
    present(record)
    _drop(record, field)
    return announce(record)


def is_untouched(record: Record) -> bool:
    """Whether nothing has been read or changed, so that no caller can hold a part of the message."""
    return not record._changed and state.is_empty(record)
