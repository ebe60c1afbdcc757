"""Replacing the strings in many messages at the speed of the wire."""

from __future__ import annotations

from typing import Any

from fastonnx._proto import _assigning as assigning
from fastonnx._proto import _records as records
from fastonnx._proto._classes import NodeProto
from fastonnx._proto._state import Record
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Field, Layout
from fastonnx._wire.writer import WireWriter

# A small message is encoded anew, which keeps it cheap to copy and to scan. A larger one may hold weights.
_LARGEST_ENCODED = 1024

_SHARDING = NodeProto._LAYOUT.by_name["device_configurations"]
_BARE = sum(NodeProto._LAYOUT.by_name[name].bit for name in ("input", "output", "name", "op_type", "attribute"))
_INPUT, _OUTPUT, _NAME = 1, 2, 3  # The first fields of a node.


def replace_strings(messages: Any, rules: dict[str, Any]) -> None:
    """Change the named string fields of each message, in place. The messages are of one class.

    A field's rule is a dict from old strings to new ones, or a str to put before each string that is not empty.
    A new string may be bytes, which is how invalid UTF-8 reads.
    """
    by_field: list[Any] = []
    layout = None
    batch = _Batch()
    for message in messages:
        record = message
        if record._layout is not layout:
            layout = record._layout
            by_field = _by_field(record._layout, rules)
        # Where nothing has been decoded, no caller can hold a part of the message.
        if records.is_untouched(record) and record._stop - record._start <= _LARGEST_ENCODED:
            batch.add(record, by_field)
        else:
            for field in record._layout.fields:
                if by_field[field.index] is not None and records.present(record) & field.bit:
                    _replace_in_field(record, field, by_field[field.index])
    batch.finish()


def set_node_names(nodes: Any, rows: list[tuple[int, list[Any], list[Any], Any]]) -> list[int]:
    """Give the node at each row's position the row's inputs, outputs and name.

    Returns the positions that it has left out: nodes that are large or decoded, or name values elsewhere too.
    """
    batch = _Batch()
    left = []
    for row in rows:
        record = nodes[row[0]]
        is_small = records.is_untouched(record) and record._stop - record._start <= _LARGEST_ENCODED
        if is_small and not records.present(record) & _SHARDING.bit:
            batch.add_renamed_node(record, row[1], row[2], row[3])
        else:
            left.append(row[0])
    batch.finish()
    return left


def is_bare_node(record: Any) -> bool:
    """Whether a node has nothing but its names, its operator's type and its attributes: not even an unknown field."""
    return not records.present(record) & ~_BARE


def _by_field(layout: Layout, rules: dict[str, Any]) -> list[Any]:
    by_field: list[Any] = [None] * len(layout.fields)
    for name, rule in rules.items():
        field = layout.by_name[name]
        by_field[field.index] = rule
    return by_field


def _replacement(field: Field, rule: Any, old: Any) -> Any:
    """The new string, or None if the old one stays."""
    if type(rule) is dict:
        table = rule
        new = table.get(old)
    elif not old:
        new = None
    else:
        new = rule + old if type(old) is str else f"{rule}{old}"
    return new if new is None or type(new) is bytes else assigning.checked(field, new)


def _replace_in_field(record: Record, field: Field, rule: Any) -> int:
    value = records.slot(record, field)
    if not field.repeated:
        new = _replacement(field, rule, value)
        return 0 if new is None else records.store(record, field, new)
    for position in range(len(value)):
        new = _replacement(field, rule, value[position])
        if new is not None:
            value[position] = new
            records.touch(record, field)
    return 0


class _Batch:
    """Messages that are encoded anew into one buffer, which remembers the file that they came from."""

    def __init__(self) -> None:
        self.writer = WireWriter()
        self.origin: Any = None
        self.members: list[Record] = []
        self.stops: list[int] = []

    def add(self, record: Record, by_field: list[Any]) -> int:
        if record._buffer.origin is not self.origin:
            self.finish()
            self.origin = record._buffer.origin
        cursor = records.open_span(record)
        copied = record._start
        while cursor.advance():
            rule = by_field[cursor.index]
            if rule is not None:
                field = record._layout.fields[cursor.index]
                new = _replacement(field, rule, records.scalar(cursor, field))
                if new is not None:
                    self.writer.put_span(record._buffer, copied, cursor.entry)
                    self.writer.put_string(field.number, new)
                    copied = cursor.position
        if copied != record._start:
            self.writer.put_span(record._buffer, copied, record._stop)
            self.members.append(record)
            self.stops.append(self.writer.size())
        return 0

    def add_renamed_node(self, record: Record, inputs: list[Any], outputs: list[Any], name: Any) -> int:
        if record._buffer.origin is not self.origin:
            self.finish()
            self.origin = record._buffer.origin
        for text in inputs:
            self.writer.put_string(_INPUT, text)
        for text in outputs:
            self.writer.put_string(_OUTPUT, text)
        if name:
            self.writer.put_string(_NAME, name)
        cursor = records.open_span(record)
        while cursor.advance():
            if cursor.index >= _NAME:  # An index is one less than its number here.
                self.writer.put_span(record._buffer, cursor.entry, cursor.position)
        self.members.append(record)
        self.stops.append(self.writer.size())
        return 0

    def finish(self) -> int:
        if not self.members:
            return 0
        buffer = Buffer(self.writer.joined())
        buffer.origin = self.origin
        start = 0
        for position in range(len(self.members)):
            record = self.members[position]
            stop = self.stops[position]
            records.point_at(record, buffer, start, stop)
            records.announce(record)
            start = stop
        self.writer = WireWriter()
        self.members = []
        self.stops = []
        return 0
