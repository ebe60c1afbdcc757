"""What a message holds: a span of a buffer, and slots for the fields that have been decoded from it or changed.

A parent owns its children and they only borrow it, so there are no cycles and the collector is never involved.
Fresh memory is most of the cost of a first walk over a model, so small messages and short lists have their
contents inside the object itself.
"""

from __future__ import annotations

from typing import Any

from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Field, Layout

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

# Enough for a node's inputs, outputs, name, type and attributes.
INNER_SLOTS = 5


@cython.no_gc
@cython.cclass
class Record:
    __slots__ = (
        *("__weakref__", "_buffer", "_changed", "_form", "_inner", "_layout", "_offsets", "_outer", "_parent"),
        *("_place", "_present", "_slot0", "_slot1", "_slot2", "_slot3", "_slot4", "_start", "_stop"),
    )

    _layout: Layout
    _buffer: Buffer
    _start: int
    _stop: int
    _form: int
    # Bit masks: the fields that are in line for an inner slot, those that are set, and those that override the span.
    _inner: int
    _present: int
    _changed: int
    # The slots of the first fields in line, and where in the span each of those starts.
    _slot0: Any
    _slot1: Any
    _slot2: Any
    _slot3: Any
    _slot4: Any
    _offsets: int
    # The slots of all other fields, by index. None until one is used.
    _outer: list[Any]
    # The message that holds this one, and the index of the field that does.
    _parent: primitives.Borrowed
    _place: int

    def __dealloc__(self) -> None:
        relink_children(self, None)


@cython.no_gc
@cython.cclass
class Elements:
    """A repeated field. Up to two are `_first` and `_more`, until `_more` becomes the list of them all."""

    __slots__ = ("_field", "_first", "_more", "_owner")

    _owner: primitives.Borrowed
    _field: Field
    _first: Any
    # Tensor data is a C array from the start. A list or an array is only ever changed in place.
    _more: Any


def is_empty(record: Record) -> bool:
    if record._slot0 is not None or record._slot1 is not None or record._slot2 is not None:
        return False
    return record._slot3 is None and record._slot4 is None and record._outer is None


def empty(record: Record) -> int:
    """Forget what is in the slots, which must not be linked to the record."""
    record._slot0 = record._slot1 = record._slot2 = record._slot3 = record._slot4 = None
    record._outer = None  # type: ignore[assignment]
    return 0


def hand_over(source: Record, target: Record) -> int:
    """Give what is in the slots of `source` to `target`, which has the same span."""
    target._slot0, target._slot1, target._slot2 = source._slot0, source._slot1, source._slot2
    target._slot3, target._slot4, target._outer = source._slot3, source._slot4, source._outer
    empty(source)
    return relink_children(target, target)


def is_listed(elements: Elements) -> bool:
    return type(elements._more) is list or elements._field.packed


def size(elements: Elements) -> int:
    if elements._more is None:
        return 0 if elements._first is None else 1
    return len(elements._more) if is_listed(elements) else 2


def items_of(elements: Elements) -> Any:
    """The list or array of a repeated field."""
    second = elements._more
    if not is_listed(elements):
        items = primitives.empty_slots(0)
        if elements._first is not None:
            items.append(elements._first)
        if second is not None:
            items.append(second)
        if elements._more is second:  # another thread may have been quicker
            elements._more = items
    return elements._more


def link(child: Record, parent: Any, place: int) -> int:
    child._parent = primitives.borrow(parent)
    child._place = place
    return 0


def relink(value: Any, parent: Any) -> int:
    """Give what is in a slot, or a list of messages, a new parent or none."""
    if value is None or type(value) is str:
        return 0
    if isinstance(value, Record):
        child = value
        child._parent = primitives.borrow(parent)
    elif isinstance(value, Elements):
        elements = value
        elements._owner = primitives.borrow(parent)
        if elements._field.kind != kinds.MESSAGE:
            return 0
        if not is_listed(elements):
            relink(elements._first, parent)
        relink(elements._more, parent)
    elif type(value) is list:
        items = value
        for item in items:
            relink(item, parent)
    return 0


def relink_children(record: Record, parent: Any) -> int:
    relink(record._slot0, parent)
    relink(record._slot1, parent)
    relink(record._slot2, parent)
    relink(record._slot3, parent)
    relink(record._slot4, parent)
    return relink(record._outer, parent)
