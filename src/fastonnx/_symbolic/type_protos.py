"""Types to and from `TypeProto`."""

from __future__ import annotations

from collections.abc import Callable

from fastonnx._proto import TensorShapeProto, TypeProto
from fastonnx._symbolic.algebra import UNKNOWN, Dim, Formula, parse_dim
from fastonnx._symbolic.containers import MapOf, Opaque, OptionalOf, SequenceOf
from fastonnx._symbolic.types import UNTYPED, Shaped, SparseTensor, Tensor, Type


def read_dim(dim: TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else UNKNOWN
    return parse_dim(dim.dim_param) if isinstance(dim.dim_param, str) else UNKNOWN


def read_type(proto: TypeProto) -> Type:
    """The type that the message declares."""
    field = proto.WhichOneof("value")
    if field in ("tensor_type", "sparse_tensor_type"):
        tensor = proto.tensor_type if field == "tensor_type" else proto.sparse_tensor_type
        dims = map(read_dim, tensor.shape.dim) if tensor.HasField("shape") else None
        return (Tensor if field == "tensor_type" else SparseTensor)(tensor.elem_type, dims)
    if field == "sequence_type":
        return SequenceOf(read_type(proto.sequence_type.elem_type))
    if field == "optional_type":
        return OptionalOf(read_type(proto.optional_type.elem_type))
    if field == "map_type":
        return MapOf(proto.map_type.key_type, read_type(proto.map_type.value_type))
    return Opaque(proto.opaque_type.domain, proto.opaque_type.name) if field == "opaque_type" else UNTYPED


def write_type(known: Type, proto: TypeProto, spell: Callable[[Formula], str] = str) -> None:
    """Makes the message say `known`. Denotations stay, as does the spelling of a size that is already right."""
    if isinstance(known, Shaped):
        tensor = proto.tensor_type if isinstance(known, Tensor) else proto.sparse_tensor_type
        tensor.SetInParent()
        if known.elem_type != tensor.elem_type:
            tensor.elem_type = known.elem_type
        if known.dims is None:
            tensor.ClearField("shape")
        else:
            _write_shape(known.dims, tensor.shape, spell)
    elif isinstance(known, SequenceOf | OptionalOf):
        container = proto.sequence_type if isinstance(known, SequenceOf) else proto.optional_type
        container.SetInParent()
        write_type(known.element, container.elem_type, spell)
    elif isinstance(known, MapOf):
        proto.map_type.key_type = known.key_type
        write_type(known.element, proto.map_type.value_type, spell)
    elif isinstance(known, Opaque):
        proto.opaque_type.domain, proto.opaque_type.name = known.domain, known.name
    elif proto.WhichOneof("value"):
        proto.ClearField("value")


def _write_shape(dims: tuple[Dim, ...], shape: TensorShapeProto, spell: Callable[[Formula], str]) -> None:
    shape.SetInParent()
    if len(shape.dim) != len(dims):
        shape.ClearField("dim")
        for _ in dims:
            shape.dim.add()
    for dim, written in zip(dims, shape.dim, strict=True):
        if isinstance(dim, int):
            written.dim_value = dim
        elif read_dim(written) is not dim:
            if dim is not UNKNOWN and (text := spell(dim)):
                written.dim_param = text
            else:
                written.ClearField("value")


def type_proto(known: Type, spell: Callable[[Formula], str] = str) -> TypeProto:
    """A new message that says `known`."""
    proto = TypeProto()
    write_type(known, proto, spell)
    return proto
