"""Repeated fields: short-lived views of a list that the message owns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSequence
from typing import Any

from fastonnx._proto import _assigning as assigning
from fastonnx._proto import _contents as contents
from fastonnx._proto import _records as records
from fastonnx._proto._records import Record
from fastonnx._wire import layout as kinds
from fastonnx._wire.layout import Field

_LONGEST_REPR = 1000


class Repeated:
    """What scalar and message fields have in common. The list is only ever changed in place."""

    __slots__ = ("_field", "_items", "_owner")

    _owner: Record
    _field: Field
    _items: Any

    def __init__(self) -> None:
        raise TypeError("a repeated field exists only as part of a message")

    def _change(self) -> Any:
        """Note a change. Returns the owner, or None if the field has been cleared since this view was made."""
        if records.decoded(self._owner, self._field) is not self._items:
            return None
        records.touch(self._owner, self._field)
        return self._owner

    def _adopt(self, items: Any) -> Any:
        """Note a change that adds `items`."""
        owner = self._change()
        if self._field.kind == kinds.MESSAGE:
            for item in items:
                records.link(item, owner, self._field.index)
        return items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._items)

    def __contains__(self, value: object) -> bool:
        return value in self._items

    def __getitem__(self, key: Any) -> Any:
        found = self._items[key]
        return list(found) if self._field.packed and type(key) is slice else found

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._field.kind == kinds.MESSAGE:
            raise TypeError("a repeated message field does not support assignment: use CopyFrom() on the element")
        if type(key) is slice:
            value = assigning.checked_items(self._field, value)
        else:
            value = assigning.checked(self._field, value)
        self._items[key] = value
        self._change()

    def __delitem__(self, key: Any) -> None:
        removed = self._items[key]
        del self._items[key]
        records.relink(removed, None)
        self._change()

    def __eq__(self, other: object) -> bool:
        return list(self._items) == (list(other) if isinstance(other, Repeated) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __str__(self) -> str:
        return repr(list(self._items))

    def __repr__(self) -> str:
        rest = len(self._items) - _LONGEST_REPR
        return str(self) if rest <= 0 else f"{repr(self[:_LONGEST_REPR])[:-1]}, ... {rest} more]"

    def __deepcopy__(self, memo: object) -> Repeated:
        owner = records.create(self._owner._layout, records.NOTHING, 0, 0)
        copy = view(owner, self._field, records.slot(owner, self._field))
        copy.extend(self._items)
        return copy

    def __reduce__(self) -> Any:
        from pickle import PickleError

        raise PickleError("can't pickle repeated message fields, convert to list first")

    def append(self, value: Any) -> Any:
        value = self._admit(value)
        self._items.append(value)
        return value if self._field.kind == kinds.MESSAGE else None

    def insert(self, index: int, value: Any) -> None:
        position = len(range(len(self._items))[:index])
        self._items.insert(position, self._admit(value))

    def _admit(self, value: Any) -> Any:
        """The element to store for `value`, with the change noted."""
        if self._field.kind != kinds.MESSAGE:
            value = assigning.checked(self._field, value)
            self._change()
            return value
        child = contents.clone(assigning.checked_message(self._field.child, value), 0)
        records.link(child, self._change(), self._field.index)
        return child

    def extend(self, values: Iterable[Any]) -> None:
        self._items.extend(self._adopt(assigning.checked_items(self._field, values)))

    def MergeFrom(self, values: Iterable[Any]) -> None:
        self.extend(values)

    def pop(self, index: int = -1) -> Any:
        if not len(self._items):
            raise IndexError("pop from an empty repeated field")
        # protobuf takes the nearest element for an index that is out of range.
        index = max(-len(self._items), min(index, len(self._items) - 1))
        value = self._items[index]
        del self[index]
        return value

    def remove(self, value: Any) -> None:
        try:
            position = self._items.index(value)
        except ValueError:
            raise ValueError("remove(x): x not in container") from None
        del self[position]

    def index(self, value: Any, *bounds: int) -> int:
        return self._items.index(value, *bounds)  # type: ignore[no-any-return]

    def count(self, value: Any) -> int:
        return self._items.count(value)  # type: ignore[no-any-return]

    def clear(self) -> None:
        if len(self._items):
            del self[:]

    def reverse(self) -> None:
        self._change()
        self._items.reverse()

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        if not len(self._items):
            return
        ordered = records.empty_items(self._field)
        ordered.extend(sorted(self._items, key=key, reverse=reverse))
        records.relink(self._items, None)  # `key` may have changed the field
        self._items[:] = self._adopt(ordered)


class RepeatedScalars(Repeated):
    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        import numpy

        array = numpy.array(self._items, self._field.typecode or None)
        return array if dtype is None else array.astype(dtype)


class RepeatedMessages(Repeated):
    __slots__ = ()

    def add(self, **fields: Any) -> Any:
        """Append a new element, made from keyword arguments, and return it."""
        child = self._field.child.cls(**fields)
        records.link(child, self._change(), self._field.index)
        self._items.append(child)
        return child


def view(owner: Record, field: Field, items: Any) -> Repeated:
    repeated: Repeated
    if field.kind == kinds.MESSAGE:
        repeated = RepeatedMessages.__new__(RepeatedMessages)
    else:
        repeated = RepeatedScalars.__new__(RepeatedScalars)
    repeated._owner = owner
    repeated._field = field
    repeated._items = items
    return repeated


MutableSequence.register(Repeated)
