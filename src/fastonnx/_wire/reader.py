"""Stepping through encoded fields, and the pass that validates a whole buffer before anything is decoded."""

from __future__ import annotations

from typing import Any

from fastonnx._errors import DecodeError
from fastonnx._limits import MAX_NESTING
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Field, Layout

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

_DEEPEST = MAX_NESTING
# A tag and a varint.
_LONGEST_HEADER = 15
OFFSET_BITS = 12
NO_ORDER = 1 << 63
_NO_FIELDS = Layout("", [])


class WireError(DecodeError):
    """A fault at a byte. `overrun` says that the field there runs past the end of what holds it."""

    def __init__(self, cause: str, position: int, overrun: bool = False) -> None:
        super().__init__(cause, position, overrun)
        self.cause = cause
        self.position = position
        self.overrun = overrun

    def __str__(self) -> str:
        return f"{self.cause} at byte {self.position}"


@cython.freelist(16)
@cython.no_gc
@cython.cclass
class Cursor:
    """A place in the fields of one message. Every step checks its bounds.

    After `advance`, the field is `layout.fields[index]`, its tag is at `entry`, its payload runs from `start` to
    `position`, and `bits` holds the payload of a number, or the place of a group's closing tag.
    """

    __slots__ = ("bits", "buffer", "data", "entry", "index", "layout", "position", "start", "stop", "tag")

    bits: int
    buffer: Buffer
    data: primitives.Address
    entry: int
    index: int
    layout: Layout
    position: int
    start: int
    stop: int
    tag: int

    def advance(self) -> bool:
        """Step to the next field; False at the end."""
        entry = self.entry = self.position
        room = self.stop - entry - 2
        if room >= 0:
            # Most fields are short texts or messages, with one byte each of tag and length.
            tag = self.data[entry]
            length = self.data[entry + 1]
            if tag & 0x87 == 2 and tag > 7 and length < 128 and length <= room:
                self.tag = tag
                self.start = entry + 2
                self.position = entry + 2 + length
                self.index = self.layout.index_by_tag[tag]
                return True
        return entry < self.stop and self._advance_over_any()

    def _advance_over_any(self) -> bool:
        if not self._read_small_field():
            self._read_field(0)
        index = self.layout.index_by_tag[self.tag if self.tag < 256 else 0]
        self.index = self._index_of_enum(index) if self.layout.enums >> index & 1 else index
        return True

    def _index_of_enum(self, index: int) -> int:
        """A number that the enum does not have makes an unknown field."""
        field = self.layout.fields[index]
        number = primitives.to_signed(self.bits, 4)
        return index if 0 <= number < 64 and field.enum_mask >> number & 1 else self.layout.unknown.index

    def _read_small_field(self) -> bool:
        """`_read_field`, if the field is sound and its tag and its number or length have two bytes at most."""
        data, stop = self.data, self.stop
        tag, position = data[self.position], self.position + 1
        if tag > 127 and position < stop and data[position] == 1:
            position += 1
        elif not 7 < tag < 128:
            return False
        if tag & 5 or position == stop:
            return False
        number, after = data[position], position + 1
        if number > 127:
            if after == stop or data[after] > 127:
                return False
            number, after = number & 127 | data[after] << 7, after + 1
        if not tag & 2:
            self.start, self.position, self.bits = position, after, number
        elif number <= stop - after:
            self.start, self.position = after, after + number
        else:
            return False
        self.tag = tag
        return True

    def outline(self) -> int:
        """Step over all fields, up to the last `index`. Returns the mask of those that are set.

        `bits` then has `OFFSET_BITS` for where each of the first few starts, which are 0 for one that is too far in.
        It is `NO_ORDER` if the fields are out of order, or a singular one comes twice, or rivals of a oneof do.
        """
        layout, origin = self.layout, self.position
        seen = offsets = shift = 0
        last, ordered = -1, True
        while self.advance():
            if self.index <= last:
                if self.index == last and layout.repeats >> last & 1:
                    continue
                ordered = False
            last = self.index
            if seen & layout.rivals:
                field = layout.fields[last]
                ordered = ordered and not seen & field.siblings
                seen &= ~field.siblings
            seen |= 1 << last
            offset = self.entry - origin
            if shift <= 64 - OFFSET_BITS and not offset >> OFFSET_BITS:
                offsets |= offset << shift
                shift += OFFSET_BITS
        self.bits = offsets if ordered else NO_ORDER
        self.index = last
        return seen

    def read_number(self, wire_type: int) -> int:
        """Read the bits of one number that has no tag, as in a packed field."""
        if wire_type == kinds.VARINT:
            return self._read_varint(10)
        width = 4 if wire_type == kinds.FIXED32 else 8
        if width > self.stop - self.position:
            raise WireError("a number is cut short", self.position, True)
        bits: int = 0
        for offset in range(width):
            byte = self.data[self.position + offset]
            bits |= byte << 8 * offset
        self.position += width
        return bits

    def _read_varint(self, longest: int) -> int:
        if self.position < self.stop and self.data[self.position] < 128:
            self.position += 1
            byte: int = self.data[self.position - 1]
            return byte
        return self._read_long_varint(longest)

    def _read_long_varint(self, longest: int) -> int:
        bits: int = 0
        for offset in range(longest):
            if self.position + offset >= self.stop:
                raise WireError("a number is cut short", self.position, True)
            byte: int = self.data[self.position + offset]
            # The tenth byte has room for one bit.
            bits |= (byte & (1 if offset == 9 else 127)) << 7 * offset
            if byte < 128:
                self.position += offset + 1
                return bits
        raise WireError(f"a varint is longer than {longest} bytes", self.position)

    def _read_field(self, depth: int) -> int:
        tag = self._read_varint(5)
        self.tag = tag
        if tag < 8 or tag >> 32:
            raise WireError(f"{tag >> 3} is not a field number", self.entry)
        wire_type = tag & 7
        if wire_type == 2:
            # protobuf stops at five bytes; files past 32 GiB need a sixth.
            length = self._read_varint(6)
            self.start = self.position
            if length > self.stop - self.position:
                raise WireError(f"a field of {length} bytes runs past the end of its message", self.entry, True)
            self.position += length
        elif wire_type == 0:
            self.start = self.position
            self.bits = self._read_varint(10)
        else:
            self._read_rare_field(wire_type, depth)
        return 0

    def _read_rare_field(self, wire_type: int, depth: int) -> int:
        self.start = self.position
        if wire_type == kinds.FIXED32 or wire_type == kinds.FIXED64:
            self.bits = self.read_number(wire_type)
        elif wire_type == kinds.GROUP_START:
            self._skip_group(depth + 1)
        elif wire_type != kinds.GROUP_END or depth == 0:
            raise WireError(f"wire type {wire_type} cannot start a field", self.entry)
        return 0

    def _skip_group(self, depth: int) -> int:
        if depth > _DEEPEST:
            raise _too_deep(self.entry)
        inside = open_cursor(self.layout, self.buffer, self.position, self.stop)
        inside.data = self.buffer.whole
        inside.tag = 0
        while inside.tag & 7 != kinds.GROUP_END:
            inside.entry = inside.position
            inside._read_field(depth)
        if inside.tag != self.tag + 1:
            raise WireError("a group ends with another field's number", inside.entry)
        self.position = inside.position
        self.bits = inside.entry
        return 0


