"""Reading many messages at the speed of the wire, without decoding more than is asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fastonnx._proto import _codec as codec
from fastonnx._proto import _contents as contents
from fastonnx._proto import _records as records
from fastonnx._proto._state import Record
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives, reader
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Field, Layout
from fastonnx._wire.reader import Cursor
from fastonnx._wire.writer import WireWriter

_ROWS_PER_BATCH = 512


class _Search:
    """Finds the descendants of type `target` that have `field`; with no target, those that have unknown fields."""

    def __init__(self, target: Any, field: Any) -> None:
        self.target = target
        self.field = field
        self.found: list[Any] = []

    def visit(self, record: Record, depth: int) -> int:
        records.check_depth(depth)
        for field in record._layout.fields:
            if not self._leads_on(field) or not records.present(record) & field.bit:
                continue
            if records.get(record, field) is None and not self._in_field(record, field, depth):
                continue
            value = records.slot(record, field)
            children = value if field.repeated else [value]
            for child in children:
                if child._changed or self._in_span(records.open_span(child), depth):
                    if self._matches(child):
                        self.found.append(child)
                    self.visit(child, depth + 1)
        return 0

    def _leads_on(self, field: Field) -> bool:
        return field.child is not None and (self.target is None or field.child.reaches & self.target.identity != 0)

    def _matches(self, record: Record) -> bool:
        if self.target is None:
            return records.has(record, record._layout.unknown)
        return record._layout is self.target and (self.field is None or records.has(record, self.field))

    def _in_field(self, record: Record, field: Field, depth: int) -> bool:
        cursor = records.open_span(record)
        while cursor.advance():
            if cursor.index == field.index and self._in_child(cursor, field, depth):
                return True
        return False

    def _in_child(self, cursor: Cursor, field: Field, depth: int) -> bool:
        return self._in_span(reader.open_cursor(field.child, cursor.buffer, cursor.start, cursor.position), depth + 1)

    def _in_span(self, cursor: Cursor, depth: int) -> bool:
        """Whether a message or any inside it can match."""
        records.check_depth(depth)
        layout = cursor.layout
        wanted = -1
        if self.target is None:
            wanted = layout.unknown.index
        elif layout is self.target:
            if self.field is None:
                return True
            wanted = self.field.index
        while cursor.advance():
            if cursor.index == wanted:
                return True
            if layout.messages >> cursor.index & 1:
                field = layout.fields[cursor.index]
                if self._leads_on(field) and self._in_child(cursor, field, depth):
                    return True
        return False


def find_messages(root: Any, cls: Any, having: str | None = None) -> list[Any]:
    """The descendants of `root` of class `cls`, parents first; with `having`, only those in which that field is set."""
    search = _Search(cls._LAYOUT, None if having is None else cls._LAYOUT.by_name[having])
    search.visit(root, 0)
    return search.found


def with_unknown_fields(root: Record) -> list[Any]:
    search = _Search(None, None)
    search.visit(root, 0)
    return search.found


def field_length(message: Any, name: str) -> int:
    """The elements in a repeated field, or the bytes in a bytes field, without decoding them."""
    field = message._layout.by_name[name]
    return records.count(message, field) if field.repeated else len(records.slot(message, field))


def origin_of(message: Any) -> Any:
    """What the loader noted on the buffer that a message, or the one it was copied from, was read from."""
    return message._buffer.origin


class Projection:
    """Reads chosen fields of a message into a tuple, in one scan, and caches nothing in the message.

    A repeated scalar comes as a tuple. A bytes field comes as itself, a message as its serialisation, and a repeated
    message as the serialisation of a parent that has only that field. Each of these three is None if it is large.
    """

    def __init__(self, cls: Any, *names: str) -> None:
        self._layout: Layout = cls._LAYOUT
        self._fields: list[Field] = [self._layout.by_name[name] for name in names]
        if len(set(names)) < len(names) or any([field.packed for field in self._fields]):  # noqa: C419
            raise ValueError("a projection takes each field once, and no tensor data: read that with field_blob")
        # For each field of the layout: its column, plus one; 0 if it is not wanted.
        self._columns = bytes([names.index(f.name) + 1 if f.name in names else 0 for f in self._layout.fields])
        self._defaults = [b"" if f.child is not None else () if f.repeated else f.default for f in self._fields]

    def __call__(self, message: Any) -> tuple[Any, ...]:
        return self._of_record(message)

    def read(self, encoded: bytes) -> tuple[Any, ...]:
        """The tuple of a serialised message that another projection gave, and that is therefore valid."""
        return self._of_span(reader.open_cursor(self._layout, Buffer(encoded), 0, len(encoded)), self._defaults[:])

    def rows(self, parent: Any, name: str) -> list[tuple[Any, ...]]:
        """The tuples of all messages in a repeated field of `parent`."""
        field = self._field_of(parent, name)
        if not records.present(parent) & field.bit:
            return []
        return self._next_rows(parent, field, self._open(parent, field), -1)

    def batches(self, parent: Any, name: str) -> Iterator[list[tuple[Any, ...]]]:
        """`rows` in several lists, for a caller that need not hold them all. `parent` must not change meanwhile."""
        field = self._field_of(parent, name)
        cursor = self._open(parent, field)
        while rows := self._next_rows(parent, field, cursor, _ROWS_PER_BATCH):
            yield rows
            if cursor is None:
                return

    def _field_of(self, parent: Record, name: str) -> Field:
        field = parent._layout.by_name[name]
        if field.child is not self._layout or not field.repeated:
            raise TypeError(f"{field.name} is not a repeated field of {self._layout.name}")
        return field

    def _open(self, parent: Record, field: Field) -> Any:
        """A cursor over the parent's span, or None if the field has changed."""
        return None if parent._changed & field.bit else records.open_at(parent, field)

    def _next_rows(self, parent: Record, field: Field, cursor: Any, most: int) -> list[tuple[Any, ...]]:
        if cursor is None:
            return [self._of_record(record) for record in records.slot(parent, field)]
        rows: list[tuple[Any, ...]] = []
        row = self._defaults[:]
        inside = reader.open_cursor(self._layout, cursor.buffer, 0, 0)
        while len(rows) != most and cursor.advance():
            if cursor.index == field.index:
                inside.position, inside.stop = cursor.start, cursor.position
                rows.append(self._of_span(inside, row))
            elif cursor.index > field.index and parent._form == records.REGULAR:
                cursor.position = cursor.stop
        return rows

    def _of_record(self, record: Record) -> tuple[Any, ...]:
        if record._layout is not self._layout:
            raise TypeError(f"expected {self._layout.name}, got {record._layout.name}")
        if record._changed:
            return self._of_slots(record)
        return self._of_span(records.open_span(record), self._defaults[:])

    def _of_slots(self, record: Record) -> tuple[Any, ...]:
        row = self._defaults[:]
        for column in range(len(row)):
            field = self._fields[column]
            if records.present(record) & field.bit:
                row[column] = _decoded_cell(record, field)
        return _frozen(row)

    def _of_span(self, cursor: Cursor, row: list[Any]) -> tuple[Any, ...]:
        """`row` is room to work in."""
        buffer, start, columns = cursor.buffer, cursor.position, self._columns
        for column in range(len(row)):
            row[column] = self._defaults[column]
        seen = 0
        more = cursor.advance()
        while more:
            field = self._layout.fields[cursor.index]
            column = columns[cursor.index] - 1
            if seen & field.siblings or (column >= 0 and seen & field.bit):
                return self._of_slots(records.create(self._layout, buffer, start, cursor.stop))
            seen |= field.bit
            if column < 0:
                more = cursor.advance()
            elif not field.repeated:
                encoded = field.kind == kinds.MESSAGE or field.kind == kinds.BYTES
                row[column] = (
                    _small(buffer, cursor.start, cursor.position) if encoded else records.scalar(cursor, field)
                )
                more = cursor.advance()
            elif field.kind == kinds.MESSAGE:
                first = cursor.entry
                while more and cursor.index == field.index:
                    more = cursor.advance()
                row[column] = _small(buffer, first, cursor.entry)
            else:
                row[column] = _scalars(cursor, field)
                more = cursor.entry < cursor.stop
        return _frozen(row)


