"""Holding the values of a run against the shapes that a model declares. One name is one size throughout a run."""

from __future__ import annotations

from typing import Any

from fastonnx._element_types import element_type_of, type_name
from fastonnx._graph import expect, quote
from fastonnx._proto import TensorShapeProto, TypeProto

__all__ = ["ShapeAnnotationError", "SymbolBindings", "check_shape", "check_value_against_type"]


class ShapeAnnotationError(RuntimeError):
    """A value is not of the shape or the element type that is declared for it."""


class SymbolBindings:
    """The size that each name first stood for in one run."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[int, str]] = {}

    def check_and_bind(self, dim: TensorShapeProto.Dimension, actual: int, *, context: str) -> None:
        """Raises ShapeAnnotationError, starting with `context`, unless the dimension can have this size."""
        if dim.HasField("dim_value") and 0 <= dim.dim_value != actual:
            raise ShapeAnnotationError(f"{context} has the size {actual}, but is declared as {dim.dim_value}")
        if dim.dim_param:
            size, where = self._first.setdefault(dim.dim_param, (actual, context))
            if size != actual:
                name = quote(dim.dim_param)
                raise ShapeAnnotationError(
                    f"{context} has the size {actual}, but is {name}, which is {size} at {where}"
                )


def check_shape(
    shape_proto: TensorShapeProto | None, actual_shape: tuple[int, ...], bindings: SymbolBindings, name: str
) -> None:
    """Raises ShapeAnnotationError unless the value `name` may have this shape. None allows any."""
    if shape_proto is None:
        return
    if len(expect(shape_proto, "shape_proto", TensorShapeProto).dim) != len(actual_shape):
        declared = len(shape_proto.dim)
        raise ShapeAnnotationError(
            f"{quote(name)} has the shape {list(actual_shape)}, but is declared with rank {declared}"
        )
    for axis, (dim, size) in enumerate(zip(shape_proto.dim, actual_shape, strict=True)):
        bindings.check_and_bind(dim, size, context=f"axis {axis} of {quote(name)}")


def check_value_against_type(type_proto: TypeProto | None, value: Any, bindings: SymbolBindings, name: str) -> None:
    """`check_shape`, and the element type too. Only tensors are checked."""
    if type_proto is None:
        return
    if not expect(type_proto, "type_proto", TypeProto).HasField("tensor_type") or not hasattr(value, "shape"):
        return
    tensor, element = type_proto.tensor_type, element_type_of(value.dtype)
    if tensor.elem_type not in (0, element.number):
        declared = type_name(tensor.elem_type)
        raise ShapeAnnotationError(
            f"{quote(name)} has the element type {element.text_name}, but is declared as {declared}"
        )
    check_shape(tensor.shape if tensor.HasField("shape") else None, value.shape, bindings, name)
