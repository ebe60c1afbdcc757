"""The parts of a schema, which users reach as the nested classes of `OpSchema`."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    from collections.abc import Sequence

    from fastonnx._proto import AttributeProto


class SchemaError(Exception):
    """A schema is missing, malformed or already registered."""


class _Named(enum.Enum):
    """Prints as `Class.member`, which signatures and generated code rely on."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    __str__ = __repr__

    def __format__(self, format_spec: str) -> str:
        return format(repr(self), format_spec)


class FormalParameterOption(_Named, enum.IntEnum):
    Single = 0
    Optional = 1
    Variadic = 2


class DifferentiationCategory(_Named, enum.IntEnum):
    Unknown = 0
    Differentiable = 1
    NonDifferentiable = 2


class NodeDeterminism(_Named):
    Unknown = 0
    NonDeterministic = 1
    Deterministic = 2


class SupportType(_Named, enum.IntEnum):
    COMMON = 0
    EXPERIMENTAL = 1


class AttrType(_Named, enum.IntEnum):
    FLOAT = 1
    INT = 2
    STRING = 3
    TENSOR = 4
    GRAPH = 5
    FLOATS = 6
    INTS = 7
    STRINGS = 8
    TENSORS = 9
    GRAPHS = 10
    SPARSE_TENSOR = 11
    SPARSE_TENSORS = 12
    TYPE_PROTO = 13
    TYPE_PROTOS = 14


# The field of AttributeProto that holds each kind of default that the standard uses.
_VALUE_FIELDS = {"FLOAT": "f", "INT": "i", "STRING": "s", "FLOATS": "floats", "INTS": "ints", "STRINGS": "strings"}


class _ReadOnly:
    """Parts are shared between all the copies of a schema, so none may change."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"OpSchema.{type(self).__name__}.{name} is read-only")


class Attribute(_ReadOnly):
    """An attribute of an operator, declared with either its type or its default value.

    Raises:
        TypeError: neither or both are given.
        ValueError: the default value has no type.
    """

    name: str
    type: AttrType
    description: str
    required: bool
    # The default as a plain number, bytes or tuple of them. None if there is none or if it is a message.
    _plain_default: Any
    _encoded_default: bytes | None

    @overload
    def __init__(self, name: str, type: AttrType | int, description: str = "", *, required: bool = True) -> None: ...
    @overload
    def __init__(self, name: str, default_value: AttributeProto, description: str = "") -> None: ...
    def __init__(  # type: ignore[misc]
        self, name: str, type: Any = None, description: str = "", *, required: bool = True, default_value: Any = None
    ) -> None:
        if (type is None) == (default_value is None):
            raise TypeError(f"attribute {name!r} needs either a type or a default_value")
        if type is not None and not isinstance(type, int):
            default_value = type
        plain, encoded = None, None
        if default_value is not None:
            if not hasattr(default_value, "ref_attr_name"):
                raise TypeError(f"the default of attribute {name!r} must be an AttributeProto, not {default_value!r}")
            type, required = default_value.type, False
            plain, encoded = plain_value(default_value), default_value.SerializeToString()
        vars(self).update(name=name, type=AttrType(type), description=description, required=required)
        vars(self).update(_plain_default=plain, _encoded_default=encoded)

    @property
    def default_value(self) -> AttributeProto:
        """A new message with the default, or an empty one if there is no default."""
        from fastonnx._proto import AttributeProto

        if self._plain_default is None or self._encoded_default is not None:
            return AttributeProto.FromString(self._encoded_default or b"")
        value = {_VALUE_FIELDS[self.type.name]: self._plain_default}
        return AttributeProto(name=self.name, type=self.type.value, **value)

    @property
    def plain_default(self) -> Any:
        """The default as a number, bytes or a tuple of them. None if there is none or if it is a message."""
        return self._plain_default

    @property
    def _default_value(self) -> bytes:
        return self.default_value.SerializeToString()

    def __repr__(self) -> str:
        return (
            f"OpSchema.Attribute(name={self.name!r}, type={self.type!r}, description={self.description!r}, "
            f"default_value={self.default_value!r}, required={self.required!r})"
        )


def plain_value(attribute: AttributeProto) -> Any:
    """The number, bytes or tuple of them that an attribute holds, or None if it holds messages."""
    field = _VALUE_FIELDS.get(AttrType(attribute.type).name)
    if field is None:
        return None
    value = getattr(attribute, field)
    return value if isinstance(value, int | float | bytes) else tuple(value)


class TypeConstraintParam(_ReadOnly):
    """A type variable, such as `T`, and the types that it may stand for."""

    type_param_str: str
    description: str
    _allowed: tuple[str, ...]

    def __init__(self, type_param_str: str, allowed_type_strs: Sequence[str], description: str = "") -> None:
        if isinstance(allowed_type_strs, str):
            raise TypeError(f"the allowed types of {type_param_str!r} must be a list of strings, not one string")
        vars(self).update(type_param_str=type_param_str, _allowed=tuple(allowed_type_strs), description=description)

    @property
    def allowed_type_strs(self) -> list[str]:
        return list(self._allowed)

    def __repr__(self) -> str:
        return (
            f"OpSchema.TypeConstraintParam(type_param_str={self.type_param_str!r}, "
            f"allowed_type_strs={self.allowed_type_strs!r}, description={self.description!r})"
        )


class FormalParameter(_ReadOnly):
    """An input or output of an operator. `type_str` is a type variable of the schema, or a type."""

    name: str
    type_str: str
    description: str
    option: FormalParameterOption
    is_homogeneous: bool
    min_arity: int
    differentiation_category: DifferentiationCategory
    allowed_types: frozenset[str] = frozenset()

    def __init__(
        self,
        name: str,
        type_str: str,
        description: str = "",
        *,
        param_option: FormalParameterOption = FormalParameterOption.Single,
        is_homogeneous: bool = True,
        min_arity: int = 1,
        differentiation_category: DifferentiationCategory = DifferentiationCategory.Unknown,
    ) -> None:
        vars(self).update(
            name=name,
            type_str=type_str,
            description=description,
            option=FormalParameterOption(param_option),
            is_homogeneous=is_homogeneous,
            min_arity=min_arity,
            differentiation_category=DifferentiationCategory(differentiation_category),
        )

    @property
    def types(self) -> set[str]:
        """The types allowed here, spelled as by `type_to_string`. Empty unless read from a schema."""
        return set(self.allowed_types)

    def _allowing(self, types: frozenset[str]) -> FormalParameter:
        resolved = object.__new__(FormalParameter)
        vars(resolved).update(vars(self), allowed_types=types)
        return resolved

    def __repr__(self) -> str:
        return (
            f"OpSchema.FormalParameter(name={self.name!r}, type_str={self.type_str!r}, "
            f"description={self.description!r}, param_option={self.option!r}, is_homogeneous={self.is_homogeneous!r}, "
            f"min_arity={self.min_arity!r}, differentiation_category={self.differentiation_category!r})"
        )
