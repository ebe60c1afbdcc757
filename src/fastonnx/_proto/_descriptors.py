"""`DESCRIPTOR` and the enum classes: the parts of protobuf's reflection that Python code uses."""

from __future__ import annotations

from typing import Any


class FileDescriptor:
    package = "onnx"

    def __init__(self, name: str) -> None:
        self.name = name
        self.message_types_by_name: dict[str, Descriptor] = {}
        self.enum_types_by_name: dict[str, EnumDescriptor] = {}


class _Named:
    has_options = False

    def __init__(self, name: str, containing_type: Descriptor | None, file: FileDescriptor) -> None:
        self.name = name
        self.full_name: str = f"{containing_type.full_name if containing_type else file.package}.{name}"
        self.containing_type = containing_type
        self.file = file

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.full_name}>"


class EnumValueDescriptor:
    def __init__(self, name: str, number: int, index: int, enum: EnumDescriptor) -> None:
        self.name = name
        self.number = number
        self.index = index
        self.type = enum


class EnumDescriptor(_Named):
    is_closed = True

    def __init__(
        self, name: str, containing_type: Descriptor | None, file: FileDescriptor, numbers: dict[str, int]
    ) -> None:
        super().__init__(name, containing_type, file)
        self.values = [EnumValueDescriptor(label, numbers[label], index, self) for index, label in enumerate(numbers)]
        self.values_by_name = {value.name: value for value in self.values}
        self.values_by_number = {value.number: value for value in reversed(self.values)}


class OneofDescriptor(_Named):
    def __init__(self, name: str, containing_type: Descriptor) -> None:
        super().__init__(name, containing_type, containing_type.file)
        self.index: int = len(containing_type.oneofs)
        self.fields: list[FieldDescriptor] = []


class FieldDescriptor(_Named):
    TYPE_DOUBLE, TYPE_FLOAT, TYPE_INT64, TYPE_UINT64, TYPE_INT32, TYPE_FIXED64 = range(1, 7)
    TYPE_FIXED32, TYPE_BOOL, TYPE_STRING, TYPE_GROUP, TYPE_MESSAGE, TYPE_BYTES = range(7, 13)
    TYPE_UINT32, TYPE_ENUM, TYPE_SFIXED32, TYPE_SFIXED64, TYPE_SINT32, TYPE_SINT64 = range(13, 19)
    CPPTYPE_INT32, CPPTYPE_INT64, CPPTYPE_UINT32, CPPTYPE_UINT64, CPPTYPE_DOUBLE = range(1, 6)
    CPPTYPE_FLOAT, CPPTYPE_BOOL, CPPTYPE_ENUM, CPPTYPE_STRING, CPPTYPE_MESSAGE = range(6, 11)
    CPPTYPE_BYTES = CPPTYPE_STRING
    LABEL_OPTIONAL, LABEL_REQUIRED, LABEL_REPEATED = range(1, 4)

    is_required = False
    is_extension = False
    has_default_value = False
    extension_scope = None

    def __init__(
        self, name: str, containing_type: Descriptor, number: int, kind: str, repeated: bool, packed: bool, default: Any
    ) -> None:
        super().__init__(name, containing_type, containing_type.file)
        first, *rest = name.split("_")
        self.json_name = self.camelcase_name = first + "".join(map(str.capitalize, rest))
        self.number = number
        self.index: int = len(containing_type.fields)
        self.type: int = getattr(self, f"TYPE_{kind.upper()}")
        self.cpp_type: int = getattr(self, f"CPPTYPE_{kind.upper()}")
        self.label = self.LABEL_REPEATED if repeated else self.LABEL_OPTIONAL
        self.is_repeated = repeated
        self.is_packed = packed
        self.has_presence = not repeated
        self.default_value = [] if repeated else default
        self.message_type: Descriptor | None = None
        self.enum_type: EnumDescriptor | None = None
        self.containing_oneof: OneofDescriptor | None = None


class Descriptor(_Named):
    is_extendable = False

    def __init__(self, name: str, containing_type: Descriptor | None, file: FileDescriptor) -> None:
        super().__init__(name, containing_type, file)
        self.fields: list[FieldDescriptor] = []
        self.fields_by_name: dict[str, FieldDescriptor] = {}
        self.fields_by_number: dict[int, FieldDescriptor] = {}
        self.fields_by_camelcase_name: dict[str, FieldDescriptor] = {}
        self.oneofs_by_name: dict[str, OneofDescriptor] = {}
        self.nested_types_by_name: dict[str, Descriptor] = {}
        self.enum_types_by_name: dict[str, EnumDescriptor] = {}
        self._concrete_class: Any = None

    @property
    def oneofs(self) -> list[OneofDescriptor]:
        return list(self.oneofs_by_name.values())

    @property
    def nested_types(self) -> list[Descriptor]:
        return list(self.nested_types_by_name.values())

    @property
    def enum_types(self) -> list[EnumDescriptor]:
        return list(self.enum_types_by_name.values())

    @property
    def enum_values_by_name(self) -> dict[str, EnumValueDescriptor]:
        return {value.name: value for enum in self.enum_types for value in enum.values}

    def EnumValueName(self, enum: str, value: int) -> str:
        return self.enum_types_by_name[enum].values_by_number[value].name

    def _add_field(self, field: FieldDescriptor, oneof: str | None) -> None:
        self.fields.append(field)
        self.fields_by_name[field.name] = field
        self.fields_by_number[field.number] = field
        self.fields_by_camelcase_name[field.camelcase_name] = field
        if oneof is not None:
            field.containing_oneof = self.oneofs_by_name.setdefault(oneof, OneofDescriptor(oneof, self))
            field.containing_oneof.fields.append(field)


class EnumType:
    """An enum. Its values are plain integers, and also its attributes."""

    ValueType = int

    def __init__(self, descriptor: EnumDescriptor) -> None:
        self.DESCRIPTOR = descriptor
        vars(self).update(self.items())

    def Name(self, number: int) -> str:
        """The name of a value. Raises `ValueError` if there is none."""
        value = self.DESCRIPTOR.values_by_number.get(number)
        if value is not None:
            return value.name
        if not isinstance(number, int):
            raise TypeError(f"Enum value for {self.DESCRIPTOR.name} must be an int, but got {type(number)} {number!r}.")
        raise ValueError(f"Enum {self.DESCRIPTOR.name} has no name defined for value {number}")

    def Value(self, name: str) -> int:
        """The value of a name. Raises `ValueError` if there is none."""
        if name not in self.DESCRIPTOR.values_by_name:
            raise ValueError(f"Enum {self.DESCRIPTOR.name} has no value defined for name {name!r}")
        return self.DESCRIPTOR.values_by_name[name].number

    def keys(self) -> list[str]:
        return [value.name for value in self.DESCRIPTOR.values]

    def values(self) -> list[int]:
        return [value.number for value in self.DESCRIPTOR.values]

    def items(self) -> list[tuple[str, int]]:
        return [(value.name, value.number) for value in self.DESCRIPTOR.values]

    # Programs write enums in annotations that are evaluated, such as `TensorProto.DataType | None`.
    def __or__(self, other: Any) -> Any:
        return int | other

    def __ror__(self, other: Any) -> Any:
        return other | int
