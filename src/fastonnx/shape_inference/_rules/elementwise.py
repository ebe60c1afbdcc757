"""Operators that work on each element by itself, with broadcasting if they have several inputs."""

from __future__ import annotations

from fastonnx._element_types import BOOL, BY_TEXT_NAME, ELEMENT_TYPES
from fastonnx._symbolic import Contradiction, Tensor, broadcast, check_broadcasts_to
from fastonnx.shape_inference._rules._registry import rule

_SIGNS = ("Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Not", "BitwiseNot")
_MATHS = ("Reciprocal", "Sqrt", "Exp", "Expm1", "Log", "Log1p", "Erf")
_TRIGONOMETRY = ("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh")
_RECTIFIERS = ("Relu", "LeakyRelu", "ThresholdedRelu", "Elu", "Selu", "Celu", "Gelu", "Shrink")
_GATES = ("Sigmoid", "HardSigmoid", "Swish", "HardSwish", "Mish", "Softplus", "Softsign")
_FIRST_WITH_BROADCASTING = 7


@rule(*_SIGNS, *_MATHS, *_TRIGONOMETRY, *_RECTIFIERS, *_GATES)
def unary(x: Tensor) -> Tensor:
    return x.without_value()


@rule("IsInf", "IsNaN")
def predicate(x: Tensor) -> Tensor:
    return x.with_elem_type(BOOL.number)


@rule("Clip")
def clip(x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    for index, bound in ((1, low), (2, high)):
        if bound is not None and isinstance(bound.size, int) and bound.size != 1:
            raise Contradiction("rank", f"the bound {{{index}}} has {bound.size} elements, but must be a scalar")
    return x.without_value()


@rule("PRelu")
def prelu(x: Tensor, slope: Tensor, *, opset: int) -> Tensor:
    if opset >= _FIRST_WITH_BROADCASTING and x.dims is not None and slope.dims is not None:
        check_broadcasts_to(slope.dims, x.dims, "the slope {1}")
    return x.without_value()


@rule("Cast")
def cast(x: Tensor, *, to: int | str) -> Tensor:
    element = ELEMENT_TYPES.get(to) if isinstance(to, int) else BY_TEXT_NAME.get(to.lower())
    if element is None or not element.number:
        raise Contradiction("attribute-value", f"{to!r} is not an element type")
    return x if element.number == x.elem_type else x.with_elem_type(element.number)


@rule("CastLike")
def cast_like(x: Tensor, target: Tensor) -> Tensor:
    return x.with_elem_type(target.elem_type)


def _broadcast(elem_type: int, *inputs: Tensor) -> Tensor:
    shapes = [x.dims for x in inputs if x.dims is not None]
    shape = broadcast(*shapes) if shapes else ()
    return Tensor(elem_type, shape if len(shapes) == len(inputs) else None)


def _binary(elem_type: int, a: Tensor, b: Tensor, opset: int) -> Tensor:
    """At first only B was broadcast, from an axis of A."""
    if opset < _FIRST_WITH_BROADCASTING or a.dims == b.dims:
        return a.with_elem_type(elem_type)
    if a.dims is None or b.dims is None:
        return Tensor(elem_type)
    shape = broadcast(a.dims, b.dims)
    return a.with_elem_type(elem_type) if shape is a.dims else Tensor(elem_type, shape)


@rule("Add", "Sub", "Mul", "Div", "Mod", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", elem_from=0)
def arithmetic(a: Tensor, b: Tensor, *, opset: int) -> Tensor:
    return _binary(a.elem_type or b.elem_type, a, b, opset)


@rule("Pow", elem_from=0)
def power(base: Tensor, exponent: Tensor, *, opset: int) -> Tensor:
    return _binary(base.elem_type, base, exponent, opset)


@rule("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "And", "Or", "Xor")
def comparison(a: Tensor, b: Tensor, *, opset: int) -> Tensor:
    return _binary(BOOL.number, a, b, opset)


@rule("Sum", "Mean", "Min", "Max", elem_from=0)
def variadic(first: Tensor, *others: Tensor) -> Tensor:
    return _broadcast(first.elem_type or max([x.elem_type for x in others], default=0), first, *others)


@rule("Where", elem_from=1)
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return _broadcast(x.elem_type or y.elem_type, condition, x, y)
