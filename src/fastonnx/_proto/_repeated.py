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


def _change(elements: Elements) -> Any:
    """Note a change. Returns the owner, or None if that is gone or has cleared the field since."""
    owner = primitives.resolve(elements._owner)
    if owner is not None:
        records.touch(owner, elements._field)
    return owner


def adopt(elements: Elements, items: Any) -> int:
    """Append checked scalars, or messages that have no parent."""
    owner = _change(elements)
    if elements._field.kind == kinds.MESSAGE:
        for item in items:
            state.link(item, owner, elements._field.index)
    state.items_of(elements).extend(items)
    return 0


def _admit(elements: Elements, value: Any) -> Any:
    """The element to store for `value`, with the change noted."""
    field = elements._field
    if field.kind != kinds.MESSAGE:
        value = assigning.checked(field, value)
        _change(elements)
        return value
    child = contents.clone(assigning.checked_message(field.child, value), 0)
    state.link(child, _change(elements), field.index)
    return child


class Repeated(Elements):
    """What scalar and message fields have in common."""

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("a repeated field exists only as part of a message")

    def __len__(self) -> int:
        return state.size(self)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._more) if state.is_listed(self) else _iterate_few(self)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(state.items_of(self))

    def __contains__(self, value: object) -> bool:
        return value in (self._more if state.is_listed(self) else iter(self))

    def __getitem__(self, key: Any) -> Any:
        second = self._more
        if type(key) is int and not state.is_listed(self):
            found = self._first if key == 0 else second if key == 1 else None
            if found is not None:
                return found
        found = state.items_of(self)[key]
        return list(found) if self._field.packed and type(key) is slice else found

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._field.kind == kinds.MESSAGE:
            raise TypeError("a repeated message field does not support assignment: use CopyFrom() on the element")
        if type(key) is slice:
            value = assigning.checked_items(self._field, value)
        else:
            value = assigning.checked(self._field, value)
        state.items_of(self)[key] = value
        _change(self)

    def __delitem__(self, key: Any) -> None:
        removed = state.items_of(self)[key]
        del state.items_of(self)[key]
        if self._field.kind == kinds.MESSAGE:
            state.relink(removed, None)
        _change(self)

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
        return records.new_elements(None, self._field, assigning.checked_items(self._field, self))

    def __reduce__(self) -> Any:
        from pickle import PickleError

        raise PickleError("can't pickle repeated message fields, convert to list first")

    def append(self, value: Any) -> Any:
        value = _admit(self, value)
        state.items_of(self).append(value)
        return value if self._field.kind == kinds.MESSAGE else None

    def insert(self, index: int, value: Any) -> None:
        position = len(range(state.size(self))[:index])
        state.items_of(self).insert(position, _admit(self, value))

    def extend(self, values: Iterable[Any]) -> None:
        adopt(self, assigning.checked_items(self._field, values))

    def MergeFrom(self, values: Iterable[Any]) -> None:
        self.extend(values)

    def pop(self, index: int = -1) -> Any:
        if not state.size(self):
            raise IndexError("pop from an empty repeated field")
        # protobuf takes the nearest element for an index that is out of range.
        index = max(-state.size(self), min(index, state.size(self) - 1))
        value = state.items_of(self)[index]
        del self[index]
        return value

    def remove(self, value: Any) -> None:
        try:
            position = state.items_of(self).index(value)
        except ValueError:
            raise ValueError("remove(x): x not in container") from None
        del self[position]

    def index(self, value: Any, *bounds: int) -> int:
        return state.items_of(self).index(value, *bounds)  # type: ignore[no-any-return]

    def count(self, value: Any) -> int:
        return state.items_of(self).count(value)  # type: ignore[no-any-return]

    def clear(self) -> None:
        if state.size(self):
            del self[:]

    def reverse(self) -> None:
        _change(self)
        state.items_of(self).reverse()

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        if not state.size(self):
            return
        ordered = records.empty_items(self._field)
        ordered.extend(sorted(state.items_of(self), key=key, reverse=reverse))
        del self[:]  # `key` may have changed the field
        adopt(self, ordered)


class RepeatedScalars(Repeated):
    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        import numpy

        array = numpy.array(state.items_of(self), self._field.typecode or None)
        return array if dtype is None else array.astype(dtype)


class RepeatedMessages(Repeated):
    __slots__ = ()

    def add(self, **fields: Any) -> Any:
        """Append a new element, made from keyword arguments, and return it."""
        child = self._field.child.cls(**fields)
        state.link(child, _change(self), self._field.index)
        state.items_of(self).append(child)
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
        more = elements._more
        if type(more) is list:
            found = more[position] if position < len(more) else None
        else:
            found = elements._first if position == 0 else more if position == 1 else None
        if found is None:
            raise StopIteration
        self._position += 1
        return found


def _iterate_few(elements: Elements) -> _FewIterator:
    iterator = _FewIterator.__new__(_FewIterator)
    iterator._elements = elements
    iterator._position = 0
    return iterator


MutableSequence.register(Repeated)
