"""Casts and elementwise nodes that do nothing, or that two do where one would."""

from __future__ import annotations

import math
from typing import Any

from fastonnx import _element_types as elements
from fastonnx._element_types import ELEMENT_TYPES, is_float
from fastonnx.graph import Node, NodeWriter, Value, is_random
from fastonnx.optimizer._facts import is_plain, made_by, private_producer, same_shape, since, uniform_number
from fastonnx.optimizer._rules.reshaping import covers
from fastonnx.optimizer._sensitivity import sign_of_zero_matters
from fastonnx.rewrite import Replacement, node_rule, rule

# For each operator: the number that leaves the other operand as it is, and the places where it may stand.
_NEUTRAL = {
    "Add": (0, (0, 1)),
    "Sub": (0, (1,)),
    "Mul": (1, (0, 1)),
    "Div": (1, (1,)),
    "Pow": (1, (1,)),
    "And": (True, (0, 1)),
    "Or": (False, (0, 1)),
    "Xor": (False, (0, 1)),
}
# The bits of precision of the floats that hold every number of a narrower kind.
_DIGITS = {elements.FLOAT16: 11, elements.BFLOAT16: 8, elements.FLOAT: 24, elements.DOUBLE: 53}


@node_rule("Identity", "Dropout")
def identity(op: NodeWriter, node: Node) -> Replacement:
    """An Identity, or a Dropout that is not training."""
    return None if is_random(node) or any(mask and mask.is_used for mask in node.outputs[1:]) else node.inputs[0]


@node_rule("Cast", "CastLike")
def same_type_again(op: NodeWriter, node: Node) -> Replacement:
    """A Cast to the type that its input has; a CastLike whose type is known becomes a Cast."""
    x, wanted = node.required_input(0), node.output.elem_type
    if wanted and x.elem_type == wanted:
        return x
    return op.Cast(x, to=wanted, **node.given_attributes) if wanted and node.op == "CastLike" else None


@node_rule("Cast", condition=lambda node: made_by(node.input(0), "Cast"))
def cast_chain(op: NodeWriter, node: Node) -> Replacement:
    """Two Casts become one, if the first changes no value."""
    middle = node.required_input(0)
    x = middle.producer and middle.producer.input(0)
    types = [ELEMENT_TYPES.get(value.elem_type) for value in (x, middle, node.output) if value]
    if len(types) < 3 or types[0] is None or types[1] is None or types[2] is None or not _holds(types[1], types[0]):
        return None
    # From a float to a narrower integer is undefined where the integers would wrap, and strings spell their type.
    through_float = types[1].kind == "float" and types[0].kind != "float" and types[2].kind in ("int", "uint")
    if (through_float and not _holds(types[2], types[0])) or types[2].kind == "string" or types[2].needs_ml_dtypes:
        return None
    return op.Cast(x, **node.given_attributes)


def _holds(wide: elements.ElementType, narrow: elements.ElementType) -> bool:
    if wide is narrow or (narrow.kind == "bool" and (wide in _DIGITS or (wide.kind != "float" and wide.bits >= 8))):
        return True
    if narrow.kind == "float":
        return wide in _DIGITS and narrow in _DIGITS and wide.bits > narrow.bits
    if narrow.kind not in ("int", "uint") or narrow.is_packed:
        return False
    if wide.kind == "float":
        return _DIGITS.get(wide, 0) >= narrow.bits
    return wide.bits > narrow.bits and wide.kind in ("int", narrow.kind)


def _has_uniform_operand(node: Node) -> bool:
    return any(value and (value.producer is None or value.producer.traits.generates) for value in node.inputs)


@node_rule(*_NEUTRAL, condition=_has_uniform_operand)
def neutral_operand(op: NodeWriter, node: Node) -> Replacement:
    """Times 1, plus 0 and their kin, where the constant adds no axis."""
    neutral, slots = _NEUTRAL[node.op]
    for slot in slots:
        constant, x = node.required_input(slot), node.required_input(1 - slot)
        number = uniform_number(constant)
        if number is None or number != neutral or not covers([x.shape], constant.shape):
            continue
        if not _turns_negative_zero(node, number) or not sign_of_zero_matters(node.output):
            return x
    return None


def _turns_negative_zero(node: Node, number: Any) -> bool:
    """-0 + 0 is 0, and so is -0 - -0."""
    if node.op not in ("Add", "Sub") or not isinstance(number, float):
        return False
    return (math.copysign(1, number) > 0) == (node.op == "Add")


@node_rule("Where", condition=lambda node: node.required_input(0).tensor is not None)
def decided_choice(op: NodeWriter, node: Node) -> Replacement:
    """A Where whose condition is the same everywhere."""
    choice = uniform_number(node.inputs[0])
    chosen = None if choice is None else node.required_input(1 if choice else 2)
    return chosen if chosen is not None and same_shape(chosen, node.output) else None


@node_rule("Where", condition=lambda node: made_by(node.input(0), "Not"))
def negated_condition(op: NodeWriter, node: Node) -> Replacement:
    """A Where after a Not swaps its choices."""
    negation = private_producer(node, 0, "Not")
    if negation is None or not is_float(node.output.elem_type) or not sign_of_zero_matters(node.output):
        return negation and op.Where(negation.inputs[0], node.inputs[2], node.inputs[1])  # type: ignore[return-value]
    return None  # ONNX Runtime's Where treats a -0 differently in its two choices.


@node_rule("Neg", "Not", "Relu", "Abs", "Floor", "Ceil", "Round", "Sign", condition=lambda n: made_by(n.input(0), n.op))
def repeated_function(op: NodeWriter, node: Node) -> Replacement:
    """Neg or Not twice is nothing; Relu, Abs, Floor and their kin twice are once."""
    inner = node.required_input(0)
    return inner.producer.input(0) if inner.producer and node.op in ("Neg", "Not") else inner


@rule(lambda op, x, y: x + op.Neg(y), lambda match: match.is_exclusive, opsets=since(7))
def add_negated(op: NodeWriter, x: Value, y: Value) -> Replacement:
    """Adding a negated value is a Sub."""
    return x - y if is_float(x.elem_type) or x.elem_type in (elements.INT32.number, elements.INT64.number) else None


@node_rule("Mul", condition=lambda node: any(made_by(value, "Reciprocal", "Div") for value in node.inputs))
def times_reciprocal(op: NodeWriter, node: Node) -> Replacement:
    """Multiplying by the reciprocal of a deviation or another root is a Div."""
    for slot in (0, 1):
        inverse = private_producer(node, slot, "Reciprocal", "Div")
        if inverse is None or not is_plain(inverse) or not is_float(node.output.elem_type):
            continue
        divisor = inverse.required_input(len(inverse.inputs) - 1)
        one = inverse.required_input(0)
        # A root is never so small that its reciprocal overflows, which the quotient might not.
        is_inverse = inverse.op == "Reciprocal" or (uniform_number(one) == 1 and covers([divisor.shape], one.shape))
        if is_inverse and made_by(divisor, "Sqrt"):
            return op.Div(node.inputs[1 - slot], divisor)
    return None
