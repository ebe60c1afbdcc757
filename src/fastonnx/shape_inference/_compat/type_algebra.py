"""The algebra of types, on `TypeProto`s. A function of two takes (source, target) and changes the target in place.

Each looks through sequences, optionals and maps to the tensor inside. One that raises has changed nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._foreign import refuse_foreign
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import FunctionProto, GraphProto, ModelProto, TensorShapeProto, TypeProto, find_messages
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Formula,
    Type,
    merge,
    normalize_axis,
    read_dim,
    read_type,
    union,
    write_type,
)

_TensorType: TypeAlias = "TypeProto.Tensor | TypeProto.SparseTensor"
_TENSOR_KINDS = ("tensor_type", "sparse_tensor_type")
_MEMBER_FIELDS = {"sequence_type": "elem_type", "optional_type": "elem_type", "map_type": "value_type"}


class SymbolTable:
    """Makes names for dimensions that differ from each other, and from every name in the graphs it has seen."""

    def __init__(self, graph: GraphProto | ModelProto | FunctionProto | None = None) -> None:
        self._taken: set[str] = set()
        self._count = 0
        if graph is not None:
            self.add_from_graph(graph)

    def add_from_graph(self, graph: GraphProto | ModelProto | FunctionProto) -> None:
        """Reserves the names that it and its subgraphs use, also inside formulas."""
        for dim in find_messages(graph, TensorShapeProto.Dimension):
            self._reserve(dim)

    def create_new(self, prefix: str = "unk__") -> str:
        """The prefix and a number."""
        while (name := f"{prefix}{self._count}") in self._taken:
            self._count += 1
        self._taken.add(name)
        return name

    def _reserve(self, dim: TensorShapeProto.Dimension) -> None:
        size = read_dim(dim)
        if isinstance(size, Formula):
            self._taken |= size.symbols


def _levels(type_proto: TypeProto) -> Iterator[tuple[str | None, TypeProto]]:
    """The kind and the message of the type, then of its member, and so on inwards."""
    for _ in range(MAX_NESTING):
        kind = type_proto.WhichOneof("value")
        yield kind, type_proto
        if kind not in _MEMBER_FIELDS:
            return
        type_proto = getattr(getattr(type_proto, kind), _MEMBER_FIELDS[kind])
    raise Contradiction("type-nesting", f"the type is nested more than {MAX_NESTING} deep")


def _tensor(type_proto: TypeProto) -> _TensorType | None:
    *_, (kind, innermost) = _levels(type_proto)
    return getattr(innermost, kind) if kind in _TENSOR_KINDS else None


def _mutable_tensor(type_proto: TypeProto) -> _TensorType:
    *_, (kind, innermost) = _levels(type_proto)
    if kind == "opaque_type":
        raise Contradiction("type-mismatch", f"{read_type(type_proto)} holds no tensor")
    return innermost.sparse_tensor_type if kind == "sparse_tensor_type" else innermost.tensor_type


def _dims(type_proto: TypeProto) -> list[TensorShapeProto.Dimension]:
    tensor = _tensor(type_proto)
    return [] if tensor is None else list(tensor.shape.dim)


def _combine(operation: Callable[[Type, Type], Type], source: TypeProto, target: TypeProto) -> None:
    spellings = {read_dim(dim): dim.dim_param for dim in (*_dims(source), *_dims(target))}
    write_type(operation(read_type(source), read_type(target)), target, spellings.__getitem__)


def check_shapes_and_types(source: TypeProto, target: TypeProto) -> None:
    """Raises InferenceError if no value can have both types. What either leaves open contradicts nothing."""
    refuse_foreign(source, target)
    _combine(merge, source, _copy(target))


def merge_shapes_and_types(source: TypeProto, target: TypeProto) -> None:
    """Gives the target the more precise of each part: a number beats a name, and a name that it has stays.

    Raises InferenceError as `check_shapes_and_types` does.
    """
    refuse_foreign(source, target)
    _combine(merge, source, target)


def union_type_info(source: TypeProto, target: TypeProto) -> None:
    """Keeps in the target what holds for both: it loses each dimension that differs, and its shape if the ranks do.

    Raises InferenceError if the kinds or the element types differ.
    """
    refuse_foreign(source, target)
    _combine(union, source, target)


def _matching_levels(source: TypeProto, target: TypeProto) -> list[tuple[str, TypeProto, TypeProto]]:
    """The kind and the two messages at each level, after the target has taken the kinds that it left open."""
    levels = [(kind, level) for kind, level in _levels(source) if kind is not None]
    for (kind, _), (other, _) in zip(levels, _levels(target), strict=False):
        if other not in (None, kind):
            raise Contradiction(
                "type-mismatch", f"the source is {read_type(source)}, but the target {read_type(target)}"
            )
    matched = []
    for kind, level in levels:
        getattr(target, kind).SetInParent()
        matched.append((kind, level, target))
        if kind in _MEMBER_FIELDS:
            target = getattr(getattr(target, kind), _MEMBER_FIELDS[kind])
    return matched


def propagate_shape(source: TypeProto, target: TypeProto) -> None:
    """Copies the source's shape, if it has one. Raises InferenceError if the kinds of type differ."""
    refuse_foreign(source, target)
    _matching_levels(source, target)
    tensor = _tensor(source)
    if tensor is not None and tensor.HasField("shape"):
        mutable_shape(target).CopyFrom(tensor.shape)