def open_cursor(layout: Layout, buffer: Buffer, start: int, stop: int) -> Cursor:
    cursor = Cursor.__new__(Cursor)
    cursor.layout = layout
    cursor.buffer = buffer
    cursor.data = buffer.data
    cursor.position = start
    cursor.stop = stop
    return cursor


def open_packed(outer: Cursor) -> Cursor:
    """A cursor for `read_number` on the payload that `outer` is at."""
    cursor = open_cursor(outer.layout, outer.buffer, outer.start, outer.position)
    cursor.data = buffers.address_for(outer.buffer, outer.position - outer.start)
    return cursor


def count_packed(outer: Cursor, field: Field) -> int:
    """The count of numbers in the packed payload that `outer` is at. Raises unless it is all whole numbers."""
    length = outer.position - outer.start
    if field.wire_type != kinds.VARINT:
        if length % field.width:
            raise WireError(f"{length} bytes are no whole count of {field.width}-byte numbers", outer.start)
        return length // field.width
    cursor = open_packed(outer)
    count = 0
    released = cursor.position
    while cursor.position < cursor.stop:
        cursor._read_varint(10)
        count += 1
        if length >= buffers.LARGE and (count & 0xFFFFF == 0 or cursor.position == cursor.stop):
            cursor.buffer.release(released, cursor.position)
            released = cursor.position
    return count


