"""The methods and field accessors of every message class."""

from __future__ import annotations

from typing import Any

from fastonnx._proto import _assigning as assigning
from fastonnx._proto import _codec as codec
from fastonnx._proto import _contents as contents
from fastonnx._proto import _records as records
from fastonnx._proto import _repeated as repeated
from fastonnx._proto import _scanning as scanning
from fastonnx._proto import _state as state
from fastonnx._proto._state import Record
from fastonnx._proto._streams import read_framed, write_framed
from fastonnx._proto._unknown import UnknownField, parse_unknown_fields
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Blob, Buffer
from fastonnx._wire.layout import Field, Layout


class Accessor:
    """A field, as an attribute of its message class."""

    __slots__ = ("_field", "_layout")

    def __init__(self, layout: Layout, field: Field) -> None:
        self._layout = layout
        self._field = field

    def _check(self, instance: Any) -> Record:
        record = instance
        if record._layout is not self._layout:
            raise TypeError(f"{self._field.name} is a field of an initialised {self._layout.name} only")
        return record  # type: ignore[no-any-return]

    def __get__(self, instance: Any, owner: Any) -> Any:
        if instance is None:
            return self
        return _read(self._check(instance), self._field)

    def __set__(self, instance: Any, value: Any) -> None:
        field = self._field
        if field.repeated:
            raise AttributeError(
                f'Assignment not allowed to repeated field "{field.name}" in protocol message object: use extend().'
            )
        if field.kind == kinds.MESSAGE:
            raise AttributeError(
                f'Assignment not allowed to message field "{field.name}" in protocol message object: use CopyFrom().'
            )
        records.store(self._check(instance), field, assigning.checked(field, value))

    def __delete__(self, instance: Any) -> None:
        raise AttributeError(f'Cannot delete field attribute: use ClearField("{self._field.name}").')


def _read(record: Record, field: Field) -> Any:
    value = records.stored(record, field)
    return value.read() if type(value) is Blob else value


def _fill(record: Record, fields: dict[str, Any]) -> int:
    """Set the fields of a new message from its constructor's arguments."""
    for name, value in fields.items():
        field = _field_named(record._layout, name)
        if value is None:
            continue
        if field.kind != kinds.MESSAGE:
            if field.repeated:
                records.stored(record, field).extend(value)
            else:
                records.store(record, field, assigning.checked(field, value))
        elif field.repeated:
            children = [_new_child(field, item) for item in value]
            repeated.adopt(records.stored(record, field), children)
        else:
            contents.merge(records.slot(record, field), _new_child(field, value), 0)
    return 0


def _new_child(field: Field, value: Any) -> Any:
    if isinstance(value, dict):
        return field.child.cls(**value)
    return contents.clone(assigning.checked_message(field.child, value), 0)


def _field_named(layout: Layout, name: Any) -> Field:
    field = layout.by_name.get(name)
    if field is None:
        field = layout.by_name.get(_as_name(name))
    if field is None:
        raise ValueError(f'Protocol message {layout.cls.__name__} has no "{name}" field.')
    return field


def _as_name(name: Any) -> Any:
    return name.decode() if isinstance(name, bytes) else name


def _chosen(record: Record, members: list[Field]) -> Any:
    """The member of a oneof that is set, or None."""
    for field in members:
        if records.present(record) & field.bit:
            return field
    return None


def _parse(layout: Layout, serialized: Any) -> Any:
    if type(serialized) is not bytes:
        if not isinstance(serialized, (bytes, bytearray, memoryview)):
            raise TypeError(f"expected bytes, {type(serialized).__name__} found")
        serialized = bytes(serialized)  # the caller may go on to change it
    return codec.parse(layout, Buffer(serialized))


def _holds(ancestor: Record, record: Record) -> bool:
    while record is not None and record is not ancestor:
        record = primitives.resolve(record._parent)
    return record is not None


