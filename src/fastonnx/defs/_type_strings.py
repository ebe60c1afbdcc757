"""Types as schemas spell them, such as `seq(map(int64,tensor(float)))`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fastonnx._foreign import refuse_foreign
from fastonnx._limits import MAX_NESTING

if TYPE_CHECKING:
    from fastonnx._proto import TypeProto

# Each level of a type is two messages: the TypeProto and its Sequence, Map or Tensor.
_MAX_LEVELS = MAX_NESTING // 2
_TOO_DEEP = f"a type may be nested at most {_MAX_LEVELS} levels deep"


def type_to_string(type_proto: TypeProto) -> str:
    """The type as schemas spell it, such as `seq(tensor(float))`. Shapes and denotations are left out.

    Raises:
        ValueError: the type or a part of it is unset, has an unknown element type, or is nested too deeply.
    """
    refuse_foreign(type_proto)
    opened = ""
    for level in range(_MAX_LEVELS):
        kind = type_proto.WhichOneof("value")
        if kind == "sequence_type":
            opened += "seq("
            type_proto = type_proto.sequence_type.elem_type
        elif kind == "optional_type":
            opened += "optional("
            type_proto = type_proto.optional_type.elem_type
        elif kind == "map_type":
            opened += f"map({_element_name(type_proto.map_type.key_type)},"
            type_proto = type_proto.map_type.value_type
        else:
            return opened + _innermost_to_string(type_proto, kind) + ")" * level
    raise ValueError(_TOO_DEEP)


def _innermost_to_string(type_proto: TypeProto, kind: str | None) -> str:
    if kind == "tensor_type":
        return f"tensor({_element_name(type_proto.tensor_type.elem_type)})"
    if kind == "sparse_tensor_type":
        return f"sparse_tensor({_element_name(type_proto.sparse_tensor_type.elem_type)})"
    if kind == "opaque_type":
        opaque = type_proto.opaque_type
        return f"opaque({opaque.domain},{opaque.name})" if opaque.domain else f"opaque({opaque.name})"
    raise ValueError("the TypeProto, or a type inside it, is not set")


def string_to_type(type_str: str) -> TypeProto:
    """The type that a string such as `seq(map(int64,tensor(float)))` spells.

    Tensors get no shape, except that a bare element type, as in `map(string, float)`, is a scalar.

    Raises:
        ValueError: the string spells no type, or is nested too deeply.
    """
    from fastonnx._proto import TypeProto

    result = TypeProto()
    try:
        _fill(result, type_str)
    except ValueError as error:
        raise ValueError(f"invalid type string {type_str[:200]!r}: {error}") from None
    return result


def _fill(target: TypeProto, text: str) -> None:
    for _ in range(_MAX_LEVELS):
        kind, parenthesis, rest = text.strip().partition("(")
        if not parenthesis:
            target.tensor_type.elem_type = _element_number(kind)
            target.tensor_type.shape.SetInParent()
            return
        if not rest.endswith(")"):
            raise ValueError('expected ")" at the end')
        kind, text = kind.rstrip(), rest[:-1]
        if kind == "seq":
            target = target.sequence_type.elem_type
        elif kind == "optional":
            target = target.optional_type.elem_type
        elif kind == "map":
            key, _, text = text.partition(",")
            target.map_type.key_type = _element_number(key)
            target = target.map_type.value_type
        else:
            _fill_innermost(target, kind, text)
            return
    raise ValueError(_TOO_DEEP)


def _fill_innermost(target: TypeProto, kind: str, argument: str) -> None:
    if kind == "tensor":
        target.tensor_type.elem_type = _element_number(argument)
    elif kind == "sparse_tensor":
        target.sparse_tensor_type.elem_type = _element_number(argument)
    elif kind == "opaque":
        if argument.count("(") != argument.count(")"):
            raise ValueError("the parentheses do not match")
        *domain, name = (part.strip() for part in argument.split(",", 1))
        target.opaque_type.SetInParent()
        if any(domain):
            target.opaque_type.domain = domain[0]
        if name:
            target.opaque_type.name = name
    else:
        raise ValueError(f"expected tensor, sparse_tensor, seq, map, optional or opaque, not {kind[:40]!r}")


def _element_name(number: int) -> str:
    from fastonnx._proto import TensorProto

    if number == TensorProto.UNDEFINED or number not in TensorProto.DataType.values():
        raise ValueError(f"{number} is not an element type")
    return TensorProto.DataType.Name(number).lower()


def _element_number(name: str) -> int:
    from fastonnx._proto import TensorProto

    name = name.strip()
    numbers = {key.lower(): number for key, number in TensorProto.DataType.items() if number}
    if name not in numbers:
        raise ValueError(f"{name[:40]!r} is not an element type")
    return numbers[name]