def _too_deep(position: int) -> WireError:
    return WireError(f"messages are nested too deep (more than {MAX_NESTING} levels)", position)


def validate(layout: Layout, buffer: Buffer) -> None:
    """Check the whole structure of `buffer`, fetching it on the way. Raises `WireError`."""
    _validate_message(open_cursor(layout, buffer, 0, buffer.size), 0, 0)


def _validate_message(cursor: Cursor, depth: int, fetched: int) -> int:
    """Returns where the fetched bytes end."""
    layout = cursor.layout
    stop = cursor.stop
    while cursor.position < stop:
        if cursor.position + _LONGEST_HEADER > fetched and fetched < cursor.buffer.size:
            fetched = cursor.buffer.fetch(cursor.position, cursor.position + _LONGEST_HEADER)
        cursor.advance()
        if layout.messages >> cursor.index & 1:
            if depth == _DEEPEST:
                raise _too_deep(cursor.entry)
            field = layout.fields[cursor.index]
            cursor.layout = field.child
            cursor.stop = cursor.position
            cursor.position = cursor.start
            fetched = _validate_message(cursor, depth + 1, fetched)
            cursor.layout = layout
            cursor.stop = stop
            continue
        if cursor.position > fetched and cursor.position - cursor.start < buffers.LARGE:
            fetched = cursor.buffer.fetch(cursor.start, cursor.position)
        if layout.repeats >> cursor.index & 1 and cursor.tag & 7 == 2:
            field = layout.fields[cursor.index]
            if field.width:
                count_packed(cursor, field)
    return fetched


def fields_around(layout: Layout, buffer: Buffer, position: int) -> tuple[list[str], bool]:
    """The fields that hold a faulty byte, outermost first, and whether the buffer ends inside them."""
    path: list[str] = []
    counts: dict[int, int] = {}
    truncated = False
    cursor = open_cursor(layout, buffer, 0, buffer.size)
    cursor.data = buffer.whole
    while len(path) < MAX_NESTING:
        cursor.tag = 0
        cursor.start = -1
        try:
            if not cursor.advance():
                break
        except WireError as error:
            cursor.index = cursor.layout.index_by_tag[cursor.tag if cursor.tag < 256 else 0]
            cursor.position = cursor.stop
            truncated = truncated or (error.overrun and not path)
            # Go on into what is left of a truncated field, to the one in which the buffer ends.
            position = buffer.size if truncated else -1
        field = cursor.layout.fields[cursor.index]
        count = counts.get(field.index, 0)
        counts[field.index] = count + 1
        if cursor.position <= position and cursor.position < cursor.stop:
            continue
        if field.kind != kinds.UNKNOWN:
            path.append(f"{field.name}[{count}]" if field.repeated and not field.width else field.name)
        if field.child is None or not 0 <= cursor.start <= position:
            break
        cursor.layout = field.child
        cursor.stop = cursor.position
        cursor.position = cursor.start
        counts = {}
    return path, truncated


def split_fields(encoded: bytes) -> list[tuple[int, int, Any]]:
    """Each field's number, wire type, and bits or payload, with no schema."""
    fields = []
    cursor = open_cursor(_NO_FIELDS, Buffer(encoded), 0, len(encoded))
    while cursor.advance():
        wire_type = cursor.tag & 7
        data: Any = cursor.bits
        if wire_type == kinds.DELIMITED:
            data = encoded[cursor.start : cursor.position]
        elif wire_type == kinds.GROUP_START:
            data = encoded[cursor.start : cursor.bits]
        fields.append((cursor.tag >> 3, wire_type, data))
    return fields