class Message(Record):
    """The base of all message classes. _message.pyi documents its methods."""

    __slots__ = ()

    def __init__(self, /, **fields: Any) -> None:
        if not records.is_initialized(self):
            records.initialize(self, type(self)._LAYOUT, records.NOTHING, 0, 0)
        if fields:
            _fill(self, fields)

    def HasField(self, field_name: Any) -> bool:
        if self._layout.oneofs and _as_name(field_name) in self._layout.oneofs:
            return self.WhichOneof(field_name) is not None
        field = _field_named(self._layout, field_name)
        if field.repeated:
            raise ValueError(f"Field {field.descriptor.full_name} does not have presence.")
        return records.has(self, field)

    def ClearField(self, field_name: Any) -> None:
        members = self._layout.oneofs.get(_as_name(field_name))
        field = _field_named(self._layout, field_name) if members is None else _chosen(self, members)
        if field is None:
            records.announce(self)
        else:
            records.clear(self, field)

    def WhichOneof(self, oneof_group: Any) -> str | None:
        members = self._layout.oneofs.get(_as_name(oneof_group))
        if members is None:
            raise ValueError(
                f"Expected a oneof name, but got field name {_field_named(self._layout, oneof_group).name}."
            )
        field = _chosen(self, members)
        return None if field is None else field.name

    def ListFields(self) -> list[tuple[Any, Any]]:
        return _list_fields(self)

    def SetInParent(self) -> None:
        records.announce(self)

    def Clear(self) -> None:
        state.relink_children(self, None)
        records.point_at(self, records.NOTHING, 0, 0)
        records.announce(self)

    def CopyFrom(self, other_msg: Any) -> None:
        if other_msg is not self:
            contents.overwrite(self, contents.clone(assigning.checked_message(self._layout, other_msg), 0))
            records.announce(self)

    def MergeFrom(self, other_msg: Any) -> None:
        contents.merge(self, contents.clone(assigning.checked_message(self._layout, other_msg), 0), 0)

    def Swap(self, other_msg: Any) -> None:
        other = assigning.checked_message(self._layout, other_msg)
        if other is self:
            return
        if _holds(self, other) or _holds(other, self):
            raise ValueError("cannot swap a message with one that it holds")
        spare = records.create(self._layout, records.NOTHING, 0, 0)
        contents.move(spare, self)
        contents.move(self, other)
        contents.move(other, spare)
        records.announce(self)
        records.announce(other)

    def ParseFromString(self, serialized: Any) -> int:
        parsed = _parse(self._layout, serialized)
        contents.move(self, parsed)
        records.announce(self)
        return self._stop

    def MergeFromString(self, serialized: Any) -> int:
        parsed = _parse(self._layout, serialized)
        size = parsed._stop
        contents.merge(self, parsed, 0)
        return size

    @classmethod
    def FromString(cls, serialized: Any) -> Any:
        return _parse(cls._LAYOUT, serialized)

    def SerializeToString(self, *, deterministic: bool | None = None) -> bytes:
        return codec.encode(self).joined()

    def SerializePartialToString(self, *, deterministic: bool | None = None) -> bytes:
        return codec.encode(self).joined()

    def ByteSize(self) -> int:
        return codec.encode(self).size() if self._changed else self._stop - self._start

    def write_delimited(self, file: Any) -> None:
        write_framed(file, codec.encode(self).pieces())

    @classmethod
    def read_delimited(cls, file: Any) -> Any:
        serialized = read_framed(file)
        return None if serialized is None else codec.parse(cls._LAYOUT, Buffer(serialized))

    def IsInitialized(self, errors: object = None) -> bool:
        return True  # ONNX has no required fields

    def FindInitializationErrors(self) -> list[str]:
        return []

    def UnknownFields(self) -> tuple[UnknownField, ...]:
        return parse_unknown_fields(records.slot(self, self._layout.unknown))

    def DiscardUnknownFields(self) -> None:
        records.announce(self)
        _discard_unknown_fields(self)

    def __contains__(self, field_name: Any) -> bool:
        return self.HasField(field_name)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return contents.equal(self, other, 0)

    def __copy__(self) -> Any:
        return contents.clone(self, 0)

    def __deepcopy__(self, memo: object = None) -> Any:
        return contents.clone(self, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        from fastonnx._proto._pickling import state_of

        return state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from fastonnx._proto._pickling import message_from

        Message.__init__(self)
        contents.move(self, message_from(type(self), state))
        records.announce(self)

    def __str__(self) -> str:
        from fastonnx._proto._text_format import to_text

        return to_text(self)

    def __repr__(self) -> str:
        from fastonnx._proto._repr import short_repr

        return short_repr(self)


def _list_fields(record: Record) -> list[tuple[Any, Any]]:
    listed = []
    for field in record._layout.fields:
        if records.present(record) & field.bit and field.kind != kinds.UNKNOWN:
            value = _read(record, field)
            if not field.repeated or len(value):
                listed.append((field.descriptor, value))
    return listed


def _discard_unknown_fields(root: Record) -> int:
    for record in [root, *scanning.with_unknown_fields(root)]:
        if records.has(record, record._layout.unknown):
            records.clear(record, record._layout.unknown)
    return 0


def field_blob(message: Record, name: str) -> Blob:
    """A bytes field without a copy, or the numbers of a tensor's typed field as a C array."""
    return contents.blob_of(message, message._layout.by_name[name])
