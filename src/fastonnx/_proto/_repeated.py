"""The methods of repeated fields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSequence
from typing import Any

from fastonnx._proto import _assigning as assigning
from fastonnx._proto import _contents as contents
from fastonnx._proto import _records as records
from fastonnx._proto import _state as state
from fastonnx._proto._state import Elements
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

_LONGEST_REPR = 1000


class Repeated(Elements):
    """What scalar and message fields have in common."""

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("a repeated field exists only as part of a message")

    def _all(self) -> Any:
        return state.items_of(self)

    def _change(self) -> Any:
        """Note a change. Returns the owner, or None if that is gone or has cleared the field since."""
        owner = primitives.resolve(self._owner)
        if owner is not None:
            records.touch(owner, self._field)
        return owner

    def _adopt(self, items: Any) -> int:
        """Append checked scalars, or messages that have no parent."""
        owner = self._change()
        if self._field.kind == kinds.MESSAGE:
            for item in items:
                state.link(item, owner, self._field.index)
        self._all().extend(items)
        return 0

    def __len__(self) -> int:
        return state.size(self)

    def __iter__(self) -> Iterator[Any]:
        return _iterate_few(self) if self._items is None else iter(self._items)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._all())

    def __contains__(self, value: object) -> bool:
        return value in (iter(self) if self._items is None else self._items)

    def __getitem__(self, key: Any) -> Any:
        if self._items is None and type(key) is int:
            found = self._first if key == 0 else self._second if key == 1 else None
            if found is not None:
                return found
        found = self._all()[key]
        return list(found) if self._field.packed and type(key) is slice else found

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._field.kind == kinds.MESSAGE:
            raise TypeError("a repeated message field does not support assignment: use CopyFrom() on the element")
        if type(key) is slice:
            value = assigning.checked_items(self._field, value)
        else:
            value = assigning.checked(self._field, value)
        self._all()[key] = value
        self._change()

    def __delitem__(self, key: Any) -> None:
        removed = self._all()[key]
        del self._all()[key]
        if self._field.kind == kinds.MESSAGE:
            state.relink(removed, None)
        self._change()

    def __eq__(self, other: object) -> bool:
        return list(self) == (list(other) if isinstance(other, Repeated) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __str__(self) -> str:
        return repr(list(self))

    def __repr__(self) -> str:
        rest = state.size(self) - _LONGEST_REPR
        return str(self) if rest <= 0 else f"{repr(self[:_LONGEST_REPR])[:-1]}, ... {rest} more]"

    def __deepcopy__(self, memo: object) -> Any:
        return state.new_elements(None, self._field, assigning.checked_items(self._field, self))

    def __reduce__(self) -> Any:
        from pickle import PickleError

        raise PickleError("can't pickle repeated message fields, convert to list first")

    def append(self, value: Any) -> Any:
        value = self._admit(value)
        self._all().append(value)
        return value if self._field.kind == kinds.MESSAGE else None

    def insert(self, index: int, value: Any) -> None:
        position = len(range(state.size(self))[:index])
        self._all().insert(position, self._admit(value))

    def _admit(self, value: Any) -> Any:
        """The element to store for `value`, with the change noted."""
        if self._field.kind != kinds.MESSAGE:
            value = assigning.checked(self._field, value)
            self._change()
            return value
        child = contents.clone(assigning.checked_message(self._field.child, value), 0)
        state.link(child, self._change(), self._field.index)
        return child

    def extend(self, values: Iterable[Any]) -> None:
        self._adopt(assigning.checked_items(self._field, values))

    def MergeFrom(self, values: Iterable[Any]) -> None:
        self.extend(values)

    def pop(self, index: int = -1) -> Any:
        if not state.size(self):
            raise IndexError("pop from an empty repeated field")
        # protobuf takes the nearest element for an index that is out of range.
        index = max(-state.size(self), min(index, state.size(self) - 1))
        value = self._all()[index]
        del self[index]
        return value

    def remove(self, value: Any) -> None:
        try:
            position = self._all().index(value)
        except ValueError:
            raise ValueError("remove(x): x not in container") from None
        del self[position]

    def index(self, value: Any, *bounds: int) -> int:
        return self._all().index(value, *bounds)  # type: ignore[no-any-return]

    def count(self, value: Any) -> int:
        return self._all().count(value)  # type: ignore[no-any-return]

    def clear(self) -> None:
        if state.size(self):
            del self[:]

    def reverse(self) -> None:
        self._change()
        self._all().reverse()

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        if not state.size(self):
            return
        ordered = records.empty_items(self._field)
        ordered.extend(sorted(self._all(), key=key, reverse=reverse))
        del self[:]  # `key` may have changed the field
        self._adopt(ordered)


class RepeatedScalars(Repeated):
    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        import numpy

        array = numpy.array(self._all(), self._field.typecode or None)
        return array if dtype is None else array.astype(dtype)


class RepeatedMessages(Repeated):
    __slots__ = ()

    def add(self, **fields: Any) -> Any:
        """Append a new element, made from keyword arguments, and return it."""
        child = self._field.child.cls(**fields)
        state.link(child, self._change(), self._field.index)
        self._all().append(child)
        return child


@cython.freelist(8)
@cython.no_gc
@cython.cclass
class _FewIterator:
    """Iterates over a field that has no list yet, and follows it if it gets one."""

    __slots__ = ("_elements", "_position")

    _elements: Elements
    _position: int

    def __iter__(self) -> _FewIterator:
        return self

    def __next__(self) -> Any:
        elements = self._elements
        position = self._position
        if position >= state.size(elements):
            raise StopIteration
        self._position += 1
        if elements._items is not None:
            return elements._items[position]
        return elements._second if position else elements._first


def _iterate_few(elements: Elements) -> _FewIterator:
    iterator = _FewIterator.__new__(_FewIterator)
    iterator._elements = elements
    iterator._position = 0
    return iterator


MutableSequence.register(Repeated)