def _scalars(cursor: Cursor, field: Field) -> tuple[Any, ...]:
    """The run of a repeated field's entries that the cursor is at. It is left at the next field, or the end."""
    elements: list[Any]
    if field.width:
        elements = []
    else:  # Most nodes have one or two inputs, for which a list is too dear.
        first = records.scalar(cursor, field)
        if not cursor.advance() or cursor.index != field.index:
            return _untracked((first,))
        second = records.scalar(cursor, field)
        if not cursor.advance() or cursor.index != field.index:
            return _untracked((first, second))
        elements = [first, second]
    while cursor.entry < cursor.stop and cursor.index == field.index:
        records.append_scalars(elements, cursor, field)
        cursor.advance()
    return _frozen(elements)


def _small(buffer: Buffer, start: int, stop: int) -> Any:
    return primitives.bytes_at(buffer.data, start, stop) if stop - start < buffers.LARGE else None


def _frozen(values: list[Any]) -> tuple[Any, ...]:
    return _untracked(tuple(values))


def _untracked(values: tuple[Any, ...]) -> tuple[Any, ...]:
    primitives.untrack(values)
    return values


def _decoded_cell(record: Record, field: Field) -> Any:
    if field.kind == kinds.MESSAGE:
        if field.repeated:
            writer = WireWriter()
            codec.write_field(writer, record, field, 0)
        else:
            writer = codec.encode(records.slot(record, field))
        return writer.joined() if writer.size() < buffers.LARGE else None
    if field.repeated:
        return _frozen(records.slot(record, field))
    if field.kind == kinds.BYTES:
        blob = contents.blob_of(record, field)
        return blob.read() if len(blob) < buffers.LARGE else None
    return records.slot(record, field)
