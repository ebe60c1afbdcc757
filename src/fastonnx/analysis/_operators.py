"""What the analyses know of an operator."""

from __future__ import annotations

import sys

from fastonnx.defs import NO_TRAITS, traits_of
from fastonnx.graph import Operator, Traits

KNOWN_DOMAINS = frozenset(("", "ai.onnx.ml", "ai.onnx.preview", "com.microsoft"))
"""The domains whose operators have counting rules. Elsewhere a node named Relu may do anything."""


def work_of(operator: Operator) -> Traits:
    """The traits of its newest version, since an Add of opset 6 costs and fuses as any other."""
    return NO_TRAITS if operator.function else traits_of(operator.domain, operator.op_type, sys.maxsize)


def qualified(domain: str, op_type: str) -> str:
    """`Conv`, or outside the default domain `com.microsoft.Attention`. A call is named as an operator is."""
    return f"{domain}.{op_type}" if domain else op_type
