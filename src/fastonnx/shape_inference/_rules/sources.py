"""Operators that make the constants and sizes from which shapes are computed."""

from __future__ import annotations

from fastonnx._element_types import FLOAT, INT64, STRING, is_float
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Element,
    Formula,
    SparseTensor,
    Tensor,
    Type,
    as_size,
    ceil_divide,
    is_followed,
    maximum,
    product,
    sizes_in,
)
from fastonnx.shape_inference._rules import _elements as elements
from fastonnx.shape_inference._rules._layout import broadcast_to, fixed_shape
from fastonnx.shape_inference._rules._registry import rule


@rule("Identity")
def identity(x: Type) -> Type:
    return x


@rule("Constant")
def constant(
    *,
    value: Tensor | None = None,
    sparse_value: SparseTensor | None = None,
    value_int: int | None = None,
    value_ints: tuple[int, ...] | None = None,
    value_float: float | None = None,
    value_floats: tuple[float, ...] | None = None,
    value_string: str | None = None,
    value_strings: tuple[str, ...] | None = None,
) -> Tensor:
    found = [] if value is None else [value]
    if sparse_value is not None:
        found.append(Tensor(sparse_value.elem_type, sparse_value.dims))
    plain = ((INT64, value_int, value_ints), (FLOAT, value_float, value_floats), (STRING, value_string, value_strings))
    for element, one, many in plain:
        if one is not None:
            found.append(_listed(Tensor(element.number, ()), (one,)))
        if many is not None:
            found.append(_listed(Tensor(element.number, (len(many),)), many))
    if len(found) != 1:
        raise Contradiction("attribute-value", f"it has {len(found)} of the value attributes, but must have one")
    return found[0]


def _listed(tensor: Tensor, values: tuple[float | str, ...]) -> Tensor:
    if not is_followed(tensor):
        return tensor
    return tensor.with_value([elements.as_stored(v, tensor.elem_type) for v in values if not isinstance(v, str)])


@rule("ConstantOfShape")
def constant_of_shape(shape: Tensor, *, value: Tensor | None = None) -> Tensor:
    fill = value or Tensor(FLOAT.number, (1,), (0.0,))
    if fill.size != 1:
        raise Contradiction("attribute-value", f"its value has {fill.size} elements, but must have one")
    result = Tensor(fill.elem_type, sizes_in(shape, "the shape {0}"))
    return result.with_value(broadcast_to(fill, fixed_shape(result))) if is_followed(result) else result


@rule("Shape")
def shape_(data: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    if data.dims is None:
        return Tensor(INT64.number, (UNKNOWN,))
    dims = data.dims[start:end]
    return Tensor(INT64.number, (len(dims),), map(as_size, dims))


@rule("Size")
def size(data: Tensor) -> Tensor:
    count = UNKNOWN if data.dims is None else product(map(as_size, data.dims))
    return Tensor(INT64.number, (), (elements.as_stored(count, INT64.number),))


@rule("Range", elem_from=0)
def range_(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    elem_type = start.elem_type or limit.elem_type or delta.elem_type
    first, last, step = (_only_element(bound, index) for index, bound in enumerate((start, limit, delta)))
    if step == 0:
        raise Contradiction("range-step", "the step {2} is 0")
    if UNKNOWN in (first, last, step):
        return Tensor(elem_type, (UNKNOWN,))
    span = elements.subtract(last, first)
    count: Element
    if not is_float(elem_type) and isinstance(span, int | Formula) and isinstance(step, int | Formula):
        count = ceil_divide(span, step)
    else:
        count = elements.ceil(elements.true_divide(elements.as_stored(span, elem_type), step))
    length: Dim = maximum(count, 0) if isinstance(count, int | Formula) else UNKNOWN
    result = Tensor(elem_type, (length,))
    # Runtimes add up a fractional step in different ways.
    if not isinstance(length, int) or not is_followed(result) or elements.as_ratio(step).numerator is UNKNOWN:
        return result
    values = [elements.add(first, elements.multiply(index, step)) for index in range(length)]
    return result.with_value([elements.as_stored(each, elem_type) for each in values])


def _only_element(bound: Tensor, index: int) -> Element:
    if isinstance(bound.size, int) and bound.size != 1:
        raise Contradiction("rank", f"{{{index}}} has {bound.size} elements, but must be a scalar")
    return bound.value[0] if bound.value else UNKNOWN
