"""Copying, merging and comparing whole messages. Spans and weights are shared, never copied."""

from __future__ import annotations

from typing import Any

from fastonnx._proto import _records as records
from fastonnx._proto import _state as state
from fastonnx._proto._state import Record
from fastonnx._proto._unknown import same_unknown_fields
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Blob
from fastonnx._wire.layout import Field


def clone(source: Record, depth: int) -> Any:
    """An independent copy with no parent. It costs as much as has changed."""
    copy = records.create(source._layout, source._buffer, source._start, source._stop)
    records.copy_knowledge(copy, source)
    if not source._changed:
        return copy
    records.check_depth(depth)
    for field in source._layout.fields:
        if source._changed & source._present & field.bit:
            records.put(copy, field, _cloned_value(records.slot(source, field), copy, field, depth))
    return copy


def _cloned_value(value: Any, parent: Record, field: Field, depth: int) -> Any:
    if not field.repeated:
        return _linked(clone(value, depth + 1), parent, field) if field.kind == kinds.MESSAGE else value
    items = value[:]
    primitives.untrack(items)
    if field.kind == kinds.MESSAGE:
        children = items
        for index in range(len(children)):
            children[index] = _linked(clone(children[index], depth + 1), parent, field)
    return records.new_elements(parent, field, items)


def _linked(child: Record, parent: Record, field: Field) -> Record:
    state.link(child, parent, field.index)
    return child


def move(target: Record, source: Record) -> int:
    """Hand the contents of `source`, children and all, to `target`, whose own children are detached."""
    state.relink_children(target, None)
    records.point_at(target, source._buffer, source._start, source._stop)
    records.copy_knowledge(target, source)
    state.hand_over(source, target)
    return records.point_at(source, records.NOTHING, 0, 0)


def overwrite(target: Record, source: Record) -> int:
    """Like `move`, but what was read from `target` while unset stays attached and shows the new contents."""
    if records.is_untouched(target):
        return move(target, source)
    unset = []
    for field in target._layout.fields:
        if not target._present & field.bit and records.get(target, field) is not None:
            unset.append((field, records.get(target, field)))
    move(target, source)
    for field, placeholder in unset:
        value = records.slot(target, field)
        if field.repeated:
            state.items_of(placeholder).extend(value)
        else:
            overwrite(placeholder, value)
            state.link(value, None, 0)
        state.relink(placeholder, target)
        records.put(target, field, placeholder)
    return 0


def merge(target: Record, source: Record, depth: int) -> int:
    """Merge `source`, which is used up and must have no parent, into `target`."""
    records.check_depth(depth)
    if not records.present(target):
        overwrite(target, source)
        return records.announce(target)
    records.announce(target)
    for field in target._layout.fields:
        if not records.present(source) & field.bit:
            continue
        value = records.slot(source, field)
        if field.repeated:
            items = records.slot(target, field)
            records.touch(target, field)
            records.put(source, field, None)
            if field.kind == kinds.MESSAGE:
                state.relink(value, target)
            items.extend(value)
        elif field.kind == kinds.MESSAGE:
            state.link(value, None, 0)
            merge(records.slot(target, field), value, depth + 1)
        elif field.kind == kinds.UNKNOWN:
            records.store(target, field, records.slot(target, field) + value)
        else:
            records.store(target, field, value)
    return 0


def equal(first: Record, second: Record, depth: int) -> bool:
    if first is second or (not first._changed and not second._changed and _same_span(first, second)):
        return True
    records.check_depth(depth)
    either = records.present(first) | records.present(second)
    for field in first._layout.fields:
        if either & field.bit and not _equal_field(first, second, field, depth):
            return False
    return True


def _same_span(first: Record, second: Record) -> bool:
    length = first._stop - first._start
    if length != second._stop - second._start:
        return False
    if length < buffers.LARGE:
        return primitives.same_bytes(first._buffer.data, first._start, second._buffer.data, second._start, length)
    return Blob(first._buffer, first._start, first._stop).same_as(Blob(second._buffer, second._start, second._stop))


def _equal_field(first: Record, second: Record, field: Field, depth: int) -> bool:
    if not field.repeated and (first._present ^ second._present) & field.bit:
        return False
    if field.packed or (field.kind == kinds.BYTES and not field.repeated):
        return blob_of(first, field).same_as(blob_of(second, field))
    mine = records.slot(first, field)
    theirs = records.slot(second, field)
    if not field.repeated:
        return _equal_value(mine, theirs, field, depth)
    if len(mine) != len(theirs):
        return False
    for index in range(len(mine)):  # noqa: SIM110 - a generator would be a closure in C
        if not _equal_value(mine[index], theirs[index], field, depth):
            return False
    return True


def _equal_value(mine: Any, theirs: Any, field: Field, depth: int) -> bool:
    if field.kind == kinds.MESSAGE:
        return equal(mine, theirs, depth + 1)
    if field.kind == kinds.FLOAT:  # by their bits, as in protobuf: NaN equals itself, and -0.0 is not 0.0
        return primitives.float_bits(mine) == primitives.float_bits(theirs)
    if field.kind == kinds.UNKNOWN:
        return same_unknown_fields(mine, theirs)
    return mine == theirs  # type: ignore[no-any-return]


def blob_of(record: Record, field: Field) -> Blob:
    """A bytes field, or a packed field as a C array."""
    if not field.packed:
        value = records.slot(record, field)
        return value if type(value) is Blob else Blob.of(value)
    if record._changed & field.bit:
        return Blob.of(records.slot(record, field).tobytes())
    return records.unpack(record, field)
