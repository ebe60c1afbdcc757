"""Making types, and the value infos that name them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral

from fastonnx._proto import TypeProto, ValueInfoProto, direct

Shape = Iterable[str | int | None] | None


def make_tensor_type_proto(elem_type: int, shape: Shape, shape_denotation: Sequence[str] | None = None) -> TypeProto:
    """A tensor type.

    Args:
        elem_type: A `TensorProto.DataType`.
        shape: For each axis its size, a symbol's name, or None if unknown. `[]` is a scalar, None an unknown rank.
        shape_denotation: What each axis means, such as "DATA_BATCH".

    Raises:
        ValueError: An item of `shape` is none of these, or `shape_denotation` has another length.
    """
    result = TypeProto()
    _fill(result.tensor_type, elem_type, shape, shape_denotation)
    return result


def make_sparse_tensor_type_proto(
    elem_type: int, shape: Shape, shape_denotation: Sequence[str] | None = None
) -> TypeProto:
    """A sparse tensor type, from the arguments of `make_tensor_type_proto`."""
    result = TypeProto()
    _fill(result.sparse_tensor_type, elem_type, shape, shape_denotation)
    return result


def make_sequence_type_proto(inner_type_proto: TypeProto) -> TypeProto:
    """The type of a sequence of `inner_type_proto`."""
    return TypeProto(sequence_type=TypeProto.Sequence(elem_type=inner_type_proto))


def make_optional_type_proto(inner_type_proto: TypeProto) -> TypeProto:
    """The type of an optional `inner_type_proto`."""
    return TypeProto(optional_type=TypeProto.Optional(elem_type=inner_type_proto))


def make_map_type_proto(key_type: int, value_type: TypeProto) -> TypeProto:
    """The type of a map. `key_type` is a `TensorProto.DataType`."""
    return TypeProto(map_type=TypeProto.Map(key_type=key_type, value_type=value_type))


def make_value_info(name: str, type_proto: TypeProto, doc_string: str = "") -> ValueInfoProto:
    """A value info with a copy of `type_proto`."""
    info = ValueInfoProto(type=type_proto, doc_string=doc_string or None)
    info.name = name
    return info


def make_empty_tensor_value_info(name: str) -> ValueInfoProto:
    """A value info with no type."""
    return ValueInfoProto(name=name)


def make_tensor_value_info(
    name: str, elem_type: int, shape: Shape, doc_string: str = "", shape_denotation: Sequence[str] | None = None
) -> ValueInfoProto:
    """A value info for a tensor. See `make_tensor_type_proto` for the type's arguments."""
    info: ValueInfoProto | None = None if doc_string or shape_denotation else direct.value_info(name, elem_type, shape)
    return info or make_value_info(name, make_tensor_type_proto(elem_type, shape, shape_denotation), doc_string)


def make_sparse_tensor_value_info(
    name: str, elem_type: int, shape: Shape, doc_string: str = "", shape_denotation: Sequence[str] | None = None
) -> ValueInfoProto:
    """A value info for a sparse tensor. See `make_tensor_type_proto` for the type's arguments."""
    return make_value_info(name, make_sparse_tensor_type_proto(elem_type, shape, shape_denotation), doc_string)


def make_tensor_sequence_value_info(
    name: str, elem_type: int, shape: Shape, doc_string: str = "", elem_shape_denotation: Sequence[str] | None = None
) -> ValueInfoProto:
    """A value info for a sequence of tensors. See `make_tensor_type_proto` for the members' type."""
    member = make_tensor_type_proto(elem_type, shape, elem_shape_denotation)
    return make_value_info(name, make_sequence_type_proto(member), doc_string)


def _fill(
    tensor_type: TypeProto.Tensor | TypeProto.SparseTensor,
    elem_type: int,
    shape: Shape,
    denotations: Sequence[str] | None,
) -> None:
    tensor_type.elem_type = elem_type
    if shape is None:
        return
    tensor_type.shape.SetInParent()
    sizes, dims = list(shape), tensor_type.shape.dim
    if denotations and len(denotations) != len(sizes):
        raise ValueError(f"Invalid shape_denotation: it has {len(denotations)} items for {len(sizes)} axes.")
    for size in sizes:
        if size is None:
            dims.add()
        elif isinstance(size, str):
            dims.add(dim_param=size)
        elif isinstance(size, int | Integral):
            dims.add(dim_value=size)
        else:
            raise ValueError(f"Invalid item in shape: {size!r}. Needs to be of int or str, or None.")
    if denotations:
        for dim, denotation in zip(dims, denotations, strict=True):
            dim.denotation = denotation
