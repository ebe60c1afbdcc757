"""Checks of inputs and attributes that several families share. Each fails only where every run would."""

from __future__ import annotations

from collections.abc import Collection

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._errors import Contradiction
from fastonnx._symbolic.algebra import UNKNOWN, Dim, at_least, differ
from fastonnx._symbolic.axes import normalize_axis, same_dim, shape_of_rank
from fastonnx._symbolic.types import Shape, Tensor, shape_text


def expect_shape(tensor: Tensor | None, wanted: Shape, code: str, what: str) -> Shape:
    """The more precise of each dimension of a tensor that must have this shape. An omitted tensor passes."""
    if tensor is None or tensor.dims is None or tensor.dims == wanted:
        return wanted
    if len(tensor.dims) != len(wanted) or any(map(differ, tensor.dims, wanted)):
        raise Contradiction(code, f"{what} has the shape {shape_text(tensor.dims)}, but must be {shape_text(wanted)}")
    return tuple([same_dim(first, second, code, what) for first, second in zip(wanted, tensor.dims, strict=True)])


def expect_count(tensor: Tensor | None, count: Dim, code: str, what: str) -> None:
    """For an input whose rank runtimes do not mind."""
    if tensor is not None and differ(tensor.size, count):
        raise Contradiction(code, f"{what} has {tensor.size} elements, but must have {count}")


def expect_min_rank(tensor: Tensor, rank: int, what: str) -> None:
    if tensor.dims is not None and len(tensor.dims) < rank:
        raise Contradiction("rank", f"{what} has rank {len(tensor.dims)}, but must have rank {rank} or more")


def expect_axis(tensor: Tensor, axis: Dim) -> None:
    if tensor.dims is not None and isinstance(axis, int):
        normalize_axis(axis, len(tensor.dims))


def expect_at_least(least: int, **values: Dim) -> None:
    """Each keyword names an attribute or a scalar input."""
    for name, value in values.items():
        if at_least(least - 1, value):
            raise Contradiction("attribute-value", f"{name} is {value}, but must be at least {least}")


def expect_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise Contradiction("attribute-value", f"{name} is {value!r}, but must be one of {listed}")


def element_type(name: str, number: int) -> int:
    """An attribute that holds a `TensorProto.DataType`."""
    if not number or number not in ELEMENT_TYPES:
        raise Contradiction("attribute-value", f"{name} is {number}, which is not an element type")
    return number


def divide_evenly(total: Dim, parts: Dim, code: str, what: str) -> Dim:
    """The size of each of `parts` equal parts. `what` names the total, and is followed by "is 7"."""
    if parts == 0:
        return UNKNOWN
    if differ(total % parts, 0):
        raise Contradiction(code, f"{what} is {total}, which is not a multiple of {parts}")
    return total // parts


def scalar_of(tensor: Tensor, what: str) -> Dim:
    """The value of an input that holds one integer."""
    expect_count(tensor, 1, "not-scalar", what)
    return tensor.scalar


def vector_of(tensor: Tensor, length: int, code: str, what: str) -> Shape:
    """The values of an input that lists `length` integers."""
    shape_of_rank(tensor, 1, what)
    expect_count(tensor, length, code, what)
    return tensor.sizes or (UNKNOWN,) * length


def first_rank(*tensors: Tensor | None) -> int | None:
    """The rank of tensors that must all have the same one, if any is known."""
    for tensor in tensors:
        if tensor is not None and tensor.dims is not None:
            return len(tensor.dims)
    return None


def unknown_dims(rank: int) -> Shape:
    return (UNKNOWN,) * rank
