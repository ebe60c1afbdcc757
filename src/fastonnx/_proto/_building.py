"""Makes the message classes from the field table."""

from __future__ import annotations

from typing import Any

from fastonnx._proto._descriptors import Descriptor, EnumDescriptor, EnumType, FieldDescriptor, FileDescriptor
from fastonnx._proto._message import Accessor, Message
from fastonnx._proto._repeated import RepeatedMessages, RepeatedScalars
from fastonnx._proto._table import ENUMS, FILES, MESSAGES
from fastonnx._wire.layout import Field, Layout


def build_classes() -> dict[str, Any]:
    """The top-level classes, enums and enum values, by name."""
    files = {name: file for file in map(FileDescriptor, FILES) for name in FILES[file.name]}
    names: dict[str, Any] = {}
    classes: dict[str, Any] = {}
    enums: dict[str, EnumDescriptor] = {}
    for path in [*MESSAGES, *ENUMS]:
        scope, _, name = path.rpartition(".")
        outer = classes[scope].DESCRIPTOR if scope else None
        file = files[path.partition(".")[0]]
        if path in MESSAGES:
            descriptor = Descriptor(name, outer, file)
            (outer.nested_types_by_name if outer else file.message_types_by_name)[name] = descriptor
            classes[path] = _new_class(path, descriptor)
            members = {name: classes[path]}
        else:
            enums[path] = (outer or file).enum_types_by_name[name] = EnumDescriptor(name, outer, file, ENUMS[path])
            members = {name: EnumType(enums[path]), **ENUMS[path]}
        if scope:
            for member, value in members.items():
                setattr(classes[scope], member, value)
        else:
            names.update(members)
    for path, cls in classes.items():
        _add_fields(cls, MESSAGES[path], enums)
    _connect(classes)
    return names


def _new_class(path: str, descriptor: Descriptor) -> Any:
    namespace = {"__slots__": (), "__module__": "fastonnx", "__qualname__": path, "DESCRIPTOR": descriptor}
    descriptor._concrete_class = type(descriptor.name, (Message,), namespace)
    return descriptor._concrete_class


def _add_fields(cls: Any, rows: list[tuple[str, int, str, str, str | None]], enums: dict[str, EnumDescriptor]) -> None:
    fields = []
    for name, number, type_name, label, oneof in rows:
        kind = "message" if type_name in MESSAGES else "enum" if type_name in enums else type_name
        field = Field(name, number, kind, label != "optional", label == "packed", oneof)
        field.descriptor = FieldDescriptor(
            name, cls.DESCRIPTOR, number, kind, field.repeated, field.packed, field.default
        )
        field.container = RepeatedMessages if kind == "message" else RepeatedScalars
        if kind == "enum":
            field.descriptor.enum_type = enums[type_name]
            field.labels = ENUMS[type_name]
            field.enum_mask = sum(1 << number for number in set(field.labels.values()))
        cls.DESCRIPTOR._add_field(field.descriptor, oneof)
        fields.append(field)
    cls._LAYOUT = layout = Layout(cls.DESCRIPTOR.full_name, fields)
    layout.cls = cls
    for field in fields:
        setattr(cls, field.name, Accessor(layout, field))
        setattr(cls, f"{field.name.upper()}_FIELD_NUMBER", field.number)


def _connect(classes: dict[str, Any]) -> None:
    """Point message fields at their types, and work out which types can occur inside which."""
    edges = []
    for position, (path, cls) in enumerate(classes.items()):
        cls._LAYOUT.identity = cls._LAYOUT.reaches = 1 << position
        for name, _, type_name, _, _ in MESSAGES[path]:
            if type_name in classes:
                field = cls._LAYOUT.by_name[name]
                field.child = classes[type_name]._LAYOUT
                field.descriptor.message_type = classes[type_name].DESCRIPTOR
                edges.append((cls._LAYOUT, field.child))
    while growing := [(outer, inner) for outer, inner in edges if inner.reaches & ~outer.reaches]:
        for outer, inner in growing:
            outer.reaches |= inner.reaches
