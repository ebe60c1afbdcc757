"""Activations that are spelled out. Swish stays so: ONNX Runtime runs its two nodes faster than the operator."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from fastonnx._element_types import FLOAT, FLOAT16
from fastonnx.graph import NodeWriter, Value
from fastonnx.optimizer._facts import since
from fastonnx.rewrite import Match, Replacement, Rule

Spelling = Callable[[Any, Any], Any]


def _fusable(x: Value, match: Match) -> bool:
    """Runtimes lack these kernels for doubles."""
    return match.is_exclusive and x.elem_type in (FLOAT.number, FLOAT16.number)


def _rules(replacement: Callable[..., Replacement], opset: int, spellings: list[Spelling]) -> list[Rule]:
    name = replacement.__name__
    return [Rule(spelling, replacement, _fusable, name=name, opsets=since(opset)) for spelling in spellings]


def _halved_products(gates: list[Spelling]) -> list[Spelling]:
    """`0.5 * x * (1 + gate)`, however its factors are grouped."""

    def groupings(gate: Spelling) -> list[Spelling]:
        return [
            lambda op, x: x * (gate(op, x) + 1) * 0.5,
            lambda op, x: x * 0.5 * (gate(op, x) + 1),
            lambda op, x: x * ((gate(op, x) + 1) * 0.5),
        ]

    return [spelling for gate in gates for spelling in groupings(gate)]


def gelu(op: NodeWriter, x: Value) -> Replacement:
    """Gelu, with Erf or with its approximation by Tanh."""
    return op.Gelu(x)


def _tanh_gelu(op: NodeWriter, x: Value) -> Replacement:
    return op.Gelu(x, approximate="tanh")


def hard_sigmoid(op: NodeWriter, x: Value) -> Replacement:
    """HardSigmoid, written with Clip."""
    return op.HardSigmoid(x, alpha=1 / 6, beta=0.5)


def hard_swish(op: NodeWriter, x: Value) -> Replacement:
    """HardSwish, written with HardSigmoid or Clip."""
    return op.HardSwish(x)


def mish(op: NodeWriter, x: Value) -> Replacement:
    """Mish, written with Softplus and Tanh."""
    return op.Mish(x)


_ROOT = math.sqrt(2 / math.pi)
_ERF: list[Spelling] = [lambda op, x: op.Erf(x / math.sqrt(2)), lambda op, x: op.Erf(x * math.sqrt(0.5))]
_TANH: list[Spelling] = [
    lambda op, x: op.Tanh((x + x**3 * 0.044715) * _ROOT),
    lambda op, x: op.Tanh((x + x * x * x * 0.044715) * _ROOT),
    lambda op, x: op.Tanh(x * _ROOT * (1 + x * 0.044715 * x)),
]


def _ramp(op: Any, x: Any) -> Any:
    return op.Clip(x + 3, min=0, max=6)


RULES = [
    *_rules(gelu, 20, _halved_products(_ERF)),
    *[Rule(each, _tanh_gelu, _fusable, name="gelu", opsets=since(20)) for each in _halved_products(_TANH)],
    *_rules(hard_sigmoid, 7, [lambda op, x: _ramp(op, x) / 6, lambda op, x: _ramp(op, x) * (1 / 6)]),
    *_rules(hard_swish, 14, [lambda op, x: x * op.HardSigmoid(x, alpha=1 / 6), lambda op, x: x * _ramp(op, x) / 6]),
    *_rules(mish, 18, [lambda op, x: x * op.Tanh(op.Softplus(x))]),
]