def propagate_elem_type(source: TypeProto, target: TypeProto) -> None:
    """Copies the source's element type, and a map's key type. Raises InferenceError if the kinds of type differ."""
    refuse_foreign(source, target)
    for kind, given, taking in _matching_levels(source, target):
        if kind == "map_type" and given.map_type.key_type:
            taking.map_type.key_type = given.map_type.key_type
        elif kind == "opaque_type":
            taking.opaque_type.CopyFrom(given.opaque_type)
        elif kind in _TENSOR_KINDS and get_elem_type(given):
            _mutable_tensor(taking).elem_type = get_elem_type(given)


def materialize_symbolic_shape(type_proto: TypeProto, table: SymbolTable) -> None:
    """Gives each unknown dimension a new name from the table."""
    refuse_foreign(type_proto)
    dims = _dims(type_proto)
    for dim in dims:
        table._reserve(dim)
    for dim in dims:
        if read_dim(dim) is UNKNOWN:
            dim.dim_param = table.create_new()


def _copy(type_proto: TypeProto) -> TypeProto:
    copy = TypeProto()
    copy.CopyFrom(type_proto)
    return copy


def remove_dimensions(type_proto: TypeProto, count: int) -> TypeProto:
    """A copy without the first `count` dimensions. Raises InferenceError if it has a shape with fewer."""
    copy = _copy(type_proto)
    if has_shape(copy):
        dims = mutable_shape(copy).dim
        if not 0 <= count <= len(dims):
            raise Contradiction("rank", f"cannot remove {count} dimensions from a shape of rank {len(dims)}")
        del dims[:count]
    return copy


def remove_dimension(type_proto: TypeProto, axis: int) -> TypeProto:
    """A copy without that dimension, counted from the end if negative. Raises InferenceError if it is out of range."""
    copy = _copy(type_proto)
    if has_shape(copy):
        dims = mutable_shape(copy).dim
        del dims[normalize_axis(axis, len(dims))]
    return copy


def has_shape(type_proto: TypeProto) -> bool:
    """Whether the rank is known. A scalar has a shape."""
    refuse_foreign(type_proto)
    tensor = _tensor(type_proto)
    return tensor is not None and tensor.HasField("shape")


def mutable_shape(type_proto: TypeProto) -> TensorShapeProto:
    """The live shape, which is a scalar's if there was none. An empty type becomes a tensor.

    Raises InferenceError for an opaque type.
    """
    refuse_foreign(type_proto)
    shape = _mutable_tensor(type_proto).shape
    shape.SetInParent()
    return shape


def get_elem_type(type_proto: TypeProto) -> int:
    """The `TensorProto.DataType` of the elements, which is `UNDEFINED` if the type does not say."""
    refuse_foreign(type_proto)
    tensor = _tensor(type_proto)
    return 0 if tensor is None else tensor.elem_type


def set_elem_type(type_proto: TypeProto, elem_type: int) -> None:
    """Sets the element type. An empty type becomes a tensor.

    Raises InferenceError for an opaque type, and ValueError if the number is not a `TensorProto.DataType`.
    """
    refuse_foreign(type_proto)
    if elem_type not in ELEMENT_TYPES:
        raise ValueError(f"{elem_type!r} is not a TensorProto.DataType")
    _mutable_tensor(type_proto).elem_type = elem_type
