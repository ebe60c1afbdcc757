"""Lists, dictionaries and optional values to messages and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastonnx._element_types import STRING, element_type_of
from fastonnx._foreign import refuse_foreign
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import MapProto, OptionalProto, SequenceProto, SparseTensorProto, TensorProto
from fastonnx._values import BaseDir, encode_strings, member_field
from fastonnx.numpy_helper._tensors import from_array, to_array


def to_list(sequence: SequenceProto, base_dir: BaseDir = None) -> list[Any]:
    """The members of a sequence as arrays, lists or dictionaries. Raises `TypeError` if its type is not set."""
    refuse_foreign(sequence)
    members = getattr(sequence, member_field(SequenceProto, sequence.elem_type))
    return [_to_python(member, base_dir) for member in members]


def to_dict(map_proto: MapProto, base_dir: BaseDir = None) -> dict[Any, Any]:
    """A map as a dictionary with `int` or `bytes` keys. Raises `IndexError` if keys and values differ in number."""
    refuse_foreign(map_proto)
    keys = map_proto.string_keys if map_proto.key_type == STRING.number else map_proto.keys
    values = to_list(map_proto.values, base_dir)
    if len(keys) != len(values):
        raise IndexError(f"Map {map_proto.name!r} has {len(keys)} keys but {len(values)} values.")
    return dict(zip(keys, values, strict=True))


def to_optional(optional: OptionalProto, base_dir: BaseDir = None) -> Any | None:
    """The value of an optional as an array, a list or a dictionary, or None if it has none."""
    refuse_foreign(optional)
    if optional.elem_type == OptionalProto.UNDEFINED:
        return None
    field = member_field(OptionalProto, optional.elem_type)
    return _to_python(getattr(optional, field), base_dir) if optional.HasField(field) else None


def from_list(lst: list[Any], name: str | None = None, dtype: int | None = None) -> SequenceProto:
    """A sequence of arrays, of lists or of dictionaries.

    `dtype` is a `SequenceProto.DataType`. It defaults to the kind of the first member, or `TENSOR` if there is none.

    Raises:
        TypeError: The members are not all of one type, or `dtype` is not `TENSOR`, `SEQUENCE` or `MAP`.
    """
    return _sequence(lst, name, dtype, 0)


def from_dict(dict_: dict[Any, Any], name: str | None = None) -> MapProto:
    """A map from integers or strings to arrays, lists or dictionaries.

    Raises:
        ValueError: The dictionary is empty, so that it has no key type.
        TypeError: The keys are not integers or strings, or the keys or the values are not all of one type.
    """
    return _map(dict_, name, 0)


def from_optional(opt: Any | None, name: str | None = None, dtype: int | None = None) -> OptionalProto:
    """An optional that holds an array, a list, a dictionary or, for None, nothing.

    `dtype` is an `OptionalProto.DataType`. It defaults to the kind of the value.

    Raises:
        TypeError: `dtype` is no such type, or there is a value and it is not `TENSOR`, `SEQUENCE` or `MAP`.
    """
    if dtype is None:
        dtype = OptionalProto.UNDEFINED if opt is None else _kind_of(opt)
    elif dtype not in OptionalProto.DataType.values():
        raise TypeError(f"{dtype} must be a valid OptionalProto.DataType.")
    optional = OptionalProto(name=name or None, elem_type=dtype)
    if opt is not None:
        [member] = _to_messages([opt], dtype, 0)
        getattr(optional, member_field(OptionalProto, dtype)).CopyFrom(member)
    return optional


def _to_python(member: Any, base_dir: BaseDir) -> Any:
    if isinstance(member, SparseTensorProto):
        raise ValueError(f"Sparse tensor {member.values.name!r} has no array form. Convert its values and indices.")
    if isinstance(member, TensorProto):
        return to_array(member, base_dir)
    if isinstance(member, SequenceProto):
        return to_list(member, base_dir)
    return to_dict(member, base_dir) if isinstance(member, MapProto) else to_optional(member, base_dir)


def _kind_of(value: object) -> int:
    if isinstance(value, dict):
        return SequenceProto.MAP
    return SequenceProto.SEQUENCE if isinstance(value, list) else SequenceProto.TENSOR


def _to_messages(values: Iterable[Any], kind: int, depth: int) -> list[Any]:
    if depth >= MAX_NESTING:
        raise ValueError(f"The value is nested more than {MAX_NESTING} deep, or contains itself.")
    if kind == SequenceProto.TENSOR:
        return [from_array(value) for value in values]
    if kind == SequenceProto.SEQUENCE:
        return [_sequence(value, None, None, depth + 1) for value in values]
    if kind == SequenceProto.MAP:
        return [_map(value, None, depth + 1) for value in values]
    raise TypeError(f"Only tensors, sequences and maps can be made from Python values, not type {kind}.")


def _sequence(values: list[Any], name: str | None, kind: int | None, depth: int) -> SequenceProto:
    if kind is None:
        kind = _kind_of(values[0]) if len(values) else SequenceProto.TENSOR
    if not all(isinstance(value, type(values[0])) for value in values):
        raise TypeError("The members of a sequence must all have one type.")
    members = _to_messages(values, kind, depth)
    sequence = SequenceProto(name=name or None, elem_type=kind)
    getattr(sequence, member_field(SequenceProto, kind)).extend(members)
    return sequence


def _map(entries: dict[Any, Any], name: str | None, depth: int) -> MapProto:
    if not entries:
        raise ValueError("Cannot convert an empty dictionary to MapProto: it has no key type.")
    key_type, *other_key_types = {element_type_of(np.asarray(key).dtype) for key in entries}
    if other_key_types:
        raise TypeError("The keys of a map must all have one type.")
    if key_type.kind not in ("int", "uint", "string"):
        raise TypeError(f"The keys of a map must be integers or strings, not {key_type.text_name}.")
    values = _sequence(list(entries.values()), None, None, depth + 1)
    if len({tensor.data_type for tensor in values.tensor_values}) > 1:
        raise TypeError("The values of a map must all have one type.")
    result = MapProto(name=name or None, key_type=key_type.number, values=values)
    if key_type is STRING:
        result.string_keys.extend(encode_strings(entries))
    else:
        result.keys.extend(map(int, entries))
    return result
